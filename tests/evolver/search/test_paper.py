"""The paper's GA against section 4.2.2."""

import numpy as np
import pytest
from scipy import stats

from evolver.search.methods import paper
from evolver.search.methods.paper import RATE, STEP, PaperSearch, rank_weighted, roulette
from evolver.search.methods.torus import neighbourhoods
from evolver.search.mutation import Limits, first_population, mutate
from evolver.search.population import Population
from evolver.settings.layers import task_from
from sim.random import stream
from tests.support.common import species

LAYOUT = species().layout
SETTINGS = task_from(flags={"preset": "paper"}).settings.search

# Interpreted, the generator's arithmetic warns of the overflow that it relies on.
pytestmark = pytest.mark.filterwarnings("ignore:overflow")


def test_equation_9():
    rows = np.array([[1] * 16, [0.5] * 16, [1, 0] * 8, np.arange(16) / 16], np.float32)
    ramp = sum((16 - rank) * rank / 16 for rank in range(16)) / 136
    assert rank_weighted(rows).tolist() == pytest.approx([1, 0.5, 36 / 136, ramp])
    assert rank_weighted(rows)[0] == 1


def test_equation_8():
    rng = stream(0)
    counts = np.bincount([roulette(9, rng) for _ in range(7200)], minlength=9)
    assert counts[0] == 0
    assert stats.chisquare(counts[1:], 200 * np.arange(1, 9)).pvalue > 1e-3


def test_pools_wrap_round_the_torus():
    assert sorted(neighbourhoods(10, 1)[0]) == [0, 1, 9, 10, 11, 19, 90, 91, 99]
    assert sorted(neighbourhoods(3, 2)[4]) == list(range(9))


def test_ties_in_rank_fall_at_random():
    rng = stream(1)
    ranked = np.zeros(9, int)
    fitness = np.array([1.0] * 8 + [0.0])
    tops = []
    for _ in range(1600):
        paper._rank(np.arange(9), fitness, ranked, rng)
        assert ranked[0] == 8
        tops.append(ranked[-1])
    assert stats.chisquare(np.bincount(tops, minlength=8)).pvalue > 1e-3


def test_first_genomes_have_13_to_15_nodes_and_span_every_value():
    state = PaperSearch(SETTINGS, LAYOUT).start(gene_sum, stream(2))
    assert (state.population.size, set(state.lengths)) == (100, {13, 14, 15})
    assert set(state.genes[:, :13].ravel()) == set(range(101))


def test_mutation_rates():
    count = 12_000
    rng = stream(3)
    parent = np.full((14, 19), 50, np.int8)
    parent[:, 0] = np.arange(14) * 7
    children = first_population(count, LAYOUT, (0, 0), parent, rng)
    for child in range(count):
        mutate(children, child, Limits.of(LAYOUT), RATE, STEP, rng)
    assert np.mean(children.lengths == 13) == pytest.approx(0.008, rel=0.3)
    assert np.mean(children.lengths == 15) == pytest.approx(0.010, rel=0.3)
    shortened = children.genes[children.lengths == 13, :4, 0]
    assert np.mean(shortened == parent[:4, 0]) > 0.92  # motor genes are never deleted
    moves = children.genes[children.lengths == 14, :14, 1:].astype(int) - 50
    nominal = np.array([name in LAYOUT.nominal for name in LAYOUT.variables[1:]])
    assert np.mean(moves[..., nominal] != 0) == pytest.approx(0.008 * 100 / 101, rel=0.05)
    assert np.mean(np.abs(moves[..., ~nominal]) > 10) == pytest.approx(0.008 * 80 / 101, rel=0.05)
    for size in (-10, -1, 1, 10):
        assert np.mean(moves[..., ~nominal] == size) == pytest.approx(0.032 / 21 + 0.008 / 101, rel=0.1)


def gene_sum(population, trials):
    sums = [population.member(place).mean() / 100 for place in range(population.size)]
    return np.float32(np.array(sums)[:, None] * (trials % 5 + 1) / 5)


def test_scoring_births_together_is_the_same_as_one_at_a_time(monkeypatch):
    def evolve():
        sizes = []

        def evaluate(population: Population, trials):
            sizes.append(population.size)
            return gene_sum(population, trials)

        search = PaperSearch(SETTINGS, LAYOUT)
        state = search.start(gene_sum, stream(4))
        for generation in range(10):
            state = search.advance(state, evaluate, stream(4, generation))
        assert sum(sizes) == 1000
        return state, max(sizes)

    together, largest_batch = evolve()
    assert largest_batch > 5
    give_births = paper._give_births

    def give_one_birth(genes, lengths, fitness, pools, sites, *others):
        return give_births(genes, lengths, fitness, pools, sites[:1], *others)

    monkeypatch.setattr(paper, "_give_births", give_one_birth)
    singly, largest_batch = evolve()
    assert largest_batch == 1
    assert np.array_equal(together.fitness, singly.fitness)
    assert all(np.array_equal(together.population.member(n), singly.population.member(n)) for n in range(100))
