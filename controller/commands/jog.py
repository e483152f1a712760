"""`controller jog`: find the axes' directions and the travel, and write them into the rig file."""

import json
import sys
from contextlib import closing
from pathlib import Path

from controller.commands.common import genome_flags, genome_or_defaults, print_findings
from controller.jog.walkthrough import Walkthrough
from controller.safety.session import Devices, Session
from controller.support.console import Console
from protocol.rig.arena import Arena
from protocol.rig.rig_file import load_rig
from protocol.scene import Robot, Scene
from protocol.support.command import command_to_paste
from protocol.support.outputs import check_writable
from protocol.support.settings import update_toml
from protocol.system.loops import run_loop

WITHOUT_CAMERA = Devices(camera=None)  # so that `controller look` can have it meanwhile


def _arena_to_jog_in(rig_path: Path) -> Arena:
    """Neither a genome nor a scale that was chosen for another travel has a say in a jog."""
    rig = load_rig(rig_path)
    axes = rig.axes.model_copy(update={"scale": None})
    return Arena(rig.model_copy(update={"axes": axes}), Robot(), Scene())


def _save(walkthrough: Walkthrough, rig_path: Path, console: Console) -> None:
    if walkthrough.changes:
        update_toml(rig_path, {"axes": walkthrough.changes})
        saved = ", ".join(f"{key} = {json.dumps(value)}" for key, value in walkthrough.changes.items())
        console.say(f"Saved in {rig_path}: {saved}.")
        walkthrough.changes = {}


def walk_through(walkthrough: Walkthrough, rig_path: Path, console: Console, devices: Devices) -> None:
    """Run sessions until the walkthrough is over. A session's axes can't change, so new directions start another."""
    while not walkthrough.is_over:
        session = Session(_arena_to_jog_in(rig_path), console, rig_path, devices)
        try:
            run_loop(session.run(walkthrough.run))
        finally:
            _save(walkthrough, rig_path, console)


def jog(rig_path: Path, genome_path: Path | None, most_mm: float) -> int:
    """Guide the operator, and return the exit code. The genome is only handed on to the next command."""
    genome, _, _ = genome_or_defaults(genome_path)
    rig = load_rig(rig_path)
    check_writable(rig_path.resolve())
    flags = ["--rig", rig_path, *genome_flags(genome, genome_path)]
    check = command_to_paste("controller", "check", *flags)
    walkthrough = Walkthrough(most_mm, remedy=f"`{check}` lists all that must change first")
    with closing(Console(sys.stdout)) as console:
        walk_through(walkthrough, rig_path, console, WITHOUT_CAMERA)
    if walkthrough.to_mend:
        print_findings(walkthrough.to_mend, rig_path)
        print(f"Once that is mended, check the rig and jog again.\nNext: {check}")
        return 1
    if not rig.axes.homing:
        print("It is at the corner. Mark its place and its heading now: every later session starts from those marks.")
    if rig.targets:
        print("The targets and the calibration were measured from the old corner, so do both again.")
    travels = zip(load_rig(rig_path).axes.travel_mm, rig.axes.travel_mm, strict=True)
    if any(new > old for new, old in travels):
        print(f"The travel has grown, which asks for more speed, so check the board again.\nNext: {check}")
    else:
        print(f"Next: {command_to_paste('controller', 'targets', *flags)}")
    return 0
