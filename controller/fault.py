"""Something that the gantry must not move through."""

from protocol.errors import UserError


class Fault(UserError):
    """The message says what happened. Whoever stops the gantry adds what became of its position."""
