"""Start the virtual rig as a separate process, laid out for a genome."""

import math
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path

from controller.rig.rig_file import RigFile, load_rig
from protocol.scene import Robot, Scene
from protocol.support.command import command_to_paste
from protocol.support.errors import UserError

LENS_MARGIN = 1.5  # the frame's short side must hold the genome's view at any rotation
ARDUINO_MM_S, ARDUINO_RAD_S = 300.0, 45.0  # past these, an 8-bit board can't make the steps


def _layout(robot: Robot, scene: Scene) -> list[object]:
    radius = max(robot.radius_mm, 6.0)
    lens = 2 * math.degrees(math.atan(LENS_MARGIN * math.tan(math.radians(robot.fov_deg / 2))))
    travel = [size - 2 * robot.radius_mm for size in scene.arena_mm]
    is_within_an_arduino = robot.speed_mm_s <= ARDUINO_MM_S and robot.turn_rad_s <= ARDUINO_RAD_S
    return [
        *("--travel", *travel, "--target-y", travel[1] + radius, "--target-size", *scene.target_mm),
        *("--target-x", *(sum(span) / 2 - robot.radius_mm for span in scene.target_x_mm)),
        *("--eye-height", robot.eye_height_mm, "--lens", min(lens, 175)),
        *("--fast-enough-for", robot.speed_mm_s, math.degrees(robot.turn_rad_s)),
        *("--firmware", "grbl" if is_within_an_arduino else "grblhal"),
    ]


@contextmanager
def virtual_rig(robot: Robot, scene: Scene, seed: int) -> Iterator[RigFile]:
    if not find_spec("sim"):
        raise UserError(
            f"no --rig was given, and this install has no virtual rig; run `{command_to_paste('controller', 'init')}`"
        )
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "rig.toml")
        arguments = ["--write-rig", path, "--exit-with-input", "--seed", seed, *_layout(robot, scene)]
        # In its own session, so that Ctrl-C reaches only us, as with a real board.
        with subprocess.Popen(
            [sys.executable, "-P", "-m", "sim.rig", *map(str, arguments)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            start_new_session=True,
        ) as process:
            if not (process.stdout and process.stdout.readline()):
                raise UserError("the virtual rig did not start")
            try:
                yield load_rig(path)
            finally:
                process.terminate()
