"""The safety envelope round everything that moves. However a job ends, the gantry is stopped first."""

import asyncio
import signal
import traceback
from collections.abc import Awaitable, Callable, Coroutine
from contextlib import ExitStack
from pathlib import Path
from typing import Any, NamedTuple

from controller.homing import home
from controller.motion.gantry import QUEUE_S, STRIDE_S, Gantry
from controller.motion.grbl.setup.findings import board_findings
from controller.motion.grbl.setup.speeds import slow_down
from controller.motion.grbl.setup.waking import wake
from controller.motion.grbl.wire.board import POLL_S, Board
from controller.motion.grbl.wire.inputs import guarded_inputs
from controller.motion.grbl.wire.port import Port, SerialPort
from controller.rig.arena import Arena, Place
from controller.rig.readiness import target_findings
from controller.rig.rig_file import BoardSettings, CameraSettings
from controller.safety.last_place import LastPlace, PlaceFile
from controller.safety.zeroing import CORNER, NEAR_CORNER, HandZeroing, is_at_corner
from controller.support.console import Console
from controller.support.fault import Fault, Stopped
from controller.support.finding import Finding, Weight
from controller.vision.camera import Camera, Frame, FrameSource
from controller.vision.camera_checks import camera_notes, first_frame, require_live_picture
from protocol.support.errors import UserError, without_password

SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT, signal.SIGTSTP)


class Devices(NamedTuple):
    """How a session opens its hardware."""

    port: Callable[[BoardSettings], Port] = SerialPort
    camera: Callable[[CameraSettings], FrameSource] = Camera


def _as_user_error(error: BaseException) -> UserError:
    if isinstance(error, UserError):
        return error
    where = traceback.extract_tb(error.__traceback__)[-1]
    return UserError(f"internal error at {Path(where.filename).name}:{where.lineno}: {without_password(repr(error))}")


class Session:
    """`run` a job. The job calls `locate` before it moves."""

    def __init__(self, arena: Arena, console: Console, rig_path: Path | None, devices: Devices | None = None) -> None:
        """A rig without switches remembers its place beside `rig_path`."""
        self.arena = arena
        self.console = console
        self.is_at_rest = True  # false only if the board did not confirm a stop
        self._devices = devices or Devices()
        self._place_file = PlaceFile(rig_path, arena.rig) if rig_path and not arena.rig.axes.homing else None
        self._left: LastPlace | None = None  # where the last run left it
        self._board: Board | None = None
        self._zeroing: HandZeroing | None = None
        self._gantry: Gantry | None = None

    @property
    def frame(self) -> Frame:
        """The camera's newest frame."""
        assert self._camera.frame, "jobs start after the first frame"
        return self._camera.frame

    @property
    def board(self) -> Board:
        assert self._board, "jobs start after the port is open"
        return self._board

    def stop(self, reason: str, exit_code: int = 1) -> None:
        """End the job, and stop the gantry."""
        if self._board:
            self._board.fail(Stopped(reason, exit_code))

    async def run(self, job: Callable[["Session"], Awaitable[None]]) -> None:
        """Open the hardware and do the job. Any error that comes out says what became of the gantry."""
        with ExitStack() as cleanup:
            self._camera = self._devices.camera(self.arena.rig.camera)
            cleanup.callback(self._camera.close)
            try:
                port = self._devices.port(self.arena.rig.board)
                cleanup.callback(port.close)
                self._board = Board(port)
                self._catch_signals(cleanup)
                self._take_record(cleanup)
            except UserError as error:
                raise Fault(f"{error}. Nothing moved.") from error
            if fault := await self._supervise(self._begin(job), self.board.watch(), self._watch_camera()):
                self.board.fail(Fault(str(fault)))
                fault.args = (f"{fault}. {await self._halt()}",)
                raise fault

    def _catch_signals(self, cleanup: ExitStack) -> None:
        loop = asyncio.get_running_loop()
        cleanup.callback(self._outlast_hangups)
        for number in SIGNALS:
            name = "Ctrl-C" if number == signal.SIGINT else number.name
            loop.add_signal_handler(number, self.stop, f"stopped by {name}", 128 + number)
            cleanup.callback(loop.remove_signal_handler, number)

    @staticmethod
    def _outlast_hangups() -> None:
        """Nothing moves any more, but there are results to write, and a terminal that closes may signal twice."""
        signal.signal(signal.SIGHUP, lambda number, frame: None)

    def _take_record(self, cleanup: ExitStack) -> None:
        """Until the run is over the file says "lost", which is the truth if we are killed."""
        if place_file := self._place_file:
            self._left = place_file.read()
            place_file.write(LastPlace.lost(self.arena.rig))
            cleanup.callback(self._leave_record, place_file)

    def _leave_record(self, place_file: PlaceFile) -> None:
        record = self._left
        if place := self._known_place():
            assert self.board.status, "a place is known from a report"
            record = LastPlace.at(self.arena.rig, place, self.board.status.position)
        elif self._zeroing and self.board.has_been_moved and (self._left or self._zeroing.knows_corner):
            return  # it stays lost
        try:
            place_file.write(record)
        except UserError as error:
            self.console.say(f"The next run won't know where the gantry is: {error}")

    def _known_place(self) -> Place | None:
        gantry = self._zeroing.gantry if self._zeroing and self._zeroing.knows_corner else self._gantry
        if gantry and gantry.is_plausible and self.is_at_rest and not self.board.position_lost:
            return gantry.place
        return None

    async def _supervise(self, *work: Coroutine[Any, Any, None]) -> UserError | None:
        """Wait until the job ends, or anything fails."""
        tasks = [asyncio.create_task(part) for part in work]
        waiting: list[asyncio.Future[Any]] = [*tasks, self.board.failure]
        await asyncio.wait(waiting, return_when=asyncio.FIRST_COMPLETED)
        self.board.notice_absence()  # which would be the true cause of a stale frame or a late answer
        for task in tasks:
            task.cancel()
        results = await asyncio.gather(*tasks, return_exceptions=True)
        errors = [result for result in results if isinstance(result, Exception)]
        if self.board.failure.done():
            return self.board.failure.result()
        return _as_user_error(errors[0]) if errors else None

    async def _begin(self, job: Callable[["Session"], Awaitable[None]]) -> None:
        await first_frame(self._camera, self.console.say)
        self._configuration = await wake(self.board, self.console.say)
        await job(self)

    async def _watch_camera(self) -> None:
        loop = asyncio.get_running_loop()
        while True:
            await asyncio.sleep(POLL_S)
            now = loop.time()
            moving_for_s = now - self._gantry.last_at_rest - self.arena.rig.camera.delay_s if self._gantry else 0
            require_live_picture(self._camera, now, moving_for_s)

    def _refuse_or_mention(self, findings: list[Finding], allow_slow: bool) -> None:
        findings = [found for found in findings if not (allow_slow and found.weight is Weight.SLOW)]
        if grave := [found for found in findings if found.stops_a_run]:
            more = f" (`controller check` lists {len(grave) - 1} more)" if len(grave) > 1 else ""
            raise Fault(grave[0].problem + more)
        for found in findings:
            self.console.say(f"{found.weight.value}: {found.problem}")

    async def locate(self, *, allow_slow: bool = False) -> Gantry:
        """Refuse a rig that isn't ready, and find out where the gantry is."""
        board = self.board
        assert board.status, "a board that is awake has sent a report"
        findings = board_findings(self.arena, self._configuration, board.status, board.alarm)
        self._refuse_or_mention(findings + target_findings(self.arena) + camera_notes(self._camera), allow_slow)
        slow_down(self.arena, self._configuration)
        board.guarded_inputs = guarded_inputs(self.arena.rig.axes)
        board.position_lost = False
        await board.fresh_status()
        if self.arena.rig.axes.homing:
            self.console.say("Homing.")
            self._gantry = await home(board, self._configuration, self.arena)
        else:
            self._zeroing = HandZeroing(board, self.arena, self.console, self._left)
            self._gantry = await self._zeroing.run()
        self._homed_turn_deg = self._gantry.place.turn_deg
        return self._gantry

    async def drive_to(self, place: Place) -> None:
        """Go to a place at full speed."""
        assert self._gantry, "`locate` comes first"
        await self._gantry.drive_to(place, self.arena.speed_mm_s, self.arena.fastest_turn_deg_s)

    async def park(self) -> None:
        """Unwind the heading. A rig with no switches goes back to its corner, ready for the next `zero`."""
        assert self._gantry, "`locate` comes first"
        if self.arena.rig.axes.homing:
            await self.drive_to(self._gantry.place._replace(turn_deg=self._homed_turn_deg))
        else:
            await self.drive_to(CORNER)

    async def _halt(self) -> str:
        """Stop, and say what became of the position."""
        if not self.board.has_been_moved:
            return "Nothing moved."
        self.is_at_rest = False  # in case stopping itself goes wrong
        self.is_at_rest = await self.board.stop()
        is_homed = self.arena.rig.axes.homing
        remedy = "the next start homes again" if is_homed else "zero it by hand at the next start"
        lost = f"The position is lost; {remedy}."
        if not self.is_at_rest:
            coast = (QUEUE_S + 2 * STRIDE_S) * self.arena.speed_mm_s
            return f"The board did not confirm the stop, but holds under {coast:.0f} mm of moves. {lost}"
        place = self._known_place()
        if not place:
            return f"The gantry has stopped. {lost}"
        return f"The gantry has stopped, and the position survived: {place}.{self._before_the_next_start(place)}"

    def _before_the_next_start(self, place: Place) -> str:
        rig = self.arena.rig
        if not rig.axes.homing:
            return "" if is_at_corner(place) else " It is not parked; at the next start, type `back` before `zero`."
        if rig.camera.rotates == "no" and abs(place.turn_deg - self._homed_turn_deg) > NEAR_CORNER.turn_deg:
            return " Homing can't count turns, so untwist the camera's cable by hand before the next start."
        return ""
