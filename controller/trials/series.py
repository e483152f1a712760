"""A series of trials: drive to a random start, run, judge, repeat."""

import itertools
import math
import random
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from controller.rig.sides import place_triangle
from controller.safety.session import Session
from controller.support.clock import Timing
from controller.trials.pilot import Pilot
from controller.trials.watcher import FinishedTrial, LiveTick, Start, Watcher
from protocol.genome import Genome
from protocol.rig.arena import Place
from protocol.telemetry.messages import Side

REPORT_VERSION = 1


def _place_as_json(place: Place) -> dict[str, float]:
    return {name: round(value, 1) for name, value in place._asdict().items()}


def _result_as_json(result: FinishedTrial) -> dict[str, object]:
    return {
        "triangle": result.start.side,
        "outcome": result.outcome,
        "seconds": round(result.seconds, 3),
        "start": _place_as_json(result.start.place),
        "end": _place_as_json(result.end),
    }


@dataclass
class TrialSeries:
    """`run` is a job for a session. The results of the trials that ended outlast any fault."""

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

    def _side_in(self, trial: int) -> Side:
        if self.fixed_side:
            return self.fixed_side
        return "left" if trial <= math.ceil(self.count / 2) else "right"

    async def run(self, session: Session) -> None:
        """Find the gantry's position, run every trial, and park."""
        arena = session.arena
        pilot = Pilot(session, self.genome, self.seed)
        self.timing = pilot.timing
        rng = random.Random(self.seed)
        limit_s = (self.ticks or self.genome.trial_ticks) / arena.robot.tick_hz
        gantry = await session.locate(allow_slow=self.allow_slow)
        # A rig that can move its own targets is always told to, since they may be either way round.
        placed = None if arena.rig.swap_url else self.fixed_side
        for trial in range(1, self.count + 1):
            side = self._side_in(trial)
            await session.drive_to(arena.random_start(rng))
            if side != placed:
                await place_triangle(arena.rig, session.console, side)
                placed = side
            start = Start(trial, side, gantry.track.place)
            for watcher in self.watchers:
                watcher.started(start)
            outcome, seconds = await pilot.run_trial(gantry, side, limit_s, self._tell)
            result = FinishedTrial(start, outcome, gantry.track.place, seconds)
            self.results.append(result)
            for watcher in self.watchers:
                watcher.ended(result)
        await session.park()

    def report(self, judged: bool) -> dict[str, Any]:
        """Return the results as `--json` prints them. Trials are `judged` if the rig file has the targets' places."""
        reached = [result.outcome == "reached" for result in self.results]
        streaks = [len(list(streak)) for is_success, streak in itertools.groupby(reached) if is_success]
        return {
            "version": REPORT_VERSION,
            "genome": self.genome.id,
            "seed": self.seed,
            "trials": len(reached),
            "reached": sum(reached) if judged else None,
            "longest_streak": max(streaks, default=0) if judged else None,
            "timing": self.timing.summary(),
            "results": [_result_as_json(result) for result in self.results],
        }
