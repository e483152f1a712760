"""Whether the machine moves and turns as far as it is told."""

import re
from typing import NamedTuple

from controller.jog.asking import UNMEASURED, take_jogs
from controller.safety.jogger import JOG_NAMES, Jogger
from controller.support.console import Console
from protocol.rig.rig_file import HEADING

_MEASUREMENT = re.compile(r"[-+]?(?P<size>\d{1,5}(?:[.,]\d{1,2})?) ?(?:mm|°|degrees)?")
_MAY_HAVE_SLIPPED = "If it met an end, or something slipped, change no setting, and jog again."


class _Gauge(NamedTuple):
    unit: str
    enough: float  # the least that can be judged
    slack: float  # how far a reading by eye may be out
    question: str


_RULER = _Gauge(
    unit="mm",
    enough=50.0,
    slack=1.5,
    question="Mark where the carriage is. Jog it 50 mm or more, whichever way has room, with `{name} 25` or "
    "`{name} -25`.\nThen measure how far it really went, and type that, in mm.",
)
_PROTRACTOR = _Gauge(
    unit="degrees",
    enough=90.0,
    slack=8.0,
    question="See where the camera points. Turn it a quarter turn or more, with `{name} 45` or `{name} -45`.\n"
    "Then type how far it really turned, in degrees.",
)


class Mismatch(NamedTuple):
    """An axis moves `ratio` times as far as it is told."""

    axis: int  # 0 for x, 1 for y and 2 for the heading
    ratio: float


async def _measure(jogger: Jogger, console: Console, axis: int) -> Mismatch | None:
    gauge = _PROTRACTOR if axis == HEADING else _RULER
    name = JOG_NAMES[axis]
    reminder = f"Jog `{name}` further, or type how far it is from where it began, in {gauge.unit}."
    question = gauge.question.format(name=name)
    start = jogger.track.target[axis]
    while True:
        match = _MEASUREMENT.fullmatch(await take_jogs(jogger, console, UNMEASURED, question, reminder))
        question = reminder
        if not match:
            continue
        told = round(abs(jogger.track.target[axis] - start), 1)
        seen = float(match["size"].replace(",", "."))
        if not (told and seen) or max(told, seen) < gauge.enough:
            question = f"That is too little to judge. {reminder}"
        elif abs(seen - told) <= gauge.slack * max(1.0, told / gauge.enough / 2):
            return None
        else:
            console.say(f"It was told to go {told:g} {gauge.unit}, and went {seen:g}. {_MAY_HAVE_SLIPPED}")
            return Mismatch(axis, seen / told)


async def find_mismatches(jogger: Jogger, console: Console) -> list[Mismatch]:
    """Have the operator measure a move of each axis, and return those that are untrue."""
    results = [await _measure(jogger, console, axis) for axis in range(len(JOG_NAMES))]
    return [mismatch for mismatch in results if mismatch]
