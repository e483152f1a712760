"""Finding out where the gantry is, by homing."""

from controller.motion.gantry import Gantry
from controller.motion.grbl.setup.configuration import Configuration
from controller.motion.grbl.setup.limits import home_findings
from controller.motion.grbl.wire.board import Board
from controller.rig.arena import Arena
from controller.support.fault import Fault


async def home(board: Board, configuration: Configuration, arena: Arena) -> Gantry:
    """Home the board, and refuse a rig file that disagrees with where that ended."""
    axes = arena.rig.axes
    assert axes.corner, "a rig file with homing has a corner"
    await board.home()
    await board.fresh_status()  # this one may have been asked for while it was still homing
    status = await board.fresh_status()
    if findings := home_findings(arena, configuration, [status.position[index] for index in axes.indices]):
        raise Fault(findings[0].problem)
    gantry = Gantry(board, arena, (*axes.corner, axes.heading_zero), arena.travel, status)
    gantry.listen()
    return gantry
