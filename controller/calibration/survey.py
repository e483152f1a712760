"""Move the gantry about, and keep what it saw and where it was."""

import asyncio
import math
from dataclasses import dataclass, field
from typing import NamedTuple, TypeAlias

import cv2
import numpy as np
from cv2.typing import MatLike
from numpy.typing import ArrayLike, NDArray

from controller.motion.drive import STRIDE_S
from controller.motion.gantry import Gantry
from controller.rig.sides import place_triangle
from controller.safety.session import Session
from controller.vision.retina import as_grey, crop_of
from protocol.rig.arena import Place

SWEEP_DEG = 200.0
WIDEST = 320  # frames are shrunk to this, to bound the memory
NEAR_SHARE = 0.6  # the second viewpoint is this far from the targets, as a share of the first's distance
SWEEPS = 5  # the survey turns through `SWEEP_DEG` this many times
DRIVING_S = 5  # and drives for about this long

Floats: TypeAlias = NDArray[np.float64]


class Shot(NamedTuple):
    """One frame of the survey."""

    arrived_at: float
    image: MatLike  # cropped, grey and shrunk


@dataclass
class Survey:
    """`take` is a job for a session, and fills these lists."""

    shots: list[Shot] = field(default_factory=list)
    path: list[tuple[float, ...]] = field(default_factory=list)  # time, then the place that the board reported
    lags_s: list[float] = field(default_factory=list)  # of the motors behind their commands, at full speed
    frame_ages_s: list[float] = field(default_factory=list)

    def places(self, moments: ArrayLike) -> Floats:
        """Return the x, y and turn of the gantry at these moments, with one row for each of the three."""
        times, *parts = np.transpose(self.path)
        return np.array([np.interp(np.asarray(moments), times, part) for part in parts])

    async def _record(self, session: Session, gantry: Gantry) -> None:
        ticker = gantry.ticker(STRIDE_S)
        while True:
            now = await ticker.next()
            frame = session.frame
            self.path.append((gantry.track.reported_at, *gantry.track.place))
            self.frame_ages_s.append(now - frame.arrived_at)
            image = as_grey(crop_of(session.arena.rig.camera, frame.image))
            _, width = image.shape
            shrink = min(1.0, WIDEST / width)
            shrunk = cv2.resize(image, None, fx=shrink, fy=shrink, interpolation=cv2.INTER_AREA)
            self.shots.append(Shot(frame.arrived_at, shrunk))

    async def _time_a_drive(self, session: Session, gantry: Gantry, goal: Place) -> None:
        """With no lag, the machine would reach each target just as the next one is sent."""
        ticker = gantry.ticker(STRIDE_S)
        track = gantry.track
        step_mm = session.arena.speed_mm_s * STRIDE_S
        while track.target.y_mm + step_mm < goal.y_mm:
            now = await ticker.next()
            self.lags_s.append((track.target.y_mm - track.place_at(now).y_mm) / session.arena.speed_mm_s)
            track.target = track.target._replace(y_mm=track.target.y_mm + step_mm)
            gantry.send(STRIDE_S)

    async def take(self, session: Session, allow_slow: bool = False) -> None:
        """Turn both ways, which tells delay from heading, and at two distances, which tells tilt from height."""
        arena = session.arena
        gantry = await session.locate(allow_slow=allow_slow)
        width, depth = arena.scene.arena_mm
        far_y, _ = arena.scene.start_y_mm
        near_y = depth - NEAR_SHARE * (depth - far_y)
        far = Place(*arena.point(width / 2, far_y), -SWEEP_DEG)
        near = arena.walls.clamp(Place(*arena.point(width / 2, near_y), SWEEP_DEG))
        await session.drive_to(far)
        await place_triangle(arena.rig, session.console, "left")
        seconds = math.ceil(SWEEPS * SWEEP_DEG / arena.turn_deg_s + DRIVING_S)
        session.console.say(f"Looking round, for about {seconds} s.")
        recording = asyncio.create_task(self._record(session, gantry))
        try:
            await gantry.drive_to(far._replace(turn_deg=SWEEP_DEG), arena.speed_mm_s, arena.turn_deg_s)
            await self._time_a_drive(session, gantry, near)
            await gantry.drive_to(near._replace(turn_deg=-SWEEP_DEG), arena.speed_mm_s, arena.turn_deg_s)
            await gantry.drive_to(near._replace(turn_deg=0.0), arena.speed_mm_s, arena.turn_deg_s)
            if recording.done():
                recording.result()  # it ends only by raising
        finally:
            recording.cancel()
        await session.park()
