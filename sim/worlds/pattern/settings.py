"""The pattern to generate."""

from typing import Any

from numpy.typing import NDArray
from pydantic import Field

from protocol.support.settings import SettingsSection, Whole
from sim.worlds.rules import as_rules


class Pattern(SettingsSection):
    """These settings give the rhythm that the network's one output must keep."""

    on: Whole = Field(7, ge=1, le=1000, description="Each cycle starts with the output above 0 for this many steps.")
    off: Whole = Field(5, ge=1, le=1000, description="The output is then at or below 0 for this many steps.")
    cycles: Whole = Field(10, ge=1, le=100, description="A trial lasts this many cycles.")


def pattern_rules(pattern: Pattern) -> NDArray[Any]:
    """Return the settings as the record that the compiled world reads."""
    return as_rules(ticks=pattern.cycles * (pattern.on + pattern.off), **pattern.model_dump())
