"""What the monitor records: every well-formed message, whatever its cards know or can draw."""

import hashlib
from collections import OrderedDict
from collections.abc import Callable

from protocol.telemetry.messages import AnyMessage, AnyTick

MOST_REMEMBERED = 20_000  # messages, by their digests
DIGEST_BYTES = 16


class Logbook:
    """A logbook passes messages to `record`, and leaves out only exact copies.

    Copies are common: a broker repeats what it has retained, and a robot repeats what it has to be sure of.
    """

    def __init__(self, record: Callable[[bytes], None]) -> None:
        self._record = record
        self._digests: OrderedDict[bytes, None] = OrderedDict()
        self.recorded = 0

    def add(self, message: AnyMessage, payload: bytes) -> None:
        """Record a message, unless it is known to be a copy. Nobody repeats a tick, so those aren't remembered."""
        if isinstance(message, AnyTick) or self._is_new(payload):
            self._record(payload)
            self.recorded += 1

    def add_spare(self, payload: bytes) -> None:
        """Record a copy on purpose."""
        self._record(payload)

    def _is_new(self, payload: bytes) -> bool:
        digest = hashlib.blake2b(payload, digest_size=DIGEST_BYTES).digest()
        is_new = digest not in self._digests
        self._digests[digest] = None
        self._digests.move_to_end(digest)
        if len(self._digests) > MOST_REMEMBERED:
            self._digests.popitem(last=False)
        return is_new
