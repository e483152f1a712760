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
from evolver.scoring.wording import in_own_units
from evolver.support.tables import Table

OWN_TASKS_TRIALS = 1024  # for each lesion; a user's trials take far longer than the gantry's
MOST_LESIONS = 24  # in one panel
PANELS: dict[str, tuple[PartKind, ...]] = {
    "nodes": ("node",),
    "links": ("link",),
    "senses and gas": ("pixel", "emitter", "gas"),
}


def _shown(lesions: Lesions, loss: Loss) -> list[float]:
    """Return the cost and its interval: in points on a scale of 0..1, and otherwise in the task's own units."""
    factor = 100 if lesions.scale.is_unit else 1
    return [factor * loss.cost, factor * loss.low, factor * loss.high]


def _written(lesions: Lesions, loss: Loss) -> str:
    values = _shown(lesions, loss)
    if lesions.scale.is_unit:
        cost, low, high = (f"{value:.1f}" for value in values)
    else:
        cost, low, high, _ = in_own_units(*values, loss.before, digits=3)
    return f"{cost} ({low} to {high})" if lesions.scale.is_random else cost


def _unit(lab: Lab, lesions: Lesions, measure: Measure) -> str:
    return f"points of {measure}" if lesions.scale.is_unit else lab.task.score_name


def _listed(nodes: list[int]) -> str:
    return ", ".join(map(str, nodes)) or "none"


def _about_nodes(lab: Lab, lesions: Lesions) -> str:
    sentences = [f"Nodes that matter: {_listed(lesions.nodes_that_matter('node'))}."]
    if not lab.genome.kind.is_full:
        pruned = [node for node in range(len(lab.genome.genes)) if node not in lab.network.nodes["id"]]
        sentences.append(f"Those that can't reach an output: {_listed(pruned)}.")
    if lab.genome.plan.camera:
        sentences.append(f"Pixels that matter, by node: {_listed(lesions.nodes_that_matter('pixel'))}.")
    elif len(lab.network.sensors):
        names = ", ".join(one.name for one in lesions.that_matter("pixel"))
        sentences.append(f"Inputs that matter, the costliest first: {names or 'none'}.")
    return " ".join(sentences)


def _about_gas(lab: Lab, lesions: Lesions) -> str:
    all_gas = lesions.all_gas
    if not all_gas:
        return "No gas can reach an output, so it does not need gas."
    of = "" if lesions.scale.is_unit else "of its "
    costs = " and ".join(
        f"{_written(lesions, all_gas.losses[measure])} {of}{_unit(lab, lesions, measure)}"
        for measure in lesions.measures
    )
    verdict = "needs" if all_gas.matters else "does not need"
    return f"It {verdict} gas: without any, it loses {costs}."


def summary_lines(lab: Lab, tally: Tally, lesions: Lesions) -> list[str]:
    """Say what the genome is, how well it does, and what matters in it."""
    genome = lab.genome
    size = f"{len(genome.genes)} nodes" if len(genome.genes) > 1 else "1 node"
    wiring = "and a node for each input" if genome.kind.is_full else f"{genome.wiring} wiring"
    what_it_is = f"Genome {genome.id}: {genome.model}, {size}, {wiring}."
    how_it_does = f"On the {lab.task.summary}: {lab.task.describe(tally)}."
    lines = [f"{what_it_is} {how_it_does}", _about_nodes(lab, lesions)]
    never_has_gas = genome.kind.is_full and not genome.kind.has_gas
    return lines if never_has_gas else [*lines, _about_gas(lab, lesions)]


def _paint_lesions(axes: Axes, title: str, lesions: Lesions, everything: list[Lesion]) -> None:
    shown = everything[:MOST_LESIONS]
    axes.axvline(0, color=LINE)
    for row, one in enumerate(shown):
        cost, low, high = _shown(lesions, one.losses[lesions.measures[0]])
        colour = VERMILION if one.matters else FAINT
        fill = VERMILION if one.matters else "white"
        margins = [[cost - low], [high - cost]]
        axes.errorbar(cost, row, xerr=margins, fmt="o", markersize=4, color=colour, markerfacecolor=fill)
    axes.set_yticks(range(len(shown)), [one.name for one in shown], size=8)
    if len(shown) < len(everything):
        title += f" (top {len(shown)} of {len(everything)})"
    axes.set(ylim=(max(len(shown), 1) - 0.4, -0.6), title=title)


def _lesions_picture(lab: Lab, lesions: Lesions) -> Picture:
    panels = {title: [one for one in lesions.each if one.part in parts] for title, parts in PANELS.items()}
    panels = {title: found for title, found in panels.items() if found}
    height = 0.17 * min(MOST_LESIONS, len(lesions.each)) + 0.9
    figure, grid = new_figure(WIDTH, height, 1, len(panels), sharex=True, squeeze=False)
    measure = lesions.measures[0]
    for axes, (title, found) in zip(grid.flat, panels.items(), strict=True):
        has_only_senses = all(one.part == "pixel" for one in found)
        _paint_lesions(axes, "senses" if has_only_senses else title, lesions, found)
        axes.set_xlabel(f"{measure} lost (points)" if lesions.scale.is_unit else f"{lab.task.score_name} lost")
    of_what = "success or of its score" if lesions.scale.is_unit else lab.task.score_name
    intervals = ", with 95% intervals" if lesions.scale.is_random else ""
    caption = f"What switching off each part costs{intervals}. "
    caption += f"Filled points surely cost over a hundredth of its {of_what}."
    return Picture("lesions", caption, figure)


def lesions_section(lab: Lab, lesions: Lesions) -> Section:
    """Show what each part of a network is worth."""
    rows = []
    for one in lesions.each:
        costs = [_written(lesions, one.losses[measure]) for measure in lesions.measures]
        rows.append([one.name, *costs, "yes" if one.matters else ""])
    interval = " (95% interval)" if lesions.scale.is_random else ""
    cost_headings = [f"{_unit(lab, lesions, measure)} lost{interval}" for measure in lesions.measures]
    table = Table("Every lesion", ["part", *cost_headings, "matters"], rows)
    trials = f"same {lesions.trials:,} trials" if lesions.scale.is_random else "one trial that the task has"
    text = f"Each part is switched off alone, for the {trials}. "
    text += "Two parts that can stand in for each other will both look idle."
    if lab.problem.is_slow:
        text += " Single links are not tried, since these trials are slow."
    elif lesions.untried_links:
        text += f" The lightest {lesions.untried_links:,} links are not tried."
    return Section("Lesions", [text], [_lesions_picture(lab, lesions)], [table])


def network_sections(lab: Lab) -> list[Section]:
    """Return a whole report, for a task that has nothing of its own to show."""
    lesions = lesion(lab, most_trials=OWN_TASKS_TRIALS)
    [trace] = lab.traces(lab.trials(1))
    scores = lab.usual_scores(lab.problem.evaluation_trials)
    tally = Tally.of(scores, lesions.scale.success_from).on(lesions.scale)
    pictures = [
        network_picture(network_geometry(lab.genome, lab.network)),
        activity_picture(lab.genome, lab.network, trace, tick_s=None),
    ]
    return [
        Section("In short", summary_lines(lab, tally, lesions)),
        Section("The network", pictures=pictures),
        lesions_section(lab, lesions),
    ]
