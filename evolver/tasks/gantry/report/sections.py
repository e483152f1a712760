"""The sections of a report on one of the gantry's genomes."""

import numpy as np

from evolver.analysis.lesions import lesion
from evolver.analysis.sections import lesions_section, summary_lines
from evolver.drawing.section import Section
from evolver.scoring.measure import SCORE, Measure, Tally, telling_measure
from evolver.support.tables import Table
from evolver.tasks.gantry import steering
from evolver.tasks.gantry.failures import Failures, ending, failures
from evolver.tasks.gantry.lab import GantryLab
from evolver.tasks.gantry.report import charts
from evolver.tasks.gantry.report.arena import Targets
from evolver.tasks.gantry.report.replay import ReplayedTrial, behaviour_sections
from evolver.tasks.gantry.sweeps import sweeps
from protocol.telemetry.messages import Pose
from protocol.trace import Trace

FIRST_TRIALS = 3  # that are replayed, together with the next to fail
SEARCHED_TRIALS = 2048  # for that failure
STRATEGIES = {
    steering.OFFSET: "the paper's first strategy, two pixels placed to read white and dark on the triangle",
    steering.STACKED: "the paper's second strategy, one pixel above another, of which the lower meets a triangle first",
    steering.BOTH: "both of the paper's strategies",
    steering.NEITHER: "neither of the paper's two strategies",
}


def _replayed(lab: GantryLab, label: str, trace: Trace) -> ReplayedTrial:
    # A simulated tick's pose is the one after its move, and its pixels are from before.
    poses = np.column_stack([np.append(trace.draws[name], trace.body[name][:-1]) for name in ("x", "y", "heading")])
    wall = lab.rules[0].depth
    triangle = Pose(x=trace.draws["triangle"], y=wall, heading=0)
    rectangle = Pose(x=trace.draws["rectangle"], y=wall, heading=0)
    seconds = np.arange(len(poses)) / lab.settings.robot.tick_hz
    return ReplayedTrial(f"{label}: {ending(lab, trace)}", trace, poses, seconds, Targets(triangle, rectangle))


def _trials_to_replay(lab: GantryLab) -> list[ReplayedTrial]:
    has_failed = lab.usual_scores(SEARCHED_TRIALS) < 1
    last = FIRST_TRIALS + int(np.argmax(has_failed[FIRST_TRIALS:]))
    places = [*range(FIRST_TRIALS), last]
    labels = [f"trial {place + 1}" for place in places]
    if has_failed[last]:
        labels[-1] += ", the next to fail"
    traces = lab.traces(lab.trials(SEARCHED_TRIALS)[places])
    return [_replayed(lab, label, trace) for label, trace in zip(labels, traces, strict=True)]


def _about_steering(blind: steering.Blindfold, measure: Measure) -> str:
    tally = blind.tallies[steering.BALLISTIC_FROM]
    result = f"it succeeds in {tally}"
    if measure == SCORE:
        result += f", and scores {tally.mean_score:.3f}"
    return f"Steering: {blind.verdict}. If the targets vanish with three quarters of the way left, {result}."


def _steering_section(blind: steering.Blindfold, pairs: list[steering.TellingPair], measure: Measure) -> Section:
    table = Table(
        "Pairs of pixels that tell the targets apart",
        ["white", "dark", "kind", "from this share of starts"],
        [[str(pair.white), str(pair.dark), pair.strategy, str(pair.starts)] for pair in pairs],
        "Among the pixels that matter. This shows what their places allow, not what the network does with them.",
    )
    return Section("Steering", pictures=[charts.blindfold_picture(blind, measure)], tables=[table] if pairs else [])


def _failures_section(found: Failures) -> Section:
    rows = [[name, str(tally)] for name, tally in found.endings.items() if tally.successes]
    table = Table("How its failures end", ["ending", "share of failures (95% interval)"], rows)
    return Section("Failures", pictures=[charts.failures_picture(found)], tables=[table] if rows else [])


def _stretch(ends: tuple[float, float] | None) -> str:
    return "{:.3g} to {:.3g}".format(*ends) if ends else "nowhere"


def _ranges_section(lab: GantryLab, usual: Tally) -> Section:
    found = sweeps(lab)
    measure = telling_measure(usual.success)
    table = Table(
        "How far it holds",
        ["what", "evolved for", "holds"],
        [[sweep.label, _stretch(sweep.evolved), _stretch(sweep.holds(usual))] for sweep in found],
        f"It holds where it keeps nine tenths of its usual {measure}, among the values tried, which the chart shows.",
    )
    return Section("Beyond its ranges", pictures=[charts.sweeps_picture(found, measure)], tables=[table])


def genome_sections(lab: GantryLab) -> list[Section]:
    """Analyse the lab's genome in every way, and return its report."""
    lesions = lesion(lab)
    found = failures(lab)
    blind = steering.blindfold(lab)
    pairs = steering.telling_pairs(lab, lesions)
    measure = telling_measure(found.overall.success)
    summary = [
        *summary_lines(lab, found.overall, lesions),
        _about_steering(blind, measure),
        f"Its pixels are laid out for {STRATEGIES[steering.strategy(pairs, found.overall.success)]}.",
    ]
    return [
        Section("In short", summary),
        *behaviour_sections(lab.genome, _trials_to_replay(lab)),
        lesions_section(lab, lesions),
        _steering_section(blind, pairs, measure),
        _failures_section(found),
        _ranges_section(lab, found.overall),
    ]
