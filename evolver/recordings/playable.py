"""A recorded run whose genome can be run here, trial by trial."""

from array import array
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from evolver.recordings.sessions import Shape, values_of
from protocol.brain import PlainNetworkBrain, brain_of
from protocol.genome import Genome
from protocol.networks.kind import input_places
from protocol.telemetry.messages import SIDES, AnyTick, OwnResult, OwnSetup, OwnTick, Setup, TrialResult
from protocol.trace import Trace

# A tick is kept as a row of numbers: these, and then its lists in the order of a `Shape`.
BODY = ("step", "seconds", "x", "y", "heading", "left", "right", "held", "frame_age_ms", "side")
OWN_BODY = ("step", "seconds")

Values: TypeAlias = NDArray[np.float32]
TicksByTrial: TypeAlias = "dict[int, array[float]]"  # each trial's rows lie end to end, to keep an hour small


def row_of(tick: AnyTick) -> list[float]:
    """Return the numbers that a tick is kept as."""
    row: list[float] = [tick.step, tick.seconds]
    if not isinstance(tick, OwnTick):
        pose = tick.pose
        row += [pose.x, pose.y, pose.heading, *tick.wheels, tick.held, tick.frame_age_ms, SIDES.index(tick.triangle)]
    for values in values_of(tick):
        row += values
    return row


def _trials(rows: TicksByTrial, body: Sequence[str], shape: Shape) -> Iterator[tuple[int, list[Values]]]:
    """Yield each trial's number, and its ticks in order: first their bodies, and then each of their lists."""
    *part_ends, row_width = np.cumsum([len(body), *shape])
    for trial, numbers in sorted(rows.items()):
        arrived = np.frombuffer(numbers, np.float32).reshape(-1, row_width)
        _, first_of_each_step = np.unique(arrived[:, body.index("step")], return_index=True)
        yield trial, np.split(arrived[first_of_each_step], part_ends, axis=1)


def _spread(values: Values, places: Sequence[int], nodes: Sequence[int]) -> Values:
    """Move each column of `values` to its place in a table of zeros, which is wide enough for every node too."""
    table = np.zeros((len(values), max([0, *nodes, *places]) + 1), np.float32)
    table[:, places] = values
    return table


def _by_node(
    sensed: Values, outputs: Values, gases: Values, inputs_at: Sequence[int], nodes: Sequence[int]
) -> tuple[Values, Values, Values]:
    """Return the tables that a `Trace` begins with."""
    return _spread(sensed, inputs_at, nodes), _spread(outputs, nodes, nodes), _spread(gases, nodes, nodes)


@dataclass
class PlayableRun:
    """One gantry's run of the controller."""

    setup: Setup
    genome: Genome
    results: dict[int, TrialResult]
    _rows: TicksByTrial

    def traces(self) -> Iterator[tuple[int, Trace]]:
        """Yield each trial's number and trace, with its ticks in order. `body["step"]` shows where ticks were lost."""
        inputs_at = input_places(self.genome.kind, self.genome.network())
        nodes = self.setup.nodes
        for trial, parts in _trials(self._rows, BODY, Shape.of_run(self.setup, self.genome)):
            body, pixels, noise, outputs, gases, _ = parts
            reached = trial in self.results and self.results[trial].outcome == "reached"
            trace = Trace(
                *_by_node(np.hstack([pixels, noise]), outputs, gases, inputs_at, nodes),
                body=dict(zip(BODY, body.T, strict=True)),
                draws={},
                score=float(reached),
            )
            yield trial, trace


@dataclass(frozen=True)
class OwnTrace(Trace):
    """A trial of a user's own robot. A behaviour network has no nodes, and so only these two say what it did."""

    readings: Values  # by tick and input
    actions: Values


@dataclass
class OwnRun:
    """One run of a user's own robot."""

    setup: OwnSetup
    genome: Genome
    results: dict[int, OwnResult]
    _rows: TicksByTrial

    def traces(self) -> Iterator[tuple[int, OwnTrace]]:
        """Yield each trial's number and trace, as a `PlayableRun` does."""
        brain = brain_of(self.genome)
        channels: list[int] = []
        inputs_at: list[int] = []
        if isinstance(brain, PlainNetworkBrain):
            channels = brain.channels
            inputs_at = input_places(self.genome.kind, brain.plain.network)
        nodes = self.setup.nodes
        for trial, parts in _trials(self._rows, OWN_BODY, Shape.of_run(self.setup, self.genome)):
            body, readings, noise, outputs, gases, actions = parts
            trace = OwnTrace(
                *_by_node(np.hstack([readings[:, channels], noise]), outputs, gases, inputs_at, nodes),
                body=dict(zip(OWN_BODY, body.T, strict=True)),
                draws={},
                score=0.0,
                readings=readings,
                actions=actions,
            )
            yield trial, trace


AnyRun = PlayableRun | OwnRun
