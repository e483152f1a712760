"""The default search: a race between separate tori, in which the worse half drops out after each round.

A lineage's ceiling shows early, so many short starts beat one long one. The winner of a race stays on
to face the fresh islands of the next.
"""

from dataclasses import dataclass, fields
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evolver.search import hard_trials
from evolver.search.lexicase import breed
from evolver.search.mutation import Limits, first_population
from evolver.search.seam import Evaluate, Scores, SearchState
from evolver.search.settings import SearchSettings
from evolver.search.torus import neighbourhoods
from protocol.layout import Layout
from sim.random import Stream, Trials, fresh_trials

NEIGHBOURHOOD_RADIUS = 2
SURVIVING_SHARE = 0.1
MERIT_MEMORY, FORM_MEMORY = 0.8, 0.95
ROUND_GENERATIONS = 200
SHORT_ROUNDS = 2  # later rounds are longer, and double the trials
PROBE_TRIALS = 4  # a leader is probed on this many times the trials that members face
ROUGH_RATES, FINE_RATES, FINE_FROM = (0.01, 0.12), (0.006, 0.1), 0.9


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

    def arrays_by_island(self) -> dict[str, NDArray[Any]]:
        values = {field.name: getattr(self, field.name) for field in fields(self)}
        return {
            name: value.reshape(len(self.form), -1, *value.shape[1:])
            for name, value in values.items()
            if isinstance(value, np.ndarray)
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
        state = self._newcomers(self.settings.islands, rng)
        self._judge(state, evaluate, rng)
        return state

    def advance(self, state: IslandState, evaluate: Evaluate, rng: Stream) -> IslandState:
        rates = np.where(state.form[:, None] > FINE_FROM, FINE_RATES, ROUGH_RATES)
        pools = neighbourhoods(self.settings.side, NEIGHBOURHOOD_RADIUS)
        limits = Limits.of(self.layout)
        state.genes, state.lengths = breed(state.population, state.scores, state.survives, pools, rates, limits, rng)
        state.age += 1
        if state.age >= ROUND_GENERATIONS * max(1, state.round) and len(state.form) > 1:
            self._end_round(state, rng)
        self._judge(state, evaluate, rng)
        return state

    def _newcomers(self, islands: int, rng: Stream) -> IslandState:
        size = islands * self.settings.side**2
        return IslandState(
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

    def _judge(self, state: IslandState, evaluate: Evaluate, rng: Stream) -> None:
        count = self.settings.trials * (1 if state.round < SHORT_ROUNDS else 2)
        state.scores = evaluate(state.population, hard_trials.mix_in(state.hard, fresh_trials(rng, count), rng))
        state.fitness = _worth(state.scores)
        leaders = _choose_survivors(state)
        probes = fresh_trials(rng, PROBE_TRIALS * count)
        probed = evaluate(state.population.take(leaders), probes[None])
        hard_trials.remember(state.hard, probes, probed)
        state.form = FORM_MEMORY * state.form + (1 - FORM_MEMORY) * _worth(probed)
        state.leader = int(leaders[state.form.argmax()])

    def _end_round(self, state: IslandState, rng: Stream) -> None:
        staying = np.argsort(-state.form, kind="stable")[: len(state.form) // 2]
        parts = [{name: array[staying] for name, array in state.arrays_by_island().items()}]
        state.round, state.age = state.round + 1, 0
        if len(staying) == 1:
            parts.append(self._newcomers(self.settings.islands - 1, rng).arrays_by_island())
            state.round = 0
        for name in parts[0].keys() - {"scores"}:  # those are about to be measured afresh
            setattr(state, name, np.concatenate([np.concatenate(part[name]) for part in parts]))


def _choose_survivors(state: IslandState) -> NDArray[np.int64]:
    """Mark each island's best tenth, and return its leader. A record counts for more than one lucky day."""
    fitness, survived = (array.reshape(len(state.form), -1) for array in (state.fitness, state.survives))
    islands, cells = fitness.shape
    kept = max(1, round(SURVIVING_SHARE * cells))
    standard = (fitness * survived).sum(axis=1, keepdims=True) / kept
    standard = np.where(survived.any(axis=1, keepdims=True), standard, fitness.max(axis=1, keepdims=True))
    state.merit = MERIT_MEMORY * state.merit * state.survives + (fitness - standard).ravel()
    order = np.argsort(-state.merit.reshape(islands, cells), kind="stable") + cells * np.arange(islands)[:, None]
    state.survives = np.zeros_like(state.survives)
    state.survives[order[:, :kept]] = True
    return order[:, 0]
