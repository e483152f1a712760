"""Start the virtual rig as a separate process, laid out for a genome."""

import math
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from controller.motion.catalogue import virtual_board_options
from protocol.rig.rig_file import RigFile, load_rig
from protocol.scene import Robot, Scene
from protocol.support.command import command_to_paste
from protocol.support.errors import UserError
from protocol.support.sources import ROOT
from protocol.system.signals import DEAF_CHILD

LENS_MARGIN = 1.5  # the frame's short side must hold the genome's view at any rotation
WIDEST_LENS_DEG = 175
LEAST_CLEARANCE_MM = 6.0  # between the travel and the targets


def _layout_options(robot: Robot, scene: Scene) -> list[object]:
    across, ahead = [size - 2 * robot.radius_mm for size in scene.arena_mm]
    target_x = [sum(span) / 2 - robot.radius_mm for span in scene.target_x_mm]
    lens_deg = 2 * math.degrees(math.atan(LENS_MARGIN * math.tan(math.radians(robot.fov_deg / 2))))
    return [
        *("--travel", across, ahead),
        *("--target-y", ahead + max(robot.radius_mm, LEAST_CLEARANCE_MM)),
        *("--target-size", *scene.target_mm),
        *("--target-x", *target_x),
        *("--eye-height", robot.eye_height_mm),
        *("--lens", min(lens_deg, WIDEST_LENS_DEG)),
        *("--fast-enough-for", robot.speed_mm_s, math.degrees(robot.turn_rad_s)),
        *virtual_board_options(robot),
    ]


@contextmanager
def virtual_rig(robot: Robot, scene: Scene, seed: int) -> Iterator[RigFile]:
    """Run a virtual rig for as long as the block lasts, and give the block its rig file."""
    if not (ROOT / "sim").is_dir():
        raise UserError(
            f"no --rig was given, and this install has no virtual rig; run `{command_to_paste('controller', 'init')}`"
        )
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "rig.toml")
        arguments = ["--write-rig", path, "--exit-with-input", "--seed", seed, *_layout_options(robot, scene)]
        # Ctrl-C reaches only us, as with a real board.
        with subprocess.Popen(
            [sys.executable, "-P", "-m", "sim.rig", *map(str, arguments)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            **DEAF_CHILD,
        ) as process:
            if not (process.stdout and process.stdout.readline()):
                raise UserError("the virtual rig did not start")
            try:
                yield load_rig(path)
            finally:
                process.terminate()
