"""Something that the gantry must not move through."""

from protocol.support.errors import UserError


class Fault(UserError):
    """The message says what happened. Whoever stops the gantry adds what became of its position."""


class Stopped(Fault):
    """Someone asked for the stop."""

    def __init__(self, message: str, exit_code: int) -> None:
        super().__init__(message)
        self.exit_code = exit_code


def exit_code_for(signal_number: int) -> int:
    """Return the exit code that a shell gives a program which this signal has ended."""
    return 128 + signal_number
