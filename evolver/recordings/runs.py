"""A recording, sorted into each robot's sessions and their trials."""

from array import array
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from evolver.recordings.playable import AnyRun, OwnRun, PlayableRun, TicksByTrial, row_of
from evolver.recordings.sessions import RunSummary, Shape, genome_of, warn
from protocol.support.errors import UserError
from protocol.telemetry.messages import AnyMessage, AnyResult, AnyTick, OwnResult, OwnSetup, Progress, TrialResult
from protocol.telemetry.recording import Warn, counted, read_recording


@dataclass
class RecordedRun(RunSummary):
    """A session with its results and ticks. They are kept whether or not its genome has come, or can be run."""

    results: dict[int, AnyResult] = field(default_factory=dict)
    _rows: dict[Shape, TicksByTrial] = field(default_factory=dict)
    _counts: Counter[Shape] = field(default_factory=Counter)

    def add(self, message: AnyMessage) -> None:
        """Keep a message of this run."""
        super().add(message)
        if isinstance(message, AnyResult):
            self.results[message.trial] = message
        elif isinstance(message, AnyTick):
            self._add_tick(message)

    def _add_tick(self, tick: AnyTick) -> None:
        shape = Shape.of(tick)
        self._rows.setdefault(shape, {}).setdefault(tick.trial, array("f")).extend(row_of(tick))
        self._counts[shape] += 1

    def playable(self, note: Warn) -> AnyRun:
        """Return the run with the ticks that fit its genome, and tell `note` of any others.

        If none can be used, raise a `UserError` that says why.
        """
        if not self.setup:
            raise UserError("its genome message is missing")
        genome = genome_of(self.setup)
        shape = Shape.of_run(self.setup, genome)
        if shape not in self._rows:
            raise UserError("its ticks don't fit its network")
        misfits = self.ticks - self._counts[shape]
        if misfits:
            note(f"{self}: left out {counted(misfits, 'tick')} that its network can't have made")
        if isinstance(self.setup, OwnSetup):
            own = {trial: result for trial, result in self.results.items() if isinstance(result, OwnResult)}
            return OwnRun(self.setup, genome, own, self._rows[shape])
        results = {trial: result for trial, result in self.results.items() if isinstance(result, TrialResult)}
        return PlayableRun(self.setup, genome, results, self._rows[shape])


class Recording(NamedTuple):
    """What a recording holds, oldest first."""

    runs: list[RecordedRun]
    playable_runs: list[AnyRun]  # of the runs that have ticks and can be run here; there is at least one
    notes: list[str]  # on all that is lost or left out


def load_recording(path: Path, name: str | None = None, tell: Warn = warn) -> Recording:
    """Read the runs of one robot, or of all. One that can't be used is named to `tell`, and costs no other."""
    notes: list[str] = []

    def note(text: str) -> None:
        text = text.removeprefix(f"{path}: ")
        notes.append(text)
        tell(f"{path}: {text}")

    runs: dict[tuple[str, str], RecordedRun] = {}
    names_with_ticks = set()
    for message in read_recording(path, note):
        if isinstance(message, AnyTick):
            names_with_ticks.add(message.name)
        is_wanted = name is None or message.name == name
        if is_wanted and not isinstance(message, Progress):
            key = (message.name, message.session)
            if key not in runs:
                runs[key] = RecordedRun(message.name, message.session)
            runs[key].add(message)

    if not names_with_ticks:
        raise UserError(f"{path}: holds no ticks")
    runs_with_ticks = [run for run in runs.values() if run.ticks]
    if not runs_with_ticks:
        others = ", ".join(map(repr, sorted(names_with_ticks)))
        raise UserError(f"{path}: holds no ticks of a robot named {name!r}, only of {others}")
    playable = _playable_among(runs_with_ticks, path, note)
    for run in runs.values():
        for flaw in run.flaws():
            note(flaw)
    return Recording(list(runs.values()), playable, notes)


def _playable_among(runs: list[RecordedRun], path: Path, note: Warn) -> list[AnyRun]:
    playable = []
    refusals = []
    for run in runs:
        try:
            playable.append(run.playable(note))
        except UserError as error:
            refusals.append(f"{run} is left out: {error}")
    if not playable:
        raise UserError(f"{path}: {'; '.join(refusals)}")
    for refusal in refusals:
        note(refusal)
    return playable


def load_playable_runs(path: Path, name: str | None = None) -> list[AnyRun]:
    """Return the runs that have ticks and can be run here, oldest first. The others are named in warnings."""
    return load_recording(path, name).playable_runs
