"""One trial at a fixed rate: newest frame, the genome's pixels, one network step, the motion law, a move."""

import asyncio
import math
import time
from collections.abc import Callable

from controller.motion.drive import SHORTEST_SEGMENT_S
from controller.motion.gantry import Gantry
from controller.safety.session import Session
from controller.support.clock import Timing
from controller.support.fault import Fault
from controller.trials.watcher import LiveTick
from controller.vision.retina import TOO_NARROW, Retina
from protocol.brain import CameraBrain
from protocol.genome import Genome
from protocol.motion import demand, wheels
from protocol.rig.arena import Place
from protocol.telemetry.messages import Outcome, Side

# The speed follows its demand with this time constant, as the simulation's momentum does. Genomes switch
# wheels every tick, and a planner that had to trace each jerk exactly would fall ticks behind.
SPEED_LAG_S = 0.1
ROUNDING = 1e-9


def _barrier(wanted: Place, allowed: Place) -> Outcome | None:
    """Name what kept the robot from the place that it wanted, if anything did."""
    if allowed == wanted:
        return None
    return "turn limit" if allowed.point == wanted.point else "wall"


class Pilot:
    """It steers a gantry with a genome, for one trial after another."""

    def __init__(self, session: Session, genome: Genome, seed: int) -> None:
        """Raise `Fault` if the camera doesn't see all of the genome's pixels."""
        self.timing = Timing()
        self._session = session
        self._arena = session.arena
        self._brain = CameraBrain(genome, seed)
        camera = self._arena.rig.camera
        self._retina = Retina(camera, self._arena.robot.fov_deg, self._brain.pixels, session.frame.image)
        if not self._retina.fits:
            raise Fault(TOO_NARROW)
        self._period_s = 1 / self._arena.robot.tick_hz
        self._ticks_per_segment = math.ceil(SHORTEST_SEGMENT_S / self._period_s - ROUNDING)
        self._speed = 0.0  # as a share of the top speed
        self._steps = 0  # in this trial

    def _moved(self, place: Place, left: float, right: float) -> Place:
        speed, turn = demand(left, right)
        self._speed += (float(speed) - self._speed) * self._period_s / (self._period_s + SPEED_LAG_S)
        turn_deg = place.turn_deg + turn * self._arena.turn_deg_s * self._period_s
        heading = self._arena.heading(turn_deg)
        distance = self._speed * self._arena.speed_mm_s * self._period_s
        return Place(place.x_mm + distance * math.cos(heading), place.y_mm + distance * math.sin(heading), turn_deg)

    def _step(self, gantry: Gantry, number: int, deadline: float) -> tuple[LiveTick, Outcome | None]:
        """Do one tick. Return what happened, and the trial's outcome if this tick ends it."""
        began = time.perf_counter()
        now = asyncio.get_running_loop().time()
        track = gantry.track

        frame = self._session.frame
        exposed = track.place_at(frame.arrived_at - self._arena.rig.camera.delay_s)
        pixels = self._retina.read(frame.image, self._arena.heading(exposed.turn_deg))

        motors = self._brain.think(pixels)
        left, right = map(float, wheels(motors))
        self._steps += 1

        wanted = self._moved(track.target, left, right)
        track.target = self._arena.walls.clamp(wanted)
        barrier = _barrier(wanted, track.target)
        is_held = False
        if barrier or self._steps % self._ticks_per_segment == 0:
            is_held = not gantry.send(self._ticks_per_segment * self._period_s)
        work_s = time.perf_counter() - began

        tick = LiveTick(
            number=number,
            time=now,
            pixels=pixels,
            noise=self._brain.noise,
            state=self._brain.plain.state,
            wheels=(left, right),
            pose=self._arena.pose(track.place_at(now)),
            held=is_held,
            frame_age_s=now - frame.arrived_at,
            lateness_s=now - deadline,
            work_s=work_s,
        )
        return tick, None if is_held else barrier

    async def _reaches_as_it_settles(self, gantry: Gantry, side: Side) -> bool:
        """The machine runs a little behind its commands, so it may yet get there on its way to the wall."""
        while True:
            has_settled = await gantry.has_settled()
            if self._arena.has_reached(gantry.track.place, side):
                return True
            if has_settled:
                return False

    async def run_trial(
        self, gantry: Gantry, side: Side, limit_s: float, watch: Callable[[LiveTick], None]
    ) -> tuple[Outcome, float]:
        """Run from where the gantry stands, and stop. Return the outcome, and how many seconds it took.

        The outcome is judged by where the machine says that it is. `watch` is given every tick.
        """
        self._brain.reset()
        self._speed = 0.0
        self._steps = 0
        ticker = gantry.ticker(self._period_s)
        outcome: Outcome | None = None
        while not outcome:
            deadline = await ticker.next()
            if self._arena.has_reached(gantry.track.place, side):
                outcome = "reached"
            elif ticker.index * self._period_s >= limit_s - ROUNDING:
                outcome = "timeout"
            else:
                tick, outcome = self._step(gantry, ticker.index, deadline)
                self.timing.count(tick.work_s, tick.lateness_s, tick.held)
                watch(tick)
        self.timing.missed += ticker.missed
        if outcome in ("wall", "turn limit") and await self._reaches_as_it_settles(gantry, side):
            outcome = "reached"
        await gantry.stop()
        return outcome, ticker.index * self._period_s
