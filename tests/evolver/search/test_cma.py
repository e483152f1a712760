"""CMA-ES, on problems that have nothing to do with networks."""

import copy
from dataclasses import asdict

import cmaes
import numpy as np
import pytest

from evolver.search.cma.library import MOST_CORRELATED, Gaussian, next_gaussian
from evolver.search.methods.cma import CmaSearch
from evolver.search.seam import Hints, InputRanges
from evolver.search.settings import SearchSettings
from protocol.layout import Layout
from sim.random import stream

LAYOUT = Layout(("bias", "own", "input_0", "input_1"), frozenset(), fixed=1, least=1, is_real=True)
EXACT = Hints(is_noisy=False)


def nearness(population, trials):
    """How near the first gene's bias and inputs are to 1, 2 and -3."""
    error = np.square(population.genes[:, 0, [0, 2, 3]] - [1, 2, -3]).sum(axis=1)
    return np.repeat(-error[:, None], trials.shape[1], axis=1).astype(np.float32)


def states(search, evaluate, generations, state=None, first=0):
    state = state or search.start(evaluate, stream(0))
    for generation in range(first, generations):
        state = search.advance(state, evaluate, stream(0, generation))
        yield state


def last(*arguments, **options):
    return list(states(*arguments, **options))[-1]


@pytest.mark.parametrize(("size", "library_class"), [(7, cmaes.CMA), (MOST_CORRELATED + 1, cmaes.SepCMA)])
def test_a_stored_state_learns_just_as_the_librarys_own_object_does(size, library_class):
    theirs = library_class(np.zeros(size), 1.0, population_size=10)

    def judge(samples):
        fitness = -np.square(samples - 1).sum(axis=1)
        theirs.tell(list(zip(samples, -fitness, strict=True)))
        return fitness

    ours = Gaussian.standard(size)
    for generation in range(30):
        next_gaussian(Gaussian.standard(size), 10, lambda samples: samples[:, 0], stream(1))  # another run's turn
        ours = next_gaussian(ours, 10, judge, stream(generation))
    assert ours.mean == pytest.approx(theirs._mean, abs=1e-9)
    assert ours.sigma == pytest.approx(theirs._sigma)
    assert ours.mean.mean() > 0.15


def test_samples_follow_the_covariance_and_ignore_its_last_bits():
    covariance = np.array([[4.0, 1.5, 0], [1.5, 1, 0], [0, 0, 1]])
    drawn = []
    for nudge in (0, 1e-15):
        gaussian = Gaussian.standard(3)._replace(covariance=covariance + nudge, sigma=0.5)
        next_gaussian(gaussian, 1000, lambda samples: drawn.append(samples) or samples[:, 0], stream(0))
    assert np.cov(drawn[0].T) == pytest.approx(covariance / 4, abs=0.08)
    assert np.array_equal(*drawn)


def test_it_closes_in_and_restarts_with_other_shapes():
    seen = [(state.attempt, state.lengths[0], state.fitness.max()) for state in states(search_for(), nearness, 400)]
    assert max(best for _, _, best in seen) > -0.005
    assert [length for _, length in sorted({row[:2] for row in seen})][:3] == [2, 3, 9]


def search_for(ancestor=None, hints=EXACT, **settings):
    return CmaSearch(SearchSettings(method="cma", **settings), LAYOUT, ancestor, hints)


def test_a_chosen_size_is_kept_and_fully_connected():
    for state in states(search_for(hidden=2), nearness, 200):
        assert state.genes.shape[1:] == (3, 7)
        assert state.deviations.all()
    assert state.attempt > 1


@pytest.mark.parametrize("hints", [EXACT, Hints(is_slow=True)])
def test_the_state_and_the_seed_decide_everything_across_restarts(hints):
    half = last(search_for(hints=hints), nearness, 60)
    rebuilt = type(half)(**copy.deepcopy(asdict(half)))
    resumed = last(search_for(hints=hints), nearness, 200, rebuilt, first=60)
    np.testing.assert_equal(asdict(resumed), asdict(last(search_for(hints=hints), nearness, 200)))
    assert resumed.attempt > half.attempt


def test_it_starts_from_an_ancestor_and_keeps_its_size():
    ancestor = np.full((2, 6), 5, np.float32)
    search = search_for(ancestor)
    first = search.start(nearness, stream(0))
    assert np.array_equal(first.population.member(first.leader), ancestor)
    final = last(search, nearness, 300)
    assert (final.genes.shape[1], final.record > -0.05) == (2, True)


def test_inputs_of_any_size_get_the_same_first_drives():
    def drives(centres, spreads):
        hints = Hints(input_ranges=lambda: InputRanges(np.array(centres), np.array(spreads)))
        genes = search_for(hints=hints).start(nearness, stream(0)).genes[:, 0]
        return genes[:, 0] + genes[:, 2:4] @ np.add(centres, spreads)

    assert drives([300.0, 0.0], [5.0, 1e-6]) == pytest.approx(drives([0.0, 0.0], [1.0, 1.0]), abs=1e-3)


def test_members_that_are_all_perfect_get_more_trials():
    counts = []

    def nearly_always(population, trials):
        counts.append(trials.shape[1])
        return np.repeat(population.genes[:, :1, 2] > 0, trials.shape[1], axis=1).astype(np.float32) * (len(counts) > 1)

    last(search_for(hints=Hints(), trials=4), nearly_always, 20)
    assert (counts[0], counts[-1]) == (4, 256)
