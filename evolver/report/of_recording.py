"""The sections of a report on a recording."""

from itertools import islice

import numpy as np

from evolver.catalogue import rig_analyses_for
from evolver.drawing.canvas import Picture
from evolver.drawing.section import Section
from evolver.drawing.timelines import MOST_LINES, timelines
from evolver.recordings.playable import AnyRun, OwnRun, OwnTrace
from evolver.recordings.runs import Recording
from evolver.support.tables import Table
from protocol.telemetry.messages import TrialResult
from protocol.telemetry.recording import counted

MOST_TRIALS = 12


def _trials_table(recording: Recording) -> Table:
    """Give each result a row, even if its run can't be drawn."""
    genomes = {(run.setup.name, run.setup.session): run.genome.id for run in recording.playable_runs}
    rows = []
    for run in recording.runs:
        genome = genomes.get((run.name, run.id), "")
        for trial, result in sorted(run.results.items()):
            triangle = result.triangle if isinstance(result, TrialResult) else ""
            rows.append([run.name, genome, str(trial), triangle, result.outcome, f"{result.seconds:.1f}"])
    heading = ["robot", "genome", "trial", "triangle", "outcome", "seconds"]
    if not any(row[heading.index("triangle")] for row in rows):
        for row in (*rows, heading):
            del row[heading.index("triangle")]
    return Table("Every trial", heading, rows)


def _about_results(run: AnyRun) -> str:
    if isinstance(run, OwnRun) or not run.setup.targets:
        return "Its trials were not judged."
    reached = sum(result.outcome == "reached" for result in run.results.values())
    return f"It reached the triangle in {reached} of {len(run.results)} trials."


def _summary(recording: Recording, shown: AnyRun) -> Section:
    with_ticks = sum(run.ticks > 0 for run in recording.runs)
    which = "the last" if with_ticks == len(recording.playable_runs) else "the last that can be drawn"
    contents = (
        f"The recording has {counted(with_ticks, 'session')} with ticks. The pictures are of {which}: "
        f"robot {shown.setup.name}, genome {shown.genome.id}, up to its first {MOST_TRIALS} trials."
    )
    table = _trials_table(recording)
    return Section("In short", [contents, _about_results(shown)], tables=[table] if table.rows else [])


def _own_trial_picture(run: OwnRun, trial: int, trace: OwnTrace) -> Picture:
    # A NaN after each lost tick breaks the lines there.
    gaps = np.flatnonzero(np.diff(trace.body["step"]) > 1) + 1
    seconds, readings, actions = (
        np.insert(values, gaps, np.nan, axis=0) for values in (trace.body["seconds"], trace.readings, trace.actions)
    )
    inputs = dict(zip(run.setup.inputs, readings.T, strict=True))
    outputs = dict(zip(run.setup.actions, actions.T, strict=True))
    caption = f"Trial {trial}: what the robot read, and the outputs that it was given."
    if max(len(inputs), len(outputs)) > MOST_LINES:
        caption += f" It shows at most {MOST_LINES} of each."
    figure = timelines([("inputs", inputs), ("outputs", outputs)], seconds, "time (s)")
    return Picture(f"trial-{trial}", caption, figure)


def _own_sections(run: OwnRun) -> list[Section]:
    pictures = [_own_trial_picture(run, trial, trace) for trial, trace in islice(run.traces(), MOST_TRIALS)]
    return [Section("Trials", pictures=pictures)]


def recording_sections(recording: Recording) -> list[Section]:
    """Show every result, all that is lost or left out, and pictures of the last run that can be drawn."""
    shown = recording.playable_runs[-1]
    sections = [_summary(recording, shown)]
    if recording.notes:
        sentences = [f"{note[0].upper()}{note[1:]}." for note in recording.notes]
        sections.append(Section("What is missing", sentences))
    if isinstance(shown, OwnRun):
        return sections + _own_sections(shown)
    return sections + rig_analyses_for(shown.genome.task).report_sections(shown, MOST_TRIALS)
