"""When a champion is challenged, by whom, and under which rule."""

from functools import partial

import numpy as np

from evolver.core.problem import Problem
from evolver.core.task import Task
from evolver.core.validation.mean_judge import FAST_HEATS, SLOW_HEATS, MeanJudge
from evolver.core.validation.rules import Champion, StoppingRule, exact_rule
from evolver.scoring.intervals import Scale
from evolver.scoring.measure import count_strays
from evolver.search.methods.cma import CmaState
from evolver.search.population import Population
from evolver.search.seam import Scores, SearchState
from sim.random import Stream, Trials

# After a challenge, a rationed search gets this many trials for each that the challenge took.
SEARCH_PER_RULE = 2
SEARCH_PER_MEAN = 10


class Meter:
    """A problem's `evaluate`, which counts the trials, and notices a score that belies a presumed scale."""

    def __init__(self, problem: Problem, spent: int) -> None:
        self._problem = problem
        self.spent = spent
        self.has_strayed = False

    def __call__(self, population: Population, trials: Trials) -> Scores:
        scores = self._problem.evaluate(population, trials)
        self.spent += scores.size
        if self._problem.scale.is_presumed and count_strays(scores):
            self.has_strayed = True
        return scores


class Referee:
    """It validates a search's leaders.

    Under noise, a generation of CMA-ES is so small that a challenge in each would take most of the time. So its
    challenges are rationed, and the best genome that it has seen meanwhile takes part too.
    """

    def __init__(self, task: Task, problem: Problem) -> None:
        self._stop = task.settings.stop
        self._is_noisy = problem.noisy
        goal = Scale.of_any_number(task.goal_score).success_from
        self._judge = MeanJudge(goal, self._stop.confidence, SLOW_HEATS if problem.is_slow else FAST_HEATS)
        self._rule: StoppingRule | None = problem.rule if task.goal_score is None else None  # else the judge decides
        if not (self._rule or problem.noisy):
            self._rule = partial(exact_rule, success_from=goal)

    def _is_rationed(self, state: SearchState) -> bool:
        return self._is_noisy and isinstance(state, CmaState)

    def _challenge(self, champion: Champion | None, state: SearchState, meter: Meter, rng: Stream) -> Champion:
        if self._rule:
            return self._rule(self._stop, champion, state, meter, rng)
        return self._judge.judge(champion, state.population.member(state.leader), meter.spent, meter, rng)

    def _challenge_all(self, champion: Champion | None, state: SearchState, meter: Meter, rng: Stream) -> Champion:
        champion = self._challenge(champion, state, meter, rng)
        if isinstance(state, CmaState) and self._is_noisy and state.is_record_untried and not champion.solved:
            record = Population.of([state.record_genes.astype(np.float32)])
            champion = self._challenge(champion, SearchState(*record, np.array([state.record]), 0), meter, rng)
        return champion

    def after_generation(
        self, champion: Champion | None, due_at: int, state: SearchState, meter: Meter, rng: Stream
    ) -> tuple[Champion, int]:
        """Return the champion now, and the count of trials at which a challenge is next due."""
        before = meter.spent
        if champion and self._is_rationed(state) and before < due_at:
            if not self._rule and state.fitness[state.leader] >= self._judge.goal:
                champion = self._judge.judge(champion, state.population.member(state.leader), 0, meter, rng)
            return champion, due_at
        champion = self._challenge_all(champion, state, meter, rng)
        if isinstance(state, CmaState):
            state.is_record_untried = False
        search_per_trial = SEARCH_PER_RULE if self._rule else SEARCH_PER_MEAN
        return champion, meter.spent + search_per_trial * (meter.spent - before)

    def at_end(self, champion: Champion, state: SearchState, meter: Meter, rng: Stream) -> Champion:
        """Return the champion once any who were still waiting have had their turn. The state is not changed."""
        if champion.solved or not self._is_rationed(state):
            return champion
        return self._challenge_all(champion, state, meter, rng)
