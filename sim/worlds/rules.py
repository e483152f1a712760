"""A world's settings, in the form that compiled code reads."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from protocol.maths import record_type


def as_rules(**values: Any) -> NDArray[Any]:
    """One record of numbers and ranges. Unlike a tuple, it costs nothing to hand to compiled code."""
    fields = {
        name: (np.int64 if isinstance(value, int) else np.float32, np.shape(value)) for name, value in values.items()
    }
    return np.array([tuple(values.values())], record_type(**fields))
