"""The sections of a report on a recording."""

from evolver.catalogue import rig_analyses_for
from evolver.drawing.section import Section
from evolver.recordings.runs import PlayableRun, Recording
from evolver.support.tables import Table
from protocol.telemetry.recording import counted

MOST_TRIALS = 12


def _trials_table(recording: Recording) -> Table:
    """Give each result a row, even if its run can't be drawn."""
    genomes = {(run.setup.name, run.setup.session): run.genome.id for run in recording.playable_runs}
    rows = []
    for run in recording.runs:
        genome = genomes.get((run.name, run.id), "")
        for trial, result in sorted(run.results.items()):
            rows.append([run.name, genome, str(trial), result.triangle, result.outcome, f"{result.seconds:.1f}"])
    return Table("Every trial", ["robot", "genome", "trial", "triangle", "outcome", "seconds"], rows)


def _about_results(run: PlayableRun) -> str:
    if not run.setup.targets:
        return "Its trials were not judged."
    reached = sum(result.outcome == "reached" for result in run.results.values())
    return f"It reached the triangle in {reached} of {len(run.results)} trials."


def _summary(recording: Recording, shown: PlayableRun) -> Section:
    with_ticks = sum(run.ticks > 0 for run in recording.runs)
    which = "the last" if with_ticks == len(recording.playable_runs) else "the last that can be drawn"
    contents = (
        f"The recording has {counted(with_ticks, 'session')} with ticks. The pictures are of {which}: "
        f"robot {shown.setup.name}, genome {shown.genome.id}, up to its first {MOST_TRIALS} trials."
    )
    table = _trials_table(recording)
    return Section("In short", [contents, _about_results(shown)], tables=[table] if table.rows else [])


def recording_sections(recording: Recording) -> list[Section]:
    """Show every result, all that is lost or left out, and pictures of the last run that can be drawn."""
    shown = recording.playable_runs[-1]
    sections = [_summary(recording, shown)]
    if recording.notes:
        sentences = [f"{note[0].upper()}{note[1:]}." for note in recording.notes]
        sections.append(Section("What is missing", sentences))
    return sections + rig_analyses_for(shown.genome.task).report_sections(shown, MOST_TRIALS)
