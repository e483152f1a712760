"""Edits of circuits. Each is judged by the network that the real decoder makes of the genes before and after it."""

from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evolver import evolve
from evolver.search.circuits.anatomy import Anatomy
from evolver.search.circuits.breeding import children_of, first_circuits
from evolver.search.circuits.edits import Edit, edit
from evolver.search.circuits.links import remove_idle
from evolver.search.methods.lexicase import choose_parents
from evolver.search.methods.torus import neighbourhoods
from evolver.settings.layers import task_from
from protocol.layout import Layout
from protocol.networks.kind import sensor_pixels
from protocol.networks.machinery.catalogue import KINDS
from protocol.support.errors import UserError
from sim.random import stream
from tests.support.common import FINDERS, random_genome

SPECIES = task_from({"preset": "room"}).species
ANATOMY = Anatomy.of(SPECIES.layout)
SEEDS = st.integers(0, 2**32)


def place(node):
    """Nodes are known by their places here, since removing one renumbers another."""
    return float(node.x), float(node.y)


class Circuit:
    def __init__(self, genes):
        network = SPECIES.kind.decode(genes, SPECIES.plan)
        nodes = network.nodes.view(np.recarray)
        self.places = [place(node) for node in nodes]
        self.traits = {place(node): (node.bias, node.gain, node.trigger) for node in nodes}
        self.pixels = {self.places[node]: pixel for node, pixel in sensor_pixels(network).items()}
        self.links = {
            (self.places[link["source"]], place(node)): float(link["weight"])
            for node in nodes
            for link in network.links[node.links_start : node.links_end]
        }

    def links_without(self, node):
        return {ends: weight for ends, weight in self.links.items() if node not in ends}


def edited(seed, kind):
    """Return a random circuit, and what one edit makes of it. It runs as plain Python, where indexes are checked."""
    rng = stream(seed)
    room = first_circuits(1, SPECIES.layout, (7, 12), None, rng)
    length = room.lengths[0]
    genes = room.genes[0].astype(np.int64)  # as compiled code widens them
    before = Circuit(genes[:length])
    with np.errstate(over="ignore"):
        length = edit(genes, length, kind, ANATOMY, rng)
    assert 0 <= genes.min() <= genes.max() <= SPECIES.layout.top
    return before, Circuit(genes[:length])


def changed_keys(before, after):
    return {key for key in before.keys() | after.keys() if before.get(key) != after.get(key)}


@settings(max_examples=30)
@given(SEEDS)
def test_moving_a_pixel_moves_at_most_one_and_not_far(seed):
    before, after = edited(seed, Edit.MOVE_PIXEL)
    assert (after.links, after.traits) == (before.links, before.traits)
    moved = changed_keys(before.pixels, after.pixels)
    assert len(moved) <= 1
    assert all(np.hypot(*np.subtract(before.pixels[node], after.pixels[node])) < 12.5 for node in moved)


def test_pixels_move_in_every_direction_and_seldom_stay():
    moves = Counter()
    for seed in range(100):
        before, after = edited(seed, Edit.MOVE_PIXEL)
        for node in changed_keys(before.pixels, after.pixels):
            moves[tuple(np.sign(np.subtract(before.pixels[node], after.pixels[node])))] += 1
    assert len(moves) == 8
    assert moves.total() > 90


@settings(max_examples=30)
@given(SEEDS, st.sampled_from([Edit.ADD_LINK, Edit.CUT_LINK]))
def test_an_edit_of_links_moves_one_point_of_one_node(seed, kind):
    before, after = edited(seed, kind)
    changed = changed_keys(before.links, after.links)
    assert len(changed) <= 2
    assert len({source for source, _ in changed}) <= 1
    assert (after.pixels, after.traits) == (before.pixels, before.traits)


@settings(max_examples=40)
@given(SEEDS, st.sampled_from([Edit.ADD_SEEING_NODE, Edit.COPY_SEEING_NODE]))
def test_a_new_seeing_node_disturbs_nothing(seed, kind):
    before, after = edited(seed, kind)
    *old, new = after.places
    assert old == before.places
    assert after.links_without(new) == before.links
    assert changed_keys(before.pixels, after.pixels) == {new}
    assert not any(target == new for source, target in after.links if source != new)


@settings(max_examples=30)
@given(SEEDS)
def test_removing_a_node_keeps_every_other_link(seed):
    before, after = edited(seed, Edit.REMOVE_NODE)
    (gone,) = set(before.places) - set(after.places)
    assert gone not in before.places[:4]
    assert after.links == before.links_without(gone)


@settings(max_examples=30)
@given(SEEDS)
def test_moving_a_node_takes_its_links_along(seed):
    before, after = edited(seed, Edit.MOVE_NODE)
    new_place = dict(zip(before.places, after.places, strict=True))
    assert sum(old != new for old, new in new_place.items()) == 1
    assert after.links == {(new_place[source], new_place[to]): weight for (source, to), weight in before.links.items()}


def test_a_node_that_leads_nowhere_is_removed_unless_it_emits():
    genes = first_circuits(1, SPECIES.layout, (8, 8), None, stream(1)).member(0).astype(np.int64)
    names = SPECIES.layout.variables
    genes[:, names.index("TE")] = 1
    genes[7, names.index("x_p1") : names.index("vis_in")] = np.tile(genes[7, :2], 4)
    assert remove_idle(genes.copy(), ANATOMY) == 8
    genes[7, names.index("TE")] = 0
    assert remove_idle(genes, ANATOMY) == 7


@pytest.mark.parametrize("model", [name for name, kind in KINDS.items() if kind.is_prunable])
@pytest.mark.parametrize("has_ancestor", [False, True])
def test_children_keep_to_their_layout_and_survivors_stay_as_they_are(model, has_ancestor):
    crowded = random_genome(np.random.default_rng(0), 9, model=model, wiring="points")
    layout = crowded.layout._replace(most=9)
    rng = stream(2)
    population = first_circuits(200, layout, (5, 9), crowded.array if has_ancestor else None, rng)
    first = population.member(0)
    survives = np.arange(200) == 0
    for _ in range(30):
        population = children_of(population, np.arange(200), survives, 0.5, Anatomy.of(layout), rng)
        assert layout.least <= population.lengths.min() <= population.lengths.max() <= 9
        assert 0 <= population.genes.min() <= population.genes.max() <= layout.top
    assert np.array_equal(population.member(0), first)
    assert len({population.member(member).tobytes() for member in range(200)}) == 200


def test_an_ancestor_starts_as_the_network_that_it_was():
    ancestor = random_genome(np.random.default_rng(3), 20, wiring="points").array
    copy = first_circuits(1, SPECIES.layout, (7, 7), ancestor, stream(0)).member(0)
    assert vars(Circuit(copy)) == vars(Circuit(ancestor))


def test_parents_come_from_their_childs_own_island():
    scores = np.zeros((18, 4), np.float32)
    scores[[2, 15]] = 1
    parents = choose_parents(scores, np.arange(18) == 10, neighbourhoods(3, 1), stream(0))
    assert list(parents) == [2] * 9 + [15, 10] + [15] * 7


@pytest.mark.parametrize(
    ("config", "genome", "expected"),
    [
        ({}, None, ("islands", "segments")),
        ({"preset": "room"}, None, ("circuits", "points")),
        ({"trial": {"room": True}}, None, ("circuits", "points")),
        ({"task": "pattern", "search": {"method": "circuits"}}, None, ("circuits", "points")),
        ({"preset": "room", "search": {"method": "paper"}}, None, ("paper", "segments")),
        ({"preset": "room", "network": {"wiring": "segments"}}, None, ("islands", "segments")),
        ({"preset": "room"}, FINDERS[0], ("islands", "segments")),
    ],
)
def test_a_room_gets_circuits_unless_the_user_or_a_genome_says_otherwise(config, genome, expected):
    chosen = task_from(config, genome=genome).settings
    assert (chosen.search.method, chosen.network.wiring) == expected


def test_circuits_are_refused_where_links_are_not_points():
    with pytest.raises(UserError, match=r'needs network\.wiring = "points"'):
        task_from({"search": {"method": "circuits"}}, genome=FINDERS[0])
    with pytest.raises(UserError, match='try "islands"'):
        Anatomy.of(Layout(("x", "y", "weight"), frozenset(), fixed=1, least=5))


def test_two_islands_of_circuits_tell_the_triangle_from_the_rectangle_within_one_round():
    config = {"search": {"method": "circuits", "islands": 2}, "stop": {"success": 0.8, "generations": 149}}
    assert evolve(seed=1, config=config).tally.success > 0.8
