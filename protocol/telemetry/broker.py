"""Where an MQTT broker is, and how to log in to it."""

import os
import ssl
from dataclasses import dataclass, field
from urllib.parse import parse_qsl, unquote, urlsplit

from protocol.support.errors import UserError

PORTS = {"mqtt": 1883, "mqtts": 8883}
PASSWORD_VARIABLE = "GASNET_MQTT_PASSWORD"
_FORM = "mqtt://[USER[:PASSWORD]@]HOST[:PORT], or mqtts://...[?ca=FILE] for TLS; percent-encode / ? # in a password"


@dataclass(frozen=True)
class Broker:
    """A broker's address and login. As text, it shows nothing of the login."""

    host: str
    port: int
    user: str | None = None
    password: str | None = field(default=None, repr=False)
    tls: ssl.SSLContext | None = None

    def __str__(self) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        scheme = "mqtts" if self.tls else "mqtt"
        return f"{scheme}://{host}:{self.port}"


def _tls(authority: str | None) -> ssl.SSLContext:
    try:
        context = ssl.create_default_context(cafile=authority)
    except OSError as error:
        raise UserError(f"the MQTT address's ca file {authority} is not a readable certificate") from error
    # From 3.13, Python demands extensions that mosquitto's own recipe for certificates leaves out.
    # The chain, the dates and the host name are verified all the same.
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    return context


def parse_broker(url: str) -> Broker:
    """Read an MQTT address, or raise a UserError.

    No message repeats the address, since a mistyped one may hold the password anywhere.
    """
    try:
        parts = urlsplit(url.strip())
        options = dict(parse_qsl(parts.query, strict_parsing=True))
        usual_port = PORTS[parts.scheme]
        is_secure = parts.scheme == "mqtts"
        allowed = {"ca"} if is_secure else set()
        if not parts.hostname or parts.path.strip("/") or parts.fragment or options.keys() - allowed:
            raise ValueError
        parts.hostname.encode("idna")  # raises for a name that no computer can have
        port = parts.port or usual_port
    except (ValueError, KeyError):
        raise UserError(f"the MQTT address should be {_FORM}") from None
    password = unquote(parts.password) if parts.password else os.environ.get(PASSWORD_VARIABLE)
    user = unquote(parts.username) if parts.username else None
    tls = _tls(options.get("ca")) if is_secure else None
    return Broker(parts.hostname, port, user, password if user else None, tls)
