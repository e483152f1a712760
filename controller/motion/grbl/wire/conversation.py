"""The Grbl protocol without I/O: bytes in, events out, and an account of the lines not yet answered."""

from collections import deque

from controller.motion.grbl.wire.replies import Ack, Banner, Garbled, Reply, parse

RESET, STATUS, HOLD, CANCEL_JOG = b"\x18", b"?", b"!", b"\x85"
RECEIVE_BYTES = 127  # the smallest buffer of the three firmwares
LONGEST_REPLY = 1024


def jog_line(target: dict[str, float], feed_per_minute: float) -> str:
    """An absolute move in machine coordinates. Grbl takes neither exponents nor F0."""
    axes = "".join(f"{letter}{value:.3f}" for letter, value in target.items())
    return f"$J=G21G53{axes}F{max(feed_per_minute, 1.0):.1f}"


class Conversation:
    def __init__(self) -> None:
        self.unanswered: deque[str] = deque()
        self._partial = b""

    @property
    def unfinished_line(self) -> str:
        return self._partial.strip().decode("ascii", "replace")

    def has_room(self, line: str) -> bool:
        return sum(len(sent) + 1 for sent in (*self.unanswered, line)) <= RECEIVE_BYTES

    def send(self, line: str) -> bytes:
        """LF only: CRLF would earn two acknowledgements."""
        self.unanswered.append(line)
        return line.encode("ascii") + b"\n"

    def receive(self, data: bytes) -> list[Reply]:
        *lines, self._partial = (self._partial + data).split(b"\n")
        replies = [self._account(parse(text)) for line in lines if (text := line.strip().decode("ascii", "replace"))]
        if len(self._partial) > LONGEST_REPLY:
            replies.append(Garbled(self._partial.decode("ascii", "replace")))
            self._partial = b""
        return replies

    def _account(self, reply: Reply) -> Reply:
        if isinstance(reply, Banner):
            self.unanswered.clear()
        if isinstance(reply, Ack) and self.unanswered:
            return Ack(reply.error, self.unanswered.popleft())
        return reply
