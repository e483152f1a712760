"""Getting the triangle onto one side: by a request to the rig if it can do that, or else by asking."""

import asyncio
import base64
import http.client
import socket
from contextlib import closing
from urllib.parse import SplitResult, urlsplit

from controller.support.addresses import LOGIN_REFUSED, login_of, network_cause
from controller.support.console import Console
from controller.support.fault import Fault
from controller.support.finding import Finding
from protocol.rig.rig_file import RigFile
from protocol.telemetry.messages import Side

TIMEOUT_S = 5
PORTS = {"http": 80, "https": 443}
# No message here repeats the address, or a library's words about it, since any part may be a password.
MALFORMED = (
    "it should be http://[USER:PASSWORD@]HOST[:PORT]/PATH, with any / ? # or space in a password percent-encoded"
)


def _endpoint(url: SplitResult) -> tuple[str, int]:
    if not url.hostname or url.fragment or "@" in url.path or " " in url.path + url.query:
        raise ValueError
    return url.hostname, url.port or PORTS[url.scheme]


def _cause(error: Exception) -> str:
    own_words: dict[type, str] = {ValueError: MALFORMED, TimeoutError: f"no answer in {TIMEOUT_S} s"}
    return network_cause(error, own_words, otherwise="its answer was not HTTP")


def _put(address: str, side: Side) -> str | None:
    """Return what went wrong, if anything did. It follows no redirect, which could take the login elsewhere."""
    try:
        url = urlsplit(address)
        headers = {}
        if url.username is not None:
            login = ":".join(login_of(url))
            headers["Authorization"] = f"Basic {base64.b64encode(login.encode()).decode()}"
        path = f"{url.path.rstrip('/')}/{side}"
        if url.query:
            path += f"?{url.query}"
        connect = http.client.HTTPSConnection if url.scheme == "https" else http.client.HTTPConnection
        with closing(connect(*_endpoint(url), timeout=TIMEOUT_S)) as connection:
            connection.request("PUT", path, headers=headers)
            status = connection.getresponse().status
    except (OSError, ValueError, http.client.HTTPException) as error:
        return _cause(error)
    if status in LOGIN_REFUSED:
        return f"it refused the login (HTTP {status})"
    return None if 200 <= status < 300 else f"it answered with HTTP {status}"


def swap_findings(rig: RigFile) -> list[Finding]:
    """Check that something listens at the swap address. No request is sent, since that would move the targets."""
    try:
        if rig.swap_url:
            socket.create_connection(_endpoint(urlsplit(rig.swap_url)), TIMEOUT_S).close()
    except (OSError, ValueError) as error:
        return [Finding(f"targets.swap_url can't be reached: {_cause(error)}")]
    return []


async def place_triangle(rig: RigFile, console: Console, side: Side) -> None:
    """Return once the triangle is on this side, and whoever moved it has stood clear."""
    if not rig.swap_url:
        await console.ask(f"Put the triangle on the {side} as you face the targets, stand clear, and press Enter.")
        return
    trouble = await asyncio.to_thread(_put, rig.swap_url, side)
    if trouble:
        raise Fault(f"targets.swap_url did not move the targets: {trouble}")
