"""A lab that knows the gantry's settings."""

from evolver.analysis.lab import Case, WorldLab
from evolver.tasks.gantry.settings import GantrySettings
from protocol.scene import Robot
from protocol.trial import TrialSettings
from sim.worlds.gantry.settings import gantry_rules


class GantryLab(WorldLab):
    """Runs one of the gantry's genomes for analyses."""

    @property
    def settings(self) -> GantrySettings:
        """The settings of the world that the genome is run in."""
        assert isinstance(self.task.settings, GantrySettings)
        return self.task.settings

    def case_with(self, changes: dict[str, object]) -> Case:
        """Return the network in a world where these settings of the robot and the trial are changed, unchecked."""
        of_robot = {key: value for key, value in changes.items() if key in Robot.model_fields}
        of_trial = {key: value for key, value in changes.items() if key in TrialSettings.model_fields}
        robot = self.settings.robot.model_copy(update=of_robot)
        trial = self.settings.trial.model_copy(update=of_trial)
        return Case(self.network, gantry_rules(robot, self.settings.scene, trial))
