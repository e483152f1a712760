"""The one module that names a kind of drive. Its code is imported on use, so that `--help` answers at once."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from controller.motion.grbl.wording import GRBL_WORDING

if TYPE_CHECKING:
    from controller.motion.drive import Drive
    from protocol.rig.rig_file import BoardSettings
    from protocol.scene import Robot


def drive_wording() -> dict[str, str]:
    """Return the drive's own words, by the names of the gaps that help texts and the rig file leave for them."""
    return GRBL_WORDING


def open_drive(settings: "BoardSettings") -> "Drive":
    """Open the machine that a rig file's `[board]` describes, or raise `Fault`."""
    from controller.motion.grbl.drive import GrblDrive
    from controller.motion.grbl.wire.port import open_port

    return GrblDrive(open_port(settings))


def check_settings(settings: Sequence[str]) -> None:
    """Raise `UserError` for an argument of `controller set` that is no setting. This opens no machine."""
    from controller.motion.grbl.setup.changes import parse_change

    for setting in settings:
        parse_change(setting)


def virtual_board_options(robot: "Robot") -> list[str]:
    """Return the options that give the virtual rig a board that is fast enough for this robot."""
    from controller.motion.grbl.virtual import firmware_for

    return ["--firmware", firmware_for(robot)]
