"""From a port that has just been opened to a board that is ready, or else to the reason why not."""

import asyncio
import re
from collections.abc import Callable

from controller.motion.grbl.setup.configuration import Configuration, read_configuration
from controller.motion.grbl.wire.board import Board, Refused, Unanswered, quoted
from controller.motion.grbl.wire.phases import PhaseEvent
from controller.motion.grbl.wire.replies import Banner, Garbled
from controller.support.fault import Fault

USUAL_BOOT_S = 6.0
SLOW_BOOT_S = 60.0  # FluidNC takes up to 40 s to join a Wi-Fi network
ATTEMPTS = 3
QUOTED_LINES = 3

_OLD_FIRMWARE = re.compile(r"Grbl (0\.\d|1\.0)|<\w+,[MW]Pos:")
# FluidNC's own messages, and those of the ESP32's boot ROM before it.
_BOOTING = re.compile(r"\[MSG:|rst:0x|ets |ESP-ROM")
_BUSY_STATES = ("Starting", "Run", "Jog", "Home")
_DOOR = (
    "the board says that its door is open, and takes no commands until it is shut. "
    "If the rig has no door switch, bridge the board's door input with a wire"
)


def _what_it_said(board: Board) -> str:
    texts = [line.text for line in board.said]
    if board.unfinished_line:
        texts.append(board.unfinished_line)
    if not texts:
        return "it sent nothing; check board.port, the cable and the board's power"
    if not (texts[-1].isascii() and texts[-1].isprintable()):
        return f"it sent noise such as {quoted(texts[-1])}; check board.baud"
    newest_first = list(dict.fromkeys(reversed(texts)))[:QUOTED_LINES]
    return "it last said " + ", ".join(quoted(text) for text in reversed(newest_first))


def _refuse_old_firmware(board: Board) -> None:
    for line in board.said:
        if isinstance(line, Banner | Garbled) and _OLD_FIRMWARE.match(line.text):
            raise Fault(f"the board's firmware is too old to jog (it said {quoted(line.text)}); flash Grbl 1.1")


async def _wait_for_boot(board: Board, tell: Callable[[str], None]) -> None:
    loop = asyncio.get_running_loop()
    began = loop.time()
    patience_s = USUAL_BOOT_S
    has_settled = await board.reset()
    while not has_settled or (board.status and board.status.state in _BUSY_STATES):
        board.tripwire.raise_if_tripped()
        _refuse_old_firmware(board)
        is_starting = has_settled or any(_BOOTING.match(line.text) for line in board.said)
        if is_starting and patience_s == USUAL_BOOT_S:
            patience_s = SLOW_BOOT_S
            tell(f"The board is still starting. Waiting for up to {SLOW_BOOT_S:g} s.")
        if loop.time() - began >= patience_s:
            if has_settled and board.status:
                raise Fault(f"the board stays in its {board.status.state} state; is it running a job of its own?")
            raise Fault(f"no Grbl 1.1, grblHAL or FluidNC board answered in {patience_s:g} s: {_what_it_said(board)}")
        if has_settled:  # another reset would only set a busy board's start-up lines going again
            has_settled = await board.settle()
        else:
            has_settled = await board.reset()
    _refuse_old_firmware(board)


async def wake(board: Board, tell: Callable[[str], None]) -> Configuration:
    """Reset the board, wait out its boot, and read how it is set up. `tell` hears of a long wait."""
    await _wait_for_boot(board, tell)
    for _ in range(ATTEMPTS):
        try:
            configuration = await read_configuration(board)
        except (Unanswered, Refused) as error:  # a late reset swallows a question, or cuts it in two
            trouble = error
        else:
            board.note(PhaseEvent.WOKE)
            return configuration
        if board.status and board.status.state == "Door":
            raise Fault(_DOOR)
        await board.settle()
    state = f"is in its {board.status.state} state, and " if board.status else ""
    raise Fault(f"{trouble}; it {state}{_what_it_said(board).removeprefix('it ')}")
