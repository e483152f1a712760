"""The gantry's own columns in the tables of an experiment's winners."""

from collections import Counter

from evolver.analysis.winners import TRIALS, Columns, OwnColumns, Winner
from evolver.tasks.gantry import steering
from evolver.tasks.gantry.lab import GantryLab


def _of_winner(winner: Winner) -> Columns:
    assert isinstance(winner.lab, GantryLab)
    pairs = steering.telling_pairs(winner.lab, winner.lesions)
    return {
        "strategy": steering.strategy(pairs, winner.run.success or 0.0),
        "steering": steering.blindfold(winner.lab, TRIALS).verdict,
    }


def _of_condition(rows: list[Columns]) -> Columns:
    counts = Counter(row["strategy"] for row in rows)
    strategies = (steering.OFFSET, steering.STACKED, steering.BOTH, steering.NEITHER)
    return {
        "offset / stacked / both / neither": " / ".join(str(counts[strategy]) for strategy in strategies),
        "ballistic": str(sum(row["steering"] == "ballistic" for row in rows)),
    }


STRATEGY_COLUMNS = OwnColumns(_of_winner, _of_condition, "Offset and stacked pairs are the paper's two strategies.")
