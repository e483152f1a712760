"""The Grbl protocol without I/O: bytes in, events out, and an account of the lines not yet answered."""

from collections import deque

from controller.motion.grbl.wire.replies import Ack, Banner, Garbled, Reply, parse

# A board acts on these at once, even in the middle of a line.
RESET = b"\x18"
STATUS = b"?"
HOLD = b"!"
CANCEL_JOG = b"\x85"

RECEIVE_BYTES = 127  # the smallest buffer of the three firmwares
LONGEST_REPLY = 1024


def jog_line(target: dict[str, float], feed_per_minute: float) -> str:
    """Write an absolute move in machine coordinates. Grbl takes neither exponents nor F0."""
    axes = "".join(f"{letter}{value:.3f}" for letter, value in target.items())
    return f"$J=G21G53{axes}F{max(feed_per_minute, 1.0):.1f}"


def _as_text(data: bytes) -> str:
    return data.decode("ascii", "replace")


class Conversation:
    """It matches each answer to the oldest line that is unanswered."""

    def __init__(self) -> None:
        self.unanswered: deque[str] = deque()
        self._partial = b""

    @property
    def unfinished_line(self) -> str:
        """This has come since the last line ending."""
        return _as_text(self._partial.strip())

    def has_room(self, line: str) -> bool:
        """Return whether the board's receive buffer can hold this line too."""
        return sum(len(sent) + 1 for sent in (*self.unanswered, line)) <= RECEIVE_BYTES

    def send(self, line: str) -> bytes:
        """Count a line as sent, and return its bytes. They end in LF, since CRLF would earn two answers."""
        self.unanswered.append(line)
        return line.encode("ascii") + b"\n"

    def receive(self, data: bytes) -> list[Reply]:
        """Take bytes as they arrive, and return the replies that they complete."""
        *lines, self._partial = (self._partial + data).split(b"\n")
        texts = [_as_text(line.strip()) for line in lines]
        replies = [self._account(parse(text)) for text in texts if text]
        if len(self._partial) > LONGEST_REPLY:
            replies.append(Garbled(_as_text(self._partial)))
            self._partial = b""
        return replies

    def _account(self, reply: Reply) -> Reply:
        if isinstance(reply, Banner):
            self.unanswered.clear()
        if isinstance(reply, Ack) and self.unanswered:
            return Ack(reply.error, self.unanswered.popleft())
        return reply
