"""A picture of what the robot sees, with the genome's pixels marked."""

import cv2
import numpy as np
from cv2.typing import MatLike

from controller.vision.retina import Retina
from protocol.networks.wiring import IMAGE
from protocol.rig.rig_file import CameraSettings

PANEL_HEIGHT = 12 * IMAGE
CAPTION_HEIGHT = 28
CAPTION_AT = (6, 19)
BORDER = 4
LABEL_GAP = 3
LABEL_WIDTH = 24
LABEL_HEIGHT = 14
ORANGE = (0, 140, 255)
WHITE = (255, 255, 255)
BLACK = (0, 0, 0)


def _write(panel: MatLike, text: str, at: tuple[int, int], size: float, colour: tuple[int, int, int]) -> None:
    cv2.putText(panel, text, at, cv2.FONT_HERSHEY_SIMPLEX, size, colour, thickness=1, lineType=cv2.LINE_AA)


def _panel(grey: MatLike, caption: str, boxes: dict[int, tuple[int, int, int]]) -> MatLike:
    height, width = grey.shape
    zoom = PANEL_HEIGHT / height
    panel_width = round(width * zoom)
    panel = cv2.resize(grey, (panel_width, PANEL_HEIGHT), interpolation=cv2.INTER_NEAREST)
    panel = cv2.cvtColor(panel, cv2.COLOR_GRAY2BGR)
    for node, box in boxes.items():
        left, top, side = [round(value * zoom) for value in box]
        cv2.rectangle(panel, (left, top), (left + side, top + side), ORANGE, thickness=2)
        label_x = min(left + side + LABEL_GAP, panel_width - LABEL_WIDTH)
        label_y = max(top + side, LABEL_HEIGHT)
        _write(panel, str(node), (label_x, label_y), size=0.45, colour=ORANGE)
    panel = cv2.copyMakeBorder(panel, CAPTION_HEIGHT, BORDER, BORDER, BORDER, cv2.BORDER_CONSTANT, value=BLACK)
    _write(panel, caption, CAPTION_AT, size=0.5, colour=WHITE)
    return panel


def draw_view(
    camera: CameraSettings, fov_deg: float, pixels: dict[int, tuple[int, int]], grey: MatLike, heading: float
) -> bytes:
    """Return a PNG of a cropped frame, beside the 40 × 40 view that is read from it. `pixels` is by node."""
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
    _, png = cv2.imencode(".png", np.hstack(panels))
    return png.tobytes()
