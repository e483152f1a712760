"""The paper's figures of a network, for any genome."""

import math
from typing import Any, NamedTuple

import numpy as np
from matplotlib.colors import Colormap
from numpy.typing import NDArray

from evolver.drawing.canvas import WIDTH, Picture, new_figure
from evolver.drawing.geometry import CROWDED_FROM, Geometry
from evolver.drawing.painting import SIGNED, network_legend, paint_network, paint_pixels
from protocol.genome import Genome
from protocol.networks.kind import Network, NetworkKind
from protocol.networks.machinery.plain import PlainNetwork
from protocol.networks.nodes import NEVER
from protocol.trace import Trace

MOST_TICKS = 600
MOST_NODE_LABELS = 24


def network_picture(geometry: Geometry) -> Picture:
    """Draw a network's wiring and the reach of its gases."""
    side = 4.8 if len(geometry["nodes"]) < CROWDED_FROM else WIDTH
    figure, axes = new_figure(side, side + 0.6)
    paint_network(axes, geometry)
    figure.legend(handles=network_legend(geometry), loc="outside lower center", ncols=3, fontsize=8)
    caption = "The nodes that can reach an output, on their plane. Any that overlap are nudged apart."
    if not geometry["has_plane"]:
        caption = "The nodes and their links. A thicker line is a heavier weight."
    return Picture("network", caption, figure)


def pixels_picture(geometry: Geometry) -> Picture:
    """Draw where a network with a camera looks."""
    figure, axes = new_figure(4.0, 4.0)
    paint_pixels(axes, geometry)
    return Picture("pixels", "The pixels in use on the camera's disc, numbered by the node that reads each.", figure)


class _Map(NamedTuple):
    """One quantity of some nodes, over time."""

    label: str
    nodes: NDArray[Any]
    values: NDArray[Any]  # [tick, node]
    colours: Colormap | str
    low: float
    high: float


def _input_map(genome: Genome, network: Network, trace: Trace) -> _Map:
    nodes = network.sensors["node"]
    sensed = trace.inputs[:MOST_TICKS, nodes]
    if genome.plan.camera:
        return _Map("pixel", nodes, sensed, "gray", 0, 1)
    reach = float(np.ceil(np.abs(sensed).max(initial=1)))
    return _Map("input", nodes, sensed, SIGNED, -reach, reach)


def _modulation_map(kind: NetworkKind, network: Network, trace: Trace) -> _Map:
    assert kind.modulation
    name, value_at = kind.modulation
    plain = PlainNetwork(kind, network).network
    firing = [node for node in plain.nodes if node.fires]
    # Each tick is modulated by the gas of the one before.
    levels = trace.levels[:MOST_TICKS]
    earlier_levels = np.vstack([np.zeros_like(levels[:1]), levels[:-1]])
    values = np.array([[value_at(plain, node, row) for node in firing] for row in earlier_levels])
    nodes = np.array([node.id for node in firing])
    if name == "gain":
        return _Map(name, nodes, values, SIGNED, -4, 4)
    return _Map(name, nodes, values, "cividis", 0, 10)


def _maps(genome: Genome, network: Network, trace: Trace) -> list[_Map]:
    kind = genome.kind
    has_gene = network.nodes["id"] < len(genome.genes)  # an input's own node only repeats that input
    firing = network.nodes["id"][network.nodes["fires"] & has_gene]
    triggered = network.nodes["id"][network.nodes["trigger"] != NEVER]
    maps = [
        _input_map(genome, network, trace),
        _Map("output", firing, trace.outputs[:MOST_TICKS, firing], SIGNED, -1, 1),
    ]
    if kind.modulation:
        maps.append(_modulation_map(kind, network, trace))
    level_name = "gas level" if kind.has_gas else "veto"
    maps.append(_Map(level_name, triggered, trace.levels[:MOST_TICKS, triggered], "Greens", 0, 1))
    return [one for one in maps if len(one.nodes)]


def activity_picture(genome: Genome, network: Network, trace: Trace, tick_s: float | None) -> Picture:
    """Draw each node over one trial, as maps, which stay legible for any number of nodes.

    Time is in seconds if the length of a tick is given, and otherwise in steps.
    """
    maps = _maps(genome, network, trace)
    heights = [float(np.clip(0.14 * len(one.nodes), 0.7, 3.2)) for one in maps]
    figure, grid = new_figure(WIDTH, sum(heights) + 0.7, len(maps), sharex=True, height_ratios=heights, squeeze=False)
    for axes, one in zip(grid.flat, maps, strict=True):
        duration = len(one.values) * (tick_s or 1)
        extent = (0, duration, len(one.nodes) - 0.5, -0.5)
        image = axes.imshow(
            one.values.T, one.colours, vmin=one.low, vmax=one.high, aspect="auto", interpolation="none", extent=extent
        )
        named_rows = range(0, len(one.nodes), math.ceil(len(one.nodes) / MOST_NODE_LABELS))
        axes.set_yticks(named_rows, one.nodes[named_rows], size=7)
        axes.set_ylabel("node")
        ticks = [one.low, (one.low + one.high) / 2, one.high]
        figure.colorbar(image, label=one.label, ticks=ticks, fraction=0.03, pad=0.01, aspect=8)
    grid[-1, 0].set_xlabel("time (s)" if tick_s else "time (steps)")
    is_cut = len(trace.outputs) > MOST_TICKS
    span = f"the first {MOST_TICKS} steps of the first trial" if is_cut else "the first trial"
    return Picture("activity", f"Each node over {span}.", figure)
