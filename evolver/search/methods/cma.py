"""The search for real genes: CMA-ES, restarted whenever it stops gaining.

Each start is an attempt. No one shape of network suits every task, so a round of attempts tries several, and also
refines the best genome so far. Later rounds have more patience, more members and more trials.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from evolver.search.cma import shapes
from evolver.search.cma.library import Floats, Gaussian, next_gaussian, on_grid
from evolver.search.cma.shapes import NetworkShape, deviations, input_places
from evolver.search.population import Population
from evolver.search.seam import Evaluate, Hints, InputRanges, Scores, SearchState
from evolver.search.settings import MOST_MEMBERS, SearchSettings
from protocol.layout import BIAS, LARGEST_REAL, Layout
from sim.random import Stream, Trials, fresh_trials

CENTRE = 0  # the place of the member that is the distribution's mean
ROUNDS_PER_DOUBLING = 2  # of the members and the trials
MOST_DOUBLINGS = 3
MOST_SHARPENINGS = 6
REFINING = 0.6  # of a shape's first deviations

# Every so often, a check compares the attempt with how it stood before, on trials that are always the same.
CHECK_TRIALS = 8  # times those of a member
CHECK_BASE = 5
CHECK_PER_VARIABLE = 2.0
GAIN = 0.03  # a check is stale unless it adds this share to the attempt's progress
PATIENCE = 2
MOST_CHECK_TRIALS = 256
OPENING = 4  # generations in which the mean has learnt too little to lead


@dataclass
class CmaState(SearchState):
    """An attempt in progress. A member's genes are `origin`, plus `deviations` times a draw from the Gaussian."""

    origin: Floats
    deviations: Floats
    # The fields of a `Gaussian`, over those values whose deviation is not 0.
    mean: Floats
    covariance: Floats
    sigma: float
    sigma_path: Floats
    covariance_path: Floats
    updates: int

    input_centres: Floats
    input_spreads: Floats
    check_trials: Trials  # consecutive ids, of which there are more once members face more
    record_genes: Floats  # the best that any check has seen, and the deviations of its attempt
    record_deviations: Floats
    record: float = -math.inf
    is_record_untried: bool = False  # by validation
    floor: float = 0.0  # the median fitness of the run's first generation

    attempt: int = 0
    age: int = 0  # generations into the attempt
    peak: float = -math.inf  # its best check
    stale_checks: int = 0
    sharpenings: int = 0  # how often it has doubled its trials, to tell its members apart

    @property
    def gaussian(self) -> Gaussian:
        """The distribution that the next generation is drawn from."""
        return Gaussian(*(getattr(self, name) for name in Gaussian._fields))

    def shapes(self, first: Self) -> dict[str, tuple[int, ...]]:
        """Return the shapes that fit networks of these sizes."""
        variables = first.origin.shape[1] - len(first.origin)
        size, record_size = len(self.origin), len(self.record_genes)
        genome = (size, variables + size)
        gaussian = Gaussian.standard(int(np.count_nonzero(self.deviations)))._asdict()
        return (
            super().shapes(first)
            | {"check_trials": (max(len(self.check_trials), 1),)}
            | {name: value.shape for name, value in gaussian.items() if isinstance(value, np.ndarray)}
            | dict.fromkeys(("origin", "deviations"), genome)
            | dict.fromkeys(("record_genes", "record_deviations"), (record_size, variables + record_size))
            | {"genes": (len(self.lengths), *genome), "lengths": self.lengths.shape, "fitness": self.lengths.shape}
        )


@dataclass(frozen=True)
class CmaSearch:
    """The search that `search.method = "cma"` names."""

    settings: SearchSettings
    layout: Layout
    ancestor: NDArray[np.float32] | None = None
    hints: Hints = Hints()  # noqa: RUF009  (it can't be changed)
    state_type = CmaState

    @cached_property
    def _inputs(self) -> list[int]:
        return input_places(self.layout)

    def _round_of_attempts(self, round_number: int) -> list[NetworkShape | None]:
        """Return the shape of each attempt in a round. None stands for refining."""
        if self.ancestor is not None:
            return [None]
        if self.settings.hidden is not None:
            return [shapes.EVEN._replace(hidden=self.settings.hidden), None]
        growth = 1 + min(round_number, MOST_DOUBLINGS)
        small = shapes.RECURRENT._replace(hidden=growth)
        large = shapes.REMEMBERING._replace(hidden=shapes.REMEMBERING.hidden * growth)
        if not self._inputs:
            return [large, None]
        if not self.hints.is_slow:
            return [small, large, shapes.LAYERED, None]
        # Slow trials are worth saving, and simulators usually show all that a controller needs to know.
        first = shapes.LAYERED if round_number else shapes.DIRECT
        return [first, shapes.LAYERED, None, small if round_number % 2 else large]

    def _round(self, state: CmaState) -> int:
        return state.attempt // len(self._round_of_attempts(0))

    def start(self, evaluate: Evaluate, rng: Stream) -> CmaState:
        """Begin the first attempt."""
        count = len(self._inputs)
        ranges = self.hints.input_ranges() if self.hints.input_ranges else InputRanges(np.zeros(count), np.ones(count))
        hidden = 0 if self.ancestor is None else len(self.ancestor) - self.layout.fixed
        first_deviations = deviations(shapes.EVEN._replace(hidden=hidden), self.layout)
        first_genes = np.zeros_like(first_deviations) if self.ancestor is None else self.ancestor.astype(float)
        state = CmaState(
            genes=np.empty(0),
            lengths=np.empty(0, np.int64),
            fitness=np.empty(0),
            leader=CENTRE,
            origin=first_genes,
            deviations=first_deviations,
            **Gaussian.standard(0)._asdict(),
            input_centres=ranges.centres,
            input_spreads=ranges.spreads,
            check_trials=fresh_trials(rng, CHECK_TRIALS * self.settings.trials),
            record_genes=first_genes,
            record_deviations=first_deviations,
        )
        self._begin_attempt(state)
        self._generation(state, evaluate, rng)
        if self.ancestor is not None:
            state.leader = CENTRE
        return state

    def advance(self, state: CmaState, evaluate: Evaluate, rng: Stream) -> CmaState:
        """Draw and score one more generation, of a new attempt if this one has stopped gaining."""
        state.age += 1
        generations_per_check = CHECK_BASE + round(CHECK_PER_VARIABLE * len(state.mean) / len(state.lengths))
        is_spent = state.gaussian.is_spent
        if is_spent or state.age % generations_per_check == 0:
            self._check(state, evaluate)
        if is_spent or state.stale_checks >= PATIENCE + self._round(state) + state.sharpenings:
            state.attempt += 1
            self._begin_attempt(state)
        self._generation(state, evaluate, rng)
        return state

    def _begin_attempt(self, state: CmaState) -> None:
        attempts = self._round_of_attempts(self._round(state))
        shape = attempts[state.attempt % len(attempts)]
        if shape:
            state.deviations = deviations(shape, self.layout)
            state.origin = np.zeros_like(state.deviations)
        else:
            state.deviations = REFINING * state.record_deviations
            state.origin = state.record_genes
        vars(state).update(Gaussian.standard(int(np.count_nonzero(state.deviations)))._asdict())
        state.age = 0
        state.peak = -math.inf
        state.stale_checks = 0
        state.sharpenings = int(self.hints.is_noisy and state.attempt > 0 and not shape)

    def _population(self, state: CmaState, draws: Floats) -> Population:
        """Turn each row of draws into a genome. A draw is for inputs that have been centred and scaled."""
        changes = np.zeros((len(draws), *state.origin.shape))
        changes[:, state.deviations != 0] = draws
        changes *= state.deviations
        weights = changes[:, :, self._inputs] / state.input_spreads
        changes[:, :, self._inputs] = weights
        changes[:, :, self.layout.variables.index(BIAS)] -= (weights * state.input_centres).sum(axis=-1)
        genes = np.clip(state.origin + changes, -LARGEST_REAL / 2, LARGEST_REAL / 2).astype(np.float32)
        return Population(genes, np.full(len(draws), len(state.origin)))

    def _effort(self, state: CmaState) -> tuple[int, int]:
        """Return how many members to draw, besides the centre, and how many trials each gets."""
        growth = 2 ** min(self._round(state) // ROUNDS_PER_DOUBLING, MOST_DOUBLINGS)
        usual = self.settings.members or 5 + int(3 * math.log(len(state.mean)))
        members = min(usual * growth, MOST_MEMBERS)
        if not self.hints.is_noisy:
            return members - 1, 1
        sharpness = 2**state.sharpenings
        return members - 1, self.settings.trials * max(growth * min(sharpness, 2), sharpness)

    def _generation(self, state: CmaState, evaluate: Evaluate, rng: Stream) -> None:
        members, trial_count = self._effort(state)

        def judge(samples: Floats) -> Floats:
            population = self._population(state, np.vstack([on_grid(state.mean), samples]))
            # All face the same trials, so that luck in the draw is no advantage.
            scores = evaluate(population, fresh_trials(rng, trial_count)[None])
            state.genes, state.lengths = population
            state.fitness = scores.mean(axis=1, dtype=np.float64)
            if (state.attempt, state.age) == (0, 0):
                state.floor = float(np.median(state.fitness))
            self._sharpen_if_need_be(state, scores)
            return np.asarray(state.fitness[CENTRE + 1 :])

        vars(state).update(next_gaussian(state.gaussian, members, judge, rng)._asdict())
        # Under noise, the best member is often only lucky. The centre is steadier, but slow to start.
        centre_leads = self.hints.is_noisy and state.age >= OPENING and state.age % 2 == 0
        state.leader = CENTRE if centre_leads else int(state.fitness.argmax())

    def _sharpen_if_need_be(self, state: CmaState, scores: Scores) -> None:
        """If most members are perfect in so few trials, the attempt needs more to tell them apart."""
        is_perfect = (scores == scores.max()).all(axis=1)
        is_at_the_top = scores.max() >= state.record and scores.max() > state.floor
        if self.hints.is_noisy and is_at_the_top and is_perfect.mean() > 0.5 and state.sharpenings < MOST_SHARPENINGS:
            state.sharpenings += 1
            state.stale_checks = 0

    def _standing(self, state: CmaState, genome: Population, evaluate: Evaluate) -> float:
        return float(evaluate(genome, state.check_trials[None]).mean(dtype=np.float64))

    def _lengthen_checks(self, state: CmaState, evaluate: Evaluate) -> None:
        """Keep the checks in step with the members' trials. The peak is moved by as much as the record moves."""
        count = min(CHECK_TRIALS * self._effort(state)[1], MOST_CHECK_TRIALS)
        if count <= len(state.check_trials):
            return
        state.check_trials = state.check_trials[0] + np.arange(count, dtype=np.uint64)
        if math.isfinite(state.record):
            record_holder = Population.of([state.record_genes.astype(np.float32)])
            shift = self._standing(state, record_holder, evaluate) - state.record
            state.record += shift
            state.peak += shift

    def _check(self, state: CmaState, evaluate: Evaluate) -> None:
        """Measure how the attempt stands, and note any record."""
        if self.hints.is_noisy:
            self._lengthen_checks(state, evaluate)
            best = self._population(state, on_grid(state.mean)[None])
            standing = self._standing(state, best, evaluate)
        else:
            best = state.population.take([state.leader])
            standing = float(state.fitness[state.leader])
        is_refining = state.origin.any()
        least_gain = GAIN * abs(standing - state.floor)
        if is_refining:  # it goes on for as long as it is closing in, however little is left to gain
            least_gain = min(least_gain, float(np.ptp(np.percentile(state.fitness, (25, 75)))))
        has_gained = standing - state.peak > least_gain
        state.stale_checks = 0 if has_gained else state.stale_checks + 1
        if self.hints.is_noisy and state.attempt and not has_gained:  # luck may be hiding what is left to gain
            state.sharpenings = max(state.sharpenings, 1)
        state.peak = max(state.peak, standing)
        if standing >= state.record:
            state.record_deviations = state.record_deviations if is_refining else state.deviations
            state.record = standing
            state.is_record_untried = True
            state.record_genes = best.member(0).astype(float)
