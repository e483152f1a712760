"""Trials at a fixed rate on a user's own robot: read, think, apply."""

import asyncio
import time
from typing import Any, NamedTuple, Protocol

import numpy as np

from controller.own_robot.session import OwnSession
from controller.support.clock import Ticker, Timing
from controller.support.console import Console
from protocol.brain import brain_of
from protocol.genome import Genome
from protocol.support.errors import UserError
from protocol.telemetry.messages import OwnOutcome

REPORT_VERSION = 1
MOST_SHOWN = 4  # of the inputs, and of the outputs
OUTCOMES = {"finished": "finished", "timeout": "used all of its ticks"}


class BrainStep(NamedTuple):
    """What went into one step of the brain, and what came of it."""

    inputs: list[float]
    noise: list[float]
    outputs: list[float]  # these two are of each node, if anything watches
    gases: list[float]
    actions: list[float]


class OwnTrialResult(NamedTuple):
    """How a trial ended."""

    trial: int  # from 1
    outcome: OwnOutcome
    seconds: float


class OwnWatcher(Protocol):
    """Something that follows the trials. It is called from the loop, so it must never wait."""

    def ticked(self, trial: int, seconds: float, steps: list[BrainStep], lateness_s: float, work_s: float) -> None:
        """Hear of a tick, just after its outputs were applied."""

    def ended(self, result: OwnTrialResult) -> None:
        """Hear that a trial is over, and that the robot was told to stop."""


def _briefly(values: list[float]) -> str:
    more = " ..." if len(values) > MOST_SHOWN else ""
    return " ".join(f"{value:+.2f}" for value in values[:MOST_SHOWN]) + more


class OwnTrials:
    """`run` is a job for a session. The results of the trials that ended outlast any fault."""

    def __init__(self, genome: Genome, trials: int, seed: int, ticks: int | None, console: Console) -> None:
        """Without `ticks`, a trial has the gantry's limit if the genome has one, and otherwise none."""
        self.genome = genome
        self.brain = brain_of(genome, seed)
        self.timing = Timing()
        self.watcher: OwnWatcher | None = None
        self._trials = trials
        self._seed = seed
        self._most_ticks = ticks or (genome.trial_ticks if genome.robot else float("inf"))
        self._console = console
        self._results: list[OwnTrialResult] = []

    async def _inputs(self, session: OwnSession) -> list[float]:
        reading = await session.read()
        try:
            return self.brain.values_in(reading)
        except UserError as error:
            raise session.file.source.blame(None, f"read(): {error}") from error

    def _think(self, inputs: list[float]) -> BrainStep:
        actions = self.brain.think(inputs)
        outputs, gases = self.brain.node_values() if self.watcher else ([], [])
        return BrainStep(inputs, self.brain.noise, outputs, gases, actions)

    async def _run_trial(self, session: OwnSession, trial: int) -> OwnTrialResult:
        self.brain.reset()
        period_s = 1 / session.tick_hz
        ticker = Ticker(period_s)
        while True:
            missed_before = ticker.missed
            deadline = await ticker.next()
            lateness_s = asyncio.get_running_loop().time() - deadline
            self.timing.missed += ticker.missed - missed_before
            seconds = ticker.index * period_s
            if ticker.index >= self._most_ticks:
                return OwnTrialResult(trial, "timeout", seconds)

            began = time.perf_counter()
            inputs = await self._inputs(session)
            steps = [self._think(inputs) for _ in range(session.file.steps_per_tick)]
            actions = steps[-1].actions
            answer = await session.apply(list(actions))
            work_s = time.perf_counter() - began

            self.timing.count(work_s, lateness_s, held=False)
            if self.watcher:
                self.watcher.ticked(trial, seconds, steps, lateness_s, work_s)
            if self._console.is_time_to_show(seconds):
                self._console.show(f"{seconds:6.1f} s  in {_briefly(inputs)}  out {_briefly(actions)}")
            # Not any true value, since `apply` may well end with `return port.write(...)`.
            if isinstance(answer, bool | np.bool_) and answer:
                return OwnTrialResult(trial, "finished", seconds)

    async def run(self, session: OwnSession) -> None:
        """Run every trial, and stop the robot after each."""
        for trial in range(1, self._trials + 1):
            if trial > 1 and self._console.has_keyboard:
                await self._console.ask(f"Put the robot in place for trial {trial}, and press Enter.")
            await session.start()
            result = await self._run_trial(session, trial)
            await session.rest()
            self._results.append(result)
            title = f"Trial {trial} of {self._trials}"
            self._console.say(f"{title} {OUTCOMES[result.outcome]} after {result.seconds:.1f} s.")
            if self.watcher:
                self.watcher.ended(result)

    def report(self) -> dict[str, Any]:
        """Return the results as `--json` prints them."""
        return {
            "version": REPORT_VERSION,
            "genome": self.genome.id,
            "seed": self._seed,
            "trials": len(self._results),
            "timing": self.timing.summary(),
            "results": [{"outcome": result.outcome, "seconds": round(result.seconds, 3)} for result in self._results],
        }
