"""The commands that move nothing: `check` and `set`, and the probing that `init` shares."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing
from pathlib import Path

from controller.commands.common import genome_flags, genome_or_defaults
from controller.motion.grbl.setup.changes import parse_change, store_changes
from controller.motion.grbl.setup.configuration import Configuration
from controller.motion.grbl.setup.findings import board_findings
from controller.motion.grbl.setup.limits import expected_home_findings
from controller.motion.grbl.setup.waking import wake
from controller.motion.grbl.wire.board import Board
from controller.motion.grbl.wire.inputs import guarded_inputs
from controller.motion.grbl.wire.port import SerialPort
from controller.rig.arena import Arena
from controller.rig.readiness import privacy_findings, target_findings, telemetry_findings
from controller.rig.rig_file import BoardSettings, load_rig
from controller.rig.sides import swap_findings
from controller.safety.last_place import PlaceFile
from controller.support.fault import Fault
from controller.support.finding import Finding, Weight
from controller.vision.camera_checks import camera_findings
from protocol.support.command import command_to_paste

WATCH_S = 0.6


@asynccontextmanager
async def woken_board(settings: BoardSettings) -> AsyncIterator[tuple[Board, Configuration]]:
    """Open the port and wake the board, for as long as the block lasts."""
    with closing(SerialPort(settings)) as port:
        board = Board(port)
        yield board, await wake(board, print)


async def _watch_for_trouble(board: Board, arena: Arena) -> list[Finding]:
    """Poll as a run does, which finds noise on the cable and inputs that flicker."""
    board.guarded_inputs = guarded_inputs(arena.rig.axes)
    watching = asyncio.create_task(board.watch())
    await asyncio.wait([board.failure], timeout=WATCH_S)
    watching.cancel()
    return [Finding(str(board.failure.result()))] if board.failure.done() else []


async def _check_board(arena: Arena) -> list[Finding]:
    try:
        async with woken_board(arena.rig.board) as (board, configuration):
            assert board.status, "a board that is awake has sent a report"
            print(f"Board:  {configuration.firmware} on {arena.rig.board.port}")
            findings = board_findings(arena, configuration, board.status, board.alarm)
            if not any(finding.weight is Weight.WRONG for finding in findings):
                findings += await _watch_for_trouble(board, arena)
            return findings + expected_home_findings(arena, configuration)
    except Fault as fault:
        return [Finding(str(fault))]


def check(rig_path: Path, genome_path: Path | None) -> int:
    """Print all that would stop or spoil a run, and return the exit code."""
    genome, robot, scene = genome_or_defaults(genome_path)
    rig = load_rig(rig_path)
    arena = Arena(rig, robot, scene)
    print(f"Genome: {genome.id if genome else 'none, so the defaults'}; {arena}")
    findings = asyncio.run(_check_board(arena))
    findings += asyncio.run(camera_findings(arena, genome))
    findings += target_findings(arena) + swap_findings(rig) + telemetry_findings(rig) + privacy_findings(rig, rig_path)
    if not rig.axes.homing:
        findings += PlaceFile(rig_path, rig).findings()
    for finding in findings:
        print(f"{finding.weight.value + ':':7} {finding.problem}")
    if settings := [finding.setting for finding in findings if finding.setting]:
        command = command_to_paste("controller", "set", "--rig", rig_path, *settings)
        print(f"If the machine can take them, type:\n  {command}")
    if any(finding.weight is Weight.SLOW for finding in findings):
        print("If it can't go that fast, a smaller axes.scale asks less of X and Y.")
    if any(finding.stops_a_run for finding in findings):
        return 1
    is_complete = all(finding.weight is not Weight.UNCHECKED for finding in findings)
    verdict = "Nothing is wrong" if is_complete else "Nothing that could be checked is wrong"
    step = "calibrate" if rig.targets else "targets"
    command = command_to_paste("controller", step, "--rig", rig_path, *genome_flags(genome, genome_path))
    print(f"{verdict}. If you haven't yet: {command}")
    return 0


def change_settings(rig_path: Path, lines: tuple[str, ...]) -> None:
    """Store settings on the board, once all of them have been read without fault."""
    changes = [parse_change(line) for line in lines]

    async def send() -> None:
        async with woken_board(load_rig(rig_path).board) as (board, configuration):
            await store_changes(board, configuration, changes)

    asyncio.run(send())
