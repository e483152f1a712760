"""`controller check`: report all that is wrong with a rig. Nothing moves."""

import asyncio
from contextlib import closing
from pathlib import Path

from controller.commands.common import genome_flags, genome_or_defaults, print_findings
from controller.motion.catalogue import open_drive
from controller.motion.drive import Drive
from controller.rig.readiness import privacy_findings, target_findings, telemetry_findings
from controller.rig.sides import swap_findings
from controller.safety.last_place import PlaceFile
from controller.support.fault import Fault
from controller.support.finding import Finding, Weight
from controller.vision.camera_checks import camera_findings
from protocol.rig.arena import Arena
from protocol.rig.rig_file import load_rig
from protocol.support.command import command_to_paste
from protocol.system.loops import run_loop

WATCH_S = 0.6


async def _watch_for_trouble(drive: Drive, arena: Arena) -> list[Finding]:
    """Poll as a run does, which finds noise on the cable and inputs that flicker."""
    watching = asyncio.create_task(drive.watch())
    try:
        await drive.prepare(arena)
        await asyncio.wait([drive.tripwire.fault], timeout=WATCH_S)
        drive.tripwire.raise_if_tripped()
    except Fault as fault:
        return [Finding(str(fault))]
    finally:
        watching.cancel()
    return []


async def _drive_findings(arena: Arena) -> list[Finding]:
    try:
        with closing(open_drive(arena.rig.board)) as drive:
            name = await drive.connect(print)
            print(f"Board:  {name} on {arena.rig.board.port}")
            findings = drive.findings(arena)
            if not any(finding.weight is Weight.WRONG for finding in findings):
                findings += await _watch_for_trouble(drive, arena)
            return findings + drive.homing_findings(arena)
    except Fault as fault:
        return [Finding(str(fault))]


def _next_steps(findings: list[Finding], has_targets: bool, flags: list[str | Path]) -> str:
    """Nothing records a jog, so a rig without targets may be at either of two steps."""
    is_complete = all(finding.weight is not Weight.UNCHECKED for finding in findings)
    verdict = "Nothing is wrong" if is_complete else "Nothing that could be checked is wrong"
    step = "calibrate" if has_targets else "jog"
    advice = f"{verdict}. If you haven't yet: {command_to_paste('controller', step, *flags)}"
    return advice if has_targets else f"{advice}\nAfter that: {command_to_paste('controller', 'targets', *flags)}"


def check(rig_path: Path, genome_path: Path | None) -> int:
    """Print all that would stop or spoil a run, and return the exit code."""
    genome, robot, scene = genome_or_defaults(genome_path)
    rig = load_rig(rig_path)
    arena = Arena(rig, robot, scene)
    print(f"Genome: {genome.id if genome else 'none, so the defaults'}; {arena}")
    findings = run_loop(_drive_findings(arena))
    findings += run_loop(camera_findings(arena, genome))
    findings += target_findings(arena) + swap_findings(rig) + telemetry_findings(rig) + privacy_findings(rig, rig_path)
    if not rig.axes.homing:
        findings += PlaceFile(rig_path, rig).findings()
    print_findings(findings, rig_path)
    flags = ["--rig", rig_path, *genome_flags(genome, genome_path)]
    weights = {finding.weight for finding in findings}
    if Weight.SLOW in weights:
        print("If it can't go that fast, a smaller axes.scale asks less of X and Y.")
    if Weight.SLOW in weights and Weight.WRONG not in weights and not rig.targets:
        print(f"A slow rig can jog. If you haven't yet: {command_to_paste('controller', 'jog', *flags)}")
    if any(finding.stops_a_run for finding in findings):
        return 1
    print(_next_steps(findings, rig.targets is not None, flags))
    return 0
