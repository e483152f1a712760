"""Seal msgpack maps with a checksum, and find the whole ones again among damaged bytes.

A sealed map has one more key, `seal`, which comes last. Its value is 16 bytes: the map's number in its file, its
length, and the CRC-32 of every byte of the map before that CRC.
"""

import re
import struct
import zlib
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import msgpack

from protocol.telemetry.messages import MAX_MESSAGE_BYTES

KEY = "seal"

_NUMBER_AND_LENGTH = struct.Struct(">QI")
_CRC = struct.Struct(">I")
_SEAL_BYTES = _NUMBER_AND_LENGTH.size + _CRC.size
# The key, and the bytes with which msgpack announces a value of a seal's length.
_MARK: bytes = msgpack.packb(KEY) + msgpack.packb(bytes(_SEAL_BYTES))[:-_SEAL_BYTES]
_SEAL = re.compile(re.escape(_MARK) + b"(?=.{%d})" % _SEAL_BYTES, re.DOTALL)
_LONGEST_MAP = 2 * MAX_MESSAGE_BYTES


class Sealed(NamedTuple):
    """A map whose seal holds, and the offset in its file at which it starts."""

    number: int
    start: int
    data: bytes


def seal(packed_map: bytes, number: int) -> bytes:
    """Add the seal to a map. Its keys and values keep their bytes."""
    unpacker = msgpack.Unpacker(max_buffer_size=len(packed_map))
    unpacker.feed(packed_map)
    key_count = unpacker.read_map_header()
    header: bytes = msgpack.Packer().pack_map_header(key_count + 1)
    body = header + packed_map[unpacker.tell() :] + _MARK
    covered = body + _NUMBER_AND_LENGTH.pack(number, len(body) + _SEAL_BYTES)
    return covered + _CRC.pack(zlib.crc32(covered))


def find_sealed(chunks: Iterable[bytes]) -> Iterator[Sealed]:
    """Yield each map whose seal holds. Seals are found by searching, so no damaged length can hide what follows it."""
    window = b""
    window_start = 0
    searched_to = 0  # in the file
    for chunk in chunks:
        kept = window[-_LONGEST_MAP:]
        window_start += len(window) - len(kept)
        window = kept + chunk
        for mark in _SEAL.finditer(window, max(0, searched_to - window_start)):
            searched_to = window_start + mark.end()
            number, length = _NUMBER_AND_LENGTH.unpack_from(window, mark.end())
            end = mark.end() + _SEAL_BYTES
            if not _SEAL_BYTES < length <= min(end, _LONGEST_MAP):
                continue
            data = window[end - length : end]
            covered = data[: -_CRC.size]
            if data.endswith(_CRC.pack(zlib.crc32(covered))):
                yield Sealed(number, window_start + end - length, data)
