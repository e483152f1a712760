"""Getting the triangle onto one side: by a request to the rig if it can do that, or else by asking."""

import asyncio
import base64
import socket
from contextlib import closing
from urllib.parse import SplitResult, unquote, urlsplit

from controller.rig.rig_file import RigFile
from controller.safety.session import Session
from controller.support.fault import Fault
from controller.support.finding import Finding
from protocol.telemetry.messages import Side

TIMEOUT_S = 5
PORTS = {"http": 80, "https": 443}
# No message here repeats the address, or a library's words about it, since any part may be a password.
MALFORMED = (
    "it should be http://[USER:PASSWORD@]HOST[:PORT]/PATH, with any / ? # or space in a password percent-encoded"
)


def swap_url(rig: RigFile) -> str | None:
    """The address that moves the targets, if the rig has one."""
    return rig.targets.swap_url if rig.targets else None


def _endpoint(url: SplitResult) -> tuple[str, int]:
    if not url.hostname or url.fragment or "@" in url.path or " " in url.path + url.query:
        raise ValueError
    return url.hostname, url.port or PORTS[url.scheme]


def _reason(error: Exception) -> str:
    if isinstance(error, ValueError):
        return MALFORMED
    if isinstance(error, TimeoutError):
        return f"no answer in {TIMEOUT_S} s"
    return error.strerror if isinstance(error, OSError) and error.strerror else "its answer was not HTTP"


def _put(address: str, side: Side) -> str | None:
    """Return what went wrong, if anything did. It follows no redirect, which could take the login elsewhere."""
    import http.client

    try:
        url = urlsplit(address)
        headers = {}
        if url.username is not None:
            login = unquote(f"{url.username}:{url.password or ''}")
            headers["Authorization"] = f"Basic {base64.b64encode(login.encode()).decode()}"
        path = f"{url.path.rstrip('/')}/{side}" + (f"?{url.query}" if url.query else "")
        connect = http.client.HTTPSConnection if url.scheme == "https" else http.client.HTTPConnection
        with closing(connect(*_endpoint(url), timeout=TIMEOUT_S)) as connection:
            connection.request("PUT", path, headers=headers)
            status = connection.getresponse().status
    except (OSError, ValueError, http.client.HTTPException) as error:
        return _reason(error)
    if status in (401, 403):
        return f"it refused the login (HTTP {status})"
    return None if 200 <= status < 300 else f"it answered with HTTP {status}"


def swap_findings(rig: RigFile) -> list[Finding]:
    """Whether anything listens at the swap address. No request is sent, since that would move the targets."""
    try:
        if address := swap_url(rig):
            socket.create_connection(_endpoint(urlsplit(address)), TIMEOUT_S).close()
    except (OSError, ValueError) as error:
        return [Finding(f"targets.swap_url can't be reached: {_reason(error)}")]
    return []


async def place_triangle(session: Session, side: Side) -> None:
    """Return once the triangle is on this side, and whoever moved it has stood clear."""
    address = swap_url(session.arena.rig)
    if not address:
        question = f"Put the triangle on the {side} as you face the targets, stand clear, and press Enter."
        await session.console.ask(question)
    elif trouble := await asyncio.to_thread(_put, address, side):
        raise Fault(f"targets.swap_url did not move the targets: {trouble}")
