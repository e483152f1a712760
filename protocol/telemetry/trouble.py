"""Why a broker can't be used, in words that say what to try."""

import socket
import ssl

import aiomqtt

from protocol.telemetry.broker import PASSWORD_VARIABLE, Broker

_WRONG_NAME = (62, 64)  # OpenSSL's codes for a certificate of another host name, or another IP address
_OUT_OF_DATE = (9, 10)  # and for one that is not valid yet, or has expired
_LOGIN_REFUSALS = ("Not authorized", "Bad user name or password")
_OTHER_REFUSALS = {
    "Client identifier not valid": "the broker refuses the client id; let it accept ids that begin with gasnet",
    "Server unavailable": "the broker says that it is unavailable",
}
_NO_ANSWER = "the broker does not answer"
_HANG_UPS = {
    "Protocol error": "it does not speak MQTT 3.1.1; check the port, and the versions that the broker allows",
    "Keep alive timeout": _NO_ANSWER,
}


class HungUp(aiomqtt.MqttError):
    """The connection closed before the login was answered. The text is paho's name for the reason."""


def explain(error: Exception, broker: Broker) -> str:
    """Say why an attempt to connect failed. The text holds nothing of the login."""
    if isinstance(error, aiomqtt.MqttCodeError):
        return _refusal(str(error.rc), broker) or str(error)
    if isinstance(error, HungUp):
        advice = "it may want a client certificate" if broker.tls else "if that port is for TLS, use mqtts://"
        return _HANG_UPS.get(str(error), f"the broker hung up without an answer; {advice}")
    # aiomqtt turns every error of the socket into one of its own.
    match error.__context__ or error:
        case ssl.SSLCertVerificationError() as cause:
            return _bad_certificate(cause, broker)
        case ssl.SSLError() | ConnectionResetError() if broker.tls:
            return f"TLS could not be set up ({error}); if that port is not for TLS, use mqtt://"
        case ConnectionRefusedError():
            return "nothing is listening there; check the port, and that the broker runs"
        case socket.gaierror():
            return "no computer of that name was found"
        case TimeoutError():
            return _NO_ANSWER
    return str(error) or _NO_ANSWER


def _refusal(reason: str, broker: Broker) -> str | None:
    if reason not in _LOGIN_REFUSALS:
        return _OTHER_REFUSALS.get(reason)
    if not broker.user:
        return "the broker wants a login; put USER@ before the host"
    if not broker.password:
        return f"the broker refused the login, which has no password; set {PASSWORD_VARIABLE}"
    return "the broker refused the login; check the user, the password, and the topics that the user may use"


def _bad_certificate(error: ssl.SSLCertVerificationError, broker: Broker) -> str:
    if error.verify_code in _WRONG_NAME:
        return f"the broker's certificate is not for {broker.host}; use the host name that it was made for"
    advice = "add ?ca=FILE to the address, with the certificate of the authority that signed it"
    if error.verify_code in _OUT_OF_DATE:
        advice = "check its dates, and this computer's clock"
    return f"the broker's certificate is not trusted ({error.verify_message}); {advice}"
