"""The sections of a report on one genome."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from evolver.analysis.lab import Lab
from evolver.analysis.lesions import Lesions, lesion
from evolver.analysis.losses import Loss
from evolver.core.measure import SCORE, Tally, telling_measure
from evolver.drawing.geometry import arena_geometry, network_geometry
from evolver.drawing.network_pictures import activity_picture, network_picture, pins_picture, pixels_picture
from evolver.report import charts
from evolver.report.page import Section
from evolver.support.tables import Table
from evolver.tasks.gantry import failures, steering
from evolver.tasks.gantry.replay import ReplayedTrial, frames
from protocol.genome import GANTRY, Genome
from protocol.telemetry.messages import Pose
from protocol.trace import Trace

PANELS = {
    "arena": "The arena. The dashed arc counts as reached.",
    "pixels": "The robot's view, and the pixels that it uses. An orange rim marks white.",
    "network": "Orange nodes are above 0, and blue below. Dashed links inhibit. Gas 1 is green, and gas 2 pink.",
}
STRATEGIES = {
    steering.OFFSET: "the paper's first strategy, two pixels placed to read white and dark on the triangle",
    steering.STACKED: "the paper's second strategy, one pixel above another, of which the lower meets a triangle first",
    "both": "both of the paper's strategies",
    "neither": "neither of the paper's two strategies",
}


def behaviour_sections(genome: Genome, episodes: Sequence[ReplayedTrial]) -> list[Section]:
    """For simulated and recorded trials alike."""
    assert genome.robot
    network = genome.network()
    geometry = network_geometry(genome, network)
    replay = {
        "world": GANTRY,
        "panels": PANELS,
        "arena": arena_geometry(genome, None),
        "network": geometry,
        "trials": [frames(genome, network, episode) for episode in episodes],
    }
    activity = activity_picture(genome, network, episodes[0].trace, 1 / genome.robot.tick_hz)
    return [
        Section("Replay", replay=replay),
        Section("The network", pictures=[network_picture(geometry), pixels_picture(geometry)]),
        Section("Behaviour", pictures=[pins_picture(genome, episodes[:4]), activity]),
    ]


def _episode(lab: Lab, label: str, trace: Trace) -> ReplayedTrial:
    # A simulated tick's pose is the one after its move, and its pixels are from before.
    poses = np.column_stack([np.append(trace.draws[name], trace.body[name][:-1]) for name in ("x", "y", "heading")])
    triangle, rectangle = (
        Pose(x=trace.draws[name], y=lab.rules[0].depth, heading=0) for name in ("triangle", "rectangle")
    )
    seconds = np.arange(len(poses)) / lab.settings.robot.tick_hz
    return ReplayedTrial(f"{label}: {failures.ending(lab, trace)}", trace, poses, seconds, (triangle, rectangle))


def _episodes(lab: Lab) -> list[ReplayedTrial]:
    """The first three trials, and the first failure after them."""
    trials, [scores] = lab.trials(2048), lab.scores([(lab.network, lab.rules)], 2048)
    failed = 3 + int(np.argmax(scores[3:] < 1))
    labels = ["trial 1", "trial 2", "trial 3", f"trial {failed + 1}" + ", the next to fail" * bool(scores[failed] < 1)]
    return [_episode(lab, *pair) for pair in zip(labels, lab.traces(trials[[0, 1, 2, failed]]), strict=True)]


def _points(loss: Loss) -> str:
    return f"{100 * loss.cost:.1f} ({100 * loss.low:.1f} to {100 * loss.high:.1f})"


def _what_matters(lab: Lab, lesions: Lesions) -> list[str]:
    def listed(part: str) -> str:
        return ", ".join(map(str, sorted(one.node or 0 for one in lesions.that_matter(part)))) or "none"

    idle = (
        ", ".join(str(node) for node in range(len(lab.genome.genes)) if node not in lab.network.nodes["id"]) or "none"
    )
    gas = "No gas can reach an output, so it does not need gas."
    if lost := lesions.all_gas:
        costs = " and ".join(f"{_points(lost.losses[measure])} points of {measure}" for measure in lesions.measures)
        gas = f"It {'needs' if lost.matters else 'does not need'} gas: without any, it loses {costs}."
    pixels = (
        f" Pixels that matter, by node: {listed('pixel')}."
        if lab.genome.plan.camera
        else f" Inputs that matter, by node: {listed('pixel')}." * bool(lab.network.sensors.size)
    )
    return [
        f"Nodes that matter: {listed('node')}. Those that can't reach an output: {idle}.{pixels}",
        gas,
    ]


def _lesions_section(lesions: Lesions) -> Section:
    rows = [
        [one.name, *(_points(one.losses[measure]) for measure in lesions.measures), "yes" if one.matters else ""]
        for one in lesions.each
    ]
    text = (
        f"Each part is switched off alone, for the same {lesions.trials:,} trials. "
        "Two parts that can stand in for each other will both look idle."
    )
    costs = [f"points of {measure} lost (95% interval)" for measure in lesions.measures]
    table = Table("Every lesion", ["part", *costs, "matters"], rows)
    return Section("Lesions", [text], [charts.lesions_picture(lesions)], [table])


def _gantry_analysis(lab: Lab, lesions: Lesions, found: failures.Failures) -> tuple[list[str], list[Section]]:
    blind, pairs, sweeps = steering.blindfold(lab), steering.telling_pairs(lab, lesions), failures.sweeps(lab)
    measure, blinded = telling_measure(found.overall.success), blind.tallies[steering.BALLISTIC_FROM]
    score = f", and scores {blinded.mean_score:.3f}" if measure == SCORE else ""
    summary = [
        f"Steering: {blind.verdict}. If the targets vanish with three quarters of the way left, "
        f"it succeeds in {blinded}{score}.",
        f"Its pixels are laid out for {STRATEGIES[steering.strategy(pairs, found.overall.success)]}.",
    ]
    rows: Any = [[str(pair.white), str(pair.dark), pair.strategy, str(pair.starts)] for pair in pairs]
    note = "Among the pixels that matter. This shows what their places allow, not what the network does with them."
    telling = Table(
        "Pairs of pixels that tell the targets apart",
        ["white", "dark", "kind", "from this share of starts"],
        rows,
        note,
    )
    rows = [[name, str(tally)] for name, tally in found.endings.items() if tally.trials]
    endings = Table("How its failures end", ["ending", "share of failures (95% interval)"], rows)
    spans = [(sweep.label, sweep.evolved, sweep.holds(found.overall)) for sweep in sweeps]
    rows = [
        [label, *("{:.3g} to {:.3g}".format(*span) if span else "nowhere" for span in both)] for label, *both in spans
    ]
    note = f"It holds where it keeps nine tenths of its usual {measure}, among the values tried."
    holds = Table("How far it holds", ["what", "evolved for", "holds"], rows, note)
    return summary, [
        Section("Steering", pictures=[charts.blindfold_picture(blind, measure)], tables=[telling] if pairs else []),
        Section("Failures", pictures=[charts.failures_picture(found)], tables=[endings] if endings.rows else []),
        Section("Beyond its ranges", pictures=[charts.sweeps_picture(sweeps, measure)], tables=[holds]),
    ]


def genome_sections(lab: Lab) -> list[Section]:
    genome, lesions = lab.genome, lesion(lab)
    if genome.task == GANTRY:
        found = failures.failures(lab)
        tally, (more, analyses) = found.overall, _gantry_analysis(lab, lesions, found)
        pictures = behaviour_sections(genome, _episodes(lab))
    else:
        [trace], more, analyses = lab.traces(lab.trials(1)), [], []
        tally = Tally.of(lab.scores([(lab.network, lab.rules)], failures.TRIALS))
        activity = activity_picture(genome, lab.network, trace, None)
        pictures = [Section("The network", pictures=[network_picture(network_geometry(genome, lab.network)), activity])]
    first = (
        f"Genome {genome.id}: {genome.model}, {len(genome.genes)} nodes, {genome.wiring} wiring. "
        f"On the {lab.problem.summary}: {lab.problem.describe(tally)}."
    )
    summary = Section("In short", [first, *_what_matters(lab, lesions), *more])
    return [summary, *pictures, _lesions_section(lesions), *analyses]
