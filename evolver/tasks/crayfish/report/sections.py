"""The sections of a report on the crayfish: one genome, or the structures that an experiment learned."""

from typing import Any

import numpy as np

from evolver.core.problem import build_problem
from evolver.core.settings import Settings
from evolver.report.page import Section
from evolver.tasks.crayfish.pond import Pond
from evolver.tasks.crayfish.probes import CHOICES, choices_per_life, robustness
from evolver.tasks.crayfish.report.pictures import (
    choices_picture,
    convergence_picture,
    matrices_picture,
    summed_picture,
)
from evolver.tasks.crayfish.study import Study
from protocol.genome import CRAYFISH, Genome
from protocol.networks.inhibition import ACTS_FROM, MOST_EXCITATION, coefficients_of, structure_of
from sim.random import fresh_trials, stream
from sim.worlds.crayfish.settings import BEHAVIOURS, SHELTER_HALF, SIDE

LIVES, MOST_FRAMES, STEPS_PER_S, TRAIL = 10_000, 2500, 40, 40
PANELS = {
    "pond": "The crayfish is the circle, the predator the triangle, and the food the diamond.",
    "activations": "The most active behaviour acts, if it passes the dashed line.",
    "energy": "Its energy so far.",
}


def _life(pond: Pond, tape: dict[str, Any]) -> dict[str, Any]:
    length, names = len(tape["x"]), [context.name for context in pond.world.contexts]
    rows = np.unique(np.linspace(0, length - 1, MOST_FRAMES).round().astype(int))
    fate = (
        "lived to the end"
        if tape["steps"][-1] >= pond.world.lifespan
        else "eaten"
        if tape["energy"][-1] > 0
        else "starved"
    )

    def columns(*keys: str, decimals: int = 0) -> Any:
        return np.round(np.column_stack([tape[key][rows] for key in keys]).astype(float), decimals).tolist()

    return {
        "label": f"a life of median length: {fate}, step {length:,}",
        "seconds": (rows / STEPS_PER_S).tolist(),
        "steps": (rows + 1).tolist(),
        "crayfish": columns("x", "y"),
        "predator": columns("predator_x", "predator_y"),
        "food": columns("food_x", "food_y"),
        "energy": np.ravel(columns("energy", decimals=2)).tolist(),
        "activations": columns(*BEHAVIOURS, decimals=1),
        "choices": [CHOICES[int(choice)] for choice in tape["choice"][rows]],
        "contexts": [names[int(context)] for context in tape["context"][rows]] if names else None,
    }


def crayfish_sections(genome: Genome, settings: Settings, workers: int) -> list[Section]:
    world, problem = settings.crayfish, build_problem(settings, workers)
    pond, supplied = Pond(world, workers), iter(genome.array)
    tally, steps, survivors = pond.measure(genome.array, LIVES, stream(0, "analysis"))
    text = [
        f"Genome {genome}. On the {problem.summary}: {problem.describe(tally)}.",
        f"It lives {steps:,.0f} steps on average, and to the end in {survivors} of its lives.",
    ]
    if world.open_contexts:
        fitness = robustness(pond, genome.array).fitness
        text.append(f"Random networks of this structure score {fitness.mean():.4g}, with an SD of {fitness.std():.3g}.")
    groups = {
        context.name if world.rules else "": 1.0
        + (next(supplied) if context.structure is None else structure_of(np.array(context.structure)))[None]
        for context in world.all_contexts
    }
    tapes = pond.tapes(coefficients_of(genome.array), fresh_trials(stream(0, "analysis"), 15))
    tape = sorted(tapes, key=lambda life: len(life["x"]))[len(tapes) // 2]
    replay = {
        "world": CRAYFISH,
        "panels": PANELS,
        "side": SIDE,
        "trail": TRAIL,
        "shelter": [*(middle - SHELTER_HALF for middle in world.shelter), 2 * SHELTER_HALF, 2 * SHELTER_HALF],
        "behaviours": BEHAVIOURS,
        "scale": [ACTS_FROM, MOST_EXCITATION],
        "trials": [_life(pond, tape)],
    }
    return [
        Section("In short", text),
        Section("Replay", replay=replay),
        Section("Structure", pictures=[matrices_picture(groups), summed_picture(groups)]),
        Section("Behaviour", pictures=[choices_picture(choices_per_life(pond, genome.array))]),
    ]


def study_sections(study: Study) -> list[Section]:
    groups = {one.name: one.levels for one in study.conditions}
    pictures = [convergence_picture(study.conditions), matrices_picture(groups), summed_picture(groups)]
    return [Section("The structures", pictures=pictures), Section("The thesis's analyses", tables=study.tables())]
