"""The steps of `controller init`, in order."""

from contextlib import closing
from pathlib import Path
from typing import Any, NamedTuple

from controller.commands.init.finding import exposure_for, find_camera, find_port
from controller.commands.init.questions import ask_clearance_mm, ask_steps_per_turn
from controller.motion.catalogue import drive_wording, open_drive
from protocol.rig.rig_file import BoardSettings, RigFile, rig_file_text
from protocol.support.command import command_to_paste
from protocol.support.errors import UserError
from protocol.support.outputs import check_writable, write_new
from protocol.support.settings import validate
from protocol.system.loops import run_loop


class InitOptions(NamedTuple):
    """These are the options of the command line. One that is None is looked for, or asked for."""

    rig: Path
    port: str | None
    camera: str | None
    steps_per_turn: int | None
    clearance: float | None
    exposure: float | None


async def _guess_axes(board: BoardSettings) -> dict[str, Any]:
    with closing(open_drive(board)) as drive:
        name = await drive.connect(print)
        print(f"Board:  {name} on {board.port}")
        return drive.guess_axes()


def _describe_rig(options: InitOptions) -> RigFile:
    board = BoardSettings(port=options.port or find_port())
    axes = run_loop(_guess_axes(board))
    source = find_camera(options.camera)
    exposure = exposure_for(source) if options.exposure is None else options.exposure
    axes["steps_per_turn"] = options.steps_per_turn or ask_steps_per_turn()
    axes["clearance_mm"] = ask_clearance_mm() if options.clearance is None else options.clearance
    found = {"board": board, "axes": axes, "camera": {"source": source, "exposure": exposure}}
    return validate(RigFile, found, f"{options.rig} was not written")


def init(options: InitOptions) -> None:
    """Write a new rig file."""
    path = options.rig
    taken = UserError(f"{path} already exists; edit it, or name another file with --rig")
    if path.exists():
        raise taken
    check_writable(path)
    rig = _describe_rig(options)
    text = rig_file_text(rig, drive_wording())
    if not write_new(path, text.encode(), private=True):  # its addresses may come to hold passwords
        raise taken
    across, deep = rig.axes.travel_mm
    print(f"Wrote {path}. Its directions, and its travel of {across:g} × {deep:g} mm, are guesses until you `jog`.")
    print(f"Next: {command_to_paste('controller', 'check', '--rig', path)}")
