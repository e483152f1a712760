"""The pattern to generate."""

from typing import Any

from numpy.typing import NDArray
from pydantic import Field

from protocol.support.settings import SettingsSection, Whole
from sim.worlds.rules import as_rules


class Pattern(SettingsSection):
    on: Whole = Field(7, ge=1, le=1000, description="Steps with the output above 0, from the first step.")
    off: Whole = Field(5, ge=1, le=1000, description="Steps with the output at or below 0.")
    cycles: Whole = Field(10, ge=1, le=100, description="Cycles in a trial.")


def pattern_rules(pattern: Pattern) -> NDArray[Any]:
    return as_rules(ticks=pattern.cycles * (pattern.on + pattern.off), **pattern.model_dump())
