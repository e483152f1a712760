"""What `controller check` reports about a rig."""

from dataclasses import dataclass
from enum import Enum


class Weight(Enum):
    """How much a finding matters. The value is its label in the output of `controller check`."""

    WRONG = "Wrong"  # no run starts
    SLOW = "Slow"  # it costs success but not safety, so `--allow-slow` runs anyway
    UNCHECKED = "Unchecked"  # it couldn't be read, and no move relies on it
    NOTE = "Note"  # worth knowing, but a run goes ahead


@dataclass(frozen=True)
class Finding:
    """One thing about a rig. `problem` also says what to do about it."""

    problem: str
    weight: Weight = Weight.WRONG
    setting: str | None = None  # the argument of `controller set` that would put it right, if there is one

    @property
    def stops_a_run(self) -> bool:
        """This is true if a run is refused, unless it allows a slow rig."""
        return self.weight in (Weight.WRONG, Weight.SLOW)
