"""A replay's first trial as a GIF."""

import io
from collections.abc import Sequence
from typing import Any

from PIL import Image

from evolver.drawing.canvas import new_figure
from evolver.drawing.painting import paint_arena, paint_network, paint_pixels, paint_robot
from evolver.tasks.crayfish.report.pictures import paint_life
from protocol.genome import GANTRY

MOST_FRAMES, LONGEST_S, LAST_FRAME_MS = 80, 30.0, 1500
SIZE, DPI = (960, 310), 100


def _paint_trial(panels: Sequence[Any], replay: dict[str, Any], frame: int) -> None:
    (arena, view, network), trial = panels, replay["trials"][0]
    paint_arena(arena, replay["arena"], trial["layout"])
    paint_robot(arena, replay["arena"], trial["poses"][: frame + 1])
    paint_pixels(view, replay["network"], trial["pixels"][frame], trial["shapes"][frame])
    paint_network(network, replay["network"], trial["outputs"][frame], trial["gases"][frame])
    titles = f"The arena, {trial['seconds'][frame]:.1f} s", "The pixels that it uses", "Its network and gas"
    for axes, title in zip(panels, titles, strict=True):
        axes.set_axis_off()
        axes.set_title(title, size=11)


def animate(replay: dict[str, Any]) -> bytes:
    seconds, paint = replay["trials"][0]["seconds"], _paint_trial if replay["world"] == GANTRY else paint_life
    figure, panels = new_figure(SIZE[0] / DPI, SIZE[1] / DPI, 1, 3, width_ratios=[1.4, 1, 1])
    images = []
    for frame in range(0, len(seconds), -(-len(seconds) // MOST_FRAMES)):
        for axes in panels:
            axes.clear()
        paint(panels, replay, frame)
        buffer = io.BytesIO()
        figure.savefig(buffer, format="rgba", dpi=DPI)
        figure.set_layout_engine("none")
        images.append(Image.frombytes("RGBA", SIZE, buffer.getvalue()).convert("RGB"))
    step_ms, buffer = max(20, round(1000 * min(seconds[-1], LONGEST_S) / len(images))), io.BytesIO()
    durations = [step_ms] * (len(images) - 1) + [LAST_FRAME_MS]
    images[0].save(buffer, "GIF", save_all=True, append_images=images[1:], duration=durations, loop=0, optimize=True)
    return buffer.getvalue()
