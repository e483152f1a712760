"""The seam between tasks and searches: what to evolve, how to score it, and when it is solved."""

from dataclasses import dataclass, field, replace

from evolver.core.validation import StoppingRule
from evolver.scoring.intervals import Scale
from evolver.scoring.measure import Tally, measure
from evolver.search.seam import Evaluate
from protocol.layout import Layout
from protocol.networks.kind import Genes
from sim.random import Stream


@dataclass(frozen=True)
class Problem:
    """A task as a search meets it."""

    layout: Layout  # the shape of its genomes
    evaluate: Evaluate  # it scores genomes in trials; a score depends on the genome and the trial alone
    rule: StoppingRule  # it picks the genome to export, and says when the task is solved
    noisy: bool = True  # whether trials differ from one another
    report_trials: int = 50_000  # that measure a run's result
    evaluation_trials: int = 20_000  # that `evolver evaluate` runs, unless it is told otherwise
    scale: Scale = field(default_factory=Scale)

    def trials_for(self, wanted: int) -> int:
        """Return how many trials are worth running. Where all are the same, one says everything."""
        return wanted if self.noisy else 1

    def measure(self, genes: Genes, trials: int, rng: Stream) -> Tally:
        """Run a genome in fresh trials, and tally them on the scale of this task's scores."""
        tally = measure(self.evaluate, genes, self.trials_for(trials), rng)
        return replace(tally, scale=self.scale)
