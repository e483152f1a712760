"""A series of trials: drive to a random start, run, judge, repeat."""

import itertools
import random
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from controller.rig.sides import place_triangle, swap_url
from controller.safety.session import Session
from controller.support.clock import Timing
from controller.trials.pilot import Pilot
from controller.trials.watcher import FinishedTrial, LiveTick, Start, Watcher
from protocol.genome import Genome
from protocol.telemetry.messages import Side


@dataclass
class TrialSeries:
    genome: Genome
    count: int
    seed: int
    fixed_side: Side | None = None  # where the triangle is and stays; if None, it is placed, and swapped half-way
    ticks: int | None = None  # the limit of a trial; if None, the one that the genome was evolved with
    allow_slow: bool = False
    watchers: Sequence[Watcher] = ()
    results: list[FinishedTrial] = field(default_factory=list)
    timing: Timing = field(default_factory=Timing)

    def _tell(self, tick: LiveTick) -> None:
        for watcher in self.watchers:
            watcher.ticked(tick)

    async def run(self, session: Session) -> None:
        pilot, rng = Pilot(session, self.genome, self.seed), random.Random(self.seed)
        self.timing = pilot.timing
        limit_s = (self.ticks or self.genome.trial_ticks) / session.arena.robot.tick_hz
        gantry = await session.locate(allow_slow=self.allow_slow)
        # A rig that can move its own targets is always told to, since they may be either way round.
        placed = None if swap_url(session.arena.rig) else self.fixed_side
        for number in range(1, self.count + 1):
            side = self.fixed_side or ("left" if number <= (self.count + 1) // 2 else "right")
            await session.drive_to(session.arena.random_start(rng))
            if side != placed:
                await place_triangle(session, side)
                placed = side
            start = Start(number, side, gantry.place)
            for watcher in self.watchers:
                watcher.started(start)
            outcome, seconds = await pilot.fly(gantry, side, limit_s, self._tell)
            self.results.append(FinishedTrial(start, outcome, gantry.place, seconds))
            for watcher in self.watchers:
                watcher.ended(self.results[-1])
        await session.park()

    def report(self, judged: bool) -> dict[str, Any]:
        reached = [result.outcome == "reached" for result in self.results]
        streaks = [len(list(run)) for success, run in itertools.groupby(reached) if success]
        return {
            "version": 1,
            "genome": self.genome.id,
            "seed": self.seed,
            "trials": len(reached),
            "reached": sum(reached) if judged else None,
            "longest_streak": max(streaks, default=0) if judged else None,
            "timing": self.timing.summary(),
            "results": [
                {
                    "triangle": result.start.side,
                    "outcome": result.outcome,
                    "seconds": round(result.seconds, 3),
                    "start": {name: round(value, 1) for name, value in result.start.place._asdict().items()},
                    "end": {name: round(value, 1) for name, value in result.end._asdict().items()},
                }
                for result in self.results
            ],
        }
