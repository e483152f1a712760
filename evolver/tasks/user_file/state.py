"""The state of a user's task: its record, and its stand-in for plain Python."""

import math
from types import ModuleType
from typing import Any

import numpy as np

from protocol.maths import record_type
from protocol.user_code.loading import Source

MAX_FIELDS = 120
MAX_NUMBERS = 65_536  # in all of a state's arrays
OUR_FIELDS = ("tick", "dice")  # every state has these whole numbers: the steps taken, and its random generator


class PlainState:
    """A trial's state in plain Python. Like the compiled record, its fields are fixed, and so are their types."""

    def __init__(self, state_type: np.dtype[Any]) -> None:
        for name in state_type.names or ():
            field = state_type[name]
            vars(self)[name] = np.zeros(field.shape, field.base) if field.shape else field.type(0).item()

    def __getattr__(self, name: str) -> Any:
        raise AttributeError(f"{name!r} is not in STATE")

    def __setattr__(self, name: str, value: Any) -> None:
        old = getattr(self, name)  # which refuses a new field
        if isinstance(old, np.ndarray):
            if not (isinstance(value, np.ndarray) and (value.shape, value.dtype) == (old.shape, old.dtype)):
                wanted = f"an array of {old.dtype} with the shape {old.shape}"
                raise TypeError(f"state.{name} should stay {wanted}, in every trial and whatever the settings")
            if not value.flags.c_contiguous:
                raise TypeError(f"state.{name} can't be set to a slice or a transpose; add .copy() to that")
            old[...] = value
        elif isinstance(value, list | tuple) or np.ndim(value):
            raise TypeError(f"state.{name} is a number; for more, set it to a NumPy array at the top of start")
        else:
            vars(self)[name] = value if name in OUR_FIELDS else float(value)

    def __repr__(self) -> str:
        return repr(vars(self))


class LearningState(PlainState):
    """A state in which a field becomes an array by being given one."""

    def __setattr__(self, name: str, value: Any) -> None:
        is_array = isinstance(value, np.ndarray) and value.ndim and value.size and value.dtype.kind in "biuf"
        if is_array and isinstance(getattr(self, name), float):
            vars(self)[name] = value.copy()
        else:
            super().__setattr__(name, value)


def numbers_in(state: PlainState) -> dict[str, float]:
    """Return the user's own fields that hold one number."""
    return {name: value for name, value in vars(state).items() if isinstance(value, float)}


def first_state_type(source: Source, module: ModuleType) -> np.dtype[Any]:
    """Return the record in which each name in the file's STATE is a number."""
    fields = getattr(module, "STATE", None)
    if not (isinstance(fields, tuple | list) and all(isinstance(name, str) and name.isidentifier() for name in fields)):
        raise source.blame(None, 'STATE should name what a trial remembers, such as ("x", "speed")')
    every_field = [*fields, *OUR_FIELDS]
    if len(set(every_field)) < len(every_field) or len(fields) > MAX_FIELDS:
        raise source.blame(None, f"STATE should have at most {MAX_FIELDS} different names, and neither tick nor dice")
    return record_type(**dict.fromkeys(fields, np.float64), **dict.fromkeys(OUR_FIELDS, np.int64))


def learnt_state_type(source: Source, first: np.dtype[Any], started: LearningState) -> np.dtype[Any]:
    """Return the record with the arrays that `start` has put in this state."""
    arrays = {name: value for name, value in vars(started).items() if isinstance(value, np.ndarray)}
    numbers = sum(math.prod(array.shape) for array in arrays.values())
    if numbers > MAX_NUMBERS:
        raise source.blame(None, f"the arrays in its state hold {numbers:,} numbers, and the limit is {MAX_NUMBERS:,}")
    fields: dict[str, Any] = {name: first[name] for name in first.names or ()}
    return record_type(**fields | {name: (array.dtype, array.shape) for name, array in arrays.items()})
