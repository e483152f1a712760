"""The numbers and letters by which Grbl and its relatives know their settings, errors, alarms and inputs."""

from enum import IntEnum, StrEnum

AXES = "XYZ"  # these are also the letters of their limit switches


class SettingNumber(IntEnum):
    """These are the `$` settings that the virtual board heeds or names."""

    STEP_IDLE_DELAY = 1
    INVERT_LIMITS = 5
    REPORT_MASK = 10
    JUNCTION_DEVIATION = 11
    REPORT_INCHES = 13
    INVERT_BUTTONS = 14  # only in grblHAL
    SOFT_LIMITS = 20
    HARD_LIMITS = 21
    HOMING = 22
    INVERT_HOMING = 23
    HOMING_SPEED = 25
    PULL_OFF = 27
    # These four are X's. Add 1 for Y's, and 2 for Z's.
    STEPS_PER_MM = 100
    MAX_RATE = 110
    ACCELERATION = 120
    MAX_TRAVEL = 130


AXIS_SETTINGS = range(100, 140)


class ReplyCode(IntEnum):
    """A board answers each line with `ok`, or with `error:` and one of these numbers."""

    OK = 0
    BAD_NUMBER = 2
    UNKNOWN_COMMAND = 3
    NEGATIVE_VALUE = 4
    HOMING_IS_OFF = 5
    NOT_IDLE = 8
    G_CODE_IS_LOCKED = 9
    LINE_TOO_LONG = 11
    BEYOND_TRAVEL = 15
    UNSUPPORTED_G_CODE = 20
    NO_FEED_RATE = 22
    HOMING_REQUIRED = 46  # only in grblHAL
    EMERGENCY_STOPPED = 79  # only in grblHAL
    READ_ONLY = 162  # only in FluidNC


class AlarmNumber(IntEnum):
    """A board that halts sends `ALARM:` and one of these numbers."""

    HARD_LIMIT = 1
    RESET_WHILE_MOVING = 3
    RESET_WHILE_HOMING = 6
    NO_HOMING_SWITCH = 9
    GRBLHAL_EMERGENCY_STOP = 10
    GRBLHAL_HOMING_REQUIRED = 11
    FLUIDNC_HARD_STOP = 13


class InputLetter(StrEnum):
    """A status report names the active inputs by these letters, and the limit switches by their axes'."""

    HOLD = "H"
    DOOR = "D"
    RESET = "R"
    EMERGENCY_STOP = "E"
