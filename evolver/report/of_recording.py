"""The sections of a report on a recording."""

import numpy as np

from evolver.recordings.runs import PlayableRun, Recording
from evolver.report.page import Section
from evolver.support.tables import Table
from evolver.tasks.gantry.replay import ReplayedTrial
from evolver.tasks.gantry.sections import behaviour_sections
from protocol.telemetry.recording import counted
from protocol.trace import Trace

MOST_EPISODES = 12


def _episode(flight: PlayableRun, trial: int, trace: Trace) -> ReplayedTrial:
    result, targets, body = flight.results.get(trial), flight.setup.targets, trace.body
    if targets and body["side"][0]:
        targets = targets[1], targets[0]
    poses = np.column_stack([body["x"], body["y"], body["heading"]])
    return ReplayedTrial(
        f"trial {trial}: {result.outcome if result else 'cut short'}", trace, poses, body["seconds"], targets
    )


def _trial_rows(recording: Recording) -> list[list[str]]:
    """A row for each result, even of a run that can't be drawn."""
    genomes = {(flight.setup.name, flight.setup.session): flight.genome.id for flight in recording.flights}
    return [
        [
            run.name,
            genomes.get((run.name, run.id), ""),
            str(trial),
            result.triangle,
            result.outcome,
            f"{result.seconds:.1f}",
        ]
        for run in recording.runs
        for trial, result in sorted(run.results.items())
    ]


def recording_sections(recording: Recording) -> list[Section]:
    """Every result, all that is lost or left out, and pictures of the last run that can be drawn."""
    flights, rows = recording.flights, _trial_rows(recording)
    last = flights[-1]
    reached = sum(result.outcome == "reached" for result in last.results.values())
    flown = sum(run.ticks > 0 for run in recording.runs)
    which = "the last" if flown == len(flights) else "the last that can be drawn"
    text = [
        f"The recording has {counted(flown, 'session')} with ticks. The pictures are of {which}: "
        f"robot {last.setup.name}, genome {last.genome.id}, up to its first {MOST_EPISODES} trials.",
        f"It reached the triangle in {reached} of {len(last.results)} trials."
        if last.setup.targets
        else "Its trials were not judged.",
    ]
    table = Table("Every trial", ["robot", "genome", "trial", "triangle", "outcome", "seconds"], rows)
    episodes = [_episode(last, *numbered) for numbered, _ in zip(last.traces(), range(MOST_EPISODES), strict=False)]
    sections = [Section("In short", text, tables=[table] if rows else [])]
    if recording.notes:
        sections.append(Section("What is missing", [f"{note[0].upper()}{note[1:]}." for note in recording.notes]))
    return [*sections, *behaviour_sections(last.genome, episodes)]
