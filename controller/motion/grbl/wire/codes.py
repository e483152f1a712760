"""The three firmwares, and what their numbered alarms and errors mean. Past Grbl's own, their numbers clash."""

from enum import StrEnum


class FirmwareFamily(StrEnum):
    """The program on a board. Any other descendant of Grbl 1.1 counts as Grbl."""

    GRBL = "Grbl"
    GRBLHAL = "grblHAL"
    FLUIDNC = "FluidNC"


BUSY = 8  # the error for a jog that arrives in any state but Idle or Jog

_STOP_BUTTON = "the emergency stop is active"
_NOT_HOMED = "the board must be homed first"
_DAMAGED = "the line arrived damaged; check the cable for noise"
_FILES = "the board could not use its files or SD card"
_MACRO = "a macro on the board has a mistake in it"
_LOGIN = "the board wants a login; turn its authentication off"

_ALARMS = {
    1: "a limit switch or bumper was hit",
    2: "a move was outside the soft limits",
    3: "the board was reset while moving",
    4: "the probe was already touching when probing began",
    5: "the probe touched nothing",
    6: "homing was interrupted",
    7: "the door opened during homing",
    8: "homing failed to leave a switch; raise the pull-off distance, or check the wiring",
    9: "homing failed to find a switch; check the wiring, the homing direction and the board's travel",
}
_OWN_ALARMS = {
    FirmwareFamily.GRBL: {10: "homing failed to find the second switch of an axis with two motors"},
    FirmwareFamily.GRBLHAL: {
        10: _STOP_BUTTON,
        11: _NOT_HOMED,
        12: "a limit switch is pressed",
        13: "the probe was touched while moving",
        14: "the spindle did not reach its speed",
        15: "homing failed to find the second switch of an axis with two motors",
        16: "the board failed its self-test",
        17: "a motor driver reports a fault",
        18: "homing is not set up properly",
        19: "a Modbus device does not answer",
        20: "an I/O expander does not answer",
        21: "the board could not read its stored settings",
        22: "one of the board's buffers overflowed",
    },
    FirmwareFamily.FLUIDNC: {
        10: "the spindle does not answer",
        11: "a door, button or limit input was active at the start",
        12: "homing can't tell which switch is pressed; move off it by hand",
        13: "the emergency stop or a motor's fault input is active",
        14: _NOT_HOMED,
        15: "the board starts locked",
        16: "an I/O expander restarted; restart the board",
        17: "a G-code line was refused",
        18: "the probe was touched while moving",
    },
}

_ERRORS = {
    **dict.fromkeys((1, 2, 16, *range(21, 40)), _DAMAGED),  # faults of G-code that no line of ours has
    3: "the board has no such command or setting",
    4: "the value must not be negative",
    5: "homing, or that setting, is switched off",
    6: "the step pulse is too short",
    7: "the board's stored settings were unreadable, and it has gone back to the factory's",
    BUSY: "the board is not idle",
    9: "the board is locked by an alarm",
    10: "soft limits need homing to be on",
    11: "the line is too long",
    12: "the board can't make steps that fast",
    13: "the door is open",
    14: "the text is too long to store",
    15: "the target is outside the soft limits; check axes.corner and axes.travel_mm",
    17: "laser mode needs a PWM output",
    20: "the board has no such axis or command",
}
_OWN_ERRORS: dict[FirmwareFamily, dict[int, str]] = {
    FirmwareFamily.GRBL: {},
    FirmwareFamily.GRBLHAL: {
        18: "the reset input is active",
        19: "the value must be above zero",
        **dict.fromkeys((40, 47, 87, 88), "the board is in the middle of a tool change"),
        **dict.fromkeys((41, 42, 43, 44, 48, 54, 56, 57, 90, 91, 92), _DAMAGED),
        45: "a limit switch is pressed, and in strict mode only homing may leave it",
        46: _NOT_HOMED,
        49: "the board failed its self-test",
        50: _STOP_BUTTON,
        51: "a motor driver reports a fault",
        52: "the value is out of range",
        53: "that setting is not available on this board",
        55: "homing is not set up properly",
        **dict.fromkeys((58, 86), "that auxiliary port can't be used"),
        **dict.fromkeys((*range(60, 67), 84, 85, 89), _FILES),
        70: "Bluetooth did not start",
        **dict.fromkeys((*range(71, 77), *range(80, 84), 253), _MACRO),
        **dict.fromkeys((77, 78), _LOGIN),
        79: "an emergency stop, motor fault or hard limit must be cleared first",
    },
    FirmwareFamily.FLUIDNC: {
        18: "no axis in config.yaml has a homing cycle",
        19: "that axis may not be homed alone",
        40: "a door, button or limit input is active",
        **dict.fromkeys((*range(60, 71), 82, 83, 160, 161), _FILES),
        80: "the value is out of range",
        81: "the value is not one that the setting takes",
        90: "the board could not send a notification",
        **dict.fromkeys((100, 101), "the board could not use its store of settings"),
        110: _LOGIN,
        **dict.fromkeys((111, 112, 113, 114), "the board's input ended or was reset"),
        120: "the board is running a job from its web page or SD card",
        130: "the jog was cancelled",
        **dict.fromkeys((150, 151, 152), "its config.yaml has a mistake in it"),
        162: "that setting can only be changed in its config.yaml",
        **dict.fromkeys(range(170, 182), _MACRO),
    },
}


def describe_alarm(firmware: FirmwareFamily, code: int) -> str:
    """Say what an alarm means, and give its number."""
    meaning = (_ALARMS | _OWN_ALARMS[firmware]).get(code, f"the board raised an alarm that {firmware} doesn't define")
    return f"{meaning} (ALARM:{code})"


def describe_error(firmware: FirmwareFamily, code: int, line: str) -> str:
    """Say which line was refused, and why."""
    meaning = (_ERRORS | _OWN_ERRORS[firmware]).get(code, f"{firmware} doesn't define it, so ask the board's maker")
    return f"the board refused {line} with error:{code}: {meaning}"
