"""The thesis's analyses of an experiment on the crayfish, with its own figures in brackets where it has them."""

import itertools
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from evolver.experiments.results import Results
from evolver.experiments.store import Store
from evolver.support.tables import Table
from evolver.tasks.crayfish import published
from evolver.tasks.crayfish.pond import Pond
from evolver.tasks.crayfish.probes import CHOICES, Robustness, choices_per_life, robustness, summed_inhibition
from evolver.tasks.crayfish.switching import switching_table
from protocol.networks.inhibition import as_matrices
from sim.worlds.crayfish.settings import BEHAVIOURS, Crayfish

MARKS = (0, 5, 10, 20, 40, 60, 80)
KEPT_SHARE, SUBSETS, TRANSFER_NETWORKS = 0.4, 500, 20
SALIENT = (  # the inhibiting behaviour, then the inhibited one
    ("EAT", "ESCAPE"), ("FORAGE", "ESCAPE"), ("ESCAPE", "FORAGE"), ("SWIM", "FORAGE"), ("EAT", "FORAGE"),
    ("ESCAPE", "SWIM"), ("FORAGE", "SWIM"), ("FORAGE", "EAT"), ("FORAGE", "RETREAT"),
)  # fmt: skip


def _beside(ours: float, theirs: float | None, form: str = ".1f") -> str:
    return f"{ours:{form}}" + ("" if theirs is None else f" ({theirs:{form}})")


def _correlation(ours: Any, theirs: Any) -> str:
    return "" if theirs is None else f"{np.corrcoef(ours, theirs)[0, 1]:.2f}"


@dataclass
class Learned:
    """What one condition's runs found."""

    name: str
    pond: Pond
    genes: Any  # [run, 1, link]
    curves: Any  # [run, point, (generation, best, mean, SD)]

    @property
    def levels(self) -> Any:
        return self.genes[:, 0] + 1.0

    @cached_property
    def theirs(self) -> Any:
        return published.mean_levels(self.pond.world)

    @cached_property
    def robustness(self) -> list[Robustness]:
        return [robustness(self.pond, genes) for genes in self.genes]

    def link(self, source: str, target: str) -> str:
        place = BEHAVIOURS.index(target), BEHAVIOURS.index(source)
        theirs = None if self.theirs is None else as_matrices(self.theirs)[place]
        return _beside(as_matrices(self.levels.mean(axis=0))[place], theirs)


class Study:
    def __init__(self, store: Store, results: Results, workers: int) -> None:
        """It covers the conditions that evolve a single structure."""
        self._workers, self.conditions = workers, []
        for name, runs in results.outcomes.items():
            settings = results.settings[name]
            if settings.species.structures == 1:
                genes = np.array([store.genome(run).array for run in runs])
                curves = np.array([run.curve[: min(len(other.curve) for other in runs)] for run in runs])
                self.conditions.append(Learned(name, Pond(settings.crayfish, workers), genes, curves))

    def _in(self, world: Crayfish) -> Learned | None:
        return next((one for one in self.conditions if one.pond.world == world), None)

    def _convergence(self) -> Table:
        rows = []
        for one in self.conditions:
            generations, _, mean, _ = one.curves.mean(axis=0).T
            spread = (one.curves[..., 3] / np.maximum(one.curves[..., 2], 1e-9)).mean(axis=0)
            marks = [f"{np.interp(mark, generations, mean):.4g}" if mark <= generations[-1] else "" for mark in MARKS]
            settled = generations[np.argmax(mean - mean[0] >= 0.9 * (mean[-10:].mean() - mean[0]))]
            rows.append([one.name, *marks, f"{settled:.0f}", f"{spread[0]:.2f} to {spread[-1]:.2f}"])
        head = ["generation", *map(str, MARKS), "90% of the rise by", "SD ÷ mean, first to last"]
        return Table(
            "Convergence: the population's mean fitness",
            head,
            rows,
            "The thesis's rises until about 40, and settles by 60.",
        )

    def _consistency(self) -> Table:
        def leaders(levels: Any) -> str:
            order = np.argsort(-summed_inhibition(levels)[0], kind="stable")
            return f"{BEHAVIOURS[order[0]]}, {BEHAVIOURS[order[-1]]}"

        rows = [
            [f"{source} → {target}", *(one.link(source, target) for one in self.conditions)]
            for source, target in SALIENT
        ]
        extras = {
            "links alike in every run": lambda one: str(np.count_nonzero(one.levels.std(axis=0) == 0)),
            "correlation of all 42 with the thesis": lambda one: _correlation(one.levels.mean(axis=0), one.theirs),
            "highest, lowest priority": lambda one: leaders(one.levels.mean(axis=0)),
            "the thesis's": lambda one: "" if one.theirs is None else leaders(one.theirs),
        }
        rows += [[label, *map(cell, self.conditions)] for label, cell in extras.items()]
        note = (
            "From 1 (weak) to 3 (strong), with the thesis's in brackets. Priority is the sum of the inhibition given."
        )
        return Table(
            "Consistency: mean levels", ["inhibiting → inhibited", *(one.name for one in self.conditions)], rows, note
        )

    def _robustness(self) -> Table:
        rows, rng = [], np.random.default_rng(0)
        for one in self.conditions:
            means, spreads = (
                np.array([measure(test.fitness) for test in one.robustness]) for measure in (np.mean, np.std)
            )
            count = max(1, round(KEPT_SHARE * len(means)))
            kept = one.levels[np.argsort(spreads - means)[:count]]
            by_chance = np.mean([rng.permutation(one.levels)[:count].std(axis=0).mean() for _ in range(SUBSETS)])
            rows.append([
                one.name,
                f"{means.mean():.4g} ({means.min():.4g} to {means.max():.4g})",
                f"{spreads.mean():.3g}",
                *(f"{spread:.2f}" for spread in (one.levels.std(axis=0).mean(), kept.std(axis=0).mean(), by_chance)),
                _correlation(kept.mean(axis=0), published.mean_levels(one.pond.world, filtered=True)),
            ])  # fmt: skip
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
        return Table("Robustness, and its filter", head, rows, note)

    def _pairs(self) -> Table:
        both, pairs = self.conditions[:2], list(itertools.combinations(BEHAVIOURS, 2))
        rows = [
            [first, second, *(one.link(*way) for one in both for way in ((first, second), (second, first)))]
            for first, second in pairs
        ]
        shifts = [(both[1].levels.mean(axis=0) - both[0].levels.mean(axis=0)), None]
        if both[0].theirs is not None and both[1].theirs is not None:
            shifts[1] = both[1].theirs - both[0].theirs
        note = (
            f"The change from the first to the second correlates {agreement} with the thesis's."
            if (agreement := _correlation(*shifts))
            else ""
        )
        return Table(
            "Diversity: pairs, as in Table 6",
            ["A", "B", *(f"{one.name}, {way}" for one in both for way in ("A → B", "B → A"))],
            rows,
            note,
        )

    def _transfer(self) -> Table:
        alike = [
            one for one in self.conditions if (one.pond.world.fitness, one.pond.world.lifespan) == ("energy", 2500)
        ]
        rows = []
        for origin in alike:
            tests = [
                [robustness(place.pond, genes, TRANSFER_NETWORKS).fitness.mean() for genes in origin.genes]
                for place in alike
            ]
            rows.append(
                [
                    origin.name,
                    *(f"{np.mean(test):.2f} ± {np.std(test) / max(len(test) - 1, 1) ** 0.5:.2f}" for test in tests),
                ]
            )
        note = "Fitness by the robustness test, with its standard error over runs."
        return Table("Transfer", ["learned in, tested in", *(one.name for one in alike)], rows, note)

    def _their_structures(self) -> Table:
        rows = []
        for row in published.rows("table12"):
            pond = Pond(Crayfish(environment=row["environment"]), self._workers)
            test = robustness(pond, published.structure(f"table1_{row['structure']}")[None])
            fitness, steps = float(row["mean_fitness"]), float(row["survival_steps"])
            rows.append(
                [
                    row["structure"],
                    row["environment"],
                    _beside(test.fitness.mean(), fitness, ".2f"),
                    _beside(test.steps, steps, ".0f"),
                ]
            )
        note = "Some of the model's constants were fitted to these figures, so they are no independent test."
        return Table(
            "The thesis's own structures, as in Table 12", ["structure", "environment", "fitness", "steps"], rows, note
        )

    def _choices(self) -> Table:
        theirs = {row["environment"].replace("centre", "new centre"): row for row in published.rows("table10")}
        rows = []
        for one in self.conditions:
            row = theirs.get(one.pond.world.environment, {}) if one.theirs is not None else {}
            counts = np.mean([choices_per_life(one.pond, genes).mean(axis=0) for genes in one.genes], axis=0)
            rows.append(
                [
                    one.name,
                    *(
                        _beside(count, float(row[name]) if name in row else None, ".0f")
                        for name, count in zip(CHOICES, counts, strict=True)
                    ),
                ]
            )
        return Table("Steps per life on each behaviour, as in Table 10", ["condition", *CHOICES], rows)

    def tables(self) -> list[Table]:
        if not self.conditions:
            return []
        tables = [self._convergence(), self._consistency(), self._robustness(), self._choices()]
        if len(self.conditions) > 1:
            tables += [self._pairs(), self._transfer()]
        centre, corner, changing = map(self._in, (published.CENTRE, published.CORNER, published.CHANGING))
        if centre:
            tables.append(self._their_structures())
        if centre and corner and changing and min(len(one.genes) for one in (centre, corner, changing)) > 1:
            tables.append(switching_table(centre.genes, corner.genes, changing.genes, self._workers))
        return [table for table in tables if table.rows]
