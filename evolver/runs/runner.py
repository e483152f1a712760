"""The one way to carry out a run, from Python or from the command line.

In a folder, a run can be stopped at any moment and resumed.
"""

import copy
import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import TypeAlias

from evolver.core.evolution import Ending, Evolution, Row, SearchType, Snapshot
from evolver.core.task import Task, Workers
from evolver.runs.checkpoint import Checkpoint, has_old_fitness, load_checkpoint, save_checkpoint
from evolver.runs.folder import RunFolder
from evolver.runs.log.generation_log import Entry, GenerationLog
from evolver.scoring.measure import Tally
from protocol.genome import Genome
from protocol.support.errors import UserError, advice

CHECKPOINT_EVERY_S = 2.0
SAME_SCORE = 1e-4  # a share of it, since another computer may round otherwise

Watcher: TypeAlias = Callable[[Row, float], None]  # it hears of each generation, and the seconds spent so far
ShouldStop: TypeAlias = Callable[[Snapshot, Row, float], bool]  # it hears the same, with the generation itself


@dataclass(frozen=True)
class RunResult:
    """What came of a run."""

    task: Task  # as it turned out to be
    genome: Genome
    tally: Tally  # in fresh trials
    ending: Ending | None  # None if it was interrupted
    last_row: Row
    checkpoint: Checkpoint
    is_slow: bool  # as the problem is

    @property
    def seconds(self) -> float:
        """The time spent evolving."""
        return self.checkpoint.seconds


class _Saver:
    """Writes a run's log and its checkpoint together, every so often."""

    def __init__(self, folder: RunFolder, task: Task) -> None:
        self._checkpoint_path = folder.checkpoint
        self._counts_episodes = task.counts_episodes
        self._log = GenerationLog(folder.log, has_old_fitness(folder.checkpoint), task.from_first_release)
        self._unsaved: dict[int, Entry] = {}
        self._due = time.monotonic()

    def _entry(self, row: Row, seconds: float) -> Entry:
        entry = row._asdict() | {"seconds": round(seconds, 3)}
        if not self._counts_episodes:
            del entry["episodes"]
        return entry

    def add(self, checkpoint: Checkpoint, row: Row, is_last: bool) -> None:
        self._unsaved[row.generation] = self._entry(row, checkpoint.seconds)
        if is_last or time.monotonic() >= self._due:
            self._log.add(self._unsaved)
            save_checkpoint(self._checkpoint_path, checkpoint)
            self._unsaved = {}
            self._due = time.monotonic() + CHECKPOINT_EVERY_S


class Runner:
    """One run, from its start or from its folder's checkpoint. Making a runner changes no file."""

    def __init__(
        self,
        task: Task,
        ancestor: Genome | None,
        workers: Workers,
        folder: RunFolder | None = None,
        search: SearchType | None = None,
        saved: Checkpoint | None = None,
    ) -> None:
        """Raise UserError if the folder's checkpoint is damaged, missing, or for other settings.

        The caller holds the folder's lock. Without a folder, nothing is saved, and `saved` may be gone on from.
        """
        self.task = task
        self.ancestor = ancestor
        self.saved = saved and replace(saved, snapshot=copy.deepcopy(saved.snapshot))  # a search uses its state up
        self._folder = folder
        self._evolution = Evolution(task, ancestor, workers, search)
        self.problem = self._evolution.problem
        if folder and folder.checkpoint.exists():
            self.saved = load_checkpoint(folder.checkpoint, self._evolution)
        elif folder:
            folder.check_nothing_to_lose(task)
        if self.saved:
            self._check_same_simulator(self.saved)

    def _check_same_simulator(self, saved: Checkpoint) -> None:
        """The champion's scores would mean nothing in another."""
        for then, now in zip(saved.random_play, self.problem.random_play, strict=False):
            if not math.isclose(then, now, rel_tol=SAME_SCORE):
                start = advice(command="--from", python="`ancestor`")
                raise UserError(
                    f"the simulator has changed since the run began: an episode that scored {then:g} now scores "
                    f"{now:g}; start a new run from its best genome, with {start}"
                )

    @property
    def has_ended(self) -> bool:
        """Whether the checkpoint is of a run that has no more to do."""
        return bool(self.saved and self._evolution.ending(self.saved.snapshot))

    def run(
        self,
        watchers: Sequence[Watcher],
        tell: Callable[[str], None],
        should_stop: ShouldStop = lambda now, row, seconds: False,
    ) -> RunResult:
        """Evolve until the run ends or is interrupted, measure its best genome, and save that in the folder."""
        if self._folder and self._folder.record_versions():
            tell("The code or its libraries changed since this run began, so the seed alone may not repeat it.")
        last = self.saved if self.saved and self.has_ended else self._evolve(watchers, should_stop)
        genome, tally = self._evolution.result(last.snapshot)
        if self._folder:
            self._folder.save_best(genome, tell)
        ending = self._evolution.ending(last.snapshot)
        task = self._evolution.as_of(last.snapshot).task
        return RunResult(
            task, genome, tally, ending, self._evolution.summarise(last.snapshot), last, self.problem.is_slow
        )

    def _evolve(self, watchers: Sequence[Watcher], should_stop: ShouldStop) -> Checkpoint:
        saver = _Saver(self._folder, self.task) if self._folder else None
        now = self.saved.snapshot if self.saved else None
        earlier_seconds = self.saved.seconds if self.saved else 0.0
        began = time.monotonic() - earlier_seconds
        while True:
            now = self._evolution.advance(now)
            row = self._evolution.summarise(now)
            seconds = time.monotonic() - began
            for watch in watchers:
                watch(row, seconds)
            is_last = should_stop(now, row, seconds) or self._evolution.ending(now) is not None
            checkpoint = Checkpoint(now, self.task.settings, seconds, self.problem.random_play)
            if saver:
                saver.add(checkpoint, row, is_last)
            if is_last:
                return checkpoint
