"""Read the G-code that follows `$J=`."""

import re
from typing import NamedTuple

from sim.rig.board.planner import Vector
from sim.rig.codes import AXES, ReplyCode

NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)"
_WORD = re.compile(rf"([A-Z])({NUMBER})")

# The G words that a jog may have.
_MILLIMETRES = 21
_MACHINE_COORDINATES = 53
_ABSOLUTE = 90
_RELATIVE = 91
_KNOWN_MODES = {_MILLIMETRES, _MACHINE_COORDINATES, _ABSOLUTE, _RELATIVE}
_FEED = "F"


class JogRequest(NamedTuple):
    """A jog asks for a straight move to `end`, in machine coordinates."""

    end: Vector
    mm_per_minute: float


def parse_jog(text: str, start: Vector) -> JogRequest | ReplyCode:
    """Return the move from `start` that the text asks for, or the error with which Grbl refuses it.

    The text is in capitals, with no spaces.
    """
    words = _WORD.findall(text)
    understood = "".join(letter + number for letter, number in words)
    if understood != text:
        return ReplyCode.BAD_NUMBER
    modes = {float(number) for letter, number in words if letter == "G"}
    values = {letter: float(number) for letter, number in words if letter != "G"}
    if modes - _KNOWN_MODES or values.keys() - {*AXES, _FEED}:
        return ReplyCode.UNSUPPORTED_G_CODE
    if values.get(_FEED, 0) <= 0:
        return ReplyCode.NO_FEED_RATE
    end = []
    for letter, coordinate in zip(AXES, start, strict=True):
        if letter not in values:
            end.append(coordinate)
        elif _RELATIVE in modes:
            end.append(coordinate + values[letter])
        else:
            end.append(values[letter])
    return JogRequest(tuple(end), values[_FEED])
