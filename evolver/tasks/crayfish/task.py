"""The crayfish as a task."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar, Self

from pydantic import Field

from evolver.core.settings import MAX_COUNT, Settings, Values
from evolver.core.task import Assessment, Task
from evolver.support.tables import Table
from evolver.tasks.crayfish.structure_file import is_table, read_coefficients, read_structure
from protocol.genome import CRAYFISH, Genome, Species
from protocol.networks.inhibition import MODEL, structure_of
from protocol.support.errors import UserError
from sim.worlds.crayfish.settings import BEHAVIOURS, Crayfish

if TYPE_CHECKING:
    from evolver.core.conditions import Condition
    from evolver.core.problem import Problem
    from evolver.drawing.section import Section
    from evolver.scoring.measure import Tally
    from sim.random import Stream

REPORT_LIVES = 10_000

# There is no level of success to stop at, so its searches run for a set number of generations.
CRAYFISH_PRESETS: dict[str, Values] = {
    "default": {"search": {"method": "distribution", "side": 14, "trials": 48}, "stop": {"generations": 80}},
    "paper": {
        "search": {"method": "thesis", "side": 10, "trials": 100},
        "stop": {"rule": "paper", "generations": 80, "evaluations": MAX_COUNT},
    },
}


class CrayfishSettings(Settings):
    """The settings of a run, with the crayfish's world."""

    search_methods: ClassVar[tuple[str, ...]] = ("distribution", "thesis")

    crayfish: Crayfish = Field(default_factory=Crayfish)


def _species_for(world: Crayfish) -> Species:
    return Species(
        model=MODEL,
        behaviours=BEHAVIOURS,
        structures=len(world.open_contexts) or 1,
        task=CRAYFISH,
        task_settings=world.model_dump(exclude_none=True),
    )


class CrayfishTask(Task):
    """Eat, and escape a predator. A genome is a structure: how strongly each behaviour inhibits each other."""

    name = CRAYFISH
    settings_type = CrayfishSettings
    presets = CRAYFISH_PRESETS
    has_success = False
    settings: CrayfishSettings

    @classmethod
    def read_named_files(cls, values: Values, folder: Path) -> None:
        world = values.get("crayfish")
        contexts = world.get("contexts") if isinstance(world, dict) else None
        if not isinstance(contexts, list):
            return
        for context in contexts:
            if isinstance(context, dict) and isinstance(context.get("structure"), str):
                context["structure"] = read_structure(folder / context["structure"]).tolist()

    def ready_to_run(self) -> Self:
        if not self.settings.crayfish.open_contexts:
            raise UserError("every context has a structure, so there is nothing to evolve")
        return super().ready_to_run()

    @property
    def species(self) -> Species:
        return _species_for(self.settings.crayfish)

    def problem(self, workers: int) -> Problem:
        from evolver.core.problem import Problem
        from evolver.core.validation.rules import StoppingRule, last_leader_rule, score_rule
        from evolver.tasks.crayfish.pond import Pond

        pond = Pond(self.settings.crayfish, workers)
        rule: StoppingRule = last_leader_rule if self.settings.stop.rule == "paper" else score_rule
        return Problem(self.species.layout, pond, rule, report_trials=REPORT_LIVES, scale=pond.scale)

    def check_can_simplify(self, path: Path) -> None:
        raise UserError(f"{path}: a structure has a fixed size, so there is nothing to simplify")

    @property
    def summary(self) -> str:
        world = self.settings.crayfish
        return f"crayfish task, {world.environment} environment, {world.fitness} fitness"

    def describe(self, tally: Tally) -> str:
        low, high = tally.score_interval
        return f"fitness {tally.mean_score:.4g} (95% interval {low:.4g} to {high:.4g}) in {tally.trials:,} fresh lives"

    def assess(self, genome: Genome, problem: Problem, trials: int, rng: Stream) -> Assessment:
        from evolver.tasks.crayfish.pond import Pond

        assert isinstance(problem.evaluate, Pond)
        scores, mean_steps, survivors = problem.evaluate.measure(genome.array, trials, rng)
        text = (
            f"Genome {genome}, on the {self.summary}:\n{self.describe(scores)}. "
            f"It lived {mean_steps:,.0f} steps on average, and to the end in {survivors}."
        )
        return Assessment(scores, survivors, {"mean_steps": mean_steps}, text)

    def report_sections(self, genome: Genome, workers: int) -> list[Section]:
        from evolver.tasks.crayfish.pond import Pond
        from evolver.tasks.crayfish.report.sections import genome_sections

        return genome_sections(self, Pond(self.settings.crayfish, workers), genome)

    @classmethod
    def experiment_tables(cls, conditions: Sequence[Condition], workers: int) -> list[Table]:
        from evolver.tasks.crayfish.study.tables import Study

        return Study(conditions, workers).tables()

    @classmethod
    def experiment_sections(cls, conditions: Sequence[Condition], workers: int) -> list[Section]:
        from evolver.tasks.crayfish.report.sections import study_sections
        from evolver.tasks.crayfish.study.tables import Study

        return study_sections(Study(conditions, workers))

    @classmethod
    def read_own_format(cls, path: Path) -> Genome | None:
        if not is_table(path):
            return None
        structure = structure_of(read_coefficients(path))
        return _species_for(Crayfish()).with_genes(structure[None])

    def for_own_format(self, path: Path, config: object) -> Self | None:
        """A table is measured as it is: by its own coefficients, and not just the levels nearest to them."""
        if not is_table(path):
            return None
        world = self.settings.crayfish
        if not world.open_contexts:
            raise UserError(f"{config}: every context has a structure, so none is left for {path}")
        table = read_coefficients(path).tolist()
        contexts = [{"name": context.name, "structure": context.structure or table} for context in world.all_contexts]
        return self.with_settings(crayfish=Crayfish.model_validate(world.model_dump() | {"contexts": contexts}))
