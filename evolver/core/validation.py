"""Which genome to export, and when to stop. Both are judged on trials that selection never sees."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from evolver.core.measure import COMMON_SUCCESS, Tally, measure
from evolver.core.settings import StopSettings
from evolver.search.seam import Evaluate, SearchState
from sim.random import Stream

FIRST_HEAT = 32
FAILURES_TO_RANK = 100  # this many pin a failure rate to within about a tenth of itself
RECOUNT, LONGEST_RECOUNT = 8, 40_000  # times the trials of its race, and in all
SCORE_HEATS, EPISODE_HEATS, EPISODES = (128, 384, 1536), (4, 12, 32), 100
PAPER_STREAK, PAPER_TRIALS = 30, 512
ONE_SIDED_95 = 1.645  # standard errors


@dataclass(frozen=True)
class Champion:
    """The best genome by validation so far."""

    genes: NDArray[np.int8]
    tally: Tally
    tests: int = 0  # stopping tests taken in this run, by any champion
    solved: bool = False
    best_test: float = 0.0  # the best result in the paper's longer test, which tells when an easier level was met


# A stopping rule looks at a generation, and returns the champion after it.
StoppingRule: TypeAlias = Callable[[StopSettings, Champion | None, SearchState, Evaluate, Stream], Champion]


def _enough_trials(stop: StopSettings) -> int:
    return round(2 * FAILURES_TO_RANK / min(1 - stop.success, 0.01))


def _success_bar(stop: StopSettings, score_counts: bool) -> float:
    """Return the success from which genomes are ranked by success first."""
    return min(COMMON_SUCCESS, stop.success) if score_counts else 0.0


def _rank(tally: Tally, bar: float) -> tuple[float, float]:
    """Under the bar, success and score count alike, so that a few lucky successes can't outweigh a better score."""
    if tally.success >= bar:
        return tally.success, tally.mean_score
    return 0.0, tally.success + tally.mean_score


def _outranks(tally: Tally, champion: Champion, bar: float) -> bool:
    return _rank(tally, bar) > _rank(champion.tally, bar)


def _race(
    stop: StopSettings, champion: Champion | None, state: SearchState, evaluate: Evaluate, rng: Stream, bar: float
) -> Champion:
    """Try the search's leader in heats of doubling length, and drop it as soon as it falls behind."""
    genes, tally = state.population.member(state.leader), Tally()
    if champion and np.array_equal(genes, champion.genes):
        return champion
    while tally.failures < FAILURES_TO_RANK and tally.trials < _enough_trials(stop):
        tally += measure(evaluate, genes, max(tally.trials, FIRST_HEAT), rng)
        to_beat = champion.tally.success if champion else 0.0
        if champion and to_beat >= bar and tally.failures > math.ceil(tally.trials * (1 - to_beat)):
            return champion
    if champion and not _outranks(tally, champion, bar):
        return champion
    return replace(champion, genes=genes, tally=tally) if champion else Champion(genes, tally)


def confidence_rule(
    stop: StopSettings,
    champion: Champion | None,
    state: SearchState,
    evaluate: Evaluate,
    rng: Stream,
    score_counts: bool = True,
) -> Champion:
    """The winner of a race is measured afresh, since among thousands of challengers the winner is mostly lucky.

    If it is promising, that is its stopping test. Test k may wrongly pass with 1/(k(k + 1)) of the allowed
    risk. Those shares add up to 1, so the stated confidence holds however many genomes try.

    Without `score_counts`, the score is only a guide towards success, and does no more than break ties.
    """
    bar = _success_bar(stop, score_counts)
    winner, risk = _race(stop, champion, state, evaluate, rng, bar), 1 - stop.confidence
    if winner is champion:
        return winner
    is_test = winner.tally.at_least(risk) >= stop.success
    tests, most = winner.tests + is_test, _enough_trials(stop)
    tally = measure(
        evaluate, winner.genes, most if is_test else min(RECOUNT * winner.tally.trials, most, LONGEST_RECOUNT), rng
    )
    solved = is_test and tally.at_least(risk / (tests * (tests + 1))) >= stop.success
    if champion and not (solved or _outranks(tally, champion, bar)):
        return replace(champion, tests=tests)
    return Champion(winner.genes, tally, tests, solved)


def paper_rule(
    stop: StopSettings,
    champion: Champion | None,
    state: SearchState,
    evaluate: Evaluate,
    rng: Stream,
    score_counts: bool = True,
) -> Champion:
    """The paper's streak, and then a longer test so that repeated tries can't pass by luck."""
    best_test = champion.best_test if champion else 0.0
    if state.fitness[state.leader] >= 1:
        genes = state.population.member(state.leader)
        if not measure(evaluate, genes, PAPER_STREAK, rng).failures:
            test = measure(evaluate, genes, PAPER_TRIALS, rng)
            best_test = max(best_test, test.success)
            if test.success >= stop.success:
                return Champion(genes, test, solved=True, best_test=best_test)
    winner = _race(stop, champion, state, evaluate, rng, _success_bar(stop, score_counts))
    return replace(winner, best_test=best_test)


def exact_rule(
    stop: StopSettings, champion: Champion | None, state: SearchState, evaluate: Evaluate, rng: Stream
) -> Champion:
    """For a world with no randomness, where one trial says everything."""
    genes = state.population.member(state.leader)
    tally = measure(evaluate, genes, 1, rng)
    if champion and tally.mean_score <= champion.tally.mean_score:
        return champion
    return Champion(genes, tally, solved=not tally.failures)


def score_rule(
    stop: StopSettings,
    champion: Champion | None,
    state: SearchState,
    evaluate: Evaluate,
    rng: Stream,
    heats: tuple[int, ...] = SCORE_HEATS,
) -> Champion:
    """For a task with no success, only a mean score. The leader is dropped once it looks worse than the champion."""
    genes, tally = state.population.member(state.leader), Tally()
    if champion and np.array_equal(genes, champion.genes):
        return champion
    for count in heats:
        tally += measure(evaluate, genes, count, rng)
        benefit = tally.standard_error * (count != heats[-1])
        if champion and tally.mean_score + benefit < champion.tally.mean_score:
            return champion
    return Champion(genes, tally)


def return_rule(
    stop: StopSettings,
    champion: Champion | None,
    state: SearchState,
    evaluate: Evaluate,
    rng: Stream,
    has_threshold: bool,
) -> Champion:
    """For slow episodes, whose threshold is a mean score of 1 over 100 of them.

    A promising new champion takes one fresh test. It is ten times that long, since 100 often miss a rare disaster.
    """
    best = score_rule(stop, champion, state, evaluate, rng, EPISODE_HEATS)
    if best is champion or not has_threshold or best.tally.mean_score < 1:
        return best
    test = measure(evaluate, best.genes, EPISODES, rng)
    if test.mean_score >= 1:
        test += measure(evaluate, best.genes, 9 * EPISODES, rng)
    margin = ONE_SIDED_95 * test.standard_error * math.sqrt(test.trials / EPISODES)
    return Champion(best.genes, best.tally + test, solved=test.mean_score - margin >= 1)


def last_leader_rule(
    stop: StopSettings, champion: Champion | None, state: SearchState, evaluate: Evaluate, rng: Stream
) -> Champion:
    """The thesis's result is simply the best member of the last generation."""
    genes = state.population.member(state.leader)
    return Champion(genes, measure(evaluate, genes, SCORE_HEATS[0], rng))
