"""Move the gantry about, and keep what it saw and where it was."""

import asyncio
import math
from dataclasses import dataclass, field
from typing import Any

import cv2
import numpy as np

from controller.motion.gantry import STRIDE_S, Gantry
from controller.rig.arena import Place
from controller.rig.sides import place_triangle
from controller.safety.session import Session
from controller.vision.retina import crop_of

SWEEP_DEG = 200.0
WIDEST = 320  # frames are shrunk to this, to bound the memory
NEAR_SHARE = 0.6  # the second viewpoint is this far from the targets, as a share of the first's distance


@dataclass
class Survey:
    frames: list[tuple[float, Any]] = field(default_factory=list)  # when each arrived, cropped and grey
    path: list[tuple[float, ...]] = field(default_factory=list)  # time, then the place that the board reported
    lags_s: list[float] = field(default_factory=list)  # of the motors behind their commands, at full speed
    frame_ages_s: list[float] = field(default_factory=list)

    def places(self, moments: Any) -> Any:
        times, *parts = np.transpose(self.path)
        return np.array([np.interp(moments, times, part) for part in parts])

    async def _record(self, session: Session, gantry: Gantry) -> None:
        ticker = gantry.ticker(STRIDE_S)
        while True:
            now, frame = await ticker.next(), session.frame
            self.path.append((gantry.reported_at, *gantry.place))
            self.frame_ages_s.append(now - frame.arrived_at)
            image = crop_of(session.arena.rig.camera, frame.image)
            image = image if image.ndim == 2 else cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)
            shrink = min(1.0, WIDEST / image.shape[1])
            self.frames.append((frame.arrived_at, cv2.resize(image, None, None, shrink, shrink, cv2.INTER_AREA)))

    async def _time_a_drive(self, session: Session, gantry: Gantry, goal: Place) -> None:
        """With no lag, the machine would reach each target just as the next one is sent."""
        ticker, step_mm = gantry.ticker(STRIDE_S), session.arena.speed_mm_s * STRIDE_S
        while gantry.target.y_mm + step_mm < goal.y_mm:
            now = await ticker.next()
            self.lags_s.append((gantry.target.y_mm - gantry.place_at(now).y_mm) / session.arena.speed_mm_s)
            gantry.target = gantry.target._replace(y_mm=gantry.target.y_mm + step_mm)
            gantry.send(STRIDE_S)

    async def take(self, session: Session, allow_slow: bool = False) -> None:
        """Turn both ways, which tells delay from heading, and at two distances, which tells tilt from height."""
        arena, scene = session.arena, session.arena.scene
        gantry = await session.locate(allow_slow=allow_slow)
        far_y = scene.start_y_mm[0]
        near_y = scene.arena_mm[1] - NEAR_SHARE * (scene.arena_mm[1] - far_y)
        far = Place(*arena.point(scene.arena_mm[0] / 2, far_y), -SWEEP_DEG)
        near = arena.walls.clamp(Place(*arena.point(scene.arena_mm[0] / 2, near_y), SWEEP_DEG))
        await session.drive_to(far)
        await place_triangle(session, "left")
        session.console.say(f"Looking round, for about {math.ceil(5 * SWEEP_DEG / arena.turn_deg_s + 5)} s.")
        recording = asyncio.create_task(self._record(session, gantry))
        try:
            await gantry.drive_to(far._replace(turn_deg=SWEEP_DEG), arena.speed_mm_s, arena.turn_deg_s)
            await self._time_a_drive(session, gantry, near)
            await gantry.drive_to(near._replace(turn_deg=-SWEEP_DEG), arena.speed_mm_s, arena.turn_deg_s)
            await gantry.drive_to(near._replace(turn_deg=0.0), arena.speed_mm_s, arena.turn_deg_s)
            if recording.done():
                recording.result()
        finally:
            recording.cancel()
        await session.park()
