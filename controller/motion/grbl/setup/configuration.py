"""How a board is set up, read in each firmware's own way. Whatever couldn't be read is None, and never a guess."""

import re
from dataclasses import dataclass

from controller.motion.grbl.wire.board import Board, Refused
from controller.motion.grbl.wire.codes import FirmwareFamily
from controller.motion.grbl.wire.replies import Remark, Setting
from protocol.rig.rig_file import LETTERS

# Grbl's numbers for its settings. An axis's number is one of the last four, plus the axis's index.
IDLE_DELAY = 1
LIMIT_INVERSION = 5
REPORT_FIELDS = 10
JUNCTION = 11
INCHES = 13
BUTTON_INVERSION = 14
SOFT_LIMITS = 20
HARD_LIMITS = 21
HOMING = 22
HOMING_DIRECTIONS = 23
PULL_OFF = 27
PRINTABLE_COMMANDS = 39
HOMING_PASSES = range(44, 50)
AUTO_REPORTS = 481
STEPS = 100
RATE = 110
ACCELERATION = 120
TRAVEL = 130

IS_ON = 1  # the bit of the settings for limits and homing that turns them on
HOMES_TO_ZERO = 8  # a bit of grblHAL's homing setting
SPARES_ROTARY_AXES = 4  # a bit of its setting for hard limits
FIRST_ROTARY_AXIS = LETTERS.index("A")
AVR_STEPS_PER_S = 30_000.0

_AXIS_KEYS = {
    STEPS: "steps_per_mm",
    RATE: "max_rate_mm_per_min",
    ACCELERATION: "acceleration_mm_per_sec2",
    TRAVEL: "max_travel_mm",
}
# Where FluidNC's config.yaml has what Grbl gives a number. Its `$$` lists some of them, and older ones list none.
FLUIDNC_KEYS = {
    IDLE_DELAY: "stepping/idle_ms",
    JUNCTION: "junction_deviation_mm",
    INCHES: "report_inches",
    **{
        first + index: f"axes/{letter.lower()}/{key}"
        for first, key in _AXIS_KEYS.items()
        for index, letter in enumerate(LETTERS)
    },
}
_FLUIDNC_MACROS = ("startup_line0", "startup_line1", "after_reset", "after_unlock", "after_homing")
_NUMBER = re.compile(r"(-?\d{1,12}(?:\.\d+)?)(?: *\(.*\))?")  # some makers' builds add a comment
_BOOT_ERROR = re.compile(r"\[MSG:ERR: *(.*)\]")
_AVR_OPTIONS = re.compile(r"\[OPT:[^,]*,(?:1\d|3\d),(?:12[78]|25[56])\]")  # the buffers of an Uno or a Mega


@dataclass(frozen=True)
class Switch:
    """Where an axis homes, in machine coordinates."""

    direction: int  # +1 if the switch is at the high end, and -1 if at the low
    home: float  # where homing leaves the axis
    pull_off: float  # how far that is from the switch


@dataclass(frozen=True)
class AxisLimits:
    """What bounds one of the board's axes."""

    homes: bool | None = None
    switch: Switch | None = None
    has_hard_limits: bool | None = None
    has_soft_limits: bool | None = None
    span: tuple[float, float] | None = None  # the machine coordinates that soft limits would allow


@dataclass(frozen=True)
class Configuration:
    """All that a board has said about itself."""

    firmware: FirmwareFamily
    identity: str  # its answer to `$I`
    settings: dict[int, float]  # by Grbl's numbers, whatever the firmware calls them
    limits: list[AxisLimits]  # one for each axis that it has
    startup_lines: dict[str, str] | None  # the commands that it runs unasked, by the names of their settings
    boot_errors: list[str]  # FluidNC's complaints as it last started

    @property
    def most_steps_per_s(self) -> float | None:
        """This is known only for an 8-bit board, which takes settings that ask for more steps than it can make."""
        is_avr = self.firmware is FirmwareFamily.GRBL and _AVR_OPTIONS.search(self.identity)
        return AVR_STEPS_PER_S if is_avr else None

    @property
    def poses_as_grbl(self) -> bool:
        """This is true of a grblHAL that was built to hide the settings that Grbl doesn't have."""
        return bool(re.search(r"\[COMPATIBILITY LEVEL:([2-9]|\d\d)", self.identity))


def _as_number(text: str | None) -> float | None:
    if text in ("true", "false"):
        return float(text == "true")
    match = _NUMBER.fullmatch(text or "")
    return float(match[1]) if match else None


def _settings_in(lines: list[Setting | Remark]) -> dict[str, str]:
    return {line.name: line.value for line in lines if isinstance(line, Setting)}


async def _ask_if_known(board: Board, command: str) -> list[Setting | Remark]:
    try:
        return await board.ask(command)
    except Refused:
        return []


async def _text_named(board: Board, name: str) -> str | None:
    return _settings_in(await _ask_if_known(board, f"${name}")).get(name)


async def _number_named(board: Board, name: str) -> float | None:
    return _as_number(await _text_named(board, name))


async def _identify(board: Board) -> str:
    lines = await board.ask("$I")
    # A grblHAL that poses as Grbl owns up only to `$I+`.
    if not re.search("FluidNC|grblHAL", str(lines)):
        lines += await _ask_if_known(board, "$I+")
    identity = "\n".join(line.text for line in lines if isinstance(line, Remark))
    for firmware in (FirmwareFamily.FLUIDNC, FirmwareFamily.GRBLHAL):
        if firmware in identity:
            board.firmware = firmware
    return identity


async def _read_settings(board: Board, axis_count: int) -> dict[int, float]:
    """Read the list, and then ask singly for whatever we need that it leaves out."""
    listed = _settings_in(await board.ask("$$"))
    found = {int(name): _as_number(text) for name, text in listed.items() if re.fullmatch("[0-9]{1,5}", name)}
    per_axis = [first + index for first in _AXIS_KEYS for index in range(axis_count)]
    for number in (IDLE_DELAY, JUNCTION, INCHES, *per_axis):
        if found.get(number) is None and board.firmware is FirmwareFamily.FLUIDNC:
            found[number] = await _number_named(board, f"/{FLUIDNC_KEYS[number]}")
        if found.get(number) is None:
            found[number] = await _number_named(board, str(number))
    return {number: value for number, value in found.items() if value is not None}


def _has_bit(settings: dict[int, float], number: int, bit: int) -> bool | None:
    return bool(int(settings[number]) & bit) if number in settings else None


def _grbl_limits(firmware: FirmwareFamily, identity: str, settings: dict[int, float], index: int) -> AxisLimits:
    homes = _has_bit(settings, HOMING, IS_ON)
    passes = [int(settings[number]) for number in HOMING_PASSES if number in settings]
    if homes and passes and firmware is FirmwareFamily.GRBLHAL:
        homes = any(axes & (1 << index) for axes in passes)
    has_hard_limits = _has_bit(settings, HARD_LIMITS, IS_ON)
    if index >= FIRST_ROTARY_AXIS and _has_bit(settings, HARD_LIMITS, SPARES_ROTARY_AXES):
        has_hard_limits = False
    has_soft_limits = _has_bit(settings, SOFT_LIMITS, IS_ON)
    if not {TRAVEL + index, HOMING_DIRECTIONS, PULL_OFF} <= settings.keys():
        return AxisLimits(homes, None, has_hard_limits, has_soft_limits)

    travel = settings[TRAVEL + index]
    pull_off = settings[PULL_OFF]
    direction = -1 if _has_bit(settings, HOMING_DIRECTIONS, 1 << index) else 1
    # Coordinates run from -travel to 0, unless the board was told to call its home 0.
    if _has_bit(settings, HOMING, HOMES_TO_ZERO) or re.search(r"\[OPT:[^,]*Z", identity):
        home = 0.0
        low, high = (-travel, 0.0) if direction > 0 else (0.0, travel)
    else:
        home = -pull_off if direction > 0 else pull_off - travel
        low = -travel
        high = 0.0
    if firmware is FirmwareFamily.GRBLHAL and has_hard_limits:  # it keeps clear of the switches
        low = min(home, low + pull_off)
        high = max(home, high - pull_off)
    return AxisLimits(homes, Switch(direction, home, pull_off), has_hard_limits, has_soft_limits, (low, high))


async def _fluidnc_limits(board: Board, settings: dict[int, float], index: int) -> AxisLimits:
    axis = f"/axes/{LETTERS[index].lower()}"
    soft_limits = await _number_named(board, f"{axis}/soft_limits")
    if soft_limits is None:
        return AxisLimits()
    hard_limits = await _number_named(board, f"{axis}/motor0/hard_limits")
    travel = settings.get(TRAVEL + index)
    cycle = await _number_named(board, f"{axis}/homing/cycle")
    if cycle is None:  # the axis has no homing section
        span = (-travel, 0.0) if travel else None
        return AxisLimits(False, None, bool(hard_limits), bool(soft_limits), span)

    homes = cycle >= 1  # lower cycles look for no switch
    is_positive = await _number_named(board, f"{axis}/homing/positive_direction")
    home = await _number_named(board, f"{axis}/homing/mpos_mm")
    pull_off = await _number_named(board, f"{axis}/motor0/pulloff_mm")
    if is_positive is None or home is None or pull_off is None or travel is None:
        return AxisLimits(homes, None, bool(hard_limits), bool(soft_limits))
    span = (home - travel, home) if is_positive else (home, home + travel)
    switch = Switch(1 if is_positive else -1, home, pull_off)
    return AxisLimits(homes, switch, bool(hard_limits), bool(soft_limits), span)


async def _read_boot_errors(board: Board) -> list[str]:
    """Our reset clears the alarm that a broken config.yaml raises, so only the log still shows it."""
    log = await _ask_if_known(board, "$Startup/Show")
    errors = [_BOOT_ERROR.fullmatch(line.text) for line in log if isinstance(line, Remark)]
    return [error[1] for error in errors if error]


async def _read_startup_lines(board: Board) -> dict[str, str] | None:
    if board.firmware is not FirmwareFamily.FLUIDNC:
        return _settings_in(await _ask_if_known(board, "$N")) or None
    lines: dict[str, str] = {}
    for macro in _FLUIDNC_MACROS:
        lines |= _settings_in(await _ask_if_known(board, f"$/macros/{macro}"))
    return lines or None


async def read_configuration(board: Board) -> Configuration:
    """Question a board that has settled. This also sets `board.firmware`."""
    assert board.status, "a settled board has sent a report"
    axis_count = min(len(board.status.position), len(LETTERS))
    identity = await _identify(board)
    # This comes before any question that may be refused, since FluidNC logs an error after each refusal too.
    boot_errors = await _read_boot_errors(board) if board.firmware is FirmwareFamily.FLUIDNC else []
    settings = await _read_settings(board, axis_count)
    startup_lines = await _read_startup_lines(board)
    if board.firmware is FirmwareFamily.FLUIDNC:
        limits = [await _fluidnc_limits(board, settings, index) for index in range(axis_count)]
    else:
        limits = [_grbl_limits(board.firmware, identity, settings, index) for index in range(axis_count)]
    return Configuration(board.firmware, identity, settings, limits, startup_lines, boot_errors)
