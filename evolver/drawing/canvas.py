"""The house style of figures, and their three formats. The colours are Okabe and Ito's, as in draw.js."""

import io
import os
from pathlib import Path
from typing import Any, NamedTuple

import matplotlib
from matplotlib.figure import Figure

from protocol.support.outputs import write_output

INK, FAINT, LINE = "#1c2430", "#5b6675", "#d5dae1"
BLUE, VERMILION = "#0072b2", "#d55e00"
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


def house_style() -> Any:
    return matplotlib.rc_context(STYLE)


def new_figure(width: float, height: float, rows: int = 1, columns: int = 1, **options: Any) -> tuple[Figure, Any]:
    figure = Figure((width, height), layout="constrained")
    return figure, figure.subplots(rows, columns, **options)


class Picture(NamedTuple):
    name: str
    caption: str
    figure: Figure

    def _as(self, extension: str) -> bytes:
        buffer = io.BytesIO()
        with house_style():
            self.figure.savefig(buffer, format=extension)
        self.figure.set_layout_engine("none")  # laid out once, not once for each format
        return buffer.getvalue()

    def files(self) -> dict[str, bytes]:
        return {extension: self._as(extension) for extension in FORMATS}

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the figure in the format that the path ends in. It replaces only an unedited figure of ours."""
        write_output(Path(path), self._as(Path(path).suffix.removeprefix(".")), FIGURE)

    def _repr_png_(self) -> bytes:
        return self._as("png")
