"""The sections of a report that any network has, whatever its task."""

from matplotlib.axes import Axes

from evolver.analysis.lab import Lab
from evolver.analysis.lesions import Lesion, Lesions, PartKind, lesion
from evolver.analysis.losses import Loss
from evolver.drawing.canvas import FAINT, LINE, VERMILION, WIDTH, Picture, new_figure
from evolver.drawing.geometry import network_geometry
from evolver.drawing.network_pictures import activity_picture, network_picture
from evolver.drawing.section import Section
from evolver.scoring.measure import Measure, Tally
from evolver.support.tables import Table

TRIALS = 20_000
MOST_LESIONS = 24  # in one panel
PANELS: dict[str, tuple[PartKind, ...]] = {
    "nodes": ("node",),
    "links": ("link",),
    "senses and gas": ("pixel", "emitter", "gas"),
}


def _in_points(loss: Loss) -> str:
    return f"{100 * loss.cost:.1f} ({100 * loss.low:.1f} to {100 * loss.high:.1f})"


def _listed(nodes: list[int]) -> str:
    return ", ".join(map(str, nodes)) or "none"


def _about_nodes(lab: Lab, lesions: Lesions) -> str:
    pruned = [node for node in range(len(lab.genome.genes)) if node not in lab.network.nodes["id"]]
    sentences = [
        f"Nodes that matter: {_listed(lesions.nodes_that_matter('node'))}.",
        f"Those that can't reach an output: {_listed(pruned)}.",
    ]
    sensing = _listed(lesions.nodes_that_matter("pixel"))
    if lab.genome.plan.camera:
        sentences.append(f"Pixels that matter, by node: {sensing}.")
    elif len(lab.network.sensors):
        sentences.append(f"Inputs that matter, by node: {sensing}.")
    return " ".join(sentences)


def _about_gas(lesions: Lesions) -> str:
    all_gas = lesions.all_gas
    if not all_gas:
        return "No gas can reach an output, so it does not need gas."
    costs = " and ".join(f"{_in_points(all_gas.losses[measure])} points of {measure}" for measure in lesions.measures)
    verdict = "needs" if all_gas.matters else "does not need"
    return f"It {verdict} gas: without any, it loses {costs}."


def summary_lines(lab: Lab, tally: Tally, lesions: Lesions) -> list[str]:
    """Say what the genome is, how well it does, and what matters in it."""
    genome = lab.genome
    what_it_is = f"Genome {genome.id}: {genome.model}, {len(genome.genes)} nodes, {genome.wiring} wiring."
    how_it_does = f"On the {lab.task.summary}: {lab.task.describe(tally)}."
    return [f"{what_it_is} {how_it_does}", _about_nodes(lab, lesions), _about_gas(lesions)]


def _paint_lesions(axes: Axes, title: str, everything: list[Lesion], measure: Measure) -> None:
    shown = everything[:MOST_LESIONS]
    axes.axvline(0, color=LINE)
    for row, one in enumerate(shown):
        loss = one.losses[measure]
        margins = [[100 * (loss.cost - loss.low)], [100 * (loss.high - loss.cost)]]
        colour = VERMILION if one.matters else FAINT
        fill = VERMILION if one.matters else "white"
        axes.errorbar(100 * loss.cost, row, xerr=margins, fmt="o", markersize=4, color=colour, markerfacecolor=fill)
    axes.set_yticks(range(len(shown)), [one.name for one in shown], size=8)
    if len(shown) < len(everything):
        title += f" (top {len(shown)} of {len(everything)})"
    axes.set(ylim=(max(len(shown), 1) - 0.4, -0.6), title=title, xlabel=f"{measure} lost (points)")


def _lesions_picture(lesions: Lesions) -> Picture:
    height = 0.17 * min(MOST_LESIONS, len(lesions.each)) + 0.9
    figure, grid = new_figure(WIDTH, height, 1, len(PANELS), sharex=True)
    for axes, (title, parts) in zip(grid, PANELS.items(), strict=True):
        of_these_parts = [one for one in lesions.each if one.part in parts]
        _paint_lesions(axes, title, of_these_parts, lesions.measures[0])
    caption = (
        "What switching off each part costs, with 95% intervals. "
        "Filled points surely cost over a hundredth of its success or of its score."
    )
    return Picture("lesions", caption, figure)


def lesions_section(lesions: Lesions) -> Section:
    """Show what each part of a network is worth."""
    rows = []
    for one in lesions.each:
        costs = [_in_points(one.losses[measure]) for measure in lesions.measures]
        rows.append([one.name, *costs, "yes" if one.matters else ""])
    cost_headings = [f"points of {measure} lost (95% interval)" for measure in lesions.measures]
    table = Table("Every lesion", ["part", *cost_headings, "matters"], rows)
    text = (
        f"Each part is switched off alone, for the same {lesions.trials:,} trials. "
        "Two parts that can stand in for each other will both look idle."
    )
    return Section("Lesions", [text], [_lesions_picture(lesions)], [table])


def network_sections(lab: Lab) -> list[Section]:
    """Return a whole report, for a task that has nothing of its own to show."""
    lesions = lesion(lab)
    [trace] = lab.traces(lab.trials(1))
    tally = Tally.of(lab.usual_scores(TRIALS))
    pictures = [
        network_picture(network_geometry(lab.genome, lab.network)),
        activity_picture(lab.genome, lab.network, trace, tick_s=None),
    ]
    return [
        Section("In short", summary_lines(lab, tally, lesions)),
        Section("The network", pictures=pictures),
        lesions_section(lesions),
    ]
