"""`evolver replay`: did the robot run the very network that was evolved?"""

from pathlib import Path

import numpy as np

from evolver.commands.progress import compile_notice
from evolver.recordings.runs import PlayableRun, load_playable_runs
from protocol.motion import wheels
from protocol.trace import Trace
from sim.engine.playback import play_back


def _first_difference(flight: PlayableRun, trace: Trace) -> str | None:
    outputs, levels = play_back(flight.genome.kind, flight.genome.network(), trace)
    recorded_wheels = np.column_stack([trace.body["left"], trace.body["right"]])
    comparisons = {
        "node {}'s output": (trace.outputs, outputs),
        "node {}'s gas": (trace.levels, levels),
        "wheel {}": (recorded_wheels, np.array([wheels(row) for row in outputs], np.float32)),
    }
    differences = [
        (
            row,
            order,
            f"{what.format(column)} was {recorded[row, column]:.9g}, but replays as {replayed[row, column]:.9g}",
        )
        for order, (what, (recorded, replayed)) in enumerate(comparisons.items())
        for row, column in np.argwhere(recorded.view(np.uint32) != replayed.view(np.uint32))[:1]
    ]
    if not differences:
        return None
    row, _, text = min(differences)
    return f"first differs at tick {trace.body['step'][row]:.0f} ({trace.body['seconds'][row]:.2f} s): {text}"


def replay(path: Path, name: str | None) -> int:
    exact = True
    with compile_notice():
        for flight in load_playable_runs(path, name):
            print(f"Robot {flight.setup.name!r}, genome {flight.genome.id}:")
            for trial, trace in flight.traces():
                difference, steps = _first_difference(flight, trace), trace.body["step"]
                lost = int(steps[-1]) + 1 - len(steps)
                gap = f" ({lost:,} more were lost, and the replay picks up after them)" if lost > 0 else ""
                print(f"  trial {trial}: {difference or f'all {len(steps):,} ticks are bit-exact'}{gap}")
                exact &= not difference
    return 0 if exact else 1
