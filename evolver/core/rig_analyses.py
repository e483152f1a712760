"""The part of the task seam for a task that also runs on a robot."""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, Any, NamedTuple

from evolver.core.settings import Settings, Values
from evolver.recordings.playable import PlayableRun
from protocol.telemetry.messages import Setup

if TYPE_CHECKING:
    from evolver.drawing.section import Section


class GapReport(NamedTuple):
    """How a rig differs from the world that its genome was evolved for."""

    seconds: float  # of ticks that it is based on
    lines: list[str]  # to show the user
    changes: Values  # the settings with which to evolve for the rig


class RigAnalyses(ABC):
    """What the monitor, reports and `evolver gap` need from a task, to make sense of its robot's telemetry."""

    @abstractmethod
    def arena(self, setup: Setup) -> dict[str, Any] | None:
        """Return the arena's geometry for the monitor's page, or None if the message doesn't give it. Never raise."""

    @abstractmethod
    def report_sections(self, run: PlayableRun, most_trials: int) -> list[Section]:
        """Return the sections that show a recorded run's first trials."""

    @abstractmethod
    def measure_gap(self, runs: list[PlayableRun], settings: Settings) -> GapReport:
        """Compare runs of one robot and one genome with that genome's settings.

        Raise UserError if the runs hold too little to measure.
        """
