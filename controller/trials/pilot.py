"""One trial at a fixed rate: newest frame, the genome's pixels, one network step, the motion law, a jog."""

import asyncio
import math
import random
import time
from collections.abc import Callable

from controller.motion.gantry import SHORTEST_SEGMENT_S, Gantry
from controller.rig.arena import Place
from controller.safety.session import Session
from controller.support.clock import Timing
from controller.support.fault import Fault
from controller.trials.watcher import LiveTick
from controller.vision.retina import TOO_NARROW, Retina
from protocol.genome import Genome
from protocol.motion import demand, wheels
from protocol.networks.kind import sensor_pixels
from protocol.networks.machinery.plain import PlainNetwork
from protocol.telemetry.messages import Outcome, Side

# The speed follows its demand with this time constant, as the simulation's momentum does. Genomes switch
# wheels every tick, and a planner that had to trace each jerk exactly would fall ticks behind.
SPEED_LAG_S = 0.1


class Pilot:
    def __init__(self, session: Session, genome: Genome, seed: int) -> None:
        self._rng = random.Random(f"noise {seed}")
        self._session, self._arena = session, session.arena
        self._brain, self.timing = PlainNetwork(genome.kind, genome.network()), Timing()
        pixels = list(sensor_pixels(self._brain.network).values())
        self._retina = Retina(self._arena.rig.camera, self._arena.robot.fov_deg, pixels, session.frame.image)
        if not self._retina.fits:
            raise Fault(TOO_NARROW)
        self._period_s = 1 / self._arena.robot.tick_hz
        self._ticks_per_segment = math.ceil(SHORTEST_SEGMENT_S / self._period_s - 1e-9)

    def _moved(self, place: Place, left: float, right: float) -> Place:
        speed, turn = demand(left, right)
        self._speed += (float(speed) - self._speed) * self._period_s / (self._period_s + SPEED_LAG_S)
        turn_deg = place.turn_deg + turn * self._arena.turn_deg_s * self._period_s
        heading, distance = self._arena.heading(turn_deg), self._speed * self._arena.speed_mm_s * self._period_s
        return Place(place.x_mm + distance * math.cos(heading), place.y_mm + distance * math.sin(heading), turn_deg)

    def _step(self, gantry: Gantry, number: int, steps: int, deadline: float) -> tuple[LiveTick, Outcome | None]:
        began, now, frame = time.perf_counter(), asyncio.get_running_loop().time(), self._session.frame
        exposed = gantry.place_at(frame.arrived_at - self._arena.rig.camera.delay_s)
        pixels = self._retina.read(frame.image, self._arena.heading(exposed.turn_deg))
        noise = [self._rng.uniform(-1, 1) for _ in range(self._brain.noise_inputs)]
        state = self._brain.step(pixels + noise)
        left, right = map(float, wheels(state.output))
        wanted = self._moved(gantry.target, left, right)
        gantry.target = allowed = self._arena.walls.clamp(wanted)
        barrier: Outcome | None = None if allowed == wanted else "wall" if allowed[:2] != wanted[:2] else "turn limit"
        due = barrier or (steps + 1) % self._ticks_per_segment == 0
        held = bool(due) and not gantry.send(self._ticks_per_segment * self._period_s)
        work_s = time.perf_counter() - began
        pose = self._arena.pose(gantry.place_at(now))
        tick = LiveTick(
            number, now, pixels, noise, state, (left, right), pose, held, now - frame.arrived_at, now - deadline, work_s
        )
        return tick, None if held else barrier

    async def fly(
        self, gantry: Gantry, side: Side, seconds: float, watch: Callable[[LiveTick], None]
    ) -> tuple[Outcome, float]:
        """Run from where the gantry stands, judge by where the board says it is, and stop."""
        self._brain.reset()
        self._speed = 0.0
        ticker, steps = gantry.ticker(self._period_s), 0
        ending: Outcome | None = None
        while not ending:
            deadline = await ticker.next()
            if self._arena.has_reached(gantry.place, side):
                ending = "reached"
            elif ticker.index * self._period_s >= seconds - 1e-9:
                ending = "timeout"
            else:
                tick, ending = self._step(gantry, ticker.index, steps, deadline)
                steps += 1
                self.timing.count(tick.work_s, tick.lateness_s, tick.held)
                watch(tick)
        self.timing.missed += ticker.missed
        # The machine runs a little behind its commands, so it may yet get there on its way to the wall.
        while ending in ("wall", "turn limit"):
            settled = await gantry.has_settled()
            if self._arena.has_reached(gantry.place, side):
                ending = "reached"
            elif settled:
                break
        await gantry.stop()
        return ending, ticker.index * self._period_s
