"""The buttons and switches that end all motion, by their letters in a status report."""

from protocol.rig.rig_file import HEADING, LETTERS, Axes

# The most serious comes first.
BUTTONS = {
    "E": "the emergency stop",
    "F": "a motor driver's fault input",
    "R": "the reset or abort button",
    "D": "the door switch",
    "H": "the hold button",
}
LIMIT_LETTERS = LETTERS + "UVW"
NAMES = BUTTONS | {letter: f"the {letter} limit switch or bumper" for letter in LIMIT_LETTERS}


def guarded_inputs(axes: Axes) -> list[str]:
    """List all inputs, except the switch that a heading homes to, since that trips once in every turn."""
    heading = axes.letters[HEADING]
    return [letter for letter in NAMES if not (axes.homing and letter == heading)]
