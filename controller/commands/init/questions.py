"""What `init` asks. Enter takes the default, and so does a run without a terminal."""

import sys
from collections.abc import Sequence

import click

from protocol.system.terminal import has_keyboard

USUAL_STEPS_PER_TURN = 3200
USUAL_CLEARANCE_MM = 45.0
STEPS = click.IntRange(1, 10**8)
CLEARANCE = click.FloatRange(0, 10_000)


def can_ask() -> bool:
    """Return whether somebody is there to answer."""
    return has_keyboard() and sys.stdout.isatty()


def choose(what: str, names: Sequence[str]) -> int:
    """Return the index of the one that is meant, which is the first unless somebody says otherwise."""
    if len(names) == 1 or not can_ask():
        return 0
    for number, name in enumerate(names, 1):
        print(f"  {number}: {name}")
    chosen: int = click.prompt(f"Which is {what}?", default=1, type=click.IntRange(1, len(names)), prompt_suffix=" ")
    return chosen - 1


def ask_steps_per_turn() -> int:
    """Return the steps in a turn of the heading."""
    if not can_ask():
        print(f"Assuming {USUAL_STEPS_PER_TURN} steps for a turn of the heading; --steps-per-turn gives another.")
        return USUAL_STEPS_PER_TURN
    print("The usual motor has 200 steps and its driver 16 microsteps, which makes 3200. `jog` will test the answer.")
    steps: int = click.prompt("Steps for one turn of the heading", default=USUAL_STEPS_PER_TURN, type=STEPS)
    return steps


def ask_clearance_mm() -> float:
    """Return how far the carriage reaches from the heading's axis."""
    if not can_ask():
        print(f"Assuming that the carriage reaches {USUAL_CLEARANCE_MM:g} mm from its axis; --clearance gives another.")
        return USUAL_CLEARANCE_MM
    print("Measure from the heading's shaft to the furthest part of the carriage or the camera, and add 5 mm.")
    clearance_mm: float = click.prompt("Clearance, in mm", default=f"{USUAL_CLEARANCE_MM:g}", type=CLEARANCE)
    return clearance_mm
