"""The genes and the state that a user's network declares, on top of those of the kind that it is like."""

import keyword
import math
from collections import namedtuple
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from protocol.layout import TOP, Layout
from protocol.maths import portable, record_type
from protocol.networks.kind import Genes, Network, Plan
from protocol.networks.nodes import NODE
from protocol.user_code.loading import Source

MOST_GENES = 16
MOST_STATE = 8
WORD_BYTES = 4
NODE_WORDS = NODE.itemsize // WORD_BYTES

Ranges: TypeAlias = dict[str, tuple[float, float]]  # the least and the most of each gene, by its name
Decode: TypeAlias = Callable[[Genes, Plan], Network]


def _is_name(name: object) -> bool:
    return isinstance(name, str) and name.isidentifier() and not (keyword.iskeyword(name) or name.startswith("_"))


def _is_range(span: Any) -> bool:
    is_pair = isinstance(span, tuple | list) and len(span) == 2
    return is_pair and all(isinstance(end, int | float) and math.isfinite(end) for end in span) and span[0] < span[1]


def checked_ranges(source: Source, genes: Any) -> Ranges:
    """Return a file's GENES, or raise a UserError that says how to write them."""
    if not (isinstance(genes, dict) and all(map(_is_name, genes)) and all(map(_is_range, genes.values()))):
        raise source.blame(None, 'GENES should give each name its least and its most, such as {"tau": (1, 10)}')
    if len(genes) > MOST_GENES:
        raise source.blame(None, f"GENES should have at most {MOST_GENES} names")
    for name in genes:
        if name in (NODE.names or ()) or hasattr(np.record, name):
            raise source.blame(None, f"GENES: every node already has `{name}`; use that, or choose another name")
    return {name: (float(least), float(most)) for name, (least, most) in genes.items()}


def state_type_with(source: Source, base: Any, names: Any) -> Any:
    """Return the named tuple that has the fields of `base`, and then those of a file's STATE."""
    if not (isinstance(names, tuple | list) and all(map(_is_name, names)) and len(names) <= MOST_STATE):
        advice = f'name up to {MOST_STATE} things that each node remembers, such as ("charge",)'
        raise source.blame(None, f"STATE should {advice}")
    return namedtuple("OwnState", dict.fromkeys([*base._fields, *names]))


def layout_with(base: Callable[[Plan], Layout], ranges: Ranges) -> Callable[[Plan], Layout]:
    """Return a `layout` in which each gene begins with these variables."""

    def layout(plan: Plan) -> Layout:
        found = base(plan)
        return found._replace(variables=(*ranges, *found.variables))

    return layout


@portable
def _share_of_whole(value: int) -> float:
    return np.float64(value) / TOP


@portable
def _share_of_real(value: float) -> float:
    """Squash any number into 0..1, with 0 in the middle."""
    exact = np.float64(value)
    return 0.5 + 0.5 * exact / math.sqrt(1.0 + exact * exact)


def decode_with(base: Decode, ranges: Ranges, is_real: bool) -> Decode:
    """Return a `decode` whose nodes have a field for each of these variables, after those of `NODE`."""
    fields = {name: NODE[name] for name in NODE.names or ()}
    node_type = record_type(**fields, **dict.fromkeys(ranges, np.float32))
    spans = tuple(ranges.values())
    count = len(spans)
    share_of: Callable[[Any], float] = _share_of_real if is_real else _share_of_whole

    @portable
    def decode(genes: Genes, plan: Plan) -> Network:
        network = base(genes[:, count:], plan)
        nodes = np.zeros(len(network.nodes), node_type)
        # Compiled code can't name a field by a variable, so the records are filled word by word.
        old_words = network.nodes.view(np.uint32)
        new_words = nodes.view(np.uint32)
        new_values = nodes.view(np.float32)
        for place in range(len(nodes)):
            first = place * (NODE_WORDS + count)
            for word in range(NODE_WORDS):
                new_words[first + word] = old_words[place * NODE_WORDS + word]
            for variable in range(count):
                least, most = spans[variable]
                has_gene = nodes[place].id < len(genes)  # an input node has none
                share = share_of(genes[nodes[place].id, variable]) if has_gene else 0.5
                new_values[first + NODE_WORDS + variable] = least + (most - least) * share
        return Network(nodes, network.links, network.clouds, network.sensors)

    return decode
