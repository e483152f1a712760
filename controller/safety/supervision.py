"""What every job that moves a robot needs: to end at the first fault, signal or exception."""

import asyncio
import traceback
from collections.abc import Coroutine
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from controller.support.fault import Stopped
from controller.support.tripwire import Tripwire
from protocol.support.errors import UserError, without_password
from protocol.system.signals import ALL_REQUESTS, EndRequest, hearing, outlast_hang_ups


def _as_user_error(error: BaseException) -> UserError:
    if isinstance(error, UserError):
        return error
    where = traceback.extract_tb(error.__traceback__)[-1]
    return UserError(f"internal error at {Path(where.filename).name}:{where.lineno}: {without_password(repr(error))}")


def trip_on_signals(tripwire: Tripwire, cleanup: ExitStack) -> None:
    """Until the cleanup, a signal trips the wire and doesn't end the program."""

    def trip(request: EndRequest) -> None:
        tripwire.trip(Stopped(f"stopped by {request.name}", request.exit_code))

    cleanup.callback(outlast_hang_ups)  # by then nothing moves, but there are results to write
    cleanup.enter_context(hearing(ALL_REQUESTS, trip))


async def supervise(tripwire: Tripwire, *work: Coroutine[Any, Any, None]) -> UserError | None:
    """Wait until any part of the work ends, or the wire is tripped. Cancel the rest, and return any fault."""
    tasks = [asyncio.create_task(part) for part in work]
    waiting: list[asyncio.Future[Any]] = [*tasks, tripwire.fault]
    await asyncio.wait(waiting, return_when=asyncio.FIRST_COMPLETED)
    tripwire.notice_absence()  # which would be the true cause of a stale frame or a late answer
    for task in tasks:
        task.cancel()
    results = await asyncio.gather(*tasks, return_exceptions=True)
    errors = [result for result in results if isinstance(result, Exception)]
    if tripwire.fault.done():
        return tripwire.fault.result()
    return _as_user_error(errors[0]) if errors else None
