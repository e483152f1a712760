"""The safety envelope round everything that moves. However a job ends, the gantry is stopped first."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

from controller.motion.catalogue import open_drive
from controller.motion.drive import Drive
from controller.motion.gantry import Gantry
from controller.rig.readiness import target_findings
from controller.safety.jogger import CORNER, Jogger
from controller.safety.supervision import supervise, trip_on_signals
from controller.safety.whereabouts import Whereabouts
from controller.safety.zeroing import HandZeroing
from controller.support.console import Console
from controller.support.fault import Fault, Stopped
from controller.support.finding import Finding, Weight
from controller.vision.camera import Camera, Frame, FrameSource
from controller.vision.camera_checks import camera_notes, first_frame, require_live_picture
from protocol.rig.arena import Arena, Place
from protocol.rig.rig_file import BoardSettings, CameraSettings
from protocol.support.errors import UserError

CAMERA_CHECK_S = 0.05


class Devices(NamedTuple):
    """These open a session's hardware. Each takes its section of the rig file."""

    drive: Callable[[BoardSettings], Drive] = open_drive
    camera: Callable[[CameraSettings], FrameSource] | None = Camera  # None for a job that sees nothing


class Session:
    """A session runs one job, which calls `locate` or `start_jogging` before it moves."""

    def __init__(self, arena: Arena, console: Console, rig_path: Path | None, devices: Devices | None = None) -> None:
        """A rig without switches remembers its place beside `rig_path`."""
        self.arena = arena
        self.console = console
        self._devices = devices or Devices()
        self._whereabouts = Whereabouts(arena, console, rig_path)
        self._opened_drive: Drive | None = None
        self._camera: FrameSource | None = None
        self._gantry: Gantry | None = None

    @property
    def frame(self) -> Frame:
        """This is the camera's newest frame."""
        assert self._camera, "a job that looks has a camera"
        assert self._camera.frame, "jobs start after the first frame"
        return self._camera.frame

    @property
    def is_at_rest(self) -> bool:
        """This is false only if the drive did not confirm a stop."""
        return self._whereabouts.is_at_rest

    @property
    def _drive(self) -> Drive:
        assert self._opened_drive, "jobs start after the drive is open"
        return self._opened_drive

    def stop(self, reason: str) -> None:
        """End the job, and stop the gantry."""
        if self._opened_drive:
            self._opened_drive.tripwire.trip(Stopped(reason, exit_code=1))

    async def run(self, job: Callable[["Session"], Awaitable[None]]) -> None:
        """Open the hardware and do the job. Any error that comes out says what became of the gantry."""
        with ExitStack() as cleanup:
            self._open(cleanup)
            fault = await supervise(self._drive.tripwire, self._begin(job), self._drive.watch(), self._watch_camera())
            if fault:
                self._drive.tripwire.trip(Fault(str(fault)))
                await self._halt()
                fault.args = (f"{fault}. {self._whereabouts.describe_stop(self._drive)}",)
                raise fault

    def _open(self, cleanup: ExitStack) -> None:
        if self._devices.camera:
            self._camera = self._devices.camera(self.arena.rig.camera)
            cleanup.callback(self._camera.close)
        try:
            self._opened_drive = self._devices.drive(self.arena.rig.board)
            cleanup.callback(self._drive.close)
            trip_on_signals(self._drive.tripwire, cleanup)
            self._whereabouts.take_record()
            cleanup.callback(self._whereabouts.leave_record, self._drive)
        except UserError as error:
            raise Fault(f"{error}. Nothing moved.") from error

    async def _halt(self) -> None:
        if self._drive.has_been_moved:
            self._whereabouts.is_at_rest = False  # in case stopping itself goes wrong
            self._whereabouts.is_at_rest = await self._drive.stop()

    async def _begin(self, job: Callable[["Session"], Awaitable[None]]) -> None:
        if self._camera:
            await first_frame(self._camera, self.console.say)
        await self._drive.connect(self.console.say)
        await job(self)

    async def _watch_camera(self) -> None:
        loop = asyncio.get_running_loop()
        while True:
            await asyncio.sleep(CAMERA_CHECK_S)
            now = loop.time()
            moving_for_s = 0.0
            if self._gantry:
                moving_for_s = now - self._gantry.track.last_at_rest - self.arena.rig.camera.delay_s
            if self._camera:
                require_live_picture(self._camera, now, moving_for_s)

    def _refuse_or_mention(self, findings: list[Finding], allow_slow: bool) -> None:
        if allow_slow:
            findings = [found for found in findings if found.weight is not Weight.SLOW]
        grave = [found for found in findings if found.stops_a_run]
        if grave:
            more = f" (`controller check` lists {len(grave) - 1} more)" if len(grave) > 1 else ""
            raise Fault(grave[0].problem + more)
        for found in findings:
            self.console.say(f"{found.weight.value}: {found.problem}")

    async def locate(self, *, allow_slow: bool = False) -> Gantry:
        """Refuse a rig that isn't ready, and find out where the gantry is."""
        assert self._camera, "a job that moves by itself has a camera"
        findings = self._drive.findings(self.arena) + target_findings(self.arena) + camera_notes(self._camera)
        self._refuse_or_mention(findings, allow_slow)
        await self._drive.prepare(self.arena)
        if self.arena.rig.axes.homing:
            self._gantry = await self._home()
        else:
            record = self._whereabouts.last_record
            jogger = await self._jogger_at(record.place_if_unmoved(self._drive.counters) if record else None)
            self._gantry = await HandZeroing(jogger, self.console, has_record=record is not None).run()
        return self._gantry

    async def _jogger_at(self, place: Place | None) -> Jogger:
        track = await self._drive.zero(place or CORNER)
        self._whereabouts.jogger = Jogger(self._drive, self.arena, track, knows_corner=place is not None)
        return self._whereabouts.jogger

    async def prepare_to_jog(self, remedy: str) -> None:
        """Refuse a machine on which even a slow move isn't safe, and add `remedy` to the reason. Nothing moves."""
        for found in self._drive.findings(self.arena) + self._drive.homing_findings(self.arena):
            if found.weight is Weight.WRONG:
                raise Fault(f"{found.problem}; {remedy}")
        await self._drive.prepare(self.arena)

    async def start_jogging(self) -> Jogger:
        """Hand the gantry to its operator, after `prepare_to_jog`. A rig with switches homes first.

        Any other forgets its corner as it first moves, since that is about to be found anew.
        """
        if not self.arena.rig.axes.homing:
            return await self._jogger_at(None)
        homed = await self._home()
        return Jogger(self._drive, self.arena, homed.track, knows_corner=True)

    async def _home(self) -> Gantry:
        self.console.say("Homing.")
        self._drive.tripwire.check_before_moving()
        track = await self._drive.home()
        self._whereabouts.note_homed(track)
        return Gantry(self._drive, track, self.arena.rig.axes, self.arena.travel)

    async def drive_to(self, place: Place) -> None:
        """Go to a place at full speed."""
        assert self._gantry, "`locate` comes first"
        await self._gantry.drive_to(place, self.arena.speed_mm_s, self.arena.fastest_turn_deg_s)

    async def park(self) -> None:
        """Unwind the heading. A rig with no switches goes back to its corner, ready for the next `zero`."""
        assert self._gantry, "`locate` comes first"
        if self.arena.rig.axes.homing:
            await self.drive_to(self._gantry.track.place._replace(turn_deg=self._whereabouts.homed_turn_deg))
        else:
            await self.drive_to(CORNER)
