"""The commands that move nothing: `check` and `set`, and the probing that `init` shares."""

import asyncio
import re
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing
from pathlib import Path

from controller.arena import Arena
from controller.camera_checks import camera_findings
from controller.commands.common import genome_or_defaults
from controller.fault import Fault
from controller.grbl.board import Board
from controller.grbl.port import SerialPort
from controller.readiness import Finding, board_findings, target_findings
from controller.rig_file import BoardSettings, load_rig
from protocol.command import to_type
from protocol.errors import UserError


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


def check(rig_path: Path, genome_path: Path | None) -> int:
    genome, robot, scene = genome_or_defaults(genome_path)
    arena = Arena(load_rig(rig_path), robot, scene)
    print(f"Genome: {genome.id if genome else 'none, so the defaults'}; {arena}")
    firmware, findings = asyncio.run(_check_board(arena))
    seen = asyncio.run(camera_findings(arena, genome))
    for note in [found for found in seen if not found.stops_a_run]:
        print(f"{note.weight.value}: {note.problem}")
    findings += [Finding(found.problem) for found in seen if found.stops_a_run] + target_findings(arena)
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
