"""The default search: races between separate tori, in which the worse half drops out after each round.

A lineage's ceiling shows early, so many short starts beat one long one. Those that stay grow, since
near the top a small population drifts. The winner goes on while it improves, and then a new race begins.
"""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from evolver.search.methods import hard_trials
from evolver.search.methods.lexicase import breed
from evolver.search.methods.torus import neighbourhoods
from evolver.search.mutation import Limits, first_population
from evolver.search.seam import Evaluate, Scores, SearchState
from evolver.search.settings import SearchSettings
from protocol.layout import Layout
from sim.random import Stream, Trials, fresh_trials

FIRST_ROUND, LENGTHENING, LONGEST_ROUND = 75, 1.3, 1000  # generations
RETRY_PACE = 2  # once a race has failed, the task is hard, and the heats of later ones are longer
WIDENING, WIDEST = 1.2, 24  # of an island's side
OPENING_ROUNDS = 2  # in which a find should spread fast; later, variety and a long record count for more
RADIUS, SURVIVING_SHARE, MERIT_MEMORY = (4, 2), (0.1, 0.2), (0.8, 0.9)  # in the opening, and after it
MEMBERS_PER_PROBE = 32  # a leader is probed with one set of trials for this many members
GAIN = 0.08  # a round is stale unless it raises the odds of success by about this share
HOPE = 2  # a winner that is behind must be on course to beat the record within this many rounds
MOST_STALE_ROUNDS = 2
MORE_TRIALS_FROM = 6  # the round from which members face twice the trials


@dataclass
class IslandState(SearchState):
    """Every array has a row for each member, island after island, or else a row for each island."""

    scores: Scores
    merit: NDArray[np.float64]  # a member's lead over its island's survivors, summed over its life
    survives: NDArray[np.bool_]
    form: NDArray[np.float64]  # each island's leaders' recent results in fresh trials
    hard: Trials
    round: int
    age: int  # generations into the round
    peak: float = -math.inf  # the best form at the end of any round of this race
    record: float = -math.inf  # the best peak of the races before
    stale_rounds: int = 0

    @property
    def side(self) -> int:
        return math.isqrt(len(self.lengths) // len(self.form))

    @property
    def is_late(self) -> bool:
        return self.round >= OPENING_ROUNDS

    @property
    def round_length(self) -> int:
        pace = RETRY_PACE if math.isfinite(self.record) and len(self.form) > 1 else 1
        return round(min(pace * FIRST_ROUND * LENGTHENING ** min(self.round, 100), LONGEST_ROUND))

    def member_scores(self) -> NDArray[np.float64]:
        """Return each member's mean score in fresh trials. Hard ones would understate it."""
        means: NDArray[np.float64] = hard_trials.fresh_part(self.scores).mean(axis=1, dtype=np.float64)
        return means

    def shapes(self, first: Self) -> dict[str, tuple[int, ...]]:
        islands, size = len(self.form), len(self.form) * max(self.side, first.side) ** 2
        return dict.fromkeys(("lengths", "fitness", "merit", "survives"), (size,)) | {
            "genes": (size, self.genes.shape[1], first.genes.shape[2]),
            "scores": (size, self.scores.shape[1]),
            "form": (islands,),
            "hard": (islands, self.hard.shape[1]),
        }


def _worth(scores: Scores) -> NDArray[np.float64]:
    """Half for success, and half for the score, which still shows progress while nothing succeeds."""
    worth: NDArray[np.float64] = (scores + (scores >= 1)).mean(axis=1, dtype=np.float64) / 2
    return worth


@dataclass(frozen=True)
class IslandSearch:
    settings: SearchSettings
    layout: Layout
    ancestor: NDArray[np.int8] | None = None
    state_type = IslandState

    def start(self, evaluate: Evaluate, rng: Stream) -> IslandState:
        islands, size = self.settings.islands, self.settings.islands * self.settings.side**2
        state = IslandState(
            *first_population(size, self.layout, self.settings.first_nodes, self.ancestor, rng),
            fitness=np.zeros(size),
            leader=0,
            scores=np.zeros((size, 1), np.float32),
            merit=np.zeros(size),
            survives=np.zeros(size, bool),
            form=np.zeros(islands),
            hard=fresh_trials(rng, islands * hard_trials.KEPT).reshape(islands, -1),
            round=0,
            age=0,
        )
        return self._judged(state, evaluate, rng)

    def advance(self, state: IslandState, evaluate: Evaluate, rng: Stream) -> IslandState:
        state.age += 1
        if state.age >= state.round_length:
            if _is_spent(state):
                return replace(self.start(evaluate, rng), record=max(state.record, state.peak))
            self._begin_round(state)
        pools, limits = neighbourhoods(state.side, RADIUS[state.is_late]), Limits.of(self.layout)
        state.genes, state.lengths = breed(state.population, state.scores, state.survives, pools, limits, rng)
        return self._judged(state, evaluate, rng)

    def _judged(self, state: IslandState, evaluate: Evaluate, rng: Stream) -> IslandState:
        count = self.settings.trials * (1 + (state.round >= MORE_TRIALS_FROM))
        state.scores = evaluate(state.population, hard_trials.mix_in(state.hard, fresh_trials(rng, count), rng))
        state.fitness = _worth(state.scores)
        leaders = _choose_survivors(state)
        probes = fresh_trials(rng, count * max(2, state.side**2 // MEMBERS_PER_PROBE))
        probed = evaluate(state.population.take(leaders), probes[None])
        hard_trials.remember(state.hard, probes, probed)
        state.form = state.form + (_worth(probed) - state.form) * 4 / state.round_length
        state.leader = int(leaders[state.form.argmax()])
        return state

    def _begin_round(self, state: IslandState) -> None:
        """Keep the better half of the islands, and tile each over a wider torus."""
        staying, first = np.argsort(-state.form, kind="stable")[: max(1, len(state.form) // 2)], self.settings.side
        side = min(max(round(state.side * WIDENING), state.side + 1), 3 * first, max(first, WIDEST))
        lines = np.arange(side) % state.side
        members = (staying[:, None, None] * state.side**2 + lines[:, None] * state.side + lines).ravel()
        for name in ("genes", "lengths", "scores", "merit", "survives"):
            setattr(state, name, getattr(state, name)[members])
        state.form, state.hard = state.form[staying], state.hard[staying]
        state.round, state.age = state.round + 1, 0


def _is_spent(state: IslandState) -> bool:
    """Note how the round went, and say whether the race's winner should make way."""
    form, before = float(state.form.max()), state.peak
    is_stale = len(state.form) == 1 and form - before <= GAIN * abs(1 - form) * min(abs(form), 1)
    state.stale_rounds, state.peak = state.stale_rounds + 1 if is_stale else 0, max(before, form)
    is_outclassed = len(state.form) == 1 and form + HOPE * (form - before) < state.record
    return state.stale_rounds >= MOST_STALE_ROUNDS or (is_outclassed and state.peak < state.record)


def _choose_survivors(state: IslandState) -> NDArray[np.int64]:
    """Mark each island's best, and return its leader. A record counts for more than one lucky day."""
    fitness, survived = (array.reshape(len(state.form), -1) for array in (state.fitness, state.survives))
    islands, cells = fitness.shape
    count = survived.sum(axis=1, keepdims=True)
    standard = (fitness * survived).sum(axis=1, keepdims=True) / np.maximum(count, 1)
    standard = np.where(count > 0, standard, fitness.max(axis=1, keepdims=True))
    state.merit = MERIT_MEMORY[state.is_late] * state.merit * state.survives + (fitness - standard).ravel()
    order = np.argsort(-state.merit.reshape(islands, cells), kind="stable") + cells * np.arange(islands)[:, None]
    state.survives = np.zeros_like(state.survives)
    state.survives[order[:, : max(1, round(SURVIVING_SHARE[state.is_late] * cells))]] = True
    return order[:, 0]
