"""A picture of what the robot sees, with the genome's pixels marked."""

from typing import Any

import cv2
import numpy as np

from controller.rig.rig_file import CameraSettings
from controller.vision.retina import Retina
from protocol.networks.wiring import IMAGE

ZOOM, CAPTION = 12, 28
ORANGE, WHITE = (0, 140, 255), (255, 255, 255)
FONT = cv2.FONT_HERSHEY_SIMPLEX


def _panel(grey: Any, caption: str, boxes: dict[int, tuple[int, int, int]]) -> Any:
    zoom = IMAGE * ZOOM / grey.shape[0]
    panel = cv2.resize(grey, (round(grey.shape[1] * zoom), IMAGE * ZOOM), interpolation=cv2.INTER_NEAREST)
    panel = cv2.cvtColor(panel, cv2.COLOR_GRAY2BGR)
    for node, box in boxes.items():
        left, top, side = (round(value * zoom) for value in box)
        cv2.rectangle(panel, (left, top), (left + side, top + side), ORANGE, 2)
        corner = min(left + side + 3, panel.shape[1] - 24), max(top + side, 14)
        cv2.putText(panel, str(node), corner, FONT, 0.45, ORANGE, 1, cv2.LINE_AA)
    panel = cv2.copyMakeBorder(panel, CAPTION, 4, 4, 4, cv2.BORDER_CONSTANT, value=(0, 0, 0))
    return cv2.putText(panel, caption, (6, CAPTION - 9), FONT, 0.5, WHITE, 1, cv2.LINE_AA)


def draw_view(
    camera: CameraSettings, fov_deg: float, pixels: dict[int, tuple[int, int]], grey: Any, heading: float
) -> bytes:
    """A PNG of a cropped frame, beside the 40 × 40 view that is read from it. `pixels` is by node."""
    camera = camera.model_copy(update={"crop": None})
    boxes = Retina(camera, fov_deg, list(pixels.values()), grey).boxes(heading)
    everything = [(row, column) for row in range(IMAGE) for column in range(IMAGE)]
    view = np.reshape(Retina(camera, fov_deg, everything, grey).read(grey, heading), (IMAGE, IMAGE))
    panels = [
        _panel(grey, "The camera's frame", dict(zip(pixels, boxes, strict=True))),
        _panel(
            (view * 255).astype(np.uint8),
            "What the robot sees. Numbers are the nodes that look.",
            {node: (column, row, 1) for node, (row, column) in pixels.items()},
        ),
    ]
    return cv2.imencode(".png", np.hstack(panels))[1].tobytes()
