"""The paper's figures, for any genome."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.collections import LineCollection

from evolver.drawing.canvas import BLUE, INK, VERMILION, WIDTH, Picture, new_figure
from evolver.drawing.geometry import arena_geometry, target_layout
from evolver.drawing.painting import SIGNED, network_legend, paint_arena, paint_network, paint_pixels
from evolver.tasks.gantry.replay import ReplayedTrial
from protocol.genome import Genome
from protocol.networks.kind import Network
from protocol.networks.machinery.plain import PlainNetwork
from protocol.trace import Trace

PINS, MOST_COLUMNS = 60, 600


def network_picture(geometry: dict[str, Any]) -> Picture:
    side = 4.8 if len(geometry["nodes"]) <= 32 else WIDTH
    figure, axes = new_figure(side, side + 0.6)
    paint_network(axes, geometry)
    figure.legend(handles=network_legend(geometry), loc="outside lower center", ncols=3, fontsize=8)
    return Picture(
        "network", "The nodes that can reach an output, on their plane. Any that overlap are nudged apart.", figure
    )


def pixels_picture(geometry: dict[str, Any]) -> Picture:
    figure, axes = new_figure(4.0, 4.0)
    paint_pixels(axes, geometry)
    return Picture("pixels", "The pixels in use on the camera's disc, numbered by the node that reads each.", figure)


def pins_picture(genome: Genome, episodes: Sequence[ReplayedTrial]) -> Picture:
    rows = -(-len(episodes) // 2)
    figure, grid = new_figure(WIDTH, 2.65 * rows + 0.3, rows, 2, sharex=True, sharey=True, squeeze=False)
    geometry = arena_geometry(genome, None)
    for axes, episode in zip(grid.flat, episodes, strict=False):
        paint_arena(axes, geometry, target_layout(genome, *episode.targets) if episode.targets else None)
        x, y, heading = episode.poses[:: -(-len(episode.poses) // PINS)].T
        heads, tails = (
            np.column_stack([x, y]),
            np.column_stack([np.cos(heading), np.sin(heading)]) * geometry["size"][0] / 25,
        )
        axes.add_collection(LineCollection(list(np.stack([heads, heads + tails], axis=1)), colors=BLUE, linewidths=0.5))
        axes.plot(x, y, "o", color=INK, markersize=1.5)
        axes.plot(x[0], y[0], "s", color=VERMILION, markersize=4)
        axes.set_title(episode.label)
        axes.label_outer()
    for axes in grid.flat[len(episodes) :]:
        axes.set_visible(False)
    return Picture(
        "pins", "Pin traces. A head is the robot's centre, and its tail points ahead. The square is the start.", figure
    )


def activity_picture(genome: Genome, network: Network, trace: Trace, tick_s: float | None) -> Picture:
    """Maps rather than lines, which stay legible for any number of nodes."""
    kind, nodes, ticks = genome.kind, network.nodes, min(len(trace.outputs), MOST_COLUMNS)
    firing, emitting, seeing = nodes["id"][nodes["fires"]], nodes["id"][nodes["trigger"] > 0], network.sensors["node"]
    sensed = trace.inputs[:ticks, seeing]
    reach = float(np.ceil(np.abs(sensed).max(initial=1)))
    panels: list[tuple[str, Any, Any, Any, tuple[float, float]]] = [
        ("pixel", seeing, sensed, "gray", (0, 1))
        if genome.plan.camera
        else ("input", seeing, sensed, SIGNED, (-reach, reach)),
        ("output", firing, trace.outputs[:ticks, firing], SIGNED, (-1, 1)),
    ]
    if kind.modulation:
        (name, value_at), plain = kind.modulation, PlainNetwork(kind, network).network
        before = np.vstack([np.zeros_like(trace.levels[:1]), trace.levels[: ticks - 1]])
        values = np.array([[value_at(plain, node, levels) for node in plain.nodes if node.fires] for levels in before])
        colours, span = (SIGNED, (-4, 4)) if name == "gain" else ("cividis", (0, 10))
        panels.append((name, firing, values, colours, span))
    panels.append(("gas level" if kind.has_gas else "veto", emitting, trace.levels[:ticks, emitting], "Greens", (0, 1)))
    panels = [panel for panel in panels if len(panel[1])]
    heights = [max(0.7, min(0.14 * len(panel[1]), 3.2)) for panel in panels]
    figure, grid = new_figure(WIDTH, sum(heights) + 0.7, len(panels), sharex=True, height_ratios=heights, squeeze=False)
    for axes, (label, ids, values, colours, (low, high)) in zip(grid.flat, panels, strict=True):
        extent = (0, ticks * (tick_s or 1), len(ids) - 0.5, -0.5)
        image = axes.imshow(values.T, colours, vmin=low, vmax=high, aspect="auto", interpolation="none", extent=extent)
        named = range(0, len(ids), -(-len(ids) // 24))
        axes.set_yticks(named, ids[named], size=7)
        axes.set_ylabel("node")
        figure.colorbar(image, label=label, ticks=[low, (low + high) / 2, high], fraction=0.03, pad=0.01, aspect=8)
    grid[-1, 0].set_xlabel("time (s)" if tick_s else "time (steps)")
    return Picture("activity", "Each node over the first trial.", figure)
