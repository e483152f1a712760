"""What the variables of a node's gene are for, as numbers that compiled code can take."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from evolver.search.mutation import Limits
from protocol.layout import Layout
from protocol.networks.nodes import SIGHT
from protocol.networks.wiring import LINKS, POINT_VARIABLES
from protocol.support.errors import UserError

NO_VALUE = -1
NO_PLACE = -1

# With these values a node has no link to itself, emits no gas, and is silent until it gets an input.
PLAIN_VALUES = {"rec": 0, "TE": 0, "bias": 50}
PLAIN_CHANCES = {"rec": 0.6, "TE": 0.95, "bias": 0.5}  # that a new node has each
# How often a trait is changed, against one that is not listed. Few nodes emit, so a cloud's traits seldom matter.
TRAIT_WEIGHTS = {"bias": 1.5, "rec": 0.4, "TE": 0.15, "CE": 0.05, "s": 0.05, "R_e": 0.05}


class Anatomy(NamedTuple):
    """A gene is a place, four points, a sensor, and traits: all else that its kind of network needs, such as a bias.

    The arrays have an entry for each variable.
    """

    limits: Limits
    sight: int  # the place of the sensor's first variable
    trigger: int  # that of the variable that is 0 if the node emits no gas, or NO_PLACE in a kind that has none
    plain_values: NDArray[np.int64]
    plain_chances: NDArray[np.float64]
    trait_chances: NDArray[np.float64]  # summed up to each variable

    @classmethod
    def of(cls, layout: Layout) -> "Anatomy":
        """Return the anatomy of a layout. Raise UserError if its genes are not those of nodes with points."""
        names = layout.variables
        first_own = LINKS + len(POINT_VARIABLES)
        if names[LINKS:first_own] != POINT_VARIABLES or not set(SIGHT) <= set(names):
            raise UserError('search.method = "circuits" needs nodes with network.wiring = "points"; try "islands"')
        weights = np.array([0.0 if name in SIGHT else TRAIT_WEIGHTS.get(name, 1.0) for name in names])
        weights[:first_own] = 0
        return cls(
            limits=Limits.of(layout),
            sight=names.index(SIGHT[0]),
            trigger=names.index("TE") if "TE" in names else NO_PLACE,
            plain_values=np.array([PLAIN_VALUES.get(name, NO_VALUE) for name in names]),
            plain_chances=np.array([PLAIN_CHANCES.get(name, 0.0) for name in names]),
            trait_chances=weights.cumsum() / weights.sum(),
        )
