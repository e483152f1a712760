"""The sections of a report on what a gantry really did."""

from itertools import islice

import numpy as np

from evolver.drawing.section import Section
from evolver.recordings.playable import PlayableRun
from evolver.tasks.gantry.report.arena import Targets
from evolver.tasks.gantry.report.replay import ReplayedTrial, behaviour_sections
from protocol.trace import Trace


def _targets(run: PlayableRun, trace: Trace) -> Targets | None:
    if not run.setup.targets:
        return None
    left, right = run.setup.targets
    is_triangle_on_right = trace.body["side"][0]
    return Targets(right, left) if is_triangle_on_right else Targets(left, right)


def _replayed(run: PlayableRun, number: int, trace: Trace) -> ReplayedTrial:
    outcome = run.results[number].outcome if number in run.results else "cut short"
    body = trace.body
    poses = np.column_stack([body["x"], body["y"], body["heading"]])
    return ReplayedTrial(f"trial {number}: {outcome}", trace, poses, body["seconds"], _targets(run, trace))


def recorded_sections(run: PlayableRun, most_trials: int) -> list[Section]:
    """Show a recorded run's network, and its first trials."""
    trials = [_replayed(run, number, trace) for number, trace in islice(run.traces(), most_trials)]
    return behaviour_sections(run.genome, trials)
