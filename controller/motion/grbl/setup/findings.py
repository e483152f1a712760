"""Everything about a board that would stop a run or spoil one, with exactly what to change."""

import math
import re

from controller.motion.grbl.setup.advice import in_fluidnc_file, needs_setting, unchecked
from controller.motion.grbl.setup.configuration import (
    AUTO_REPORTS,
    BUTTON_INVERSION,
    IDLE_DELAY,
    INCHES,
    LIMIT_INVERSION,
    PRINTABLE_COMMANDS,
    REPORT_FIELDS,
    STEPS,
    Configuration,
)
from controller.motion.grbl.setup.limits import limit_findings
from controller.motion.grbl.setup.speeds import speed_findings
from controller.motion.grbl.wire import inputs
from controller.motion.grbl.wire.board import quoted
from controller.motion.grbl.wire.codes import FirmwareFamily, describe_alarm
from controller.motion.grbl.wire.replies import StatusReport
from controller.support.finding import Finding, Weight
from protocol.rig.arena import Arena
from protocol.rig.rig_file import HEADING, Axes

NEVER_IDLE = 255
# Bits of the setting that chooses what a report holds. Only grblHAL has the last two.
POSITION_AND_QUEUE = 3
INPUTS = 16
WHILE_HOMING = 4096
GRBLHAL_BUTTON_BITS = {"R": 1, "H": 2, "D": 8, "E": 64, "F": 256}
LASTING_GRBLHAL_ALARMS = (10, 12, 16, 17)  # neither homing nor unlocking clears these

# Motors of 200 or 400 steps, and the little geared ones of 2048, at any microstepping.
UNGEARED_STEPS_PER_TURN = [steps * 2**power for steps in (200, 2048) for power in range(10)]
STEPS_TOLERANCE = 0.002

_ABOUT_THE_FILE = re.compile("config|skipping|ignored key|validation", re.IGNORECASE)
_MOVES = re.compile(r"[XYZABCUVW] *[-+.\d#\[]|G *(28|30)(?![.\d])|\$(?!X\b)", re.IGNORECASE)
_ONLY_SETS_OFFSETS = re.compile(r"G *(10|92)(?!\d)", re.IGNORECASE)


def _report_findings(axes: Axes, configuration: Configuration, status: StatusReport) -> list[Finding]:
    fields = int(configuration.settings.get(REPORT_FIELDS, 0))
    wanted = fields | POSITION_AND_QUEUE
    lacking = []
    found = []
    if not status.in_machine_frame or status.free_blocks is None:
        lacking.append("the machine position or the queue")
    if configuration.poses_as_grbl:
        found.append(unchecked("whether it reports its buttons (hold one down, and check again to see)"))
    elif configuration.firmware is FirmwareFamily.GRBLHAL:
        wanted |= INPUTS
        if axes.homing:
            wanted |= WHILE_HOMING
        if not fields & INPUTS:
            lacking.append("the buttons and switches, so that a pressed one would go unseen")
    if lacking:
        problem = f"status reports lack {', and '.join(lacking)}"
        found.append(needs_setting(configuration, problem, REPORT_FIELDS, wanted))
    elif wanted & WHILE_HOMING and not fields & WHILE_HOMING:
        problem = "the hold button can't be seen during homing"
        found.append(needs_setting(configuration, problem, REPORT_FIELDS, wanted, Weight.NOTE))
    return found


def _setting_findings(configuration: Configuration) -> list[Finding]:
    settings = configuration.settings
    found = []
    if INCHES not in settings:
        found.append(unchecked("whether it reports in inches or millimetres", Weight.WRONG))
    elif settings[INCHES]:
        found.append(needs_setting(configuration, "positions are reported in inches", INCHES, 0))
    if IDLE_DELAY not in settings:
        found.append(unchecked("whether the motors hold their place when idle"))
    elif settings[IDLE_DELAY] != NEVER_IDLE:
        problem = "the motors let go when idle, and may lose their place"
        found.append(needs_setting(configuration, problem, IDLE_DELAY, NEVER_IDLE))
    if configuration.firmware is FirmwareFamily.GRBLHAL and settings.get(AUTO_REPORTS):
        problem = "the board reports on its own clock, and ignores polls (restart it after the change)"
        found.append(needs_setting(configuration, problem, AUTO_REPORTS, 0))
    if configuration.firmware is FirmwareFamily.GRBLHAL and settings.get(PRINTABLE_COMMANDS) == 0:
        problem = "the board would miss a poll or a hold that follows a jog"
        found.append(needs_setting(configuration, problem, PRINTABLE_COMMANDS, 1))
    return found


def _how_to_invert(configuration: Configuration, letters: list[str]) -> str:
    if configuration.firmware is FirmwareFamily.FLUIDNC:
        return in_fluidnc_file("invert its pin with :low, or delete the pin,")
    are_buttons = letters[0] in inputs.BUTTONS
    number = BUTTON_INVERSION if are_buttons else LIMIT_INVERSION
    if number not in configuration.settings:
        return "check its wiring"
    if configuration.firmware is FirmwareFamily.GRBL or configuration.poses_as_grbl:
        bits = 1  # one flag serves all of the switches
    elif are_buttons:
        bits = sum(GRBLHAL_BUTTON_BITS[letter] for letter in letters)
    else:
        bits = sum(1 << inputs.LIMIT_LETTERS.index(letter) for letter in letters)
    return f"invert it with `controller set '${number}={int(configuration.settings[number]) ^ bits}'`"


def _input_findings(axes: Axes, configuration: Configuration, status: StatusReport) -> list[Finding]:
    """No inversion is offered for pasting unread, since it would defeat a button that really is pressed."""
    active = [letter for letter in inputs.guarded_inputs(axes) if letter in status.pins]
    buttons = [letter for letter in active if letter in inputs.BUTTONS]
    switches = [letter for letter in active if letter not in inputs.BUTTONS]
    found = []
    for letters in (buttons, switches):
        if not letters:
            continue
        *others, last = [inputs.NAMES[letter] for letter in letters]
        problem = f"{', '.join(others)} and {last} read as active" if others else f"{last} reads as active"
        advice = f"release it; or, only if it isn't pressed or isn't wired, {_how_to_invert(configuration, letters)}"
        found.append(Finding(f"{problem}: {advice}"))
    return found


def _state_findings(configuration: Configuration, status: StatusReport, alarm: int | None) -> list[Finding]:
    if status.state not in ("Idle", "Alarm"):
        return [Finding(f"the board is in its {status.state} state, even after a reset")]
    if configuration.firmware is FirmwareFamily.GRBLHAL and status.state == "Alarm" and alarm in LASTING_GRBLHAL_ALARMS:
        return [Finding(f"{describe_alarm(configuration.firmware, alarm)}; clear that, and check again")]
    return []


def _startup_findings(configuration: Configuration) -> list[Finding]:
    """The board runs these after a reset, an unlock or homing, where nothing of ours guards the travel."""
    if configuration.startup_lines is None:
        return [unchecked("whether it has start-up lines that move the machine")]
    found = []
    for name, line in configuration.startup_lines.items():
        if any(_MOVES.search(part) and not _ONLY_SETS_OFFSETS.search(part) for part in line.split("&")):
            problem = f"the board runs {quoted(line)} by itself, which could move the machine"
            if configuration.firmware is FirmwareFamily.FLUIDNC:
                found.append(Finding(f"{problem}: {in_fluidnc_file('empty ' + name.lstrip('/'))}"))
            else:
                found.append(Finding(f"{problem}: clear it with ${name}=", setting=f"${name}="))
    return found


def _heading_findings(axes: Axes, configuration: Configuration) -> list[Finding]:
    """A heading that turns further than we think would wind up the camera's cable."""
    number = STEPS + axes.indices[HEADING]
    if number not in configuration.settings:
        return [unchecked("how many steps it makes for a turn of the heading")]
    units_per_turn = 360 / axes.degrees_per_unit
    board_steps = configuration.settings[number] * units_per_turn
    likely_steps = [axes.steps_per_turn] if axes.steps_per_turn else UNGEARED_STEPS_PER_TURN
    if any(math.isclose(board_steps, steps, rel_tol=STEPS_TOLERANCE) for steps in likely_steps):
        return []
    problem = f"the board makes {board_steps:,.0f} steps for a turn of the heading"
    if not axes.steps_per_turn:
        advice = "give the true number as axes.steps_per_turn (3200 for 200 steps and 16 microsteps), and check again"
        return [Finding(f"{problem}, which fits no ungeared motor: {advice}")]
    problem += f", so it would turn {board_steps / axes.steps_per_turn:.3g} times as far as it should"
    return [needs_setting(configuration, problem, number, round(axes.steps_per_turn / units_per_turn, 3))]


def steps_finding(configuration: Configuration, index: int, ratio: float) -> Finding | None:
    """Correct the steps of an axis that moves `ratio` times as far as it is told. Return None if they are unknown."""
    steps = configuration.settings.get(STEPS + index)
    if not steps:
        return None
    return needs_setting(configuration, "the steps per millimetre are wrong", STEPS + index, round(steps / ratio, 2))


def board_findings(
    arena: Arena, configuration: Configuration, status: StatusReport, alarm: int | None
) -> list[Finding]:
    """Judge a board that has just been woken. `alarm` is the one that it has raised since its reset, if any."""
    axes = arena.rig.axes
    # With part of its file skipped, FluidNC reports moves that no motor makes.
    mistakes = [error for error in configuration.boot_errors if _ABOUT_THE_FILE.search(error)]
    if mistakes:
        return [Finding(f"the board said {quoted(mistakes[0])} as it started: {in_fluidnc_file('correct that')}")]
    for letter, index in zip(axes.letters, axes.indices, strict=True):
        if index >= len(configuration.limits):
            return [Finding(f"the board has no {letter} axis; change it under [axes]")]
    found = _input_findings(axes, configuration, status) or _state_findings(configuration, status, alarm)
    found += _report_findings(axes, configuration, status)
    found += _setting_findings(configuration)
    found += _startup_findings(configuration)
    found += _heading_findings(axes, configuration)
    found += limit_findings(arena, configuration, status)
    found += speed_findings(arena, configuration)
    for error in configuration.boot_errors:
        found.append(Finding(f"the board said {quoted(error)} as it started", Weight.NOTE))
    return list(dict.fromkeys(found))  # without repeats
