"""Pictures of what calibration saw: the robot's view after a success, and the cause after a refusal."""

import textwrap
from collections.abc import Sequence
from typing import TypeAlias

import cv2
import numpy as np
from cv2.typing import MatLike

from controller.calibration.refusal import Mark, to_points
from controller.vision.retina import Retina
from protocol.networks.wiring import IMAGE
from protocol.rig.rig_file import CameraSettings

PANEL_HEIGHT = 15 * IMAGE
BORDER = 6
FONT = cv2.FONT_HERSHEY_SIMPLEX
FONT_SIZE = 0.6
LINE_HEIGHT = 28
LETTER_WIDTH = 11  # at most, on average
PADDING = 3  # round a label's text
SHEET_SIDE = 4  # frames, in each row and column of the survey's sheet
ASCII = str.maketrans({"°": " deg", "×": "x"})  # the font has no more

Colour: TypeAlias = tuple[int, int, int]  # blue, green and red
Rectangle: TypeAlias = tuple[int, int, int, int]  # left, top, right and bottom
YELLOW = (0, 220, 255)
GREEN = (90, 230, 90)
RED = (90, 90, 255)
WHITE = (255, 255, 255)
BLACK = (0, 0, 0)


def _write(image: MatLike, text: str, at: tuple[int, int], colour: Colour) -> None:
    cv2.putText(image, text.translate(ASCII), at, FONT, FONT_SIZE, colour, thickness=1, lineType=cv2.LINE_AA)


def _overlap(one: Rectangle, other: Rectangle) -> int:
    across = min(one[2], other[2]) - max(one[0], other[0])
    down = min(one[3], other[3]) - max(one[1], other[1])
    return max(across, 0) * max(down, 0)


class _Panel:
    """An enlarged grey image, on which outlines are drawn. Their labels keep clear of each other and of the edges."""

    def __init__(self, grey: MatLike) -> None:
        height, width = grey.shape
        self._shape = grey.shape
        self._zoom = PANEL_HEIGHT / height
        enlarged = cv2.resize(grey, (round(width * self._zoom), PANEL_HEIGHT), interpolation=cv2.INTER_NEAREST)
        self._image = cv2.cvtColor(enlarged, cv2.COLOR_GRAY2BGR)
        self._labels: list[tuple[str, Rectangle, Colour]] = []

    def _outline(self, points: np.typing.ArrayLike, label: str, colour: Colour) -> None:
        corners = np.round(np.asarray(points) * self._zoom).astype(np.int32)
        for ink, thickness in ((BLACK, 4), (colour, 2)):
            cv2.polylines(self._image, [corners], isClosed=True, color=ink, thickness=thickness, lineType=cv2.LINE_AA)
        left, top, across, down = cv2.boundingRect(corners)
        bounds = (left, top, left + across, top + down)
        height, width = self._image.shape[:2]
        if _overlap(bounds, (0, 0, width, height)):
            self._labels.append((label, bounds, colour))

    def add_boxes(self, boxes: dict[int, tuple[int, int, int]]) -> None:
        """Outline each node's square, given its left, top and side. Nodes that share a square share a label."""
        for left, top, side in set(boxes.values()):
            nodes = [str(node) for node, box in boxes.items() if box == (left, top, side)]
            corners = [(left, top), (left + side, top), (left + side, top + side), (left, top + side)]
            self._outline(corners, ", ".join(nodes), YELLOW)

    def add_marks(self, marks: Sequence[Mark]) -> None:
        """Outline what is right in green, and what is wrong in red."""
        for mark in marks:
            if np.isfinite(mark.outline).all():
                self._outline(to_points(mark.outline, self._shape) + 0.5, mark.label, RED if mark.is_wrong else GREEN)

    def _places_beside(self, bounds: Rectangle, across: int, down: int) -> list[Rectangle]:
        height, width = self._image.shape[:2]
        left, top, right, bottom = bounds
        middle = (left + right - across) // 2
        corners = [(middle, bottom + PADDING), (middle, top - down - PADDING)]
        corners += [(x, y) for y in (top, bottom, top - down) for x in (right + PADDING, left - across - PADDING)]
        corners = [(min(max(x, 0), width - across), min(max(y, 0), height - down)) for x, y in corners]
        return [(x, y, x + across, y + down) for x, y in corners]

    def finished(self, caption: str) -> MatLike:
        """Write the labels, and return the panel under a caption."""
        taken = [bounds for _, bounds, _ in self._labels]
        for label, bounds, colour in self._labels:
            (across, down), below = cv2.getTextSize(label, FONT, FONT_SIZE, thickness=1)
            places = self._places_beside(bounds, across + 2 * PADDING, down + below + PADDING)
            place = min(places, key=lambda place: sum(_overlap(place, other) for other in taken))
            taken.append(place)
            left, top, right, bottom = place
            cv2.rectangle(self._image, (left, top), (right, bottom), BLACK, cv2.FILLED)
            _write(self._image, label, (left + PADDING, bottom - below), colour)
        framed = cv2.copyMakeBorder(self._image, LINE_HEIGHT, BORDER, BORDER, BORDER, cv2.BORDER_CONSTANT, value=BLACK)
        _write(framed, caption, (BORDER, LINE_HEIGHT - BORDER - PADDING), WHITE)
        return framed


def _png(panels: Sequence[MatLike], verdict: str, colour: Colour, notes: Sequence[str]) -> bytes:
    """Return the panels side by side, above a verdict and the notes."""
    picture = np.hstack(panels)
    height, width = picture.shape[:2]
    paragraphs = [(verdict, colour), *((note, WHITE) for note in notes)]
    lines = [(line, ink) for text, ink in paragraphs for line in textwrap.wrap(text, width // LETTER_WIDTH)]
    picture = np.vstack([picture, np.zeros((len(lines) * LINE_HEIGHT + 2 * BORDER, width, 3), np.uint8)])
    for number, (line, ink) in enumerate(lines, 1):
        _write(picture, line, (BORDER, height + number * LINE_HEIGHT - BORDER), ink)
    _, png = cv2.imencode(".png", picture)
    return png.tobytes()


def draw_view(
    camera: CameraSettings,
    fov_deg: float,
    pixels: dict[int, tuple[int, int]],
    grey: MatLike,
    heading: float,
    marks: Sequence[Mark],
    notes: Sequence[str],
) -> bytes:
    """Return a PNG of a cropped frame, beside the 40 × 40 view that is read from it. `pixels` is by node."""
    camera = camera.model_copy(update={"crop": None})
    frame = _Panel(grey)
    frame.add_marks(marks)
    frame.add_boxes(dict(zip(pixels, Retina(camera, fov_deg, list(pixels.values()), grey).boxes(heading), strict=True)))
    everything = [(row, column) for row in range(IMAGE) for column in range(IMAGE)]
    readings = np.reshape(Retina(camera, fov_deg, everything, grey).read(grey, heading), (IMAGE, IMAGE))
    view = _Panel((readings * 255).astype(np.uint8))
    view.add_boxes({node: (column, row, 1) for node, (row, column) in pixels.items()})
    panels = [
        frame.finished("The camera's frame, and where the fit puts the targets"),
        view.finished("What the robot sees, and the nodes that look"),
    ]
    return _png(panels, "Calibrated.", GREEN, notes)


def draw_refusal(
    images: Sequence[MatLike], frame: int, marks: Sequence[Mark], cause: str, notes: Sequence[str]
) -> bytes:
    """Return a PNG of one marked frame, beside a sheet of frames from all through the survey."""
    marked = _Panel(images[frame])
    marked.add_marks(marks)
    chosen = np.linspace(0, len(images) - 1, SHEET_SIDE**2).astype(int).reshape(SHEET_SIDE, SHEET_SIDE)
    sheet = np.block([[np.pad(images[number], PADDING) for number in row] for row in chosen])
    panels = [marked.finished("The camera's frame"), _Panel(sheet).finished("Frames from all through the survey")]
    return _png(panels, f"Not calibrated: {cause}", RED, notes)
