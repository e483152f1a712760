"""The part of an experiment's report that says what matters in each winning network."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np

from evolver.analysis.lab import Lab
from evolver.analysis.lesions import Lesions, lesion
from evolver.core.conditions import Condition, ConditionRun
from evolver.drawing.section import Section
from evolver.scoring.measure import Tally
from evolver.scoring.wording import in_own_units
from evolver.support.tables import Table

TRIALS = 1024

Columns: TypeAlias = dict[str, str]  # the cells of one row, by their headings


class Winner(NamedTuple):
    """A run's genome, taken apart."""

    run: ConditionRun
    lab: Lab
    lesions: Lesions

    @classmethod
    def examine(cls, run: ConditionRun, lab: Lab) -> "Winner":
        """Lesion the nodes, senses and gases of the run's genome, which is in the lab."""
        return cls(run, lab, lesion(lab, ("node", "pixel", "gas"), TRIALS))


class OwnColumns(NamedTuple):
    """What a task adds to the tables of winners."""

    of_winner: Callable[[Winner], Columns] = lambda winner: {}
    of_condition: Callable[[list[Columns]], Columns] = lambda rows: {}  # given the rows of its winners
    note: str = ""


def winning_runs(conditions: Sequence[Condition]) -> dict[str, list[ConditionRun]]:
    """Return each condition's solved runs. If no run was solved, as where a score never reaches 1, all count."""
    solved = {condition.name: [run for run in condition.runs if run.solved] for condition in conditions}
    if any(solved.values()):
        return solved
    return {condition.name: condition.runs for condition in conditions}


def _winner_row(condition: str, winner: Winner, own: OwnColumns, senses: str) -> Columns:
    return {
        "condition": condition,
        "repeat": str(winner.run.repeat),
        "genome": winner.lab.genome.id,
        "success": "" if winner.run.success is None else f"{winner.run.success:.1%}",
        "score": f"{winner.run.score:.3f}" if winner.lesions.scale.is_unit else in_own_units(winner.run.score)[0],
        **own.of_winner(winner),
        "nodes that matter": str(len(winner.lesions.that_matter("node"))),
        senses: str(len(winner.lesions.that_matter("pixel"))),
        "needs gas": "yes" if winner.lesions.needs_gas else "",
    }


def _median_and_range(rows: list[Columns], heading: str) -> str:
    counts = [int(row[heading]) for row in rows]
    return f"{np.median(counts):g} ({min(counts)} to {max(counts)})"


def _condition_row(condition: str, rows: list[Columns], own: OwnColumns, senses: str) -> Columns:
    need_gas = Tally(len(rows), sum(row["needs gas"] == "yes" for row in rows))
    return {
        "condition": condition,
        "winners": str(len(rows)),
        **own.of_condition(rows),
        "nodes that matter": _median_and_range(rows, "nodes that matter"),
        senses: _median_and_range(rows, senses),
        "need gas": "{} ({:.0%} to {:.0%})".format(need_gas.successes, *need_gas.interval),
    }


def _table(title: str, rows: list[Columns], note: str = "") -> Table:
    return Table(title, list(rows[0]), [list(row.values()) for row in rows], note)


def winners_section(winners: dict[str, list[Winner]], own: OwnColumns) -> Section:
    """Tabulate the winners of each condition, of which there must be at least one in all."""
    everyone = [winner for of_condition in winners.values() for winner in of_condition]
    senses = "pixels that matter" if everyone[0].lab.genome.plan.camera else "inputs that matter"
    winner_rows = []
    condition_rows = []
    for condition, of_condition in winners.items():
        rows = [_winner_row(condition, winner, own, senses) for winner in of_condition]
        winner_rows += rows
        if rows:
            condition_rows.append(_condition_row(condition, rows, own, senses))
    notes = ["The parts that matter are given as a median and a range.", own.note]
    if not any(winner.run.solved for winner in everyone):
        notes.append("No run was solved, so the winners are the best genomes of all the runs.")
    overview = _table("By condition", condition_rows, " ".join(filter(None, notes)))
    return Section("The winners", tables=[overview, _table("Each winner", winner_rows)])
