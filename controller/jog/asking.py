"""The kinds of question that `controller jog` asks. Only a word or a jog moves the gantry, and never Enter alone."""

from typing import NamedTuple

from controller.safety.jogger import Jogger, Pace, parse_jog, tidied
from controller.support.console import Console
from protocol.rig.rig_file import HEADING


class Caution(NamedTuple):
    """How fast and how far one jog may go."""

    pace: Pace
    most_mm: float
    most_deg: float


# Until a ruler says otherwise, a machine may go several times as far and as fast as it is told.
UNMEASURED = Caution(Pace(speed_mm_s=10.0, turn_deg_s=20.0), most_mm=25.0, most_deg=45.0)


async def wait_for_go(console: Console, question: str) -> None:
    """Ask until the operator types `go`."""
    while tidied(await console.ask(question)) != "go":
        question = "Type `go`, or press Ctrl-C to leave."


async def take_jogs(jogger: Jogger, console: Console, caution: Caution, question: str, reminder: str) -> str:
    """Make each jog that is typed, and ask again with `reminder`. Return the first line that is no jog."""
    while True:
        answer = tidied(await console.ask(question))
        jog = parse_jog(answer)
        if not jog:
            return answer
        most = caution.most_deg if jog.axis == HEADING else caution.most_mm
        if abs(jog.amount) > most:
            question = f"One jog may be at most {most:g}. {reminder}"
        else:
            await jogger.jog(jog, caution.pace)
            question = reminder
