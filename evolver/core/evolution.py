"""One search on one problem, a generation at a time. It touches no file and no terminal."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from enum import Enum
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from evolver.core.measure import Tally
from evolver.core.problem import build_problem
from evolver.core.settings import Settings
from evolver.core.validation import Champion
from evolver.search.methods.distribution import DistributionSearch
from evolver.search.methods.islands import IslandSearch
from evolver.search.methods.paper import PaperSearch
from evolver.search.methods.thesis import ThesisSearch
from evolver.search.population import Population
from evolver.search.seam import Scores, Search, SearchState
from evolver.search.settings import SearchSettings
from protocol.genome import Genome
from protocol.layout import Layout
from sim.random import Trials, stream

TRIALS_PER_EVALUATION = 16
# The last argument is an ancestor's genes, or None.
SearchType: TypeAlias = Callable[[SearchSettings, Layout, Any], Search[Any]]
SEARCHES: dict[str, Any] = {
    "islands": IslandSearch,
    "paper": PaperSearch,
    "distribution": DistributionSearch,
    "thesis": ThesisSearch,
}


class Ending(Enum):
    SOLVED = "solved"
    BUDGET = "budget"
    GENERATIONS = "generations"


@dataclass(frozen=True)
class Snapshot:
    """All that is needed to go on. Random draws are keyed by generation, so no generator is in it."""

    generation: int
    trials: int
    search: SearchState
    champion: Champion


class Row(NamedTuple):
    """A line of the per-generation CSV. A member's fitness here is its mean score, whatever the search selects by."""

    generation: int
    evaluations: int
    best_fitness: float
    mean_fitness: float
    fitness_sd: float
    mean_nodes: float
    validated_success: float | None  # None if the task has no such thing
    validated_score: float
    validated_trials: int
    # For Gymnasium only: the three fitness columns and the validated score, as returns.
    best_return: float | None = None
    mean_return: float | None = None
    return_sd: float | None = None
    validated_return: float | None = None


class Evolution:
    def __init__(
        self, settings: Settings, ancestor: Genome | None, workers: int, search: SearchType | None = None
    ) -> None:
        assert settings.seed is not None, "a run's settings always hold its seed"
        self.settings, self._seed = settings, settings.seed
        self.problem = build_problem(settings, workers)
        method = search or SEARCHES[settings.search.method]
        most = max(settings.search.most_nodes, self.problem.layout.least, len(ancestor.genes) if ancestor else 0)
        self.layout = self.problem.layout._replace(most=min(most, self.problem.layout.most))
        self.search: Search[Any] = method(settings.search, self.layout, ancestor.array if ancestor else None)

    def advance(self, last: Snapshot | None) -> Snapshot:
        """The next generation, or generation 0. It uses up `last`."""
        generation, spent = (last.generation + 1, last.trials) if last else (0, 0)

        def evaluate(population: Population, trials: Trials) -> Scores:
            nonlocal spent
            spent += population.size * trials.shape[1]
            return self.problem.evaluate(population, trials)

        rng = stream(self._seed, "search", generation)
        state = self.search.advance(last.search, evaluate, rng) if last else self.search.start(evaluate, rng)
        rng = stream(self._seed, "validation", generation)
        champion = self.problem.rule(self.settings.stop, last.champion if last else None, state, evaluate, rng)
        return Snapshot(generation, spent, state, champion)

    def generations(self) -> Iterator[Snapshot]:
        """From the first to the last. Each is used up by the next."""
        now = None
        while not (now and self.ending(now)):
            yield (now := self.advance(now))

    def ending(self, now: Snapshot) -> Ending | None:
        stop = self.settings.stop
        if now.champion.solved:
            return Ending.SOLVED
        if stop.generations is not None and now.generation >= stop.generations:
            return Ending.GENERATIONS
        return Ending.BUDGET if now.trials >= stop.evaluations * TRIALS_PER_EVALUATION else None

    def result(self, now: Snapshot) -> tuple[Genome, Tally]:
        """The champion, and its success in trials that played no part in picking it."""
        count = self.problem.report_trials
        tally = self.problem.measure(now.champion.genes, count, stream(self._seed, "report"))
        origin = {
            "seed": self._seed,
            "generations": now.generation,
            "evaluations": now.trials // TRIALS_PER_EVALUATION,
            **({"success": tally.success} if self.problem.goal else {}),
            "mean_score": tally.mean_score,
            "trials": tally.trials,
            "settings": self.settings.model_dump(exclude_none=True, exclude=self.settings.unused_sections),
        }
        return self.settings.species.with_genes(now.champion.genes, origin), tally

    def summarise(self, now: Snapshot) -> Row:
        """Describe a generation, for the log and the history."""
        fitness, tally = now.search.member_scores(), now.champion.tally
        row = Row(
            now.generation,
            now.trials // TRIALS_PER_EVALUATION,
            round(float(fitness.max()), 5),
            round(float(fitness.mean()), 5),
            round(float(fitness.std()), 5),
            round(float(now.search.lengths.mean()), 2),
            round(tally.success, 5) if self.problem.goal else None,
            round(tally.mean_score, 5),
            tally.trials,
        )
        if not (as_return := self.problem.as_return):
            return row
        returns = np.array([as_return(float(score)) for score in fitness])
        return row._replace(
            best_return=round(float(returns.max()), 5),
            mean_return=round(float(returns.mean()), 5),
            return_sd=round(float(returns.std()), 5),
            validated_return=round(as_return(tally.mean_score), 5),
        )
