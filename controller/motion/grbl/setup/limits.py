"""Whether the rig file's travel agrees with the board's homing and soft limits."""

from collections.abc import Sequence
from typing import Any

from controller.motion.grbl.setup.advice import in_fluidnc_file, needs_setting, unchecked
from controller.motion.grbl.setup.configuration import (
    HARD_LIMITS,
    HOMING,
    HOMING_PASSES,
    IS_ON,
    SOFT_LIMITS,
    TRAVEL,
    AxisLimits,
    Configuration,
)
from controller.motion.grbl.wire.codes import FirmwareFamily
from controller.motion.grbl.wire.replies import StatusReport
from controller.support.finding import Finding, Weight
from protocol.rig.arena import Arena
from protocol.rig.rig_file import HEADING, Axes

HOME_SLACK = (15.0, 15.0, 30.0)  # mm, mm and degrees: switches sit a little outside the usable travel
END_MARGIN_MM = 5.0
GUESSED_TRAVEL_MM = 200.0
ROUNDING = 1e-6
DEMANDS_HOMING = 4  # a bit of grblHAL's homing setting


def _machine_spans(arena: Arena) -> list[list[float]]:
    """Return the least and most machine coordinates that a homed rig may be sent to, on x, y and the heading."""
    axes = arena.rig.axes
    parts = zip(axes.homed_datum, axes.units, arena.travel.low, arena.travel.high, strict=True)
    return [sorted((zero + low * unit, zero + high * unit)) for zero, unit, low, high in parts]


def home_findings(arena: Arena, configuration: Configuration, homes: Sequence[float | None]) -> list[Finding]:
    """Hold the rig file against where homing ends on x, y and the heading, or will end."""
    axes = arena.rig.axes
    found = []
    for axis, (home, (low, high)) in enumerate(zip(homes, _machine_spans(arena), strict=True)):
        if home is None:
            continue
        letter = axes.letters[axis]
        key = "axes.corner" if axis != HEADING else "axes.heading_zero"
        slack = HOME_SLACK[axis] * abs(axes.units[axis])
        switch = configuration.limits[axes.indices[axis]].switch
        if not low - slack <= home <= high + slack:
            problem = f"homing ends at {letter} {home:g}, outside the travel of {low:g} to {high:g}"
            found.append(Finding(f"{problem}; correct {key}"))
        elif axis != HEADING and switch:
            past_home = high - home if switch.direction > 0 else home - low
            if past_home >= switch.pull_off:
                found.append(Finding(f"the rig file's travel runs past the {letter} switch; correct {key}"))
    return found


def expected_home_findings(arena: Arena, configuration: Configuration) -> list[Finding]:
    """Foresee what `home_findings` will say once the board has homed as its settings describe."""
    axes = arena.rig.axes
    if not axes.homing or max(axes.indices) >= len(configuration.limits):
        return []
    limits = [configuration.limits[index] for index in axes.indices]
    homes = [axis.switch.home if axis.homes and axis.switch else None for axis in limits]
    return home_findings(arena, configuration, homes)


def _does_not_home(configuration: Configuration, letter: str) -> Finding:
    problem = f"axes.homing is true, but the board doesn't home its {letter} axis"
    if configuration.firmware is FirmwareFamily.FLUIDNC:
        return Finding(f"{problem}: {in_fluidnc_file(f'give axes/{letter.lower()}/homing a cycle')}")
    if int(configuration.settings[HOMING]) & IS_ON:
        return Finding(f"{problem}: add it to one of the passes ${HOMING_PASSES[0]} to ${HOMING_PASSES[-1]}")
    return needs_setting(configuration, "axes.homing is true, but the board's homing is off", HOMING, 1)


def _heading_findings(arena: Arena, configuration: Configuration) -> list[Finding]:
    axes = arena.rig.axes
    limits = configuration.limits[axes.indices[HEADING]]
    if limits.homes is False and configuration.limits[axes.indices[0]].homes:
        advice = "so turn it to its zero by hand before the board is switched on"
        return [Finding(f"the board doesn't home the heading, {advice}", Weight.NOTE)]
    if not (limits.homes and limits.switch and limits.has_hard_limits):
        return []
    low, high = _machine_spans(arena)[HEADING]
    switch_position = limits.switch.home + limits.switch.direction * limits.switch.pull_off
    if not low < switch_position < high:
        return []
    problem = "the heading passes its own switch as it turns, which would trip the board's hard limits"
    if configuration.firmware is FirmwareFamily.FLUIDNC:
        change = f"set axes/{axes.letters[HEADING].lower()}/motor0/hard_limits: false"
        return [Finding(f"{problem}: {in_fluidnc_file(change)}")]
    return [needs_setting(configuration, f"{problem} (the controller stops for the other switches)", HARD_LIMITS, 0)]


def _homed_rig_findings(arena: Arena, configuration: Configuration) -> list[Finding]:
    axes = arena.rig.axes
    found = []
    for letter, index, (low, high) in zip(axes.letters, axes.indices, _machine_spans(arena), strict=True):
        limits = configuration.limits[index]
        must_home = letter != axes.letters[HEADING]
        if must_home and limits.homes is False:
            found.append(_does_not_home(configuration, letter))
        elif must_home and not (limits.homes and limits.switch):
            found.append(unchecked(f"which end its {letter} axis homes to", Weight.WRONG))
        if not (limits.has_soft_limits and limits.span):
            continue
        least, most = limits.span
        if low < least - ROUNDING or high > most + ROUNDING:
            problem = f"the {letter} axis's soft limits are {least:g} to {most:g}"
            found.append(Finding(f"{problem}, but the rig file needs {low:g} to {high:g}; correct one or the other"))
    return found


def _hand_zeroed_rig_findings(axes: Axes, configuration: Configuration, status: StatusReport) -> list[Finding]:
    found = []
    limited = [
        letter
        for letter, index in zip(axes.letters, axes.indices, strict=True)
        if configuration.limits[index].has_soft_limits
    ]
    problem = "soft limits are on, which need axes.homing = true; or else"
    if limited and configuration.firmware is FirmwareFamily.FLUIDNC:
        keys = " and ".join(f"axes/{letter.lower()}/soft_limits: false" for letter in limited)
        found.append(Finding(f"{problem}: {in_fluidnc_file(f'set {keys}')}"))
    elif limited:
        found.append(needs_setting(configuration, problem, SOFT_LIMITS, 0))
    homing = int(configuration.settings.get(HOMING, 0))
    demands_homing = configuration.firmware is FirmwareFamily.GRBLHAL and homing & IS_ON and homing & DEMANDS_HOMING
    if demands_homing and status.state == "Alarm":
        problem = "the board won't unlock until it is homed, which needs axes.homing = true; or else"
        found.append(needs_setting(configuration, problem, HOMING, homing - DEMANDS_HOMING))
    return found


def limit_findings(arena: Arena, configuration: Configuration, status: StatusReport) -> list[Finding]:
    """Find what would keep the rig from finding its position, or from using all of its travel."""
    axes = arena.rig.axes
    if axes.homing:
        found = _homed_rig_findings(arena, configuration) + _heading_findings(arena, configuration)
    else:
        found = _hand_zeroed_rig_findings(axes, configuration, status)
    if any(configuration.limits[index].has_soft_limits is None for index in axes.indices):
        found.append(unchecked("whether its soft limits are on"))
    return found


def _usable_travel(length: float, limits: AxisLimits) -> float:
    pull_off = limits.switch.pull_off if limits.switch else 0.0
    margin = max(END_MARGIN_MM, pull_off)
    return length - 2 * margin if length > 2 * margin + 1 else GUESSED_TRAVEL_MM


def guess_axes(configuration: Configuration) -> dict[str, Any]:
    """Make a first `[axes]` for a new rig file, from the board's own idea of its travel."""
    x, y, heading = configuration.limits[:3]
    travels = []
    corner = []
    for index, limits in enumerate((x, y)):
        travel = _usable_travel(configuration.settings.get(TRAVEL + index, 0.0), limits)
        travels.append(travel)
        if limits.homes and limits.switch and limits.span:
            middle = sum(limits.span) / 2
            corner.append(round(middle - travel / 2, 3))
    if len(corner) < len(travels):
        return {"travel_mm": travels}
    axes: dict[str, Any] = {"travel_mm": travels, "homing": True, "corner": corner}
    if heading.homes and heading.switch:
        usual = Axes(travel_mm=(1, 1))
        # Soft limits end at the switch, so all of the turning has to lie to one side of it.
        turn = usual.turn_limit_deg / usual.degrees_per_unit if heading.has_soft_limits else 0.0
        axes["heading_zero"] = heading.switch.home - heading.switch.direction * turn
    return axes
