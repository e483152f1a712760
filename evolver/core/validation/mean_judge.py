"""Which genome to export, and when to stop, for a task whose scores are in units of its own and vary by chance."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from evolver.core.validation.rules import Champion
from evolver.scoring.measure import Tally, measure
from evolver.search.seam import Evaluate
from protocol.networks.kind import Genes
from sim.random import Stream

EFFORT_PER_TRIAL = 32  # a challenge may take one trial for this many that the run has spent


class Heats(NamedTuple):
    """How many trials a genome has had after each heat. It may be dropped after any."""

    totals: tuple[int, ...]
    test: int  # the least that can show the goal to be met


SLOW_HEATS = Heats((2, 6, 16, 40, 100, 200, 400), test=100)
FAST_HEATS = Heats((16, 64, 256, 1024, 4096, 16_384), test=1024)


@dataclass(frozen=True)
class MeanJudge:
    """Judges genomes by their mean score in fresh trials. Adding to the scores, or scaling them, changes nothing."""

    goal: float  # infinite if there is none
    confidence: float
    heats: Heats

    def _topped_up(self, tally: Tally, genes: Genes, total: int, evaluate: Evaluate, rng: Stream) -> Tally:
        return tally + measure(evaluate, genes, max(total - tally.trials, 0), rng, self.goal)

    def _shows_goal(self, tally: Tally) -> bool:
        margin = stdtrit(tally.trials - 1, self.confidence) * tally.standard_error
        return tally.trials >= self.heats.test and tally.mean_score - margin >= self.goal

    def judge(self, champion: Champion | None, genes: Genes, effort: int, evaluate: Evaluate, rng: Stream) -> Champion:
        """Try a challenger, and return the champion after that.

        It goes on for as long as its mean meets the goal. Otherwise its trials grow with the run's `effort`, so that
        a short run spends little here. With an effort of 0, nothing but the goal counts.
        """
        if champion and np.array_equal(genes, champion.genes):
            return champion
        tally = Tally()
        for total in self.heats.totals:
            tally = self._topped_up(tally, genes, total, evaluate, rng)
            if self._shows_goal(tally):
                return Champion(genes, tally, solved=True)
            if tally.mean_score >= self.goal:
                continue
            is_behind = champion and tally.mean_score + tally.standard_error < champion.tally.mean_score
            if is_behind or total * EFFORT_PER_TRIAL >= effort:
                break
        if not champion:
            return Champion(genes, tally)
        # A champion was picked for its luck too, which fresh trials wear off.
        if tally.trials > champion.tally.trials and effort:
            recount = self._topped_up(champion.tally, champion.genes, tally.trials, evaluate, rng)
            champion = replace(champion, tally=recount)
        is_better = tally.mean_score > champion.tally.mean_score
        has_had_enough = tally.trials >= champion.tally.trials or 0 < effort <= tally.trials * EFFORT_PER_TRIAL
        return Champion(genes, tally) if is_better and has_had_enough else champion
