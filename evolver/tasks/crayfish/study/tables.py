"""The thesis's analyses of an experiment on the crayfish, with its own figures in brackets where it has them."""

import itertools
from collections.abc import Callable, Sequence

import numpy as np

from evolver.core.conditions import Condition
from evolver.support.tables import Table
from evolver.tasks.crayfish.pond import Pond
from evolver.tasks.crayfish.probes import CHOICES, Levels, choices_per_life, robustness, summed_inhibition
from evolver.tasks.crayfish.study import published
from evolver.tasks.crayfish.study.learned import Learned
from evolver.tasks.crayfish.study.switching import switching_table
from protocol.networks.inhibition import as_matrices
from sim.worlds.crayfish.settings import BEHAVIOURS, Crayfish

MARKED_GENERATIONS = (0, 5, 10, 20, 40, 60, 80)
KEPT_SHARE = 0.4  # of the structures, by the robustness filter
RANDOM_SUBSETS = 500  # that the filter is compared with
TRANSFER_NETWORKS = 20
SALIENT_LINKS = (  # the inhibiting behaviour, then the inhibited one
    ("EAT", "ESCAPE"),
    ("FORAGE", "ESCAPE"),
    ("ESCAPE", "FORAGE"),
    ("SWIM", "FORAGE"),
    ("EAT", "FORAGE"),
    ("ESCAPE", "SWIM"),
    ("FORAGE", "SWIM"),
    ("FORAGE", "EAT"),
    ("FORAGE", "RETREAT"),
)


def _beside(ours: float, theirs: float | None, style: str) -> str:
    if theirs is None:
        return f"{ours:{style}}"
    return f"{ours:{style}} ({theirs:{style}})"


def _correlation(ours: Levels, theirs: Levels | None) -> str:
    return "" if theirs is None else f"{np.corrcoef(ours, theirs)[0, 1]:.2f}"


def _link_level(learned: Learned, inhibiting: str, inhibited: str) -> str:
    place = BEHAVIOURS.index(inhibited), BEHAVIOURS.index(inhibiting)
    theirs = None if learned.published_levels is None else as_matrices(learned.published_levels)[place]
    return _beside(as_matrices(learned.mean_levels)[place], theirs, ".1f")


def _highest_and_lowest(levels: Levels | None) -> str:
    if levels is None:
        return ""
    priorities, _ = summed_inhibition(levels)
    order = np.argsort(-priorities, kind="stable")
    return f"{BEHAVIOURS[order[0]]}, {BEHAVIOURS[order[-1]]}"


def _convergence_row(learned: Learned) -> list[str]:
    generations = learned.generations
    fitness = learned.mean_fitness
    marks = [
        f"{np.interp(mark, generations, fitness):.4g}" if mark <= generations[-1] else "" for mark in MARKED_GENERATIONS
    ]
    has_nearly_risen = fitness - fitness[0] >= 0.9 * (learned.final_fitness - fitness[0])
    settled = generations[np.argmax(has_nearly_risen)]
    spread = learned.relative_spread
    return [learned.name, *marks, f"{settled:.0f}", f"{spread[0]:.2f} to {spread[-1]:.2f}"]


def _convergence(conditions: list[Learned]) -> Table:
    return Table(
        "Convergence: the population's mean fitness",
        ["generation", *map(str, MARKED_GENERATIONS), "90% of the rise by", "SD ÷ mean, first to last"],
        [_convergence_row(learned) for learned in conditions],
        "The thesis's rises until about 40, and settles by 60.",
    )


def _consistency(conditions: list[Learned]) -> Table:
    rows = []
    for inhibiting, inhibited in SALIENT_LINKS:
        rows.append([f"{inhibiting} → {inhibited}", *(_link_level(one, inhibiting, inhibited) for one in conditions)])
    summaries: dict[str, Callable[[Learned], str]] = {
        "links alike in every run": lambda one: str(np.count_nonzero(one.levels.std(axis=0) == 0)),
        "correlation of all 42 with the thesis": lambda one: _correlation(one.mean_levels, one.published_levels),
        "highest, lowest priority": lambda one: _highest_and_lowest(one.mean_levels),
        "the thesis's": lambda one: _highest_and_lowest(one.published_levels),
    }
    rows += [[label, *map(cell, conditions)] for label, cell in summaries.items()]
    head = ["inhibiting → inhibited", *(one.name for one in conditions)]
    note = "From 1 (weak) to 3 (strong), with the thesis's in brackets. Priority is the sum of the inhibition given."
    return Table("Consistency: mean levels", head, rows, note)


def _spread_of_levels(levels: Levels) -> float:
    return float(levels.std(axis=0).mean())


def _robustness_row(learned: Learned, rng: np.random.Generator) -> list[str]:
    means = np.array([test.fitness.mean() for test in learned.robustness])
    spreads = np.array([test.fitness.std() for test in learned.robustness])
    count = max(1, round(KEPT_SHARE * len(means)))
    kept = learned.levels[np.argsort(spreads - means)[:count]]
    by_chance = np.mean([_spread_of_levels(rng.permutation(learned.levels)[:count]) for _ in range(RANDOM_SUBSETS)])
    return [
        learned.name,
        f"{means.mean():.4g} ({means.min():.4g} to {means.max():.4g})",
        f"{spreads.mean():.3g}",
        f"{_spread_of_levels(learned.levels):.2f}",
        f"{_spread_of_levels(kept):.2f}",
        f"{by_chance:.2f}",
        _correlation(kept.mean(axis=0), published.mean_levels(learned.world, filtered=True)),
    ]


def _robustness(conditions: list[Learned]) -> Table:
    rng = np.random.default_rng(0)
    head = [
        "condition",
        "fitness (range over runs)",
        "SD over networks",
        "SD of levels",
        "filtered",
        "as many at random",
        "correlation with Table 4",
    ]
    note = (
        "Each structure gives 100 random networks, with 100 lives each. The filter keeps the two fifths with "
        "the best mean less SD. The thesis's SD over networks is 0.19 to 0.23 (centre), 0.24 to 0.27 (corner) "
        "and 0.10 to 0.12 (random), and its structures for survival last 4,441 to 5,044 steps."
    )
    return Table("Robustness, and its filter", head, [_robustness_row(one, rng) for one in conditions], note)


def _choices(conditions: list[Learned]) -> Table:
    # What Table 10 calls the centre is the "new centre" environment.
    table_10 = {row["environment"].replace("centre", "new centre"): row for row in published.rows("table10")}
    rows = []
    for learned in conditions:
        is_published = learned.published_levels is not None
        theirs = table_10.get(learned.world.environment, {}) if is_published else {}
        counts = np.mean([choices_per_life(learned.pond, genes).mean(axis=0) for genes in learned.genes], axis=0)
        cells = [
            _beside(count, float(theirs[choice]) if choice in theirs else None, ".0f")
            for choice, count in zip(CHOICES, counts, strict=True)
        ]
        rows.append([learned.name, *cells])
    return Table("Steps per life on each behaviour, as in Table 10", ["condition", *CHOICES], rows)


def _diversity(first: Learned, second: Learned) -> Table:
    head = ["A", "B"]
    for learned in (first, second):
        head += [f"{learned.name}, A → B", f"{learned.name}, B → A"]
    rows = []
    for one, other in itertools.combinations(BEHAVIOURS, 2):
        row = [one, other]
        for learned in (first, second):
            row += [_link_level(learned, one, other), _link_level(learned, other, one)]
        rows.append(row)
    note = ""
    if first.published_levels is not None and second.published_levels is not None:
        ours = second.mean_levels - first.mean_levels
        theirs = second.published_levels - first.published_levels
        note = f"The change from the first to the second correlates {_correlation(ours, theirs)} with the thesis's."
    return Table("Diversity: pairs, as in Table 6", head, rows, note)


def _transferred(origin: Learned, destination: Learned) -> str:
    fitness = [robustness(destination.pond, genes, TRANSFER_NETWORKS).fitness.mean() for genes in origin.genes]
    standard_error = np.std(fitness) / max(len(fitness) - 1, 1) ** 0.5
    return f"{np.mean(fitness):.2f} ± {standard_error:.2f}"


def _transfer(conditions: list[Learned]) -> Table:
    usual = published.CENTRE
    alike = [one for one in conditions if (one.world.fitness, one.world.lifespan) == (usual.fitness, usual.lifespan)]
    rows = [[origin.name, *(_transferred(origin, destination) for destination in alike)] for origin in alike]
    note = "Fitness by the robustness test, with its standard error over runs."
    return Table("Transfer", ["learned in, tested in", *(one.name for one in alike)], rows, note)


def _their_structures(workers: int) -> Table:
    rows = []
    for theirs in published.rows("table12"):
        pond = Pond(Crayfish(environment=theirs["environment"]), workers)
        ours = robustness(pond, published.structure(f"table1_{theirs['structure']}")[None])
        fitness = _beside(ours.fitness.mean(), float(theirs["mean_fitness"]), ".2f")
        steps = _beside(ours.steps, float(theirs["survival_steps"]), ".0f")
        rows.append([theirs["structure"], theirs["environment"], fitness, steps])
    head = ["structure", "environment", "fitness", "steps"]
    note = "Some of the model's constants were fitted to these figures, so they are no independent test."
    return Table("The thesis's own structures, as in Table 12", head, rows, note)


class Study:
    """Those of an experiment's conditions on the crayfish that evolve a single structure."""

    def __init__(self, conditions: Sequence[Condition], workers: int) -> None:
        self.conditions = [Learned(one, workers) for one in conditions if one.task.species.structures == 1]
        self._workers = workers

    def _learned_in(self, world: Crayfish) -> Learned | None:
        return next((one for one in self.conditions if one.world == world), None)

    def tables(self) -> list[Table]:
        """Return each of the thesis's analyses that these conditions allow."""
        conditions = self.conditions
        if not conditions:
            return []
        tables = [_convergence(conditions), _consistency(conditions), _robustness(conditions), _choices(conditions)]
        if len(conditions) > 1:
            tables += [_diversity(conditions[0], conditions[1]), _transfer(conditions)]
        centre = self._learned_in(published.CENTRE)
        corner = self._learned_in(published.CORNER)
        changing = self._learned_in(published.CHANGING)
        if centre:
            tables.append(_their_structures(self._workers))
        if centre and corner and changing and min(len(one.genes) for one in (centre, corner, changing)) > 1:
            tables.append(switching_table(centre.genes, corner.genes, changing.genes, self._workers))
        return [table for table in tables if table.rows]
