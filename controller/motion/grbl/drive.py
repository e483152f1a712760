"""The drive seam, filled by a Grbl, grblHAL or FluidNC board."""

from collections.abc import Callable, Sequence
from typing import Any

from controller.motion.drive import STRIDE_S, Drive
from controller.motion.grbl.jogs import QUEUE_S, JogStream
from controller.motion.grbl.setup.changes import parse_change, store_changes
from controller.motion.grbl.setup.configuration import Configuration
from controller.motion.grbl.setup.findings import board_findings, steps_finding
from controller.motion.grbl.setup.limits import expected_home_findings, guess_axes, home_findings
from controller.motion.grbl.setup.network import network_findings
from controller.motion.grbl.setup.speeds import sustained_speeds, top_speeds
from controller.motion.grbl.setup.waking import wake
from controller.motion.grbl.wire.board import Board
from controller.motion.grbl.wire.inputs import guarded_inputs
from controller.motion.grbl.wire.port import Port
from controller.motion.grbl.wire.replies import StatusReport
from controller.motion.track import Track
from controller.support.fault import Fault
from controller.support.finding import Finding
from protocol.rig.arena import Arena, Place


class GrblDrive(Drive):
    """A board at the other end of a port. `Drive` says what each method takes, returns and raises."""

    coast_s = QUEUE_S + 2 * STRIDE_S
    ended_early = "the board ended a move early, as it does for its hold button or a soft limit"

    _configuration: Configuration  # from `connect` on
    _arena: Arena  # from `prepare` on

    def __init__(self, port: Port) -> None:
        super().__init__()
        self._port = port
        self._board = Board(port, self.tripwire)
        self._stream: JogStream | None = None
        self._round_trip_s = 0.0  # of any network

    @property
    def _status(self) -> StatusReport:
        assert self._board.status, "a board that is awake has sent a report"
        return self._board.status

    async def connect(self, say: Callable[[str], None]) -> str:
        """Reset the board, read how it is set up, and return the name of its firmware."""
        self._configuration = await wake(self._board, say)
        if self._port.is_remote:
            self._round_trip_s = await self._board.round_trip_s()
        return self._configuration.firmware

    def findings(self, arena: Arena) -> list[Finding]:
        """Judge the board's settings, state and inputs, and any network's delay."""
        of_board = board_findings(arena, self._configuration, self._status, self._board.alarm)
        return of_board + network_findings(arena, self._round_trip_s)

    async def prepare(self, arena: Arena) -> None:
        """Fit the speeds to the board's settings, and take one report with the inputs guarded."""
        self._arena = arena
        arena.slow_to(*top_speeds(arena.rig.axes, self._configuration))
        self._board.guarded_inputs = guarded_inputs(arena.rig.axes)
        self._board.position_lost = False  # an alarm at boot costs nothing, since the position is yet to be found
        await self._board.fresh_status()

    def sustained_speeds(self, arena: Arena) -> tuple[float, float]:
        """Return what the board's top speeds and accelerations allow."""
        return sustained_speeds(arena, self._configuration)

    async def home(self) -> Track:
        """Run the homing cycle, and refuse a rig file that disagrees with where that ended."""
        axes = self._arena.rig.axes
        await self._board.home()
        await self._board.fresh_status()  # this one may have been asked for while it was still homing
        status = await self._board.fresh_status()
        homes = [status.position[index] for index in axes.indices]
        if findings := home_findings(self._arena, self._configuration, homes):
            raise Fault(findings[0].problem)
        return self._follow(JogStream(self._board, self._arena, axes.homed_datum, status))

    async def zero(self, place: Place) -> Track:
        """Measure from the board's present position, and unlock it if it started locked."""
        axes = self._arena.rig.axes
        status = await self._board.fresh_status()
        parts = zip(axes.indices, place, axes.units, strict=True)
        datum = [status.position[index] - value * unit for index, value, unit in parts]
        stream = JogStream(self._board, self._arena, datum, status)
        if status.state == "Alarm":
            await self._board.ask("$X")
            await self._board.fresh_status()  # this one may have been asked for before the unlock
        return self._follow(stream)

    def _follow(self, stream: JogStream) -> Track:
        self._stream = stream
        stream.listen()
        return stream.track

    def poll(self) -> None:
        """Ask for a status report."""
        self._board.poll()

    def send(self, seconds: float) -> bool:
        """Send one jog, if the board's queue has room."""
        assert self._stream, "`home` or `zero` comes first"
        return self._stream.send(seconds)

    async def has_settled(self) -> bool:
        """Wait for a report, and return whether the board is idle with an empty queue."""
        assert self._stream, "`home` or `zero` comes first"
        return await self._stream.has_settled()

    async def stop(self) -> bool:
        """Cancel the jogs, and reset the board only if nothing less will do."""
        is_confirmed = await self._board.stop()
        if is_confirmed and self._stream:
            self._stream.start_afresh()
        return is_confirmed

    def close(self) -> None:
        """Close the port."""
        self._port.close()

    @property
    def has_been_moved(self) -> bool:
        """This is true once a jog or a homing command has been written to the port."""
        return self._board.has_been_moved

    @property
    def knows_place(self) -> bool:
        """This is false after an alarm or a reset, and while the last report can't be believed."""
        return self._stream is not None and self._stream.is_plausible and not self._board.position_lost

    @property
    def counters(self) -> tuple[float, ...]:
        """These are the machine coordinates in the last report."""
        return self._status.position

    def homing_findings(self, arena: Arena) -> list[Finding]:
        """Hold the rig file against where the board's settings say that homing will end."""
        return expected_home_findings(arena, self._configuration)

    def distance_finding(self, arena: Arena, axis: int, ratio: float) -> Finding:
        """Give the steps per millimetre that would be true, if the board has reported its own."""
        found = steps_finding(self._configuration, arena.rig.axes.indices[axis], ratio)
        return found or super().distance_finding(arena, axis, ratio)

    def guess_axes(self) -> dict[str, Any]:
        """Take the travel and the homing from the board's settings."""
        return guess_axes(self._configuration)

    async def store_settings(self, settings: Sequence[str]) -> None:
        """Send settings such as `$110=5000`."""
        await store_changes(self._board, self._configuration, [parse_change(setting) for setting in settings])
