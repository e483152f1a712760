"""The gantry's side of the monitor, of reports on recordings, and of `evolver gap`.

Most of a monitor's life needs neither SciPy nor matplotlib, which are slow to load, so methods import them.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from pydantic import ValidationError

from evolver.core.rig_analyses import GapReport, RigAnalyses
from evolver.core.settings import Settings
from evolver.drawing.geometry import Geometry
from evolver.recordings.playable import PlayableRun
from evolver.tasks.gantry.report.arena import Stage
from evolver.tasks.gantry.settings import GantrySettings
from protocol.telemetry.messages import Setup

if TYPE_CHECKING:
    from evolver.drawing.section import Section


class GantryRigAnalyses(RigAnalyses):
    """Reads the telemetry of a gantry with a camera."""

    def arena(self, setup: Setup) -> Geometry | None:
        # The arena needs no network, so it is read apart from the rest of the genome.
        try:
            stage = Stage.model_validate(setup.genome)
        except ValidationError:
            return None
        return stage.geometry(setup.targets)

    def report_sections(self, run: PlayableRun, most_trials: int) -> list[Section]:
        from evolver.tasks.gantry.report.recorded import recorded_sections

        return recorded_sections(run, most_trials)

    def measure_gap(self, runs: list[PlayableRun], settings: Settings) -> GapReport:
        from evolver.tasks.gantry.rig.advice import compare_with_world
        from evolver.tasks.gantry.rig.gap import estimate_gap

        assert isinstance(settings, GantrySettings)
        return compare_with_world(estimate_gap(runs), settings)
