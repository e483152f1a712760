"""Whether a board's axes are fast enough for a genome, and what to ask of them if they are not."""

import math

from controller.motion.grbl.jogs import FEED_MARGIN
from controller.motion.grbl.setup.advice import needs_setting, unchecked
from controller.motion.grbl.setup.configuration import ACCELERATION, JUNCTION, RATE, STEPS, Configuration
from controller.support.finding import Finding, Weight
from protocol.rig.arena import Arena
from protocol.rig.rig_file import Axes

RAMP_S = 0.15  # to full speed. A move lags by half of this, which leaves the rest of the delay for the camera
HEADING_RAMP_S = 0.05  # the heading also has to reverse within a tick
LEAST_JUNCTION_MM = 0.2
GOOD_JUNCTION_MM = 0.5


def _round_up(value: float) -> float:
    """Round up to two significant figures."""
    step = 10.0 ** (math.floor(math.log10(value)) - 1)
    return round(math.ceil(value / step - 1e-9) * step, 6)


def _stepping_limit(configuration: Configuration, index: int) -> float:
    """Return the most units a minute that the processor can make steps for."""
    steps = configuration.settings.get(STEPS + index)
    if not (configuration.most_steps_per_s and steps):
        return math.inf
    return 60 * configuration.most_steps_per_s / steps


def _too_low(configuration: Configuration, what: str, number: int, needed: float) -> list[Finding]:
    has = configuration.settings.get(number)
    if has is None:
        return [unchecked(what, Weight.SLOW)]
    if has >= needed * (1 - 1e-9):
        return []
    weight = Weight.SLOW if has > 0 else Weight.WRONG
    problem = f"{what} is {has:g}, too low for this genome"
    return [needs_setting(configuration, problem, number, _round_up(needed), weight)]


def _axis_findings(configuration: Configuration, letter: str, index: int, speed: float, ramp_s: float) -> list[Finding]:
    rate = FEED_MARGIN * 60 * speed
    if _round_up(rate) > _stepping_limit(configuration, index):
        steps_per_s = _round_up(rate) / 60 * configuration.settings[STEPS + index]
        problem = (
            f"the {letter} axis would need {steps_per_s:,.0f} steps a second, and this board makes at most "
            f"{configuration.most_steps_per_s:,.0f}: use fewer microsteps, and lower ${STEPS + index} to match"
        )
        found = [Finding(problem, Weight.SLOW)]
    else:
        found = _too_low(configuration, f"the {letter} axis's top speed", RATE + index, rate)
    return found + _too_low(configuration, f"the {letter} axis's acceleration", ACCELERATION + index, speed / ramp_s)


def speed_findings(arena: Arena, configuration: Configuration) -> list[Finding]:
    """Find what would make the rig lag behind the genome."""
    axes = arena.rig.axes
    speeds = (arena.speed_mm_s, arena.speed_mm_s, arena.turn_deg_s / axes.degrees_per_unit)
    ramps_s = (RAMP_S, RAMP_S, HEADING_RAMP_S)
    found = []
    for letter, index, speed, ramp_s in zip(axes.letters, axes.indices, speeds, ramps_s, strict=True):
        found += _axis_findings(configuration, letter, index, speed, ramp_s)
    junction = configuration.settings.get(JUNCTION)
    if junction is None:
        found.append(unchecked("how fast it takes corners"))
    elif junction < LEAST_JUNCTION_MM:
        problem = "the board nearly stops at every change of direction"
        found.append(needs_setting(configuration, problem, JUNCTION, GOOD_JUNCTION_MM, Weight.SLOW))
    return found


def _top_speed(configuration: Configuration, index: int) -> float:
    rate = min(configuration.settings.get(RATE + index, math.inf), _stepping_limit(configuration, index))
    return rate / 60 / FEED_MARGIN


def top_speeds(axes: Axes, configuration: Configuration) -> tuple[float, float]:
    """Return the most that may be asked of the board, in millimetres a second and in degrees a second."""
    x, y, heading = [_top_speed(configuration, index) for index in axes.indices]
    return min(x, y), heading * axes.degrees_per_unit


def _sustained_speed(configuration: Configuration, index: int, ramp_s: float) -> float:
    acceleration = configuration.settings.get(ACCELERATION + index, math.inf)
    return min(_top_speed(configuration, index), acceleration * ramp_s)


def sustained_speeds(arena: Arena, configuration: Configuration) -> tuple[float, float]:
    """Return the highest speed and turn that the board also reaches in time, or the arena's if it doesn't say."""
    axes = arena.rig.axes
    x_index, y_index, heading_index = axes.indices
    speed = min(_sustained_speed(configuration, index, RAMP_S) for index in (x_index, y_index))
    turn = _sustained_speed(configuration, heading_index, HEADING_RAMP_S) * axes.degrees_per_unit
    return speed if math.isfinite(speed) else arena.speed_mm_s, turn if math.isfinite(turn) else arena.turn_deg_s
