"""The commands that move nothing: `check` and `set`, and the probing that `init` shares."""

import asyncio
import re
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing
from pathlib import Path

from controller.arena import Arena
from controller.camera import Camera
from controller.commands.common import genome_or_defaults
from controller.fault import Fault
from controller.grbl.board import Board
from controller.grbl.port import SerialPort
from controller.readiness import Finding, board_findings, target_findings
from controller.retina import TOO_NARROW, Retina
from controller.rig_file import BoardSettings, load_rig
from controller.session import first_frame
from protocol.command import to_type
from protocol.errors import UserError
from protocol.genome import Genome
from protocol.networks.kind import sensor_pixels

WATCH_S = 1.0


@asynccontextmanager
async def woken_board(settings: BoardSettings) -> AsyncIterator[Board]:
    with closing(SerialPort(settings)) as port:
        board = Board(port)
        await board.wake()
        yield board


async def _check_board(arena: Arena) -> tuple[str, list[Finding]]:
    try:
        async with woken_board(arena.rig.board) as board:
            assert board.status
            print(f"Board:  {board.firmware} on {arena.rig.board.port}")
            return board.firmware, board_findings(arena, board.settings, board.status)
    except Fault as fault:
        return "", [Finding(str(fault))]


async def _check_camera(arena: Arena, genome: Genome | None) -> list[Finding]:
    with closing(Camera(arena.rig.camera)) as camera:
        try:
            first, arrivals = await first_frame(camera), {}
            for _ in range(round(WATCH_S / 0.002)):
                await asyncio.sleep(0.002)
                frame = await first_frame(camera)
                arrivals[frame.arrived_at] = frame.changed_at
            pixels = list(sensor_pixels(genome.network()).values()) if genome else []
            retina = Retina(arena.rig.camera, arena.robot.fov_deg, pixels, first.image)
        except Fault as fault:
            return [Finding(str(fault))]
    rate = (len(arrivals) - 1) / max(max(arrivals) - min(arrivals), WATCH_S / 2)
    print(f"Camera: {first.image.shape[1]} × {first.image.shape[0]}, {rate:.0f} frames/s")
    problems = {
        TOO_NARROW: not retina.fits,
        "the camera gives under 10 frames/s; add light, or fix camera.exposure": rate < 9.5,
        "the camera's picture never changes, not even by noise; is it frozen?": len(set(arrivals.values())) == 1,
    }
    return [Finding(problem) for problem, found in problems.items() if found]


def check(rig_path: Path, genome_path: Path | None) -> int:
    genome, robot, scene = genome_or_defaults(genome_path)
    arena = Arena(load_rig(rig_path), robot, scene)
    print(f"Genome: {genome.id if genome else 'none, so the defaults'}; {arena}")
    firmware, findings = asyncio.run(_check_board(arena))
    findings += asyncio.run(_check_camera(arena, genome)) + target_findings(arena)
    for finding in findings:
        print(f"Wrong:  {finding.explain(firmware)}")
    if fixes := [fix for finding in findings if (fix := finding.fix(firmware)) and fix.startswith("$")]:
        print(f"If the machine can take them, type:\n  {to_type('controller', 'set', '--rig', rig_path, *fixes)}")
    if any(finding.about_speed for finding in findings):
        print("If it can't go that fast, a smaller axes.scale asks less of X and Y.")
    if not findings:
        step = ("calibrate" if arena.rig.targets else "targets", "--rig", rig_path)
        print(f"Nothing is wrong. If you haven't yet: {to_type('controller', *step)}")
    return 1 if findings else 0


def change_settings(rig_path: Path, lines: tuple[str, ...]) -> None:
    changes = []
    for line in lines:
        # The $ is required: unquoted, a shell turns $110=5000 into 10=5000, which is another setting.
        if not (match := re.fullmatch(r"\$(\d{1,3}) *= *(\d{1,9}(?:\.\d{1,6})?)", line.strip(), re.ASCII)):
            raise UserError(f"{line!r} is not a setting; type it in single quotes, such as '$110=5000'")
        changes.append((int(match[1]), match[2]))

    async def send() -> None:
        async with woken_board(load_rig(rig_path).board) as board:
            for number, value in changes:
                await board.ask(f"${number}={value}")
                print(f"${number}={value} (it was {board.settings.get(number, float('nan')):g})")

    asyncio.run(send())
