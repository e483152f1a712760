"""Storing settings on a board, for `controller set`."""

import re
from collections.abc import Sequence

from controller.motion.grbl.setup.advice import fluidnc_advice, in_fluidnc_file
from controller.motion.grbl.setup.configuration import Configuration
from controller.motion.grbl.wire.board import Board
from controller.motion.grbl.wire.codes import FirmwareFamily
from controller.motion.grbl.wire.replies import Setting
from protocol.support.errors import UserError

# The $ is required: unquoted, a shell turns $110=5000 into 10=5000, which is another setting.
_NUMBERED = re.compile(r"\$(\d{1,3}) *= *(\d{1,9}(?:\.\d{1,6})?)", re.ASCII)
_EMPTY_STARTUP_LINE = re.compile(r"\$(N\d) *=()", re.ASCII | re.IGNORECASE)


def parse_change(text: str) -> Setting:
    """Read a setting as it was typed. Nothing that could move the machine passes for one."""
    bare = text.strip().strip("'`")  # Windows' Command Prompt leaves on what other shells take off
    match = _NUMBERED.fullmatch(bare) or _EMPTY_STARTUP_LINE.fullmatch(bare)
    if not match:
        raise UserError(f"{text!r} is not a setting; type it in single quotes, such as '$110=5000'")
    return Setting(match[1].upper(), match[2])


def _refuse_what_fluidnc_would_not_keep(changes: Sequence[Setting]) -> None:
    for change in changes:
        if change.name.isdecimal():
            advice = fluidnc_advice(int(change.name), float(change.value))
        else:
            advice = in_fluidnc_file("edit the macros")
        if advice:
            raise UserError(f"FluidNC can't store ${change.name}, so nothing was changed: {advice}")


async def store_changes(board: Board, configuration: Configuration, changes: Sequence[Setting]) -> None:
    """Send each change, and print it beside the old value, so that it can be undone."""
    if configuration.firmware is FirmwareFamily.FLUIDNC:
        _refuse_what_fluidnc_would_not_keep(changes)
    before = {str(number): f"{value:g}" for number, value in configuration.settings.items()}
    before |= {name: ascii(line) for name, line in (configuration.startup_lines or {}).items()}
    for change in changes:
        if configuration.firmware is FirmwareFamily.GRBL and change.name.startswith("N"):
            await board.ask("$X")  # it stores no start-up line while it is locked, and unlocking runs none
        await board.ask(f"${change.name}={change.value}")
        print(f"${change.name}={change.value} (it was {before.get(change.name, 'not listed')})")
