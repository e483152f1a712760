"""Connecting to a camera on the network, and saying why that failed. OpenCV doesn't pass on FFmpeg's reason."""

import http.client
import io
import socket
import string
import urllib.error
import urllib.request
from http import HTTPStatus
from urllib.parse import SplitResult, quote, urlsplit

from controller.support.addresses import LOGIN_REFUSED, login_of, network_cause, without_login
from controller.vision.video.reader import KEYFRAME_WAIT_S, CannotOpen

ANSWER_S = 3.0
USUAL_PORTS = {"rtsp": 554, "rtsps": 322, "rtmp": 1935}
BAD_ADDRESS = "its address isn't valid; in a login, write / ? and # as %2F %3F and %23"
NO_STREAM = "no video that FFmpeg can read came from that address"
RTSP_ANSWER_BYTES = 256
NETWORK_CAUSES: dict[type, str] = {
    ConnectionRefusedError: "the connection was refused; check the port, and that the stream has been started",
    socket.gaierror: "its host name is unknown",
    TimeoutError: "it doesn't answer; is it switched on, and is nothing else watching it?",
    ConnectionError: "it hung up; is anything else watching it?",
}


def parse_address(url: str) -> SplitResult:
    """Split a URL, and refuse one that can't be right."""
    try:
        address = urlsplit(url)
        port = address.port
    except ValueError:
        raise CannotOpen(BAD_ADDRESS) from None
    if address.scheme in ("http", "https", *USUAL_PORTS) and not address.hostname:
        raise CannotOpen("its address lacks a host")
    if address.scheme == "tcp" and not port:
        raise CannotOpen("its address lacks a port")
    return address


def _url_to_request(address: SplitResult) -> str:
    return quote(without_login(address).geturl(), safe=string.punctuation)


def _cause(error: object) -> str:
    return network_cause(error, NETWORK_CAUSES, otherwise=BAD_ADDRESS, restyle=str.lower)


def _status_cause(status: int, address: SplitResult) -> str:
    """HTTP and RTSP share their status codes."""
    if status in LOGIN_REFUSED:
        return "it refused the login" if address.username else "it needs a login; put USER:PASSWORD@ before the host"
    if status == HTTPStatus.NOT_FOUND:
        return "it has no stream at that path"
    return f"it answered with error {status}"


def open_http(address: SplitResult) -> http.client.HTTPResponse:
    """Ask for an HTTP or HTTPS address, and log in if the camera demands it."""
    url = _url_to_request(address)
    logins = urllib.request.HTTPPasswordMgrWithDefaultRealm()
    opener = urllib.request.build_opener(
        urllib.request.ProxyHandler({}),  # the camera is at hand
        urllib.request.HTTPBasicAuthHandler(logins),
        urllib.request.HTTPDigestAuthHandler(logins),
    )
    if address.username:
        whole_host = _url_to_request(address._replace(path="/", query="", fragment=""))
        logins.add_password(None, whole_host, *login_of(address))
    try:
        # Some servers say nothing until their next keyframe.
        response: http.client.HTTPResponse = opener.open(url, timeout=KEYFRAME_WAIT_S)
    except urllib.error.HTTPError as error:
        raise CannotOpen(_status_cause(error.code, address)) from None
    except urllib.error.URLError as error:
        raise CannotOpen(_cause(error.reason)) from None
    except (OSError, UnicodeError, http.client.InvalidURL) as error:
        raise CannotOpen(_cause(error)) from None
    except http.client.HTTPException:
        raise CannotOpen("it doesn't speak HTTP on that port") from None
    except ValueError:  # how urllib refuses a challenge that it doesn't know
        raise CannotOpen("it asks for a kind of login other than Basic, or Digest with MD5") from None
    return response


def _connect(address: SplitResult) -> socket.socket:
    try:
        return socket.create_connection((address.hostname, address.port or USUAL_PORTS[address.scheme]), ANSWER_S)
    except (OSError, UnicodeError) as error:
        raise CannotOpen(_cause(error)) from None


def open_tcp(address: SplitResult) -> io.BufferedReader:
    """Connect to a stream that has no protocol round it."""
    with _connect(address) as link:
        link.settimeout(KEYFRAME_WAIT_S)
        return link.makefile("rb")  # which keeps the connection open


def _rtsp_cause(link: socket.socket, address: SplitResult) -> str:
    """Ask for the stream without logging in: a second wrong password might lock the camera."""
    try:
        link.sendall(f"DESCRIBE {_url_to_request(address)} RTSP/1.0\r\nCSeq: 1\r\n\r\n".encode())
        words = link.recv(RTSP_ANSWER_BYTES).split()
    except OSError as error:
        return _cause(error)
    if len(words) < 2 or not words[0].startswith(b"RTSP/") or not words[1].isdigit():
        return "it doesn't speak RTSP on that port"
    status = int(words[1])
    if status == HTTPStatus.UNAUTHORIZED and address.username:
        return "it refused the login, or has no stream at that path"
    return NO_STREAM if status == HTTPStatus.OK else _status_cause(status, address)


def why_it_wont_open(address: SplitResult) -> str:
    """Look for the reason that FFmpeg failed to open an address. A failure to connect raises `CannotOpen`."""
    if address.scheme not in USUAL_PORTS:
        return NO_STREAM
    with _connect(address) as link:
        return _rtsp_cause(link, address) if address.scheme == "rtsp" else NO_STREAM
