"""The robot and the scene that a gantry genome is evolved for. The genome file carries both."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from protocol.support.settings import Number, Pair, SettingsSection, Span

# The rates of ticking that the controller can drive a gantry at.
SLOWEST_HZ = 5.0
FASTEST_HZ = 200.0

TRIAL_TICKS = 300  # unless the settings say otherwise
MOST_TRIAL_TICKS = 100_000
MAX_DELAY_TICKS = 60

Length = Annotated[Number, Field(ge=1, le=100_000)]
Offset = Annotated[Number, Field(ge=0, le=100_000)]


class Robot(SettingsSection):
    """These settings say how the robot moves and sees."""

    tick_hz: Number = Field(10.0, ge=1, le=1000, description="Network steps per second.")
    speed_mm_s: Number = Field(150.0, ge=1, le=10_000, description="Speed with both wheels forward.")
    turn_rad_s: Number = Field(1.0, ge=0.01, le=50, description="Turn rate with the wheels opposed.")
    fov_deg: Number = Field(39.0, ge=1, le=170, description="Field of view across the 40-pixel image.")
    delay_ticks: Span[Annotated[Number, Field(ge=0, le=MAX_DELAY_TICKS)]] = Field(
        (0.5, 2.0), description="How late wheel commands act: [least, most]."
    )
    eye_height_mm: Length = Field(110.0, description="Height of the camera above the floor.")
    radius_mm: Offset = Field(75.0, description="Radius of the body. Touching a wall ends a trial.")


class Scene(SettingsSection):
    """These settings lay out the arena, its two targets, and where the robot starts."""

    arena_mm: Pair[Length] = Field(
        (1500.0, 1000.0), description="[width, depth]. The targets stand against the wall y = depth."
    )
    target_mm: Pair[Length] = Field((200.0, 225.0), description="[base, height] of both targets.")
    target_x_mm: Pair[Span[Offset]] = Field(
        ((350.0, 550.0), (950.0, 1150.0)),
        description="Where the centres of the left and the right target may be.",
    )
    start_x_mm: Span[Offset] = Field((450.0, 1050.0), description="Where the robot may start, across.")
    start_y_mm: Span[Offset] = Field((250.0, 500.0), description="Where the robot may start, in depth.")
    reach_mm: Length = Field(
        100.0, description="The triangle is reached when the robot's rim is this near the middle of its base."
    )

    @model_validator(mode="after")
    def _targets_fit(self) -> Self:
        (_, left_most), (right_least, right_most) = self.target_x_mm
        base, _ = self.target_mm
        width, _ = self.arena_mm
        if right_least - left_most < base:
            raise ValueError("target_x_mm should give the left range, then the right, a target's base apart")
        if right_most > width:
            raise ValueError(f"target_x_mm reaches past the arena's width of {width:g}")
        return self


def check_starts(robot: Robot, scene: Scene) -> None:
    """Raise a ValueError unless every start is clear of the walls, and the robot has something to do."""
    width, depth = scene.arena_mm
    _check_clear_of_walls("start_x_mm", scene.start_x_mm, width, robot.radius_mm)
    _check_clear_of_walls("start_y_mm", scene.start_y_mm, depth, robot.radius_mm)
    least_y, _ = scene.start_y_mm
    if least_y >= depth - robot.radius_mm - scene.reach_mm:
        raise ValueError("scene.reach_mm is so large that the robot may start at the triangle")


def _check_clear_of_walls(key: str, starts: tuple[float, float], size: float, radius: float) -> None:
    least, most = starts
    if least <= radius or most >= size - radius:
        raise ValueError(
            f"scene.{key} should lie strictly between {radius:g} and {size - radius:g}, "
            "to keep the robot clear of the walls"
        )
