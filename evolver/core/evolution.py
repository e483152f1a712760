"""One search on one task, a generation at a time. It touches no file and no terminal."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from enum import Enum
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from evolver.core.task import Task
from evolver.core.validation import Champion
from evolver.scoring.measure import Tally
from evolver.search.methods.circuits import CircuitSearch
from evolver.search.methods.distribution import DistributionSearch
from evolver.search.methods.islands import IslandSearch
from evolver.search.methods.paper import PaperSearch
from evolver.search.methods.thesis import ThesisSearch
from evolver.search.population import Population
from evolver.search.seam import Scores, Search, SearchState
from evolver.search.settings import SearchSettings
from protocol.genome import Genome
from protocol.layout import Layout
from protocol.networks.kind import Genes
from sim.random import Trials, stream

TRIALS_PER_EVALUATION = 16
DECIMALS = 5  # of the scores in a log

# A search's class. Its last argument is an ancestor's genes, or None.
SearchType: TypeAlias = Callable[[SearchSettings, Layout, Genes | None], Search[Any]]
SEARCHES: dict[str, SearchType] = {
    "islands": IslandSearch,
    "circuits": CircuitSearch,
    "paper": PaperSearch,
    "distribution": DistributionSearch,
    "thesis": ThesisSearch,
}


class Ending(Enum):
    """Why a run ended by itself."""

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

    @property
    def evaluations(self) -> int:
        """The effort so far, validation included."""
        return self.trials // TRIALS_PER_EVALUATION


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
    # Only for a task with returns: the three fitness columns and the validated score, as returns.
    best_return: float | None = None
    mean_return: float | None = None
    return_sd: float | None = None
    validated_return: float | None = None


def _rounded(score: float | np.floating[Any]) -> float:
    return round(float(score), DECIMALS)


class Evolution:
    """A search on a task. It holds no state of the run: that is all in a `Snapshot`."""

    def __init__(self, task: Task, ancestor: Genome | None, workers: int, search: SearchType | None = None) -> None:
        """Set up the search that the settings name, or else the user's own `search`. The task must have a seed."""
        assert task.settings.seed is not None, "a run's settings always hold its seed"
        self.task = task
        self.settings = task.settings
        self.problem = task.problem(workers)
        self.layout = self._limited_layout(ancestor)
        search_type = search or SEARCHES[self.settings.search.method]
        self.search = search_type(self.settings.search, self.layout, ancestor.array if ancestor else None)
        self._seed = task.settings.seed
        self._has_goal = task.goal is not None
        self._as_return = task.as_return

    def _limited_layout(self, ancestor: Genome | None) -> Layout:
        layout = self.problem.layout
        needed = len(ancestor.genes) if ancestor else layout.least
        allowed = max(self.settings.search.most_nodes, needed)
        return layout._replace(most=min(allowed, layout.most))

    def advance(self, last: Snapshot | None) -> Snapshot:
        """Return the generation after `last`, which is used up. Given None, return generation 0."""
        generation = last.generation + 1 if last else 0
        spent = last.trials if last else 0

        def evaluate(population: Population, trials: Trials) -> Scores:
            nonlocal spent
            spent += population.size * trials.shape[1]
            return self.problem.evaluate(population, trials)

        search_rng = stream(self._seed, "search", generation)
        if last:
            state = self.search.advance(last.search, evaluate, search_rng)
        else:
            state = self.search.start(evaluate, search_rng)
        validation_rng = stream(self._seed, "validation", generation)
        earlier_champion = last.champion if last else None
        champion = self.problem.rule(self.settings.stop, earlier_champion, state, evaluate, validation_rng)
        return Snapshot(generation, spent, state, champion)

    def generations(self) -> Iterator[Snapshot]:
        """Yield each generation, from the first to the last. Each is used up by the next."""
        now = self.advance(None)
        yield now
        while not self.ending(now):
            now = self.advance(now)
            yield now

    def ending(self, now: Snapshot) -> Ending | None:
        """Return why the run ends at this generation, or None if it goes on."""
        stop = self.settings.stop
        if now.champion.solved:
            return Ending.SOLVED
        if stop.generations is not None and now.generation >= stop.generations:
            return Ending.GENERATIONS
        if now.evaluations >= stop.evaluations:
            return Ending.BUDGET
        return None

    def result(self, now: Snapshot) -> tuple[Genome, Tally]:
        """Return the champion, and how it does in trials that played no part in picking it."""
        rng = stream(self._seed, "report")
        tally = self.problem.measure(now.champion.genes, self.problem.report_trials, rng)
        origin: dict[str, object] = {"seed": self._seed, "generations": now.generation, "evaluations": now.evaluations}
        if self._has_goal:
            origin["success"] = tally.success
        origin["mean_score"] = tally.mean_score
        origin["trials"] = tally.trials
        origin["settings"] = self.settings.model_dump(exclude_none=True)
        return self.task.species.with_genes(now.champion.genes, origin), tally

    def summarise(self, now: Snapshot) -> Row:
        """Describe a generation, for the log and the history."""
        scores = now.search.member_scores()
        tally = now.champion.tally
        row = Row(
            generation=now.generation,
            evaluations=now.evaluations,
            best_fitness=_rounded(scores.max()),
            mean_fitness=_rounded(scores.mean()),
            fitness_sd=_rounded(scores.std()),
            mean_nodes=round(float(now.search.lengths.mean()), 2),
            validated_success=_rounded(tally.success) if self._has_goal else None,
            validated_score=_rounded(tally.mean_score),
            validated_trials=tally.trials,
        )
        if not self._as_return:
            return row
        returns = np.array([self._as_return(float(score)) for score in scores])
        return row._replace(
            best_return=_rounded(returns.max()),
            mean_return=_rounded(returns.mean()),
            return_sd=_rounded(returns.std()),
            validated_return=_rounded(self._as_return(tally.mean_score)),
        )
