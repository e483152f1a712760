"""Move the gantry about, and keep what it saw and where it was."""

import asyncio
import itertools
import math
from dataclasses import dataclass, field
from typing import NamedTuple, TypeAlias

import cv2
import numpy as np
from cv2.typing import MatLike
from numpy.typing import NDArray

from controller.motion.drive import POLL_S, STRIDE_S
from controller.motion.gantry import Gantry
from controller.rig.sides import place_triangle
from controller.safety.session import Session
from controller.vision.retina import as_grey, crop_of
from protocol.rig.arena import Arena, Place

WIDEST = 320  # frames are shrunk to this, to bound the memory
MOST_SHOTS = 1000  # a slow rig's are taken less often, for the same reason
CIRCLE_DEG = 360.0
STEPS = 9  # in a circle that is turned with pauses
PAUSE_S = 0.2
STEP_S = 0.5  # a step takes about this much longer than its turning
NEAREST = 1.2  # times the distance from the wall at which a trial reaches its target

Floats: TypeAlias = NDArray[np.float64]


class Shot(NamedTuple):
    """One frame of the survey."""

    arrived_at: float
    image: MatLike  # cropped, grey and shrunk


class Viewpoint(NamedTuple):
    """The camera turns full circle in one place."""

    start: Place
    end: Place
    has_pauses: bool


def viewpoints(arena: Arena) -> list[Viewpoint]:
    """Plan the survey. Every viewpoint is a place that a trial can reach.

    Three are where trials start. Their distances tell tilt from height, and the lens's offset from its aim. Turning
    both ways tells delay from aim, pauses give sharp frames, and two whole turns show how far the heading really goes.
    Near the wall, the card fills the frame and then a target does, which are the extremes for an automatic exposure.
    """
    scene = arena.scene
    width, depth = scene.arena_mm
    left, right = scene.start_x_mm
    far, near = scene.start_y_mm
    nearest = max(near, depth - NEAREST * (arena.robot.radius_mm + scene.reach_mm))
    left_target = sum(scene.target_x_mm[0]) / 2
    most = min(CIRCLE_DEG, arena.rig.axes.turn_limit_deg)
    spare = CIRCLE_DEG - most

    def viewpoint(x: float, y: float, start_deg: float, end_deg: float, has_pauses: bool) -> Viewpoint:
        start = arena.walls.clamp(Place(*arena.point(x, y), start_deg))
        return Viewpoint(start, start._replace(turn_deg=end_deg), has_pauses)

    return [
        viewpoint(width / 2, far, -most, spare, has_pauses=False),
        viewpoint(left, near, -spare, most, has_pauses=True),
        viewpoint(right, (far + near) / 2, most, -spare, has_pauses=False),
        viewpoint(width / 2, nearest, spare, -most, has_pauses=True),
        viewpoint(left_target, nearest, -most, spare, has_pauses=False),
    ]


def _seconds_for(arena: Arena, plan: list[Viewpoint]) -> float:
    distance_mm = sum(math.dist(one.end.point, other.start.point) for one, other in itertools.pairwise(plan))
    steady_s = CIRCLE_DEG / arena.turn_deg_s
    stepped_s = CIRCLE_DEG / arena.fastest_turn_deg_s + STEPS * STEP_S
    return distance_mm / arena.speed_mm_s + sum(stepped_s if view.has_pauses else steady_s for view in plan)


@dataclass
class Survey:
    """`take` is a job for a session, and fills these in. After a fault they hold what was seen until then."""

    shots: list[Shot] = field(default_factory=list)
    path: list[tuple[float, ...]] = field(default_factory=list)  # time, then the place that the board reported
    lags_s: list[float] = field(default_factory=list)  # of the motors behind their commands, at full speed
    frame_ages_s: list[float] = field(default_factory=list)
    speed_mm_s: float = 0.0  # the most that the machine can keep up
    turn_deg_s: float = 0.0

    def _keep_frame(self, session: Session, now: float) -> None:
        frame = session.frame
        self.frame_ages_s.append(now - frame.arrived_at)
        if self.shots and self.shots[-1].arrived_at == frame.arrived_at:
            return
        image = as_grey(crop_of(session.arena.rig.camera, frame.image))
        _, width = image.shape
        shrink = min(1.0, WIDEST / width)
        shrunk = cv2.resize(image, None, fx=shrink, fy=shrink, interpolation=cv2.INTER_AREA)
        self.shots.append(Shot(frame.arrived_at, shrunk))

    async def _record(self, session: Session, gantry: Gantry, seconds: float) -> None:
        polls_per_shot = math.ceil(max(STRIDE_S, seconds / MOST_SHOTS) / POLL_S)
        ticker = gantry.ticker(POLL_S)
        for poll in itertools.count():
            now = await ticker.next()
            self.path.append((gantry.track.reported_at, *gantry.track.place))
            if poll % polls_per_shot == 0:
                self._keep_frame(session, now)

    async def _time_a_drive(self, arena: Arena, gantry: Gantry, goal: Place) -> None:
        """With no lag, the machine would reach each target just as the next one is sent."""
        ticker = gantry.ticker(STRIDE_S)
        track = gantry.track
        step_mm = arena.speed_mm_s * STRIDE_S
        while track.target.y_mm + step_mm < goal.y_mm:
            now = await ticker.next()
            self.lags_s.append((track.target.y_mm - track.place_at(now).y_mm) / arena.speed_mm_s)
            track.target = track.target._replace(y_mm=track.target.y_mm + step_mm)
            gantry.send(STRIDE_S)

    async def _look_round(self, session: Session, gantry: Gantry, view: Viewpoint) -> None:
        arena = session.arena
        await self._time_a_drive(arena, gantry, view.start)
        await session.drive_to(view.start)
        if view.has_pauses:
            for step in range(1, STEPS + 1):
                await session.drive_to(view.start.towards(view.end, step / STEPS))
                await asyncio.sleep(PAUSE_S)
        else:
            await gantry.drive_to(view.end, arena.speed_mm_s, arena.turn_deg_s)

    async def take(self, session: Session) -> None:
        """Look round from every viewpoint, and park. A rig that is too slow for the genome is surveyed all the same."""
        arena = session.arena
        gantry = await session.locate(allow_slow=True)
        self.speed_mm_s, self.turn_deg_s = gantry.sustained_speeds(arena)
        plan = viewpoints(arena)
        await session.drive_to(plan[0].start)
        await place_triangle(arena.rig, session.console, "left")
        seconds = _seconds_for(arena, plan)
        session.console.say(f"Looking round, for about {seconds:.0f} s.")
        recording = asyncio.create_task(self._record(session, gantry, seconds))
        try:
            for view in plan:
                await self._look_round(session, gantry, view)
                if recording.done():
                    recording.result()  # it ends only by raising
        finally:
            recording.cancel()
        await session.park()
