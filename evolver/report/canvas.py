"""The house style of figures, and their three formats. The colours are Okabe and Ito's, as in draw.js."""

import io
from typing import Any, NamedTuple

import matplotlib
from matplotlib.figure import Figure

INK, FAINT, LINE = "#1c2430", "#5b6675", "#d5dae1"
BLUE, VERMILION = "#0072b2", "#d55e00"
GASES = ("#009e73", "#cc79a7", "#e69f00", "#56b4e9")
SERIES = (BLUE, VERMILION, "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")
DASHES = ("-", "--", "-.", ":")  # so that colour is never the only cue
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

    def files(self) -> dict[str, bytes]:
        self.figure.draw_without_rendering()
        self.figure.set_layout_engine("none")  # laid out once, not once for each format
        files = {}
        for extension in FORMATS:
            buffer = io.BytesIO()
            self.figure.savefig(buffer, format=extension)
            files[extension] = buffer.getvalue()
        return files
