"""A world's settings, in the form that compiled code reads."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from protocol.maths import record_type


def as_rules(**values: ArrayLike) -> NDArray[Any]:
    """Return an array of one record, with a field for each value. An int stays whole, and all else becomes float32.

    Unlike a tuple, such an array costs nothing to hand to compiled code.
    """
    fields = {}
    for name, value in values.items():
        number_type = np.int64 if isinstance(value, int) else np.float32
        fields[name] = (number_type, np.shape(value))
    return np.array([tuple(values.values())], record_type(**fields))
