"""The safety envelope round a user's own robot. However a job ends, the robot is told to stop."""

import asyncio
from collections.abc import AsyncIterator, Callable, Coroutine
from contextlib import ExitStack, asynccontextmanager
from functools import partial
from typing import Any

from controller.own_robot.caller import Caller
from controller.own_robot.robot_file import RobotFile
from controller.safety.supervision import supervise, trip_on_signals
from controller.support.clock import Ticker
from controller.support.fault import Stopped
from controller.support.tripwire import Tripwire
from protocol.genome import Genome
from protocol.support.errors import UserError
from protocol.user_code.loading import Source

LEAST_PATIENCE_S = 0.5  # for `read` and `apply`, which may also take a whole period
TURN_S = 0.1  # how long `stop` waits for a call that is under way, before it goes ahead on another thread
STOP_S = 2.0
PRESENCE_CHECK_S = 0.05
CANNOT_MOVE = ("load", "read")  # the calls that may be left hanging
STOPPED = "The robot was told to stop"


class OwnSession:
    """It calls the functions of a robot's file, one at a time and on one thread, unless that thread is stuck."""

    def __init__(self, file: RobotFile) -> None:
        self.file = file
        self.is_at_rest = False  # whether `stop` has returned, and nothing has been called since
        self.tripwire = Tripwire()
        self._caller = Caller(file.explain)
        self._has_ended = False

    @property
    def tick_hz(self) -> float:
        """The rate that the file asks for."""
        return self.file.tick_hz

    def stop(self, reason: str) -> None:
        """End the job, and stop the robot."""
        self.tripwire.trip(Stopped(reason, exit_code=1))

    async def load(self, genome: Genome) -> None:
        """Run the file, which may take as long as it likes to open its hardware."""
        loading = self._caller.call("load", partial(self.file.load, genome))
        await asyncio.wait([loading, self.tripwire.fault], return_when=asyncio.FIRST_COMPLETED)
        loading.cancel()
        self.tripwire.raise_if_tripped()
        loading.result()

    async def _call(self, name: str, *arguments: Any, patience_s: float | None) -> Any:
        self.tripwire.check_before_moving()
        self.is_at_rest = False
        try:
            async with asyncio.timeout(patience_s):
                return await self._caller.call(name, partial(self.file.function(name), *arguments))
        except TimeoutError:
            raise self.file.source.blame(None, f"{name}() did not return within {patience_s:g} s") from None

    @property
    def _patience_s(self) -> float:
        return max(LEAST_PATIENCE_S, 1 / self.tick_hz)

    async def start(self) -> None:
        """Call any `start`, which may take as long as it likes."""
        if self.file.has("start"):
            await self._call("start", patience_s=None)

    async def read(self) -> Any:
        """Return what `read` does."""
        return await self._call("read", patience_s=self._patience_s)

    async def apply(self, outputs: list[float]) -> Any:
        """Return what `apply` does."""
        return await self._call("apply", outputs, patience_s=self._patience_s)

    async def rest(self) -> None:
        """Call `stop`, at the end of a trial."""
        await self._call("stop", patience_s=STOP_S)
        self.is_at_rest = True

    async def _trouble_in_stopping(self) -> str | None:
        """Call `stop`, and say why the robot may be moving all the same, if it may."""
        stop = self.file.function("stop")
        # This one stays queued, so that it also comes after a call that returns late.
        in_turn = self._caller.call("stop", stop)
        await asyncio.wait([in_turn], timeout=TURN_S)
        stuck_in = self._caller.busy_with
        deciding = in_turn
        if not in_turn.done() and stuck_in != "stop":
            out_of_turn = Caller(self.file.explain).call("stop", stop)
            out_of_turn.add_done_callback(lambda future: future.exception())  # or asyncio would log it
            deciding = out_of_turn if stuck_in in CANNOT_MOVE else in_turn
        await asyncio.wait([deciding], timeout=STOP_S)
        if not deciding.done():
            return f"{stuck_in if deciding is in_turn else 'stop'}() has not returned"
        error = deciding.exception()
        return f"stop() failed ({error})" if error else None

    async def end(self, fault: UserError | None) -> None:
        """Stop the robot, unless it is at rest or this has been tried. Add what became of it to the fault."""
        if self._has_ended or not self.file.has("stop"):
            return
        self._has_ended = True
        trouble = None if self.is_at_rest else await self._trouble_in_stopping()
        self.is_at_rest = not trouble
        if fault:
            outcome = f"The robot may be moving, because {trouble}" if trouble else STOPPED
            fault.args = (f"{fault}. {outcome}.",)

    async def _watch_presence(self) -> None:
        ticker = Ticker(PRESENCE_CHECK_S)
        while True:
            await ticker.next()
            self.tripwire.notice_absence()

    async def run(self, job: Callable[["OwnSession"], Coroutine[Any, Any, None]]) -> None:
        """Do the job. Any error that comes out says what became of the robot."""
        fault = await supervise(self.tripwire, job(self), self._watch_presence())
        await self.end(fault)
        if fault:
            raise fault


@asynccontextmanager
async def open_robot(source: Source, genome: Genome) -> AsyncIterator[OwnSession]:
    """Run a robot's file, and give the block its session."""
    session = OwnSession(RobotFile(source))
    with ExitStack() as cleanup:
        trip_on_signals(session.tripwire, cleanup)
        try:
            await session.load(genome)
            yield session
        except UserError as error:
            await session.end(error)
            raise
        finally:
            await session.end(None)
