"""The gantry as a task."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

from evolver.core.settings import PRESETS, Values
from evolver.tasks.compiled import CompiledTask
from evolver.tasks.gantry.settings import GantrySettings
from protocol.genome import GANTRY, Genome
from protocol.maths import Records
from protocol.rig.rig_file import load_rig
from protocol.rig.world import CRISP_CHANCE, TARGET_SCALE, RigWorld
from protocol.scene import FASTEST_HZ, SLOWEST_HZ
from protocol.support.command import command_to_paste
from protocol.support.errors import UserError
from sim.worlds.gantry.settings import gantry_rules

if TYPE_CHECKING:
    from evolver.analysis.winners import OwnColumns
    from evolver.core.rig_analyses import RigAnalyses
    from evolver.drawing.section import Section
    from evolver.tasks.gantry.lab import GantryLab
    from sim.engine.world import World

RIG_SUCCESS = 0.99  # one rig's world is narrower than any room's, so its goal can be higher
GANTRY_PRESETS: dict[str, Values] = {
    "default": PRESETS["default"],
    "paper": PRESETS["paper"] | {"robot": {"delay_ticks": (0.0, 0.0)}},
    # A maker's errors. On a 400 mm plotter, the targets may hang 12 mm too high or low, and the lens be 16 mm off.
    "room": {
        "trial": {
            "room": True,
            "eye_error_mm": 40.0,
            "aim_error_rad": 0.026,
            "target_scale": TARGET_SCALE,
            "crisp_chance": CRISP_CHANCE,
        },
        "stop": {"success": 0.97},
    },
}


class GantryTask(CompiledTask):
    """Steer to a white triangle, and not to a white rectangle, seeing a few pixels under changing light."""

    name = GANTRY
    settings_type = GantrySettings
    presets = GANTRY_PRESETS
    score_counts = False
    settings: GantrySettings

    @property
    def io(self) -> None:
        return None

    def world_for_genome(self) -> dict[str, Any]:
        settings = self.settings
        return {"robot": settings.robot, "scene": settings.scene, "trial": settings.trial.model_dump(mode="json")}

    @classmethod
    def settings_in(cls, genome: Genome) -> Values:
        world = genome.model_dump(include={"robot", "scene", "trial"}, exclude_none=True)
        return super().settings_in(genome) | world

    def settings_for_rig(self, path: Path) -> Values:
        rig = load_rig(path)
        if not (rig.targets and rig.measured):
            command = command_to_paste("controller", "calibrate", "--rig", path)
            raise UserError(f"{path} has no [measured] section to evolve for; run `{command}` on the rig first")
        values = RigWorld(rig, rig.targets, rig.measured).settings(self.settings.robot, self.settings.trial)
        if "success" not in self.settings.stop.model_fields_set:
            values["stop"] = {"success": RIG_SUCCESS}
        return values

    @property
    def prefers_circuits(self) -> bool:
        """A room takes many well-placed pixels, which editing circuits finds far sooner than blind mutation does."""
        return self.settings.trial.room

    def sections_unknown_to(self, genome: Genome) -> list[str]:
        return [] if genome.trial else ["trial"]

    def world(self) -> World:
        from sim.worlds.gantry import room, world

        return room.ROOM if self.settings.trial.room else world.GANTRY

    def rules(self) -> Records:
        return gantry_rules(self.settings.robot, self.settings.scene, self.settings.trial)

    @property
    def summary(self) -> str:
        least, most = self.settings.robot.delay_ticks
        return f"gantry task, {least:g} to {most:g} ticks of delay"

    def lab(self, genome: Genome, workers: int) -> GantryLab:
        from evolver.tasks.gantry.lab import GantryLab

        return GantryLab(self, genome, self.world(), self.rules(), workers)

    def report_sections(self, genome: Genome, workers: int) -> list[Section]:
        from evolver.tasks.gantry.report.sections import genome_sections

        return genome_sections(self.lab(genome, workers))

    @classmethod
    def winner_columns(cls) -> OwnColumns:
        from evolver.tasks.gantry.report.winners import STRATEGY_COLUMNS

        return STRATEGY_COLUMNS

    @classmethod
    def rig_analyses(cls) -> RigAnalyses:
        from evolver.tasks.gantry.rig.analyses import GantryRigAnalyses

        return GantryRigAnalyses()

    def next_command(self, genome: Path, rig: Path | None) -> list[str | Path]:
        if SLOWEST_HZ <= self.settings.robot.tick_hz <= FASTEST_HZ:
            rig_flag: list[str | Path] = ["--rig", rig] if rig else []
            return ["controller", "--genome", genome, *rig_flag, *self.own_flags]
        return super().next_command(genome, rig)
