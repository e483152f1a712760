"""Getting the triangle onto one side: by a request to the rig if it can do that, or else by asking."""

import asyncio

from controller.fault import Fault
from controller.session import Session
from protocol.telemetry import Side


def _put(url: str) -> None:
    import urllib.request

    # No proxy: the rig is at hand.
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    opener.open(urllib.request.Request(url, method="PUT"), timeout=5).close()


async def place_triangle(session: Session, side: Side) -> None:
    targets = session.arena.rig.targets
    if not (targets and targets.swap_url):
        await session.console.ask(
            f"Put the triangle on the {side} as you face the targets, stand clear, and press Enter."
        )
        return
    try:
        await asyncio.to_thread(_put, f"{targets.swap_url.rstrip('/')}/{side}")
    except (OSError, ValueError) as error:
        raise Fault(f"targets.swap_url did not move the targets: {error}") from error
