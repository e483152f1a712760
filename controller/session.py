"""The safety envelope round everything that moves. However a job ends, the gantry is stopped first."""

import asyncio
import signal
import traceback
from collections.abc import Awaitable, Callable, Coroutine
from contextlib import ExitStack
from pathlib import Path
from typing import Any, NamedTuple

from controller.arena import Arena, Place
from controller.camera import Camera, Frame, FrameSource
from controller.camera_checks import camera_notes, first_frame, require_live_picture
from controller.console import Console
from controller.fault import Fault
from controller.gantry import QUEUE_S, Gantry
from controller.grbl.board import POLL_S, Board
from controller.grbl.port import Port, SerialPort
from controller.position import home, zero_by_hand
from controller.readiness import board_findings, slow_down, target_findings
from controller.rig_file import BoardSettings, CameraSettings
from protocol.errors import UserError

SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT, signal.SIGTSTP)


class Devices(NamedTuple):
    port: Callable[[BoardSettings], Port] = SerialPort
    camera: Callable[[CameraSettings], FrameSource] = Camera


class Stopped(Fault):
    """Someone asked for the stop."""

    def __init__(self, message: str, exit_code: int) -> None:
        super().__init__(message)
        self.exit_code = exit_code


def _as_user_error(error: BaseException) -> UserError:
    if isinstance(error, UserError):
        return error
    where = traceback.extract_tb(error.__traceback__)[-1]
    return UserError(f"internal error at {Path(where.filename).name}:{where.lineno}: {error!r}")


class Session:
    """`run` a job. The job calls `locate` before it moves."""

    def __init__(self, arena: Arena, console: Console, devices: Devices | None = None) -> None:
        self.arena, self.console, self._devices = arena, console, devices or Devices()
        self._gantry: Gantry | None = None
        self._may_have_moved = False

    @property
    def frame(self) -> Frame:
        assert self._camera.frame, "jobs start after the first frame"
        return self._camera.frame

    def stop(self, reason: str, exit_code: int = 1) -> None:
        self.board.fail(Stopped(reason, exit_code))

    async def run(self, job: Callable[["Session"], Awaitable[None]]) -> None:
        loop = asyncio.get_running_loop()
        with ExitStack() as cleanup:
            self._camera = self._devices.camera(self.arena.rig.camera)
            cleanup.callback(self._camera.close)
            try:
                port = self._devices.port(self.arena.rig.board)
            except Fault as fault:
                raise Fault(f"{fault}. Nothing moved.") from fault
            cleanup.callback(port.close)
            self.board = Board(port)
            for number in SIGNALS:
                name = "Ctrl-C" if number == signal.SIGINT else number.name
                loop.add_signal_handler(number, self.stop, f"stopped by {name}", 128 + number)
                cleanup.callback(loop.remove_signal_handler, number)
            if error := await self._supervise(self._begin(job), self.board.watch(), self._watch_camera()):
                self.board.fail(Fault(str(error)))
                error.args = (f"{error}. {await self._halt()}",)
                raise error

    async def _supervise(self, *work: Coroutine[Any, Any, None]) -> UserError | None:
        """Wait until the job ends, or anything fails."""
        tasks = [asyncio.create_task(part) for part in work]
        waiting: list[asyncio.Future[Any]] = [*tasks, self.board.failure]
        await asyncio.wait(waiting, return_when=asyncio.FIRST_COMPLETED)
        for task in tasks:
            task.cancel()
        errors = [
            result for result in await asyncio.gather(*tasks, return_exceptions=True) if isinstance(result, Exception)
        ]
        if self.board.failure.done():
            return self.board.failure.result()
        return _as_user_error(errors[0]) if errors else None

    async def _begin(self, job: Callable[["Session"], Awaitable[None]]) -> None:
        await self.board.wake()
        await first_frame(self._camera)
        for note in camera_notes(self._camera):
            self.console.say(f"{note.weight.value}: {note.problem}")
        await job(self)

    async def _watch_camera(self) -> None:
        loop = asyncio.get_running_loop()
        while True:
            await asyncio.sleep(POLL_S / 2)
            now = loop.time()
            moving_for_s = now - self._gantry.last_at_rest - self.arena.rig.camera.delay_s if self._gantry else 0
            require_live_picture(self._camera, now, moving_for_s)

    async def locate(self, *, allow_slow: bool = False) -> Gantry:
        """Refuse a rig that isn't ready, and find out where the gantry is."""
        board = self.board
        findings = board_findings(self.arena, board.settings, board.status or await board.fresh_status())
        findings = [found for found in findings + target_findings(self.arena) if not (allow_slow and found.about_speed)]
        if findings:
            more = f" (`controller check` lists {len(findings) - 1} more)" if len(findings) > 1 else ""
            raise Fault(findings[0].explain(board.firmware) + more)
        slow_down(self.arena, board.settings)
        self._may_have_moved = True
        board.position_lost = False
        self._gantry = await (home if self.arena.rig.axes.homing else zero_by_hand)(board, self.arena, self.console)
        self._parking = self._gantry.place
        return self._gantry

    async def drive_to(self, place: Place) -> None:
        assert self._gantry
        await self._gantry.drive_to(place, self.arena.speed_mm_s, self.arena.fastest_turn_deg_s)

    async def park(self) -> None:
        """Unwind the heading. A rig with no switches goes back to its corner, ready for the next `zero`."""
        assert self._gantry
        here = self._gantry.place if self.arena.rig.axes.homing else self._parking
        await self.drive_to(here._replace(turn_deg=self._parking.turn_deg))

    async def _halt(self) -> str:
        """Stop, and say what became of the position."""
        if not self._may_have_moved:
            return "Nothing moved."
        again = "the next start homes again" if self.arena.rig.axes.homing else "zero it by hand at the next start"
        if not await self.board.stop():
            coast = (QUEUE_S + 2 * POLL_S) * self.arena.speed_mm_s
            return (
                f"The board did not confirm the stop, but holds under {coast:.0f} mm of moves. "
                f"The position is lost; {again}."
            )
        if self.board.position_lost or not self._gantry or not self._gantry.is_plausible:
            return f"The gantry has stopped. The position is lost; {again}."
        return f"The gantry has stopped, and the position survived: {self._gantry.place}."
