"""One of the crayfish's lives, frame by frame, for the page's player and the GIF."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Rectangle

from evolver.drawing.canvas import BLUE, FAINT, SERIES, SHADE, VERMILION
from evolver.drawing.section import Replay
from evolver.tasks.crayfish.pond import Life, Pond
from evolver.tasks.crayfish.probes import CHOICES
from protocol.genome import Genome
from protocol.networks.inhibition import ACTS_FROM, MOST_EXCITATION, coefficients_of
from sim.random import fresh_trials, stream
from sim.worlds.crayfish.settings import BEHAVIOURS, SHELTER_HALF, SIDE, Crayfish

CANDIDATES = 15  # lives, of which the one of median length is shown
MOST_FRAMES = 2500
STEPS_PER_S = 40
TRAIL_FRAMES = 40
PANELS = {
    "pond": "The crayfish is the circle, the predator the triangle, and the food the diamond.",
    "activations": "The most active behaviour acts, if it passes the dashed line.",
    "energy": "Its energy so far.",
}


def _fate(world: Crayfish, life: Life) -> str:
    if life["steps"][-1] >= world.lifespan:
        return "lived to the end"
    return "eaten" if life["energy"][-1] > 0 else "starved"


def _frames(world: Crayfish, life: Life) -> dict[str, Any]:
    length = len(life["x"])
    steps = np.unique(np.linspace(0, length - 1, MOST_FRAMES).round().astype(int))
    context_names = [context.name for context in world.contexts]

    def columns(*names: str, decimals: int = 0) -> Any:
        values = np.column_stack([life[name][steps] for name in names])
        return values.astype(float).round(decimals).tolist()

    return {
        "label": f"a life of median length: {_fate(world, life)}, step {length:,}",
        "seconds": (steps / STEPS_PER_S).tolist(),
        "steps": (steps + 1).tolist(),
        "crayfish": columns("x", "y"),
        "predator": columns("predator_x", "predator_y"),
        "food": columns("food_x", "food_y"),
        "energy": [energy for [energy] in columns("energy", decimals=2)],
        "activations": columns(*BEHAVIOURS, decimals=1),
        "choices": [CHOICES[int(choice)] for choice in life["choice"][steps]],
        "contexts": [context_names[int(context)] for context in life["context"][steps]] if context_names else None,
    }


def _paint_frame(panels: Sequence[Axes], replay: dict[str, Any], frame: int) -> None:
    pond, bars, energy = panels
    life = replay["trials"][0]

    left, bottom, width, height = replay["shelter"]
    pond.add_patch(Rectangle((left, bottom), width, height, facecolor=SHADE, edgecolor=FAINT))
    for thing, colour, marker in (("food", SERIES[2], "D"), ("crayfish", BLUE, "o"), ("predator", VERMILION, "^")):
        pond.plot(*life[thing][frame], marker, color=colour)
    pond.set(xlim=(0, SIDE), ylim=(0, SIDE), aspect=1, xlabel="x", ylabel="y", title=f"step {life['steps'][frame]:,}")

    colours = [VERMILION if behaviour == life["choices"][frame] else BLUE for behaviour in BEHAVIOURS]
    bars.barh(BEHAVIOURS, life["activations"][frame], color=colours)
    bars.axvline(ACTS_FROM, color=FAINT, linestyle="--")
    bars.set(xlim=(0, MOST_EXCITATION), ylim=(len(BEHAVIOURS) - 0.4, -0.6), xlabel="activation")

    energy.plot(life["steps"][: frame + 1], life["energy"][: frame + 1], color=BLUE)
    energy.set(xlim=(0, life["steps"][-1]), ylim=(0, max(2.5, *life["energy"])), xlabel="step", ylabel="energy")


def median_life(pond: Pond, genome: Genome) -> Replay:
    """Return the replay of a life that is neither lucky nor unlucky."""
    lives = pond.recorded_lives(coefficients_of(genome.array), fresh_trials(stream(0, "analysis"), CANDIDATES))
    lives.sort(key=lambda life: len(life["x"]))
    x, y = pond.world.shelter
    data = {
        "side": SIDE,
        "trail": TRAIL_FRAMES,
        "shelter": [x - SHELTER_HALF, y - SHELTER_HALF, 2 * SHELTER_HALF, 2 * SHELTER_HALF],
        "behaviours": BEHAVIOURS,
        "scale": [ACTS_FROM, MOST_EXCITATION],
        "trials": [_frames(pond.world, lives[CANDIDATES // 2])],
    }
    return Replay(data, PANELS, Path(__file__).with_suffix(".js"), _paint_frame)
