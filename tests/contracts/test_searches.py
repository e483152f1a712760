"""What every search must do, on a problem that has nothing to do with networks."""

import copy
from dataclasses import asdict

import numpy as np
import pytest

from evolver.core.evolution import SEARCHES
from evolver.search.settings import SearchSettings
from protocol.layout import Layout
from sim.random import stream

LAYOUT = Layout(("a", "b", "c", "d"), frozenset({"d"}), fixed=2, least=5, most=7, top=4)
SETTINGS = SearchSettings(side=6, islands=2, first_nodes=(5, 6))

# Circuits need a network's genes, and CMA-ES needs real ones. Each has tests of its own in tests/evolver/search/.
pytestmark = pytest.mark.parametrize("method", [SEARCHES[name] for name in SEARCHES if name not in ("circuits", "cma")])


def nearness(population, trials):
    """How near the first five genes are to all 1s."""
    assert population.size % len(trials) == 0
    error = np.abs(population.genes[:, :5].astype(int) - 1).mean(axis=(1, 2)) / 3
    return np.repeat((1 - error[:, None]) ** 8, trials.shape[1], axis=1).astype(np.float32)


def run(search, generations, state=None, first=0, seed=0):
    state = state or search.start(nearness, stream(seed))
    for generation in range(first, generations):
        state = search.advance(state, nearness, stream(seed, generation))
    return state


def leader_score(state):
    return nearness(state.population.take([state.leader]), np.zeros((1, 1)))[0, 0]


def test_it_climbs_and_stays_inside_the_layout(method):
    search = method(SETTINGS, LAYOUT)
    assert leader_score(run(search, 0)) < 0.3
    state = run(search, 150)
    assert leader_score(state) > 0.7
    for place in range(state.population.size):
        genes = state.population.member(place)
        assert LAYOUT.least <= len(genes) <= LAYOUT.most
        assert 0 <= genes.min() <= genes.max() <= LAYOUT.top


def test_the_state_and_the_seed_decide_everything(method):
    half = run(method(SETTINGS, LAYOUT), 10)
    rebuilt = type(half)(**copy.deepcopy(asdict(half)))
    resumed, straight = (
        run(method(SETTINGS, LAYOUT), 20, rebuilt, first=10),
        run(method(SETTINGS, LAYOUT), 20),
    )
    np.testing.assert_equal(asdict(resumed), asdict(straight))
    assert not np.array_equal(run(method(SETTINGS, LAYOUT), 20, seed=1).genes, straight.genes)


def test_it_starts_from_an_ancestor(method):
    ancestor = np.full((7, 4), 1, np.int8)
    state = run(method(SETTINGS, LAYOUT, ancestor), 0)
    assert np.array_equal(state.population.member(state.leader), ancestor)
