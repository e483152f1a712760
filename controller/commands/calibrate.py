"""`controller calibrate`: measure the camera against the targets."""

import asyncio
import json
import sys
from contextlib import closing
from functools import partial
from pathlib import Path

from controller.calibration.result import work_out
from controller.calibration.survey import Survey
from controller.commands.common import DEFAULT_GENOME, genome_flags, genome_or_defaults
from controller.safety.session import Session
from controller.support.console import Console
from protocol.rig.arena import Arena
from protocol.rig.rig_file import load_rig
from protocol.support.command import command_to_paste
from protocol.support.errors import UserError
from protocol.support.outputs import write_setting_aside
from protocol.support.settings import update_toml


def calibrate(rig_path: Path, genome_path: Path | None, allow_slow: bool) -> None:
    """Survey the targets, and save the camera's settings in the rig file."""
    genome, robot, scene = genome_or_defaults(genome_path)
    arena = Arena(load_rig(rig_path), robot, scene)
    if not arena.rig.targets:
        command = command_to_paste("controller", "targets", "--rig", rig_path, *genome_flags(genome, genome_path))
        raise UserError(f"{rig_path} has no [targets]; run `{command}`")
    survey = Survey()
    with closing(Console(sys.stdout)) as console:
        session = Session(arena, console, rig_path)
        asyncio.run(session.run(partial(survey.take, allow_slow=allow_slow)))
    found = work_out(arena, genome, survey)
    before = arena.rig.model_dump()
    for section, values in found.changes.items():
        for key, value in values.items():
            print(f"{section}.{key} = {json.dumps(value)} (it was {json.dumps(before[section][key])})")
    print("\n".join(found.notes))
    picture = rig_path.with_name(f"{rig_path.stem}-view.png")
    write_setting_aside(picture, found.picture, "picture of the view", print)
    update_toml(rig_path, found.changes)
    print(f"Saved these in {rig_path}, and what the robot sees in {picture}.")
    if genome:
        flags = genome_flags(genome, genome_path or DEFAULT_GENOME)
        print(f"Next: {command_to_paste('controller', *flags, '--rig', rig_path)}")
    else:
        print(f"There is no {DEFAULT_GENOME} here yet. Make one with `evolver run`, on any computer.")
