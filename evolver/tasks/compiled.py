"""What all tasks share whose world is compiled together with the network."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Sequence
from typing import TYPE_CHECKING, ClassVar

from evolver.core.network_task import NetworkTask
from protocol.genome import Genome
from protocol.maths import Records

if TYPE_CHECKING:
    from evolver.analysis.lab import WorldLab
    from evolver.analysis.winners import OwnColumns
    from evolver.core.conditions import Condition
    from evolver.core.problem import Problem
    from evolver.drawing.section import Section
    from evolver.search.seam import Evaluate
    from sim.engine.world import World


class CompiledTask(NetworkTask):
    """A task in one of `sim`'s worlds. Given `io`, `world` and `rules`, it supplies the rest of the seam."""

    score_counts: ClassVar[bool] = True  # false if the score only leads the way to success

    @abstractmethod
    def world(self) -> World:
        """Return the functions that run the task's trials."""

    @abstractmethod
    def rules(self) -> Records:
        """Return the settings of that world, in the form that compiled code reads."""

    def simulator(self, workers: int) -> Evaluate:
        """Return what scores genomes in that world."""
        from evolver.scoring.simulator import Simulator

        return Simulator(self.species, self.world(), self.rules(), workers, self.own_files.values())

    def problem(self, workers: int) -> Problem:
        from evolver.core.problem import Problem
        from evolver.core.validation.rules import rule_for_success

        rule = rule_for_success(self.settings.stop, score_counts=self.score_counts)
        return Problem(self.species.layout, self.simulator(workers), rule)

    def lab(self, genome: Genome, workers: int) -> WorldLab:
        """Return the means to run one genome in this world, tick by tick or with parts switched off."""
        from evolver.analysis.lab import WorldLab

        return WorldLab(self, genome, self.world(), self.rules(), workers)

    def report_sections(self, genome: Genome, workers: int) -> list[Section]:
        from evolver.analysis.sections import network_sections

        return network_sections(self.lab(genome, workers))

    @classmethod
    def winner_columns(cls) -> OwnColumns:
        """Return what this task adds to the tables of an experiment's winners."""
        from evolver.analysis.winners import OwnColumns

        return OwnColumns()

    @classmethod
    def experiment_sections(cls, conditions: Sequence[Condition], workers: int) -> list[Section]:
        from evolver.analysis.winners import Winner, winners_section, winning_runs

        runs = winning_runs(conditions)
        winners = {}
        for name, task, _ in conditions:
            assert isinstance(task, CompiledTask)
            winners[name] = [Winner.examine(run, task.lab(run.load_genome(), workers)) for run in runs[name]]
        return [winners_section(winners, cls.winner_columns())]
