"""The default search's races, selection and variation."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from evolver.search.methods import islands
from evolver.search.methods.islands import IslandSearch
from evolver.search.methods.lexicase import breed, select
from evolver.search.methods.torus import neighbourhoods
from evolver.search.mutation import Limits, first_population
from evolver.search.settings import SearchSettings
from evolver.search.variation import cross
from protocol.layout import Layout
from sim.random import stream

LAYOUT = Layout(tuple("abcdef"), frozenset("f"), fixed=2, least=5, most=9)


@pytest.fixture(autouse=True)
def _wrapping_arithmetic():
    with np.errstate(over="ignore"):
        yield


def rounds(score_at, generations):
    """The islands and their side in each round, when every genome scores `score_at(races so far, generation)`."""
    search, seen = IslandSearch(SearchSettings(side=3, islands=4), LAYOUT), [(4, 3)]

    def evaluate(genomes, trials):
        return np.full((genomes.size, trials.shape[1]), score_at(seen.count((4, 3)), generation), np.float32)

    generation = 0
    state = search.start(evaluate, stream(0))
    for generation in range(1, generations):
        state = search.advance(state, evaluate, stream(0, generation))
        if not state.age:
            seen.append((len(state.form), state.side))
    return seen


def test_the_field_halves_as_islands_widen_and_a_stale_winner_makes_way():
    assert rounds(lambda race, generation: 0.5, 700)[:5] == [(4, 3), (2, 4), (1, 5), (1, 6), (4, 3)]


def test_a_winner_goes_on_while_it_improves():
    seen = rounds(lambda race, generation: 0.99 * generation / 1500, 1500)
    assert (seen.count((4, 3)), seen[-1][0]) == (1, 1)


def test_a_winner_that_is_far_behind_the_record_gets_no_second_round():
    seen = rounds(lambda race, generation: 0.9 if race == 1 else 0.2, 1200)
    assert seen[4:8] == [(4, 3), (2, 4), (1, 5), (4, 3)]


def test_no_island_outgrows_its_limit():
    search = IslandSearch(SearchSettings(side=20, islands=8), LAYOUT)

    def evaluate(genomes, trials):
        return np.zeros((genomes.size, trials.shape[1]), np.float32)

    state = search.start(evaluate, stream(0))
    for generation in range(3):
        state.age = state.round_length
        state = search.advance(state, evaluate, stream(generation))
    assert (len(state.form), state.side) == (1, islands.WIDEST)


def test_lexicase_favours_a_specialist_over_a_better_mean():
    scores = np.array([[1, 1, 1, 0], [0, 0, 0, 1], [0.8, 0.8, 0.8, 0.8]], np.float32)
    rng, room = stream(0), (np.empty(3, np.int64), np.arange(4))
    shares = np.bincount([select(np.arange(3), scores, room, rng) for _ in range(2000)], minlength=3) / 2000
    assert shares == pytest.approx([0.75, 0.25, 0], abs=0.03)


def test_crossover_takes_whole_genes_from_the_same_places():
    genes, mate = np.zeros((7, 6), np.int8), np.arange(1, 31, dtype=np.int8).reshape(5, 6)
    children = np.array([genes] * 100)
    for seed, child in enumerate(children):
        cross(child, mate, 5, stream(seed))
    taken = children[:, :5].any(axis=2)
    assert np.array_equal(children[:, :5], taken[..., None] * mate)
    assert (taken.mean(), children[:, 5:].any()) == (pytest.approx(0.5, abs=0.07), False)


@given(seed=st.integers(0, 2**32), most=st.integers(5, 9), top=st.sampled_from([1, 100]))
def test_children_stay_inside_the_layout_and_survivors_are_untouched(seed, most, top):
    layout, rng = LAYOUT._replace(most=most, top=top), stream(seed)
    parents, survives = first_population(32, layout, (5, 9), None, rng), np.arange(32) % 5 == 0
    scores = np.random.default_rng(seed).random((32, 4), np.float32)
    children = breed(parents, scores, survives, neighbourhoods(4, 1), Limits.of(layout), rng)
    assert 5 <= children.lengths.min() <= children.lengths.max() <= min(most, children.genes.shape[1])
    assert 0 <= children.genes.min() <= children.genes.max() <= top
    is_same = np.array([np.array_equal(children.member(n), parents.member(n)) for n in range(32)])
    assert is_same[survives].all()
    assert not is_same.all()
