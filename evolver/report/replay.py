"""One trial, frame by frame, for the page's player, the pin traces and the GIF."""

import io
from typing import Any, NamedTuple

import numpy as np

from evolver.report.canvas import new_figure
from evolver.report.geometry import target_layout, target_outlines
from evolver.report.painting import paint_arena, paint_network, paint_pixels, paint_robot
from protocol.genome import Genome
from protocol.networks.kind import Network
from protocol.telemetry import Pose
from protocol.trace import Trace

MOST_FRAMES, MOST_GIF_FRAMES = 300, 80


class Episode(NamedTuple):
    label: str
    trace: Trace
    poses: Any  # [tick, (x, y, heading)], as each tick's pixels were read
    seconds: Any
    targets: tuple[Pose, Pose] | None  # the triangle, then the rectangle


def frames(genome: Genome, network: Network, episode: Episode) -> dict[str, Any]:
    trace, nodes = episode.trace, network.nodes["id"]
    rows = np.unique(np.linspace(0, len(trace.outputs) - 1, MOST_FRAMES).round().astype(int))

    def rounded(values: Any) -> Any:
        return np.round(values[rows].astype(float), 2).tolist()

    return {
        "label": episode.label,
        "layout": target_layout(genome, *episode.targets) if episode.targets else None,
        "seconds": rounded(episode.seconds),
        "poses": rounded(episode.poses),
        "shapes": [
            target_outlines(genome, episode.targets, *pose) if episode.targets else [] for pose in episode.poses[rows]
        ],
        "pixels": rounded(trace.inputs[:, network.sensors["node"]]),
        "outputs": rounded(trace.outputs[:, nodes]),
        "gases": rounded(trace.levels[:, nodes]),
    }


def animate(replay: dict[str, Any]) -> bytes:
    """The replay's first trial as a GIF, in real time."""
    from PIL import Image

    trial, stride = replay["trials"][0], -(-len(replay["trials"][0]["poses"]) // MOST_GIF_FRAMES)
    figure, (arena, view, network) = new_figure(9.6, 3.1, 1, 3, width_ratios=[1.4, 1, 1])
    images = []
    for frame in range(0, len(trial["poses"]), stride):
        for axes in figure.axes:
            axes.clear()
        paint_arena(arena, replay["arena"], trial["layout"])
        paint_robot(arena, replay["arena"], trial["poses"][: frame + 1])
        paint_pixels(view, replay["network"], trial["pixels"][frame], trial["shapes"][frame])
        paint_network(network, replay["network"], trial["outputs"][frame], trial["gases"][frame])
        titles = f"The arena, {trial['seconds'][frame]:.1f} s", "The pixels that it uses", "Its network and gas"
        for axes, title in zip(figure.axes, titles, strict=True):
            axes.set_axis_off()
            axes.set_title(title, size=11)
        buffer = io.BytesIO()
        figure.savefig(buffer, format="rgba", dpi=100)
        figure.set_layout_engine("none")
        images.append(Image.frombytes("RGBA", (960, 310), buffer.getvalue()).convert("RGB"))
    step_ms = max(20, round(1000 * trial["seconds"][-1] / len(images)))
    buffer = io.BytesIO()
    durations = [step_ms] * (len(images) - 1) + [1500]
    images[0].save(buffer, "GIF", save_all=True, append_images=images[1:], duration=durations, loop=0, optimize=True)
    return buffer.getvalue()
