"""One search on one task, a generation at a time. It touches no file and no terminal."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from enum import Enum
from functools import cache
from typing import Any, NamedTuple, TypeAlias

from evolver.core.task import Task, Workers
from evolver.core.validation.referee import Meter, Referee
from evolver.core.validation.rules import Champion
from evolver.scoring.measure import Tally
from evolver.scoring.wording import decimals_for
from evolver.search.methods.circuits import CircuitSearch
from evolver.search.methods.cma import CmaSearch
from evolver.search.methods.distribution import DistributionSearch
from evolver.search.methods.islands import IslandSearch
from evolver.search.methods.paper import PaperSearch
from evolver.search.methods.thesis import ThesisSearch
from evolver.search.seam import Hints, Search, SearchState
from evolver.search.settings import SearchSettings
from protocol.genome import Genome
from protocol.layout import Layout
from protocol.networks.kind import Genes
from protocol.support.errors import UserError
from sim.random import stream

TRIALS_PER_EVALUATION = 16
DECIMALS = 5  # of the scores in a log

# A user's trials may be long, so a short run measures its result in few. Each is the least, and a share of its effort.
SLOW_REPORT = (10, 0.1)
COMPILED_REPORT = (1000, 0.5)

# A search's class. Its last argument is an ancestor's genes, or None.
SearchType: TypeAlias = Callable[[SearchSettings, Layout, Genes | None], Search[Any]]
SEARCHES: dict[str, SearchType] = {
    "islands": IslandSearch,
    "circuits": CircuitSearch,
    "paper": PaperSearch,
    "cma": CmaSearch,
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
    next_challenge: int = 0  # the count of trials from which the champion is next challenged
    has_strayed: bool = False  # whether a task that was presumed to score 0..1 has shown otherwise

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
    episodes: int


class Evolution:
    """A search on a task. It holds no state of the run: that is all in a `Snapshot`."""

    def __init__(self, task: Task, ancestor: Genome | None, workers: Workers, search: SearchType | None = None) -> None:
        """Set up the search that the settings name, or else the user's own `search`. The task must have a seed."""
        assert task.settings.seed is not None, "a run's settings always hold its seed"
        self.task = task
        self.settings = task.settings
        self.problem = task.problem(workers) if isinstance(workers, int) else task.problem_on(workers)
        self.layout = self._limited_layout(ancestor)
        search_type = search or SEARCHES[self.settings.search.method]
        self.search = search_type(self.settings.search, self.layout, ancestor.array if ancestor else None)
        if isinstance(self.search, IslandSearch | CmaSearch):
            ranges = self.problem.input_ranges
            hints = Hints(self.problem.scale.is_unit, self.problem.noisy, ranges is not None, ranges)
            self.search = replace(self.search, hints=hints)
        self._referee = Referee(task, self.problem)
        self._seed = task.settings.seed
        self._with_any_scores = cache(lambda: Evolution(task.with_any_scores(), ancestor, workers, search))

    def _limited_layout(self, ancestor: Genome | None) -> Layout:
        layout = self.problem.layout
        needed = len(ancestor.genes) if ancestor else layout.least
        allowed = min(max(self.settings.search.most_nodes, needed), layout.most)
        hidden = self.settings.search.hidden
        if layout.is_real and hidden and not ancestor and layout.fixed + hidden > allowed:
            raise UserError(f"search.hidden = {hidden}: there is room for {allowed - layout.fixed} beside the outputs")
        return layout._replace(most=allowed)

    def as_of(self, now: Snapshot | None) -> "Evolution":
        """Return the evolution that holds at this generation. It is another once the task's scores have strayed."""
        return self._with_any_scores() if now and now.has_strayed and self.problem.scale.is_presumed else self

    def advance(self, last: Snapshot | None) -> Snapshot:
        """Return the generation after `last`, which is used up. Given None, return generation 0."""
        generation = last.generation + 1 if last else 0
        current = self.as_of(last)
        meter = Meter(current.problem, last.trials if last else 0)
        search_rng = stream(self._seed, "search", generation)
        if last:
            state = current.search.advance(last.search, meter, search_rng)
        else:
            state = current.search.start(meter, search_rng)
        validation_rng = stream(self._seed, "validation", generation)
        champion, due_at = (last.champion, last.next_challenge) if last else (None, 0)
        champion, due_at = current._referee.after_generation(champion, due_at, state, meter, validation_rng)
        if meter.has_strayed:  # the champion was picked by a success that means nothing
            champion, due_at = self._with_any_scores()._referee.after_generation(None, 0, state, meter, validation_rng)
        has_strayed = meter.has_strayed or current is not self
        return Snapshot(generation, meter.spent, state, champion, due_at, has_strayed)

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
        if now.evaluations >= stop.evaluations or now.trials >= (stop.episodes or math.inf):
            return Ending.BUDGET
        return None

    def result(self, now: Snapshot) -> tuple[Genome, Tally]:
        """Return the champion, and how it does in fresh trials.

        These played no part in picking it, except that a slow task's champion is not made to repeat a test it passed.
        """
        current = self.as_of(now)
        problem = current.problem
        last_rng = stream(self._seed, "last challenge")
        champion = current._referee.at_end(now.champion, now.search, Meter(problem, now.trials), last_rng)
        if not problem.noisy or (problem.is_slow and champion.solved):
            tally = champion.tally.on(problem.scale)
        else:
            trials = problem.report_trials
            if self.task.counts_episodes:
                least, share = SLOW_REPORT if problem.is_slow else COMPILED_REPORT
                trials = min(trials, max(least, int(share * now.trials)))
            tally = problem.measure(champion.genes, trials, stream(self._seed, "report"))
        origin: dict[str, object] = {"seed": self._seed, "generations": now.generation, "evaluations": now.evaluations}
        if self.has_success_at(now):
            origin["success"] = tally.success
        origin["mean_score"] = tally.mean_score
        origin["trials"] = tally.trials
        origin["settings"] = self.settings.model_dump(exclude_none=True)
        return self.task.species.with_genes(champion.genes, origin), tally

    def has_success_at(self, now: Snapshot) -> bool:
        """Say whether a trial can be a success, by scoring 1 or by meeting the goal."""
        task = self.as_of(now).task
        return task.has_success or task.goal_score is not None

    def summarise(self, now: Snapshot) -> Row:
        """Describe a generation, for the log and the history."""
        scores = now.search.member_scores()
        tally = now.champion.tally
        best = float(scores.max())
        # Scores in a task's own units may all be tiny.
        is_unit = self.as_of(now).problem.scale.is_unit
        decimals = DECIMALS if is_unit else max(DECIMALS, decimals_for(best, DECIMALS))
        return Row(
            generation=now.generation,
            evaluations=now.evaluations,
            best_fitness=round(best, decimals),
            mean_fitness=round(float(scores.mean()), decimals),
            fitness_sd=round(float(scores.std()), decimals),
            mean_nodes=round(float(now.search.lengths.mean()), 2),
            validated_success=round(tally.success, DECIMALS) if self.has_success_at(now) else None,
            validated_score=round(tally.mean_score, decimals),
            validated_trials=tally.trials,
            episodes=now.trials,
        )
