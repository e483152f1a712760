"""The default search: races between islands, in which the worse half drops out after each round.

An island is a population on a torus of its own, and a round is a run of generations. A lineage's ceiling shows early,
so many short starts beat one long one. The islands that stay grow, since near the top a small population drifts. The
last one is the race's winner. It goes on while it improves, and then a new race begins.

Islands are compared by their form, as runners are: a moving average of how their leaders did in fresh trials.
"""

import math
from dataclasses import dataclass, replace
from typing import ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from evolver.search.methods import hard_trials
from evolver.search.methods.lexicase import breed
from evolver.search.methods.torus import neighbourhoods
from evolver.search.mutation import Limits, first_population
from evolver.search.population import Population
from evolver.search.seam import Evaluate, Hints, Scores, SearchState
from evolver.search.settings import SearchSettings
from protocol.layout import Layout
from sim.random import Stream, Trials, fresh_trials

# The lengths of rounds, in generations. `IslandState.first_round` is that of the first.
LENGTHENING = 1.3  # from each round to the next
MOST_LENGTHENINGS = 100  # keeps the power from overflowing in a race that goes on and on
LONGEST_ROUND = 1000
RETRY_PACE = 2  # once a race has failed, the task is hard, so later ones take this much longer to pick a winner

# The side of an island.
WIDENING = 1.2  # from each round to the next
MOST_WIDENING = 3  # times its first side
WIDEST = 24

MEMBERS_PER_PROBE = 32  # an island's leader is probed with one set of fresh trials for this many members
FEWEST_PROBES = 2
FORM_SPANS_PER_ROUND = 4  # form averages over about the last quarter of a round

# When a race's winner makes way for a new race.
GAIN = 0.08  # a round is stale unless it raises the odds of success by about this share
GAIN_IN_ANY_UNITS = 0.01  # or, where scores are any number, adds this share to the race's progress
MOST_STALE_ROUNDS = 2
HOPE = 2  # a winner that is behind must be on course to beat the record within this many rounds


class Breeding(NamedTuple):
    """How an island breeds in one part of a race."""

    radius: int  # parents come from within this many cells of their child
    surviving_share: float
    merit_memory: float  # the share of a survivor's merit that carries over to the next generation


# In the opening rounds a find should spread fast. Later, variety and a long record count for more.
OPENING_ROUNDS = 2
OPENING_BREEDING = Breeding(radius=4, surviving_share=0.1, merit_memory=0.8)
LATE_BREEDING = Breeding(radius=2, surviving_share=0.2, merit_memory=0.9)


@dataclass
class IslandState(SearchState):
    """A race in progress. Checkpoints hold these fields by name."""

    first_round: ClassVar[int] = 75
    more_trials_from: ClassVar[int] = 6  # the round from which members face twice the trials

    # These have a row for each member, island after island.
    scores: Scores
    merit: NDArray[np.float64]  # a member's lead over its island's survivors, summed over its life
    survives: NDArray[np.bool_]
    # These have a row for each island.
    form: NDArray[np.float64]  # a moving average of its leaders' fitness in fresh trials
    hard: Trials  # the latest trials that its leaders failed

    round: int
    age: int  # generations into the round
    peak: float = -math.inf  # the best form at the end of any round of this race
    record: float = -math.inf  # the best peak of the races before
    stale_rounds: int = 0
    first_form: float = 0.0  # where scores are any number, progress is measured from this

    @property
    def islands(self) -> int:
        """How many islands are still in the race."""
        return len(self.form)

    @property
    def side(self) -> int:
        """The side of each island, in cells."""
        return math.isqrt(len(self.lengths) // self.islands)

    @property
    def breeding(self) -> Breeding:
        """How the islands breed in this round."""
        return OPENING_BREEDING if self.round < OPENING_ROUNDS else LATE_BREEDING

    @property
    def round_length(self) -> int:
        """How many generations this round lasts."""
        is_retry = math.isfinite(self.record)
        pace = RETRY_PACE if is_retry and self.islands > 1 else 1
        length = pace * self.first_round * LENGTHENING ** min(self.round, MOST_LENGTHENINGS)
        return round(min(length, LONGEST_ROUND))

    def member_scores(self) -> NDArray[np.float64]:
        """Return each member's mean score in fresh trials. Hard ones would understate it."""
        means: NDArray[np.float64] = hard_trials.fresh_part(self.scores).mean(axis=1, dtype=np.float64)
        return means

    def shapes(self, first: Self) -> dict[str, tuple[int, ...]]:
        """Return the shapes that fit this many islands, none of which can be narrower than at first."""
        size = self.islands * max(self.side, first.side) ** 2
        return {
            "genes": (size, self.genes.shape[1], first.genes.shape[2]),
            "lengths": (size,),
            "fitness": (size,),
            "scores": (size, self.scores.shape[1]),
            "merit": (size,),
            "survives": (size,),
            "form": (self.islands,),
            "hard": (self.islands, self.hard.shape[1]),
        }


@dataclass(frozen=True)
class IslandSearch:
    """The search that `search.method = "islands"` names."""

    settings: SearchSettings
    layout: Layout
    ancestor: NDArray[np.int8] | None = None
    hints: Hints = Hints()  # noqa: RUF009  (it can't be changed)
    state_type: ClassVar[type[IslandState]] = IslandState

    def first_members(self, size: int, rng: Stream) -> Population:
        """Return the members that a race starts with."""
        return first_population(size, self.layout, self.settings.first_nodes, self.ancestor, rng)

    def children(self, state: IslandState, pools: NDArray[np.int64], rng: Stream) -> Population:
        """Return the next generation. `pools` gives each cell's neighbours within one island."""
        return breed(state.population, self.as_shares(state.scores), state.survives, pools, Limits.of(self.layout), rng)

    def as_shares(self, scores: Scores) -> Scores:
        """Return the scores from 0 to 1. If they may be any number, each becomes the share of them that it beats."""
        if self.hints.scores_are_unit:
            return scores
        beaten = np.searchsorted(np.sort(scores, axis=None), scores)
        return np.asarray(beaten / scores.size, np.float32)

    def _fitness(self, scores: Scores) -> NDArray[np.float64]:
        """Give half for success, and half for the score, which still shows progress while nothing succeeds."""
        if not self.hints.scores_are_unit:
            return np.asarray(scores.mean(axis=1, dtype=np.float64))
        successes = scores >= 1
        return np.asarray((scores + successes).mean(axis=1, dtype=np.float64) / 2)

    def start(self, evaluate: Evaluate, rng: Stream) -> IslandState:
        """Begin a race with every island."""
        islands = self.settings.islands
        size = islands * self.settings.side**2
        population = self.first_members(size, rng)
        state = self.state_type(
            genes=population.genes,
            lengths=population.lengths,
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
        self._judge(state, evaluate, rng)
        return state

    def advance(self, state: IslandState, evaluate: Evaluate, rng: Stream) -> IslandState:
        """Breed one generation. At the end of a round, first begin the next round, or else a new race."""
        state.age += 1
        if state.age >= state.round_length:
            is_race_over = _end_round(state, self.hints.scores_are_unit)
            if is_race_over:
                return replace(self.start(evaluate, rng), record=max(state.record, state.peak))
            self._begin_round(state)
        pools = neighbourhoods(state.side, state.breeding.radius)
        children = self.children(state, pools, rng)
        state.genes = children.genes
        state.lengths = children.lengths
        self._judge(state, evaluate, rng)
        return state

    def _judge(self, state: IslandState, evaluate: Evaluate, rng: Stream) -> None:
        """Score every member and choose the survivors. Then probe each island's leader, to update its form."""
        trial_count = self.settings.trials
        if state.round >= state.more_trials_from:
            trial_count *= 2
        trials = hard_trials.mix_in(state.hard, fresh_trials(rng, trial_count), rng)
        state.scores = evaluate(state.population, trials)
        state.fitness = self._fitness(state.scores)
        _update_merit(state)
        leaders = _choose_survivors(state)

        probes = max(FEWEST_PROBES, state.side**2 // MEMBERS_PER_PROBE)
        probe_trials = fresh_trials(rng, trial_count * probes)
        probe_scores = evaluate(state.population.take(leaders), probe_trials[None])
        probe_fitness = self._fitness(probe_scores)
        if self.hints.scores_are_unit:
            hard_trials.remember(state.hard, probe_trials, probe_scores)
        else:
            hard_trials.remember(state.hard, probe_trials, probe_scores >= probe_fitness[:, None])
            if (state.round, state.age) == (0, 0):
                state.form = probe_fitness
                state.first_form = float(state.fitness.mean())
        surprise = probe_fitness - state.form
        state.form = state.form + surprise * FORM_SPANS_PER_ROUND / state.round_length
        state.leader = int(leaders[state.form.argmax()])

    def _next_side(self, side: int) -> int:
        first_side = self.settings.side
        wider = max(round(side * WIDENING), side + 1)
        return min(wider, MOST_WIDENING * first_side, max(first_side, WIDEST))

    def _begin_round(self, state: IslandState) -> None:
        """Keep the better half of the islands, and tile each over a wider torus."""
        best_first = np.argsort(-state.form, kind="stable")
        staying = best_first[: max(1, state.islands // 2)]
        # Each row and column of the wider torus repeats one of the old.
        old_lines = np.arange(self._next_side(state.side)) % state.side
        old_cells = old_lines[:, None] * state.side + old_lines
        island_starts = staying * state.side**2
        members = (island_starts[:, None, None] + old_cells).ravel()

        state.genes = state.genes[members]
        state.lengths = state.lengths[members]
        state.scores = state.scores[members]
        state.merit = state.merit[members]
        state.survives = state.survives[members]
        state.form = state.form[staying]
        state.hard = state.hard[staying]
        state.round += 1
        state.age = 0


def _end_round(state: IslandState, scores_are_unit: bool) -> bool:
    """Note how the round went, and say whether the race has a winner that should make way."""
    form = float(state.form.max())
    progress = form - state.peak
    state.peak = max(state.peak, form)
    has_winner = state.islands == 1

    if scores_are_unit:
        least_progress = GAIN * abs(1 - form) * min(abs(form), 1)
    else:
        least_progress = GAIN_IN_ANY_UNITS * abs(form - state.first_form)
    if has_winner and progress <= least_progress:
        state.stale_rounds += 1
    else:
        state.stale_rounds = 0

    is_behind = state.peak < state.record
    is_outclassed = has_winner and is_behind and form + HOPE * progress < state.record
    return state.stale_rounds >= MOST_STALE_ROUNDS or is_outclassed


def _update_merit(state: IslandState) -> None:
    """Add each member's lead over its island's last survivors. A long record counts for more than one lucky day."""
    fitness = state.fitness.reshape(state.islands, -1)
    survived = state.survives.reshape(state.islands, -1)
    survivors = survived.sum(axis=1, keepdims=True)
    survivors_mean = (fitness * survived).sum(axis=1, keepdims=True) / np.maximum(survivors, 1)
    # A race's first generation has no survivors yet.
    standard = np.where(survivors > 0, survivors_mean, fitness.max(axis=1, keepdims=True))
    carried_over = state.breeding.merit_memory * state.merit * state.survives
    state.merit = carried_over + (fitness - standard).ravel()


def _choose_survivors(state: IslandState) -> NDArray[np.int64]:
    """Mark the members of most merit in each island, and return the place of each island's leader."""
    merit = state.merit.reshape(state.islands, -1)
    cells = merit.shape[1]
    island_starts = cells * np.arange(state.islands)
    best_first = np.argsort(-merit, kind="stable") + island_starts[:, None]
    survivors = max(1, round(state.breeding.surviving_share * cells))
    state.survives = np.zeros_like(state.survives)
    state.survives[best_first[:, :survivors]] = True
    return best_first[:, 0]
