"""The default search's races, selection and variation.

The tests set the constants that they rely on, or work in terms of them, so retuning the search breaks none.
"""

from dataclasses import dataclass

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from evolver.search.methods import islands
from evolver.search.methods.islands import Breeding, IslandSearch
from evolver.search.methods.lexicase import TOLERANCE, breed, select
from evolver.search.methods.torus import neighbourhoods
from evolver.search.mutation import Limits, first_population
from evolver.search.settings import SearchSettings
from evolver.search.variation import cross
from protocol.layout import Layout
from sim.random import stream

LAYOUT = Layout(tuple("abcdef"), frozenset("f"), fixed=2, least=5, most=9)

# Rounds are short and all alike, and an island's form is simply its leader's latest fitness.
PLAIN_TUNING = {
    "first_round": 2,
    "FORM_SPANS_PER_ROUND": 2,
    "LENGTHENING": 1,
    "LONGEST_ROUND": 100,
    "RETRY_PACE": 1,
    "WIDENING": 1,
    "MOST_WIDENING": 100,
    "WIDEST": 100,
    "more_trials_from": 100,
    "GAIN": 0.01,
    "MOST_STALE_ROUNDS": 2,
    "HOPE": 2,
}


@pytest.fixture(autouse=True)
def _wrapping_arithmetic():
    with np.errstate(over="ignore"):
        yield


@pytest.fixture
def tune(monkeypatch):
    """Put the plain tuning in place, and give a function that changes more. No kernel reads these constants."""

    def change(**constants):
        for name, value in constants.items():
            monkeypatch.setattr(islands if name.isupper() else islands.IslandState, name, value)

    change(**PLAIN_TUNING)
    return change


@dataclass
class Round:
    race: int
    islands: int
    side: int
    trials: int
    generations: int = 1


def steady(race, round_number):
    return 0.5


def watch_rounds(count, score_in=steady, **settings):
    """Return the first rounds of a search in which every genome scores `score_in(race, round)`. Both count from 0."""
    search = IslandSearch(SearchSettings(**{"side": 3, "islands": 2} | settings), LAYOUT)
    score = score_in(0, 0)

    def evaluate(genomes, trials):
        return np.full((genomes.size, trials.shape[1]), score, np.float32)

    state = search.start(evaluate, stream(0))
    race = 0
    seen = [Round(race, state.islands, state.side, state.scores.shape[1])]
    for generation in range(1, 1000):
        score = score_in(race, state.round)
        state = search.advance(state, evaluate, stream(0, generation))
        if state.age > 0:
            seen[-1].generations += 1
            continue
        if len(seen) == count:
            return seen
        if state.round == 0:
            race += 1
        seen.append(Round(race, state.islands, state.side, state.scores.shape[1]))
    pytest.fail("a round never ends")


def winners_rounds(seen, race):
    return sum(each.race == race and each.islands == 1 for each in seen)


def test_the_field_halves_until_one_island_is_left_and_a_new_race_starts_afresh(tune):
    seen = watch_rounds(6, islands=8)
    assert [each.islands for each in seen] == [8, 4, 2, 1, 1, 8]
    assert seen[-1].side == seen[0].side


@pytest.mark.parametrize(
    ("tuning", "sides"),
    [
        ({"WIDENING": 1.5}, [4, 6, 9, 14]),
        ({"WIDENING": 1.01}, [4, 5, 6, 7]),  # by one cell at least
        ({"WIDENING": 1.5, "WIDEST": 7}, [4, 6, 7, 7]),
        ({"WIDENING": 1.5, "MOST_WIDENING": 2}, [4, 6, 8, 8]),
        ({"WIDENING": 1.5, "WIDEST": 3}, [4, 4, 4, 4]),  # a user's wider side is kept
    ],
)
def test_islands_widen_up_to_their_limits(tune, tuning, sides):
    tune(**tuning)
    assert [each.side for each in watch_rounds(4, side=4, islands=8)] == sides


def test_rounds_lengthen_up_to_a_limit_and_later_races_take_longer_to_pick_a_winner(tune):
    tune(LENGTHENING=2, LONGEST_ROUND=10, RETRY_PACE=3, GAIN=100)
    assert [each.generations for each in watch_rounds(4, islands=8)] == [2, 4, 8, 10]
    second_race = [each for each in watch_rounds(5) if each.race == 1]
    assert [(each.islands, each.generations) for each in second_race] == [(2, 3 * 2), (1, 4)]


def test_members_face_twice_the_trials_late_in_a_race(tune):
    tune(more_trials_from=2)
    assert [each.trials for each in watch_rounds(4, islands=8, trials=6)] == [6, 6, 12, 12]


def test_the_islands_in_the_best_form_stay(tune):
    everyone_survives = Breeding(radius=1, surviving_share=1.0, merit_memory=0.5)
    tune(first_round=1, FORM_SPANS_PER_ROUND=1, OPENING_ROUNDS=2, OPENING_BREEDING=everyone_survives)
    island_scores = np.float32([0.2, 0.8, 0.4, 0.6])

    def evaluate(genomes, trials):
        members_scores = np.repeat(island_scores, genomes.size // len(island_scores))
        return np.repeat(members_scores[:, None], trials.shape[1], axis=1)

    search = IslandSearch(SearchSettings(side=3, islands=4), LAYOUT)
    state = search.start(evaluate, stream(0))
    # Every member survives, and so keeps this mark of its island.
    state.genes[:, 0, 0] = np.repeat(np.arange(4), 9)
    island_scores = island_scores[:2]
    state = search.advance(state, evaluate, stream(1))
    marks = state.genes[:, 0, 0].reshape(state.islands, -1)
    assert [set(island) for island in marks] == [{1}, {3}]


@pytest.mark.parametrize("patience", [1, 3])
def test_a_stale_winner_makes_way(tune, patience):
    tune(MOST_STALE_ROUNDS=patience)
    assert winners_rounds(watch_rounds(6), race=0) == patience


@pytest.mark.parametrize(("gain", "rounds_won"), [(0.01, 9), (0.5, PLAIN_TUNING["MOST_STALE_ROUNDS"])])
def test_a_winner_goes_on_while_it_improves_enough(tune, gain, rounds_won):
    tune(GAIN=gain)
    seen = watch_rounds(10, lambda race, round_number: 0.5 + 0.02 * round_number)
    assert winners_rounds(seen, race=0) == rounds_won


def test_only_stale_rounds_in_a_row_count(tune):
    seen = watch_rounds(10, lambda race, round_number: 0.5 + 0.05 * (round_number // 2))
    assert winners_rounds(seen, race=0) == 9


@pytest.mark.parametrize(("hope", "rounds_won"), [(4, 1), (8, 4)])
def test_a_winner_that_is_behind_the_record_goes_on_only_if_it_is_on_course_to_beat_it(tune, hope, rounds_won):
    def score_in(race, round_number):
        """After its first round, the second race's winner is six more from the record."""
        return 0.9 if race == 0 else 0.2 + 0.1 * round_number

    tune(HOPE=hope)
    assert winners_rounds(watch_rounds(8, score_in), race=1) == rounds_won


def shares_selected(scores):
    members, trials = scores.shape
    scratch = (np.empty(members, np.int64), np.arange(trials))
    rng = stream(0)
    chosen = [select(np.arange(members), scores.astype(np.float32), scratch, rng) for _ in range(2000)]
    return np.bincount(chosen, minlength=members) / len(chosen)


def test_lexicase_favours_a_specialist_over_a_better_mean():
    clear_lead = TOLERANCE + 0.01
    scores = clear_lead * np.array([[5, 5, 5, 0], [0, 0, 0, 5], [4, 4, 4, 4]])
    assert shares_selected(scores) == pytest.approx([0.75, 0.25, 0], abs=0.03)


def test_a_lead_within_the_tolerance_only_decides_between_two_that_are_left():
    scores = np.array([[0.5 + TOLERANCE / 2] * 4, [0.5] * 4])
    # The worse one wins only when it is drawn twice.
    assert shares_selected(scores) == pytest.approx([0.75, 0.25], abs=0.03)


def test_crossover_takes_whole_genes_from_the_same_places():
    mate = np.arange(1, 31, dtype=np.int8).reshape(5, 6)
    children = np.zeros((100, 7, 6), np.int8)
    for seed, child in enumerate(children):
        cross(child, mate, 5, stream(seed))
    taken = children[:, :5].any(axis=2)
    assert np.array_equal(children[:, :5], taken[..., None] * mate)
    assert taken.mean() == pytest.approx(0.5, abs=0.07)
    assert not children[:, 5:].any()


@given(seed=st.integers(0, 2**32), most=st.integers(5, 9), top=st.sampled_from([1, 100]))
def test_children_stay_inside_the_layout_and_survivors_are_untouched(seed, most, top):
    layout = LAYOUT._replace(most=most, top=top)
    rng = stream(seed)
    parents = first_population(32, layout, (5, 9), None, rng)
    survives = np.arange(32) % 5 == 0
    scores = np.random.default_rng(seed).random((32, 4), np.float32)
    children = breed(parents, scores, survives, neighbourhoods(4, 1), Limits.of(layout), rng)
    assert 5 <= children.lengths.min() <= children.lengths.max() <= min(most, children.genes.shape[1])
    assert 0 <= children.genes.min() <= children.genes.max() <= top
    is_same = np.array([np.array_equal(children.member(n), parents.member(n)) for n in range(32)])
    assert is_same[survives].all()
    assert not is_same.all()
