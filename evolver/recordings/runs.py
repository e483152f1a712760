"""A recording, sorted into each robot's sessions and their trials."""

from array import array
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from evolver.recordings.sessions import RunSummary, Shape, genome_of, warn
from protocol.genome import Genome
from protocol.networks.kind import input_places
from protocol.support.errors import UserError
from protocol.telemetry.messages import SIDES, AnyMessage, Progress, Setup, Tick, TrialResult
from protocol.telemetry.recording import Warn, counted, read_recording
from protocol.trace import Trace

# A tick is kept as a row of numbers: these, then its inputs (pixels and noise), its outputs and its gases.
BODY = ("step", "seconds", "x", "y", "heading", "left", "right", "held", "frame_age_ms", "side")

TicksByTrial: TypeAlias = "dict[int, array[float]]"  # each trial's rows lie end to end, to keep an hour small


def _spread(values: NDArray[np.float32], places: Sequence[int], nodes: Sequence[int]) -> NDArray[np.float32]:
    """Move each column of `values` to its place in a table of zeros, which is wide enough for every node too."""
    table = np.zeros((len(values), max(*nodes, *places) + 1), np.float32)
    table[:, places] = values
    return table


@dataclass
class PlayableRun:
    """One robot's run of the controller, with a genome that can be run here."""

    setup: Setup
    genome: Genome
    results: dict[int, TrialResult]
    _rows: TicksByTrial

    def traces(self) -> Iterator[tuple[int, Trace]]:
        """Yield each trial's number and trace, with its ticks in order. `body["step"]` shows where ticks were lost."""
        inputs_at = input_places(self.genome.kind, self.genome.network())
        nodes = self.setup.nodes
        *part_ends, row_width = np.cumsum([len(BODY), len(inputs_at), len(nodes), len(nodes)])
        for trial, rows in sorted(self._rows.items()):
            arrived = np.frombuffer(rows, np.float32).reshape(-1, row_width)
            _, first_of_each_step = np.unique(arrived[:, BODY.index("step")], return_index=True)
            body, inputs, outputs, gases = np.split(arrived[first_of_each_step], part_ends, axis=1)
            reached = trial in self.results and self.results[trial].outcome == "reached"
            trace = Trace(
                _spread(inputs, inputs_at, nodes),
                _spread(outputs, nodes, nodes),
                _spread(gases, nodes, nodes),
                body=dict(zip(BODY, body.T, strict=True)),
                draws={},
                score=float(reached),
            )
            yield trial, trace


@dataclass
class RecordedRun(RunSummary):
    """A session with its results and ticks. They are kept whether or not its genome has come, or can be run."""

    results: dict[int, TrialResult] = field(default_factory=dict)
    _rows: dict[Shape, TicksByTrial] = field(default_factory=dict)

    def add(self, message: AnyMessage) -> None:
        """Keep a message of this run."""
        super().add(message)
        if isinstance(message, TrialResult):
            self.results[message.trial] = message
        elif isinstance(message, Tick):
            self._add_tick(message)

    def _add_tick(self, tick: Tick) -> None:
        pose = tick.pose
        side = SIDES.index(tick.triangle)
        body = (tick.step, tick.seconds, pose.x, pose.y, pose.heading, *tick.wheels, tick.held, tick.frame_age_ms, side)
        by_trial = self._rows.setdefault(Shape.of(tick), {})
        rows = by_trial.setdefault(tick.trial, array("f"))
        rows.extend((*body, *tick.pixels, *tick.noise, *tick.outputs, *tick.gases))

    def playable(self, note: Warn) -> PlayableRun:
        """Return the run with the ticks that fit its genome, and tell `note` of any others.

        If none can be used, raise a `UserError` that says why.
        """
        if not self.setup:
            raise UserError("its genome message is missing")
        genome = genome_of(self.setup)
        shape = Shape.promised_by(self.setup, noisy=genome.kind.noisy)
        if shape not in self._rows:
            raise UserError("its ticks don't fit its network")
        row_width = len(BODY) + sum(shape)
        fitting = sum(len(rows) for rows in self._rows[shape].values()) // row_width
        misfits = self.ticks - fitting
        if misfits:
            note(f"{self}: left out {counted(misfits, 'tick')} that its network can't have made")
        return PlayableRun(self.setup, genome, self.results, self._rows[shape])


class Recording(NamedTuple):
    """What a recording holds, oldest first."""

    runs: list[RecordedRun]
    playable_runs: list[PlayableRun]  # of the runs that have ticks and can be run here; there is at least one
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
        if isinstance(message, Tick):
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


def _playable_among(runs: list[RecordedRun], path: Path, note: Warn) -> list[PlayableRun]:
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


def load_playable_runs(path: Path, name: str | None = None) -> list[PlayableRun]:
    """Return the runs that have ticks and can be run here, oldest first. The others are named in warnings."""
    return load_recording(path, name).playable_runs
