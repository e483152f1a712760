"""Trials frame by frame, whether simulated or recorded: the page's player, the GIF and the pin traces."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.colors import to_rgba
from matplotlib.patches import Circle, Rectangle
from numpy.typing import NDArray

from evolver.drawing.canvas import BLUE, FAINT, INK, VERMILION, WIDTH, Picture, new_figure
from evolver.drawing.geometry import Geometry, network_geometry
from evolver.drawing.network_pictures import activity_picture, network_picture, pixels_picture
from evolver.drawing.painting import paint_network, paint_pixels
from evolver.drawing.section import Replay, Section
from evolver.tasks.gantry.report.arena import Stage, Targets
from protocol.genome import Genome
from protocol.networks.kind import Network
from protocol.trace import Trace

MOST_FRAMES = 300
MOST_PINS = 60
PINNED_TRIALS = 4
PANELS = {
    "arena": "The arena. The dashed arc counts as reached.",
    "pixels": "The pixels that it uses. An orange rim marks one that reads white. Of the view, only targets are drawn.",
    "network": "Orange nodes are above 0, and blue below. Dashed links inhibit. Gas 1 is green, and gas 2 pink.",
}


class ReplayedTrial(NamedTuple):
    """One trial to show."""

    label: str
    trace: Trace
    poses: NDArray[Any]  # [tick, (x, y, heading)], as each tick's pixels were read
    seconds: NDArray[Any]
    targets: Targets | None


def _frames(stage: Stage, network: Network, trial: ReplayedTrial) -> dict[str, Any]:
    trace = trial.trace
    targets = trial.targets
    nodes = network.nodes["id"]
    ticks = np.unique(np.linspace(0, len(trace.outputs) - 1, MOST_FRAMES).round().astype(int))

    def rounded(values: NDArray[Any]) -> Any:
        return np.round(values[ticks].astype(float), 2).tolist()

    return {
        "label": trial.label,
        "layout": stage.target_layout(targets) if targets else None,
        "seconds": rounded(trial.seconds),
        "poses": rounded(trial.poses),
        "shapes": [stage.target_outlines(targets, *pose) if targets else [] for pose in trial.poses[ticks]],
        "pixels": rounded(trace.inputs[:, network.sensors["node"]]),
        "outputs": rounded(trace.outputs[:, nodes]),
        "gases": rounded(trace.levels[:, nodes]),
    }


def _paint_arena(axes: Axes, arena: Geometry, layout: Geometry | None) -> None:
    width, depth = arena["size"]
    floor = axes.add_patch(Rectangle((0, 0), width, depth, facecolor="#f7f8fa", edgecolor=FAINT))
    if layout:
        shapes = [layout["triangle"], layout["rectangle"]]
        axes.add_collection(PolyCollection(shapes, facecolors="white", edgecolors=INK))
        x, y, reach = layout["goal"]
        goal = Circle((x, y), reach, fill=False, edgecolor=FAINT, linestyle="--", linewidth=0.7)
        axes.add_patch(goal).set_clip_path(floor)
    margin = width / 100
    axes.set(xlim=(-margin, width + margin), ylim=(-margin, depth + arena["headroom"] + margin), aspect=1)
    axes.set(xlabel="x (mm)", ylabel="y (mm)")


def _paint_robot(axes: Axes, radius: float, poses: Sequence[Sequence[float]]) -> None:
    """Paint the path so far, and the robot at its end."""
    path_x, path_y, _ = zip(*poses, strict=True)
    axes.plot(path_x, path_y, color=BLUE)
    x, y, heading = poses[-1]
    axes.add_patch(Circle((x, y), radius, facecolor=to_rgba(BLUE, 0.15), edgecolor=BLUE))
    axes.plot([x, x + radius * math.cos(heading)], [y, y + radius * math.sin(heading)], color=INK)


def _paint_frame(panels: Sequence[Axes], replay: dict[str, Any], frame: int) -> None:
    arena, view, network = panels
    trial = replay["trials"][0]
    _paint_arena(arena, replay["arena"], trial["layout"])
    _paint_robot(arena, replay["arena"]["radius"], trial["poses"][: frame + 1])
    paint_pixels(view, replay["network"], trial["pixels"][frame], trial["shapes"][frame])
    paint_network(network, replay["network"], trial["outputs"][frame], trial["gases"][frame])
    titles = (f"The arena, {trial['seconds'][frame]:.1f} s", "The pixels that it uses", "Its network and gas")
    for axes, title in zip(panels, titles, strict=True):
        axes.set_axis_off()
        axes.set_title(title, size=11)


def _paint_pins(axes: Axes, stage: Stage, trial: ReplayedTrial) -> None:
    _paint_arena(axes, stage.geometry(), stage.target_layout(trial.targets) if trial.targets else None)
    every = math.ceil(len(trial.poses) / MOST_PINS)
    x, y, heading = trial.poses[::every].T
    arena_width, _ = stage.scene.arena_mm
    heads = np.column_stack([x, y])
    tails = heads + np.column_stack([np.cos(heading), np.sin(heading)]) * arena_width / 25
    axes.add_collection(LineCollection(list(np.stack([heads, tails], axis=1)), colors=BLUE, linewidths=0.5))
    axes.plot(x, y, "o", color=INK, markersize=1.5)
    axes.plot(x[0], y[0], "s", color=VERMILION, markersize=4)
    axes.set_title(trial.label)
    axes.label_outer()


def _pins_picture(stage: Stage, trials: Sequence[ReplayedTrial]) -> Picture:
    rows = math.ceil(len(trials) / 2)
    figure, grid = new_figure(WIDTH, 2.65 * rows + 0.3, rows, 2, sharex=True, sharey=True, squeeze=False)
    for axes, trial in zip(grid.flat, trials, strict=False):
        _paint_pins(axes, stage, trial)
    for spare in grid.flat[len(trials) :]:
        spare.set_visible(False)
    caption = "Pin traces. A head is the robot's centre, and its tail points ahead. The square is the start."
    return Picture("pins", caption, figure)


def behaviour_sections(genome: Genome, trials: Sequence[ReplayedTrial]) -> list[Section]:
    """Show a genome's network, and what it did in these trials."""
    stage = Stage.of(genome)
    network = genome.network()
    geometry = network_geometry(genome, network)
    frames = [_frames(stage, network, trial) for trial in trials]
    data = {"arena": stage.geometry(), "network": geometry, "trials": frames}
    activity = activity_picture(genome, network, trials[0].trace, 1 / stage.robot.tick_hz)
    return [
        Section("Replay", replay=Replay(data, PANELS, Path(__file__).with_suffix(".js"), _paint_frame)),
        Section("The network", pictures=[network_picture(geometry), pixels_picture(geometry)]),
        Section("Behaviour", pictures=[_pins_picture(stage, trials[:PINNED_TRIALS]), activity]),
    ]
