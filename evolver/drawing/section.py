"""One section of a report. Tasks make these, and `evolver.report` lays them out."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from matplotlib.axes import Axes

from evolver.drawing.canvas import Picture
from evolver.support.tables import Table


@dataclass(frozen=True)
class Replay:
    """Trials to play back, frame by frame, on the page or as a GIF."""

    # Plain values. Its "trials" each have a "label", and the "seconds" of every frame. The rest is for the painters.
    data: dict[str, Any]
    panels: dict[str, str]  # the caption of each of two or three panels, by the panel's name
    # JavaScript that defines paintFrame(canvasNamed, data, trial, frame), which returns a line of text to show.
    script: Path
    paint_frame: Callable[[Sequence[Axes], dict[str, Any], int], None]  # the same for a GIF, of the first trial


@dataclass
class Section:
    """A heading, and what is shown under it."""

    title: str
    text: Sequence[str] = ()  # paragraphs
    pictures: Sequence[Picture] = ()
    tables: Sequence[Table] = ()
    replay: Replay | None = None  # a report has at most one
