"""The house style of figures, and their three formats. The colours are Okabe and Ito's, as in draw.js."""

import io
import os
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any, NamedTuple

import matplotlib
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, StrMethodFormatter

from protocol.support.outputs import write_output

INK = "#1c2430"
FAINT = "#5b6675"
LINE = "#d5dae1"
SHADE = "#d3d9e0"
BLUE = "#0072b2"
VERMILION = "#d55e00"
GASES = ("#009e73", "#cc79a7", "#e69f00", "#56b4e9")
SERIES = (BLUE, VERMILION, "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")
DASHES = ("-", "--", "-.", ":")  # so that colour is never the only cue
FIGURE = "figure"  # the kind of output
FORMATS = ("svg", "png", "pdf")
WIDTH = 7.2  # inches: two columns of a journal

STYLE: Any = {
    "font.size": 9,
    "axes.titlesize": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "text.parse_math": False,  # users' names stay text
    "pdf.fonttype": 42,
    "svg.hashsalt": "gasnet",
    "savefig.dpi": 200,
}


def house_style() -> AbstractContextManager[None]:
    """Return the context in which figures are made and saved."""
    return matplotlib.rc_context(STYLE)


def new_figure(width: float, height: float, rows: int = 1, columns: int = 1, **options: Any) -> tuple[Figure, Any]:
    """Return a figure, sized in inches, and its axes or grid of axes. `options` are those of `subplots`."""
    figure = Figure((width, height), layout="constrained")
    return figure, figure.subplots(rows, columns, **options)


def show_whole_numbers(axis: Axis, ticks: int = 5) -> None:
    """Mark an axis with about this many whole numbers, written out in full."""
    axis.set_major_locator(MaxNLocator(ticks, integer=True))
    axis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))


def series_style(index: int) -> dict[str, Any]:
    """Return the colour and dashes for one of several lines."""
    return {"color": SERIES[index % len(SERIES)], "linestyle": DASHES[index % len(DASHES)]}


class Picture(NamedTuple):
    """One figure of a report. It shows itself in a notebook."""

    name: str
    caption: str
    figure: Figure

    def _rendered(self, extension: str) -> bytes:
        buffer = io.BytesIO()
        with house_style():
            self.figure.savefig(buffer, format=extension)
        self.figure.set_layout_engine("none")  # laid out once, not once for each format
        return buffer.getvalue()

    def files(self) -> dict[str, bytes]:
        """Return the figure in each format, by the format's extension."""
        return {extension: self._rendered(extension) for extension in FORMATS}

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the figure in the format that the path ends in. It replaces only an unedited figure of ours."""
        write_output(Path(path), self._rendered(Path(path).suffix.removeprefix(".")), FIGURE)

    def _repr_png_(self) -> bytes:
        return self._rendered("png")
