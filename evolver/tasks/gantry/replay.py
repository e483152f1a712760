"""One trial, frame by frame, for the page's player, the pin traces and the GIF."""

from typing import Any, NamedTuple

import numpy as np

from evolver.drawing.geometry import target_layout, target_outlines
from protocol.genome import Genome
from protocol.networks.kind import Network
from protocol.telemetry.messages import Pose
from protocol.trace import Trace

MOST_FRAMES = 300


class ReplayedTrial(NamedTuple):
    label: str
    trace: Trace
    poses: Any  # [tick, (x, y, heading)], as each tick's pixels were read
    seconds: Any
    targets: tuple[Pose, Pose] | None  # the triangle, then the rectangle


def frames(genome: Genome, network: Network, episode: ReplayedTrial) -> dict[str, Any]:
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
