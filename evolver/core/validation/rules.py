"""The rules that judge by success, by one exact trial, or as the two papers do."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import TypeAlias

import numpy as np

from evolver.core.settings import StopSettings
from evolver.scoring.measure import COMMON_SUCCESS, Tally, measure
from evolver.search.methods.cma import CmaState
from evolver.search.seam import Evaluate, SearchState
from protocol.networks.kind import Genes
from sim.random import Stream

# A challenger is tried in heats: batches of trials, after each of which it may be dropped.
FIRST_HEAT = 32
SCORE_HEATS = (128, 384, 1536)
FAILURES_TO_RANK = 100  # this many pin a failure rate to within about a tenth of itself
RECOUNT = 8  # a challenger that wins is measured again, in this many times the trials of its heats
LONGEST_RECOUNT = 40_000
PAPER_STREAK = 30
PAPER_TRIALS = 512


@dataclass(frozen=True)
class Champion:
    """The best genome by validation so far."""

    genes: Genes
    tally: Tally
    tests: int = 0  # stopping tests taken in this run, by any champion
    solved: bool = False
    best_test: float = 0.0  # the best result in the paper's longer test, which tells when an easier level was met


# A stopping rule looks at a generation, and returns the champion after it.
StoppingRule: TypeAlias = Callable[[StopSettings, Champion | None, SearchState, Evaluate, Stream], Champion]


def rule_for_success(stop: StopSettings, *, score_counts: bool) -> StoppingRule:
    """Return the rule that the settings name, for a task whose trials succeed or fail by chance.

    Without `score_counts`, the score is only a guide towards success, and does no more than break ties.
    """
    rule = paper_rule if stop.rule == "paper" else confidence_rule
    return partial(rule, score_counts=score_counts)


def goal_of(stop: StopSettings) -> str:
    """Say what has been shown when that rule stops a run."""
    level = f"{100 * stop.success:g}%"
    if stop.rule == "paper":
        return f"{PAPER_STREAK} fresh trials in a row succeeded, and {level} of {PAPER_TRIALS} more"
    return f"fresh trials show at least {level} with {100 * stop.confidence:g}% confidence"


def _leader(state: SearchState) -> Genes:
    return state.population.member(state.leader)


def _enough_trials(stop: StopSettings) -> int:
    allowed_failures = min(1 - stop.success, 0.01)
    return round(2 * FAILURES_TO_RANK / allowed_failures)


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


def _has_fallen_behind(tally: Tally, champion: Champion, bar: float) -> bool:
    success_to_beat = champion.tally.success
    allowed_failures = math.ceil(tally.trials * (1 - success_to_beat))
    return success_to_beat >= bar and tally.failures > allowed_failures


def _challenge(
    stop: StopSettings, champion: Champion | None, state: SearchState, evaluate: Evaluate, rng: Stream, bar: float
) -> Champion:
    """Try the search's leader in heats of doubling length, and drop it as soon as it falls behind the champion."""
    genes = _leader(state)
    if champion and np.array_equal(genes, champion.genes):
        return champion
    tally = Tally()
    while tally.failures < FAILURES_TO_RANK and tally.trials < _enough_trials(stop):
        tally += measure(evaluate, genes, max(tally.trials, FIRST_HEAT), rng)
        if champion and _has_fallen_behind(tally, champion, bar):
            return champion
    if not champion:
        return Champion(genes, tally)
    if _outranks(tally, champion, bar):
        return replace(champion, genes=genes, tally=tally)
    return champion


def confidence_rule(
    stop: StopSettings,
    champion: Champion | None,
    state: SearchState,
    evaluate: Evaluate,
    rng: Stream,
    score_counts: bool = True,
) -> Champion:
    """Measure a winning challenger afresh, since among thousands of challengers the winner is mostly lucky.

    If it is promising, that is its stopping test. Test k may wrongly pass with 1/(k(k + 1)) of the allowed
    risk. Those shares add up to 1, so the stated confidence holds however many genomes try.
    """
    bar = _success_bar(stop, score_counts)
    winner = _challenge(stop, champion, state, evaluate, rng, bar)
    if winner is champion:
        return winner
    risk = 1 - stop.confidence
    if winner.tally.at_least(risk) >= stop.success:
        tests = winner.tests + 1
        tally = measure(evaluate, winner.genes, _enough_trials(stop), rng)
        solved = tally.at_least(risk / (tests * (tests + 1))) >= stop.success
    else:
        tests = winner.tests
        recount = min(RECOUNT * winner.tally.trials, _enough_trials(stop), LONGEST_RECOUNT)
        tally = measure(evaluate, winner.genes, recount, rng)
        solved = False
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
    """Ask for the paper's streak, and then for a longer test, so that repeated tries can't pass by luck."""
    best_test = champion.best_test if champion else 0.0
    if state.fitness[state.leader] >= 1:
        genes = _leader(state)
        streak = measure(evaluate, genes, PAPER_STREAK, rng)
        if not streak.failures:
            test = measure(evaluate, genes, PAPER_TRIALS, rng)
            best_test = max(best_test, test.success)
            if test.success >= stop.success:
                return Champion(genes, test, solved=True, best_test=best_test)
    winner = _challenge(stop, champion, state, evaluate, rng, _success_bar(stop, score_counts))
    return replace(winner, best_test=best_test)


def exact_rule(
    stop: StopSettings,
    champion: Champion | None,
    state: SearchState,
    evaluate: Evaluate,
    rng: Stream,
    success_from: float = 1.0,
) -> Champion:
    """Judge by one trial, in a world with no randomness."""
    genes = _leader(state)
    if isinstance(state, CmaState):  # its fitness is the score itself, and a winner's one trial may be very long
        tally = Tally.of(state.fitness[[state.leader]].astype(np.float32), success_from)
    else:
        tally = measure(evaluate, genes, 1, rng, success_from)
    if champion and tally.mean_score <= champion.tally.mean_score:
        return champion
    return Champion(genes, tally, solved=not tally.failures)


def score_rule(
    stop: StopSettings, champion: Champion | None, state: SearchState, evaluate: Evaluate, rng: Stream
) -> Champion:
    """Judge by the mean score, in a task with no success. The leader is dropped once it looks the worse."""
    genes = _leader(state)
    if champion and np.array_equal(genes, champion.genes):
        return champion
    tally = Tally()
    for count in SCORE_HEATS:
        tally += measure(evaluate, genes, count, rng)
        is_last_heat = count == SCORE_HEATS[-1]
        benefit_of_doubt = 0.0 if is_last_heat else tally.standard_error
        if champion and tally.mean_score + benefit_of_doubt < champion.tally.mean_score:
            return champion
    return Champion(genes, tally)


def last_leader_rule(
    stop: StopSettings, champion: Champion | None, state: SearchState, evaluate: Evaluate, rng: Stream
) -> Champion:
    """Take the best member of the last generation, as the thesis does."""
    genes = _leader(state)
    return Champion(genes, measure(evaluate, genes, SCORE_HEATS[0], rng))
