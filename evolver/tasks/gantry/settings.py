"""The settings of a run on the gantry."""

from typing import Self

from pydantic import Field, model_validator

from evolver.core.network_task import NetworkTaskSettings
from protocol.scene import Robot, Scene, check_starts
from protocol.trial import TrialSettings


class GantrySettings(NetworkTaskSettings):
    """The settings of a run, with the robot, the scene that it moves in, and what varies from trial to trial."""

    robot: Robot = Field(default_factory=Robot)
    scene: Scene = Field(default_factory=Scene)
    trial: TrialSettings = Field(default_factory=TrialSettings)

    @model_validator(mode="after")
    def _is_possible(self) -> Self:
        check_starts(self.robot, self.scene)
        if self.trial.eye_error_mm >= self.robot.eye_height_mm:
            raise ValueError("trial.eye_error_mm should be less than robot.eye_height_mm")
        return self
