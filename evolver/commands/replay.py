"""`evolver replay`: did the robot run the very network that was evolved?"""

from pathlib import Path

import numpy as np

from evolver.recordings.playable import OwnTrace, Values
from evolver.recordings.runs import load_playable_runs
from evolver.runs.progress import compile_notice
from protocol.brain import brain_of
from protocol.genome import Genome
from protocol.motion import wheels
from protocol.networks.kind import State
from protocol.trace import Trace
from sim.engine.playback import play_back


def _checkable_ticks(genome: Genome, trace: Trace) -> int:
    """A recording holds only outputs and levels. A network that remembers more can't pick up after a lost tick."""
    steps = trace.body["step"]
    if not genome.behaviours and genome.kind.state_type is State:
        return len(steps)
    return int(np.logical_and.accumulate(steps == np.arange(len(steps))).sum())


def _recorded_and_replayed(genome: Genome, trace: Trace) -> dict[str, tuple[Values, Values]]:
    """Return the two versions of each thing, by a template for its name."""
    if genome.behaviours and isinstance(trace, OwnTrace):
        brain = brain_of(genome)
        return {"output {}": (trace.actions, np.array([brain.think(row) for row in trace.readings], np.float32))}
    outputs, levels = play_back(genome.kind, genome.network(), trace)
    of_nodes = {"node {}'s output": (trace.outputs, outputs), "node {}'s gas": (trace.levels, levels)}
    if isinstance(trace, OwnTrace):
        return of_nodes | {"output {}": (trace.actions, outputs[:, : genome.plan.outputs])}
    recorded_wheels = np.column_stack([trace.body["left"], trace.body["right"]])
    return of_nodes | {"wheel {}": (recorded_wheels, np.array([wheels(row) for row in outputs], np.float32))}


def _first_difference(genome: Genome, trace: Trace) -> str | None:
    """Describe the earliest value that replays with other bits, if there is one."""
    checked = _checkable_ticks(genome, trace)
    first_by_row: dict[int, str] = {}
    for what, (recorded, replayed) in _recorded_and_replayed(genome, trace).items():
        differing = np.argwhere(recorded[:checked].view(np.uint32) != replayed[:checked].view(np.uint32))
        if len(differing):
            row, column = differing[0]
            text = f"{what.format(column)} was {recorded[row, column]:.9g}, but replays as {replayed[row, column]:.9g}"
            first_by_row.setdefault(row, text)
    if not first_by_row:
        return None
    row = min(first_by_row)
    return (
        f"first differs at tick {trace.body['step'][row]:.0f} ({trace.body['seconds'][row]:.2f} s): {first_by_row[row]}"
    )


def _trial_line(genome: Genome, trace: Trace, difference: str | None) -> str:
    steps = trace.body["step"]
    checked = _checkable_ticks(genome, trace)
    if checked < len(steps):
        return difference or f"the first {checked:,} ticks are bit-exact (then one was lost, with the network's state)"
    line = difference or f"all {len(steps):,} ticks are bit-exact"
    lost = int(steps[-1]) + 1 - len(steps)
    if lost > 0:
        line += f" ({lost:,} more were lost, and the replay picks up after them)"
    return line


def replay(path: Path, name: str | None) -> int:
    """Say of each recorded trial whether it replays bit for bit. Return 0 if all do, and otherwise 1."""
    exit_code = 0
    with compile_notice():
        for run in load_playable_runs(path, name):
            print(f"Robot {run.setup.name!r}, genome {run.genome.id}:")
            for trial, trace in run.traces():
                difference = _first_difference(run.genome, trace)
                print(f"  trial {trial}: {_trial_line(run.genome, trace, difference)}")
                if difference:
                    exit_code = 1
    return exit_code
