"""`controller calibrate`: measure the camera against the targets."""

import json
import sys
from contextlib import closing
from pathlib import Path

from controller.calibration.result import Calibration, NotCalibrated, cut_short, work_out
from controller.calibration.survey import Survey
from controller.commands.common import DEFAULT_GENOME, genome_flags, genome_or_defaults
from controller.safety.session import Session
from controller.support.console import Console
from protocol.genome import Genome
from protocol.rig.arena import Arena
from protocol.rig.coverage import coverage_warning, how_to_evolve_for
from protocol.rig.rig_file import VERSION, load_rig
from protocol.support.command import command_to_paste
from protocol.support.errors import UserError
from protocol.support.outputs import check_writable, write_setting_aside
from protocol.support.settings import update_toml
from protocol.system.loops import run_loop


def _picture_path(rig_path: Path) -> Path:
    return rig_path.with_name(f"{rig_path.stem}-view.png")


def _save_picture(rig_path: Path, picture: bytes) -> None:
    write_setting_aside(_picture_path(rig_path), picture, "picture of the view", print)


def _show_refusal(rig_path: Path, refusal: NotCalibrated) -> None:
    for note in refusal.notes:
        print(note)
    _save_picture(rig_path, refusal.picture)
    print(f"Saved what was seen in {_picture_path(rig_path)}, and left {rig_path} as it was.")


def _take_survey(arena: Arena, rig_path: Path) -> Survey:
    survey = Survey()
    try:
        with closing(Console(sys.stdout)) as console:
            run_loop(Session(arena, console, rig_path).run(survey.take))
    except UserError as fault:
        if survey.shots:
            try:
                _show_refusal(rig_path, cut_short(survey, fault))
            except (UserError, OSError) as error:  # what became of the gantry matters more
                raise fault from error
        raise
    return survey


def _save(arena: Arena, rig_path: Path, found: Calibration) -> None:
    before = arena.rig.model_dump()
    for section in ("camera", "axes"):
        for key, value in found.changes.get(section, {}).items():
            print(f"{section}.{key} = {json.dumps(value)} (it was {json.dumps(before[section][key])})")
    print("\n".join(found.notes))
    _save_picture(rig_path, found.picture)
    update_toml(rig_path, found.changes, VERSION)
    print(f"Saved these and [measured] in {rig_path}, and what the robot sees in {_picture_path(rig_path)}.")


def _say_what_comes_next(rig_path: Path, genome: Genome | None, genome_path: Path, arena: Arena) -> None:
    if not genome:
        print(f"There is no {DEFAULT_GENOME} here yet. {how_to_evolve_for(rig_path, [])}")
        return
    trial = command_to_paste("controller", *genome_flags(genome, genome_path), "--rig", rig_path)
    warning = coverage_warning(genome, arena, rig_path, genome_flags(genome, None))
    print(f"{warning}\nTo try this genome all the same: {trial}" if warning else f"Next: {trial}")


def calibrate(rig_path: Path, genome_path: Path | None) -> None:
    """Survey the targets, and save what was measured in the rig file. A refusal saves only its picture."""
    genome, robot, scene = genome_or_defaults(genome_path)
    arena = Arena(load_rig(rig_path), robot, scene)
    if not arena.rig.targets:
        command = command_to_paste("controller", "targets", "--rig", rig_path, *genome_flags(genome, genome_path))
        raise UserError(f"{rig_path} has no [targets]; run `{command}`")
    check_writable(_picture_path(rig_path))
    survey = _take_survey(arena, rig_path)
    try:
        found = work_out(arena, genome, survey)
    except NotCalibrated as refusal:
        _show_refusal(rig_path, refusal)
        raise
    _save(arena, rig_path, found)
    _say_what_comes_next(rig_path, genome, genome_path or DEFAULT_GENOME, Arena(load_rig(rig_path), robot, scene))
