"""A replay's first trial as a GIF."""

import io
import math

from matplotlib.figure import Figure
from PIL import Image

from evolver.drawing.canvas import new_figure
from evolver.drawing.section import Replay

MOST_FRAMES = 80
LONGEST_S = 30.0
SHORTEST_FRAME_MS = 20  # browsers slow down any that is shorter
LAST_FRAME_MS = 1500
WIDTH_PIXELS = 960
HEIGHT_PIXELS = 310
DPI = 100
PANEL_WIDTHS = (1.4, 1, 1)


def _as_image(figure: Figure) -> Image.Image:
    pixels = io.BytesIO()
    figure.savefig(pixels, format="rgba", dpi=DPI)
    figure.set_layout_engine("none")  # the first frame's layout holds for all
    return Image.frombytes("RGBA", (WIDTH_PIXELS, HEIGHT_PIXELS), pixels.getvalue()).convert("RGB")


def animate(replay: Replay) -> bytes:
    """Return the GIF's file. A long trial is sped up, and has frames left out."""
    seconds = replay.data["trials"][0]["seconds"]
    ratios = PANEL_WIDTHS[: len(replay.panels)]
    figure, panels = new_figure(WIDTH_PIXELS / DPI, HEIGHT_PIXELS / DPI, 1, len(ratios), width_ratios=ratios)
    images = []
    for frame in range(0, len(seconds), math.ceil(len(seconds) / MOST_FRAMES)):
        for axes in panels:
            axes.clear()
        replay.paint_frame(panels, replay.data, frame)
        images.append(_as_image(figure))
    frame_ms = max(SHORTEST_FRAME_MS, round(1000 * min(seconds[-1], LONGEST_S) / len(images)))
    first, *rest = images
    durations = [frame_ms] * len(rest) + [LAST_FRAME_MS]
    file = io.BytesIO()
    first.save(file, "GIF", save_all=True, append_images=rest, duration=durations, loop=0, optimize=True)
    return file.getvalue()
