"""What a board's numbered alarms and errors mean."""

BUSY = 8  # the error for a jog that arrives in any state but Idle or Jog

_ALARMS = {
    1: "a limit switch or bumper was hit",
    2: "a move was outside the soft limits",
    3: "the board was reset while moving",
    6: "homing was interrupted",
    7: "the door opened during homing",
    8: "homing failed to leave a switch; raise $27 or check the wiring",
    9: "homing failed to find a switch; check the wiring, $23 and $130-$132",
}
_ERRORS = {
    3: "the board has no such command or setting",
    5: "homing is switched off ($22)",
    BUSY: "the board is not idle",
    9: "the board is locked",
    15: "the target is outside the soft limits; check axes.corner and axes.travel_mm",
    20: "the board has no such axis or command",
}


def describe_alarm(code: int) -> str:
    return f"{_ALARMS.get(code, 'the board raised an alarm')} (ALARM:{code})"


def describe_error(code: int, line: str | None) -> str:
    return f"the board refused {line} with error:{code}" + (f": {_ERRORS[code]}" if code in _ERRORS else "")
