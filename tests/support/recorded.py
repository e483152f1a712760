"""Messages as plain maps, to edit and then to record or to hand to a noticeboard."""

from pathlib import Path

import msgpack
import pytest

from protocol.telemetry.messages import as_message
from protocol.telemetry.recording import Recorder


def messages_in(path):
    """A recording's messages, as a bare decoder sees them, without their seals."""
    with Path(path).open("rb") as file:
        items = [item for item in msgpack.Unpacker(file) if "session" in item]
    return [{key: value for key, value in item.items() if key != "seal"} for item in items]


def record(path, messages):
    Path(path).unlink(missing_ok=True)
    recorder = Recorder(Path(path), pytest.fail)
    for message in messages:
        recorder.write(msgpack.packb(message))
    recorder.close()
    return Path(path)


def deliver(board, messages, retained=False):
    for message in messages:
        board.receive(as_message(message).topic, msgpack.packb(message), retained)


def of_type(messages, *types):
    return [message for message in messages if message["type"] in types]


def changed(messages, kind=None, **fields):
    """Copies, with other values in every message, or in those of one type."""
    return [message | fields if kind in (None, message["type"]) else message for message in messages]


def with_genome(messages, **fields):
    return changed(messages, "genome", genome=of_type(messages, "genome")[0]["genome"] | fields)
