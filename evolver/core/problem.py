"""The seam between tasks and searches: what to evolve, how to score it, and when it is solved."""

from collections.abc import Callable
from dataclasses import dataclass, field

from evolver.core.validation.rules import StoppingRule
from evolver.scoring.intervals import Scale
from evolver.scoring.measure import Tally, measure
from evolver.search.seam import Evaluate, InputRanges
from protocol.layout import Layout
from protocol.networks.kind import Genes
from sim.random import Stream

SLOW_TRIALS = 100  # that measure a genome, where trials run in Python


@dataclass(frozen=True)
class Problem:
    """A task as a search meets it."""

    layout: Layout  # the shape of its genomes
    evaluate: Evaluate  # it scores genomes in trials; a score depends on the genome and the trial alone
    # It picks the genome to export, and says when the task is solved. With none, genomes are judged by mean score.
    rule: StoppingRule | None
    scale: Scale = field(default_factory=Scale)
    report_trials: int = 50_000  # that measure a run's result
    evaluation_trials: int = 20_000  # that `evolver evaluate` runs, unless it is told otherwise
    input_ranges: Callable[[], InputRanges] | None = None  # for a task whose inputs may be of any size
    random_play: tuple[float, ...] = ()  # the scores of a few fixed episodes, which tell one simulator from another

    @property
    def noisy(self) -> bool:
        """Whether trials differ from one another."""
        return self.scale.is_random

    @property
    def is_slow(self) -> bool:
        """Whether trials take so long that only a few can be spent on measuring."""
        return self.report_trials <= SLOW_TRIALS

    def trials_for(self, wanted: int) -> int:
        """Return how many trials are worth running. Where all are the same, one says everything."""
        return wanted if self.noisy else 1

    def measure(self, genes: Genes, trials: int, rng: Stream) -> Tally:
        """Run a genome in fresh trials, and tally them on the scale of this task's scores."""
        return measure(self.evaluate, genes, self.trials_for(trials), rng, self.scale.success_from).on(self.scale)
