"""`evolver gap`: how the rig differs from the simulation, and settings to evolve for the rig."""

from pathlib import Path

import tomlkit

from evolver.catalogue import rig_analyses_for
from evolver.core.settings import VERSION
from evolver.recordings.playable import PlayableRun
from evolver.recordings.runs import load_playable_runs
from evolver.settings.layers import task_from
from evolver.settings.world_notes import WorldNotes
from protocol.support.command import command_to_paste
from protocol.support.errors import UserError
from protocol.support.outputs import check_replaceable, check_writable, write_output, write_under_free_name

KIND = "file of settings"
HEADING = "# Written by `evolver gap`.\n"


def _like_the_latest(runs: list[PlayableRun], path: Path) -> list[PlayableRun]:
    """Return the runs that have the same genome and set-up as the last."""
    names = sorted({run.setup.name for run in runs})
    if len(names) > 1:
        raise UserError(f"{path}: holds several robots; choose one of {', '.join(map(repr, names))} with --name")
    setups = [run.setup.model_dump(exclude={"session", "timestamp"}) for run in runs]
    return [run for run, setup in zip(runs, setups, strict=True) if setup == setups[-1]]


def _heading(runs: list[PlayableRun], seconds: float) -> str:
    last = runs[-1]
    text = f"Robot {last.setup.name!r}, genome {last.genome.id}: {seconds:.0f} s of ticks"
    if last.setup.targets:
        outcomes = [result.outcome for run in runs for result in run.results.values()]
        text += f", {outcomes.count('reached')} of {len(outcomes)} trials reached"
    return f"{text}."


def gap(path: Path, name: str | None, out: Path) -> None:
    """Print how the rig differs from the genome's world, and write settings and an ancestor for a new run."""
    check_writable(out)
    check_replaceable(out, KIND)
    of_gantries = [run for run in load_playable_runs(path, name) if isinstance(run, PlayableRun)]
    if not of_gantries:
        raise UserError(f"{path}: holds only runs of a robot of your own, and only a gantry's gap can be measured")
    runs = _like_the_latest(of_gantries, path)
    genome = runs[-1].genome
    task = task_from(genome=genome)
    found = rig_analyses_for(genome.task).measure_gap(runs, task.settings)
    for line in (_heading(runs, found.seconds), *WorldNotes.of(task, genome).notes, *found.lines):
        print(line)
    # An id stands for the genes alone, so a file of this name may be for another robot.
    ancestor = write_under_free_name(out.with_name(f"genome-{genome.id}.msgpack"), genome.pack())
    settings = HEADING + tomlkit.dumps({"version": VERSION, **found.changes})
    write_output(out, settings.encode(), KIND)
    print(f"Wrote {out}.")
    print(f"Next: {command_to_paste('evolver', 'run', '--config', out, '--from', ancestor, *task.own_flags)}")
