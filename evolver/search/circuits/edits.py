"""The edits that make a child. Each does one thing to the circuit, and leaves the rest of it as it was."""

from enum import IntEnum

import numpy as np

from evolver.search.circuits.anatomy import Anatomy
from evolver.search.circuits.links import cut_link, link, move_node, remove, remove_idle
from evolver.search.circuits.nodes import add_copy, add_node, change_trait
from evolver.search.circuits.sensors import any_seeing, change_threshold, move_pixel, shift_pixels, switch_sight
from evolver.search.mutation import can_shrink, unfixed_gene
from protocol.maths import portable
from protocol.networks.kind import Genes
from protocol.networks.wiring import NO_NODE
from sim.random import Stream, below, unit


class Edit(IntEnum):
    """The kinds of edit."""

    MOVE_PIXEL = 0
    SHIFT_PIXELS = 1
    CHANGE_THRESHOLD = 2
    SWITCH_SIGHT = 3
    CHANGE_TRAIT = 4
    ADD_LINK = 5
    CUT_LINK = 6
    MOVE_NODE = 7
    ADD_SEEING_NODE = 8
    ADD_HIDDEN_NODE = 9
    COPY_SEEING_NODE = 10
    REMOVE_NODE = 11


ADDITIONS = (Edit.ADD_SEEING_NODE, Edit.ADD_HIDDEN_NODE, Edit.COPY_SEEING_NODE)
# How often each is made.
WEIGHTS = {
    Edit.MOVE_PIXEL: 6.0,
    Edit.SHIFT_PIXELS: 1.0,
    Edit.CHANGE_THRESHOLD: 0.7,
    Edit.SWITCH_SIGHT: 0.3,
    Edit.CHANGE_TRAIT: 6.0,
    Edit.ADD_LINK: 1.5,
    Edit.CUT_LINK: 2.0,
    Edit.MOVE_NODE: 0.1,
    Edit.ADD_SEEING_NODE: 4.0,
    Edit.ADD_HIDDEN_NODE: 0.3,
    Edit.COPY_SEEING_NODE: 3.0,
    Edit.REMOVE_NODE: 5.0,
}
_SUMMED_CHANCES = np.cumsum([WEIGHTS[kind] for kind in Edit]) / sum(WEIGHTS.values())


@portable
def edit(room: Genes, length: int, kind: int, anatomy: Anatomy, rng: Stream) -> int:
    """Make an edit to the genome in the first `length` rows of `room`, if it can be made. Return the new length."""
    limits = anatomy.limits
    most = min(limits.most, len(room))
    if kind in ADDITIONS and length == most and can_shrink(length, limits):
        length = remove(room[:length], unfixed_gene(length, limits, rng))  # so the new node takes another's place
    genes = room[:length]
    node = below(rng, length)
    unfixed = unfixed_gene(length, limits, rng)
    seeing = any_seeing(genes, anatomy, rng)
    can_grow = length < most
    if kind == Edit.MOVE_PIXEL and seeing != NO_NODE:
        move_pixel(genes[seeing], anatomy, rng)
    elif kind == Edit.SHIFT_PIXELS:
        shift_pixels(genes, anatomy, rng)
    elif kind == Edit.CHANGE_THRESHOLD and seeing != NO_NODE:
        change_threshold(genes, seeing, anatomy, rng)
    elif kind == Edit.SWITCH_SIGHT:
        switch_sight(genes, unfixed, anatomy, rng)
    elif kind == Edit.CHANGE_TRAIT:
        change_trait(genes[node], anatomy, rng)
    elif kind == Edit.ADD_LINK:
        link(genes, node, below(rng, length), rng)
    elif kind == Edit.CUT_LINK:
        cut_link(genes, rng)
    elif kind == Edit.MOVE_NODE:
        move_node(genes, unfixed, rng)
    elif kind in (Edit.ADD_SEEING_NODE, Edit.ADD_HIDDEN_NODE) and can_grow:
        length += 1
        add_node(room[:length], kind == Edit.ADD_SEEING_NODE, anatomy, rng)
    elif kind == Edit.COPY_SEEING_NODE and seeing != NO_NODE and can_grow:
        length += 1
        add_copy(room[:length], seeing, anatomy, rng)
    elif kind == Edit.REMOVE_NODE and can_shrink(length, limits):
        length = remove(genes, unfixed)
    return length


@portable
def vary(room: Genes, length: int, boldness: float, anatomy: Anatomy, rng: Stream) -> int:
    """Make random edits, and return the new length. `boldness` is the chance that another follows each."""
    while True:
        kind = int(np.searchsorted(_SUMMED_CHANCES[:-1], unit(rng)))
        length = edit(room, length, kind, anatomy, rng)
        length = remove_idle(room[:length], anatomy)
        if unit(rng) >= boldness:
            return length
