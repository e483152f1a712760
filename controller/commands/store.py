"""`controller set`: store settings on the board. Nothing moves."""

from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

from controller.motion.catalogue import check_settings, open_drive
from protocol.rig.rig_file import BoardSettings, load_rig
from protocol.support.command import command_to_paste
from protocol.system.loops import run_loop


async def _send(board: BoardSettings, settings: Sequence[str]) -> None:
    with closing(open_drive(board)) as drive:
        await drive.connect(print)
        await drive.store_settings(settings)


def store(rig_path: Path, settings: Sequence[str]) -> None:
    """Store settings on the board, once all of them have been read without fault."""
    check_settings(settings)
    run_loop(_send(load_rig(rig_path).board, settings))
    print(f"Next: {command_to_paste('controller', 'check', '--rig', rig_path)}")
