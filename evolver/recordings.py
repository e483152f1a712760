"""A recording, sorted into each robot's sessions and their trials."""

import sys
from array import array
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from protocol.errors import UserError
from protocol.genome import Genome, as_genome
from protocol.networks.catalogue import KINDS
from protocol.networks.kind import input_places
from protocol.recording import read_recording
from protocol.telemetry import SIDES, Setup, Tick, TrialResult
from protocol.trace import Trace

_NOISY = [name for name, kind in KINDS.items() if kind.noisy]
BODY = ("step", "seconds", "x", "y", "heading", "left", "right", "held", "frame_age_ms", "side")


def warn(text: str) -> None:
    print(text, file=sys.stderr)


def genome_of(setup: Setup, source: object) -> Genome:
    genome = as_genome(setup.genome, source)
    if not (genome.robot and genome.scene):
        raise UserError(f"{source}: a robot's genome is not one for the gantry")
    network = genome.network()
    if (setup.nodes, setup.sensors) != (network.nodes["id"].tolist(), network.sensors["node"].tolist()):
        raise UserError(f"{source}: the robot ran other nodes of genome {genome.id} than this version does")
    return genome


def fits(setup: Setup, tick: Tick) -> bool:
    nodes = len(setup.nodes)
    noise = nodes if setup.genome.get("model") in _NOISY else 0
    return tuple(map(len, (tick.pixels, tick.noise, tick.outputs, tick.gases))) == (
        len(setup.sensors),
        noise,
        nodes,
        nodes,
    )


@dataclass
class Flight:
    """One robot's run of the controller."""

    setup: Setup
    genome: Genome
    results: dict[int, TrialResult] = field(default_factory=dict)
    _rows: "dict[int, array[float]]" = field(default_factory=dict)  # by trial, flat, to keep an hour small

    def add(self, tick: Tick) -> None:
        pose, side = tick.pose, SIDES.index(tick.triangle)
        body = (tick.step, tick.seconds, pose.x, pose.y, pose.heading, *tick.wheels, tick.held, tick.frame_age_ms, side)
        self._rows.setdefault(tick.trial, array("f")).extend(
            (*body, *tick.pixels, *tick.noise, *tick.outputs, *tick.gases)
        )

    @property
    def has_ticks(self) -> bool:
        return bool(self._rows)

    def traces(self) -> Iterator[tuple[int, Trace]]:
        """Each trial's number and trace. `body["step"]` shows where ticks were lost."""
        sensors, nodes = input_places(self.genome.kind, self.genome.network()), self.setup.nodes
        edges = np.cumsum([len(BODY), len(sensors), len(nodes), len(nodes)])
        for trial, rows in sorted(self._rows.items()):
            body, *parts = np.split(np.frombuffer(rows, np.float32).reshape(-1, edges[-1]), edges[:-1], axis=1)
            by_node = [
                np.zeros((len(body), max(*nodes, *columns) + 1), np.float32) for columns in (sensors, nodes, nodes)
            ]
            for wide, columns, part in zip(by_node, (sensors, nodes, nodes), parts, strict=True):
                wide[:, columns] = part
            reached = trial in self.results and self.results[trial].outcome == "reached"
            named = dict(zip(BODY, body.T, strict=True))
            yield trial, Trace(by_node[0], by_node[1], by_node[2], named, draws={}, score=float(reached))


def load_flights(path: Path, name: str | None = None) -> list[Flight]:
    """Those that have ticks, oldest first."""
    flights: dict[tuple[str, str], Flight] = {}
    for message in read_recording(path, warn):
        flight = flights.get((message.name, message.session))
        if isinstance(message, Setup) and not flight:
            flights[message.name, message.session] = Flight(message, genome_of(message, path))
        elif isinstance(message, Tick) and flight and fits(flight.setup, message):
            flight.add(message)
        elif isinstance(message, TrialResult) and flight:
            flight.results[message.trial] = message
    flown = [flight for flight in flights.values() if flight.has_ticks]
    chosen = [flight for flight in flown if name in (None, flight.setup.name)]
    if not chosen:
        names = ", ".join(sorted({repr(flight.setup.name) for flight in flown}))
        raise UserError(f"{path}: holds no ticks" + (f" of a robot named {name!r}, only of {names}" if flown else ""))
    return chosen
