"""The sections of a report on the crayfish: one genome, or the structures that an experiment learned."""

import numpy as np

from evolver.core.task import Task
from evolver.drawing.section import Section
from evolver.tasks.crayfish.pond import Pond
from evolver.tasks.crayfish.probes import Levels, choices_per_life, levels_of, robustness
from evolver.tasks.crayfish.report.pictures import (
    choices_picture,
    convergence_picture,
    matrices_picture,
    summed_picture,
)
from evolver.tasks.crayfish.report.replay import median_life
from evolver.tasks.crayfish.study.tables import Study
from protocol.genome import Genome
from protocol.networks.inhibition import structure_of
from sim.random import stream
from sim.worlds.crayfish.settings import Crayfish

LIVES = 10_000


def _summary(task: Task, pond: Pond, genome: Genome) -> Section:
    scores, mean_steps, survivors = pond.measure(genome.array, LIVES, stream(0, "analysis"))
    text = [
        f"Genome {genome}. On the {task.summary}: {task.describe(scores)}.",
        f"It lives {mean_steps:,.0f} steps on average, and to the end in {survivors} of its lives.",
    ]
    if pond.world.open_contexts:
        fitness = robustness(pond, genome.array).fitness
        text.append(f"Random networks of this structure score {fitness.mean():.4g}, with an SD of {fitness.std():.3g}.")
    return Section("In short", text)


def _levels_by_context(world: Crayfish, genome: Genome) -> dict[str, Levels]:
    supplied = iter(genome.array)
    groups = {}
    for context in world.all_contexts:
        genes = next(supplied) if context.structure is None else structure_of(np.array(context.structure))
        title = context.name if world.rules else ""
        groups[title] = levels_of(genes[None])
    return groups


def genome_sections(task: Task, pond: Pond, genome: Genome) -> list[Section]:
    """Show how one genome lives in the task's pond."""
    groups = _levels_by_context(pond.world, genome)
    return [
        _summary(task, pond, genome),
        Section("Replay", replay=median_life(pond, genome)),
        Section("Structure", pictures=[matrices_picture(groups), summed_picture(groups)]),
        Section("Behaviour", pictures=[choices_picture(choices_per_life(pond, genome.array))]),
    ]


def study_sections(study: Study) -> list[Section]:
    """Show what an experiment's conditions learned, beside the thesis's results."""
    if not study.conditions:
        return []
    groups = {learned.name: learned.levels for learned in study.conditions}
    pictures = [convergence_picture(study.conditions), matrices_picture(groups), summed_picture(groups)]
    return [Section("The structures", pictures=pictures), Section("The thesis's analyses", tables=study.tables())]
