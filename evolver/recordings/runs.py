"""A recording, sorted into each robot's sessions and their trials."""

from array import array
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple, TypeAlias

import numpy as np

from evolver.recordings.sessions import RunSummary, Shape, genome_of, warn
from protocol.genome import Genome
from protocol.networks.kind import input_places
from protocol.support.errors import UserError
from protocol.telemetry.messages import SIDES, AnyMessage, Progress, Setup, Tick, TrialResult
from protocol.telemetry.recording import Warn, counted, read_recording
from protocol.trace import Trace

BODY = ("step", "seconds", "x", "y", "heading", "left", "right", "held", "frame_age_ms", "side")

TicksByTrial: TypeAlias = "dict[int, array[float]]"  # ticks by trial, flat, to keep an hour small


@dataclass
class PlayableRun:
    """One robot's run of the controller, with a genome that can be run here."""

    setup: Setup
    genome: Genome
    results: dict[int, TrialResult]
    _rows: TicksByTrial

    def traces(self) -> Iterator[tuple[int, Trace]]:
        """Each trial's number and trace, with its ticks in order. `body["step"]` shows where ticks were lost."""
        sensors, nodes = input_places(self.genome.kind, self.genome.network()), self.setup.nodes
        edges = np.cumsum([len(BODY), len(sensors), len(nodes), len(nodes)])
        for trial, rows in sorted(self._rows.items()):
            arrived = np.frombuffer(rows, np.float32).reshape(-1, edges[-1])
            _, first_of_each_step = np.unique(arrived[:, BODY.index("step")], return_index=True)
            body, *parts = np.split(arrived[first_of_each_step], edges[:-1], axis=1)
            by_node = [
                np.zeros((len(body), max(*nodes, *columns) + 1), np.float32) for columns in (sensors, nodes, nodes)
            ]
            for wide, columns, part in zip(by_node, (sensors, nodes, nodes), parts, strict=True):
                wide[:, columns] = part
            reached = trial in self.results and self.results[trial].outcome == "reached"
            named = dict(zip(BODY, body.T, strict=True))
            yield trial, Trace(by_node[0], by_node[1], by_node[2], named, draws={}, score=float(reached))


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
        pose, side = tick.pose, SIDES.index(tick.triangle)
        body = (tick.step, tick.seconds, pose.x, pose.y, pose.heading, *tick.wheels, tick.held, tick.frame_age_ms, side)
        rows = self._rows.setdefault(Shape.of(tick), {}).setdefault(tick.trial, array("f"))
        rows.extend((*body, *tick.pixels, *tick.noise, *tick.outputs, *tick.gases))

    def flight(self, note: Warn) -> PlayableRun:
        """The ticks that fit the run's genome. `note` hears of any others, and the error says why there are none."""
        if not self.setup:
            raise UserError("its genome message is missing")
        genome = genome_of(self.setup)
        shape = Shape.promised_by(self.setup, noisy=genome.kind.noisy)
        if shape not in self._rows:
            raise UserError("its ticks don't fit its network")
        fitting = sum(map(len, self._rows[shape].values())) // (len(BODY) + sum(shape))
        if misfits := self.ticks - fitting:
            note(f"{self}: left out {counted(misfits, 'tick')} that its network can't have made")
        return PlayableRun(self.setup, genome, self.results, self._rows[shape])


class Recording(NamedTuple):
    """What a recording holds, oldest first."""

    runs: list[RecordedRun]
    flights: list[PlayableRun]  # of the runs that have ticks and can be run here; there is at least one
    notes: list[str]  # on all that is lost or left out


def load_recording(path: Path, name: str | None = None, tell: Warn = warn) -> Recording:
    """Read the runs of one robot, or of all. One that can't be used is named to `tell`, and costs no other."""
    notes: list[str] = []

    def note(text: str) -> None:
        notes.append(text.removeprefix(f"{path}: "))
        tell(f"{path}: {notes[-1]}")

    runs: dict[tuple[str, str], RecordedRun] = {}
    names_with_ticks = set()
    for message in read_recording(path, note):
        if isinstance(message, Tick):
            names_with_ticks.add(message.name)
        if name in (None, message.name) and not isinstance(message, Progress):
            key = (message.name, message.session)
            if key not in runs:
                runs[key] = RecordedRun(*key)
            runs[key].add(message)

    flown = [run for run in runs.values() if run.ticks]
    if not flown:
        others = ", ".join(map(repr, sorted(names_with_ticks)))
        raise UserError(f"{path}: holds no ticks" + (f" of a robot named {name!r}, only of {others}" if others else ""))
    flights = _flights(flown, path, note)
    for run in runs.values():
        for flaw in run.flaws():
            note(flaw)
    return Recording(list(runs.values()), flights, notes)


def _flights(runs: list[RecordedRun], path: Path, note: Warn) -> list[PlayableRun]:
    flights, refusals = [], []
    for run in runs:
        try:
            flights.append(run.flight(note))
        except UserError as error:
            refusals.append(f"{run} is left out: {error}")
    if not flights:
        raise UserError(f"{path}: {'; '.join(refusals)}")
    for refusal in refusals:
        note(refusal)
    return flights


def load_playable_runs(path: Path, name: str | None = None) -> list[PlayableRun]:
    """The runs that have ticks and can be run here, oldest first. The others are named in warnings."""
    return load_recording(path, name).flights
