"""Something that the gantry must not move through."""

from protocol.support.errors import UserError


class Fault(UserError):
    """The message says what happened. Whoever stops the gantry adds what became of its position."""


class Stopped(Fault):
    """Someone asked for the stop."""

    def __init__(self, message: str, exit_code: int) -> None:
        super().__init__(message)
        self.exit_code = exit_code
