"""The seam that every task fills.

A run is put on disk before numba, SciPy and matplotlib are loaded, so that it can be resumed however soon it is
killed. That needs the task. So this module, and each task's own `task.py`, import those only inside methods.
"""

from __future__ import annotations

import copy
import secrets
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Executor
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Self, TypeAlias

from evolver.core.settings import PRESETS, Settings, Values
from evolver.support.tables import Table
from protocol.genome import Genome, Role, Species
from protocol.support.errors import UserError
from protocol.user_code.loading import Source
from protocol.user_code.own_files import flag_for, is_edited

if TYPE_CHECKING:
    from evolver.core.conditions import Condition
    from evolver.core.problem import Problem
    from evolver.core.rig_analyses import RigAnalyses
    from evolver.drawing.section import Section
    from evolver.scoring.measure import Tally
    from sim.random import Stream

RANDOM_SEEDS = 10**9

Workers: TypeAlias = int | Executor  # a number of this computer's cores, or a cluster


class Assessment(NamedTuple):
    """How a genome did in fresh trials."""

    scores: Tally
    successes: Tally  # the same tally, unless the task has a success that its score doesn't show
    details: dict[str, Any]  # whatever else the task measures, for `evaluate --json`
    text: str


class Task(ABC):
    """A task, together with the settings of one run of it.

    A new task sets `name` and `settings_type`, and defines `species`, `problem` and `report_sections`. All else has a
    default. Most start from `NetworkTask` or `CompiledTask`, which supply some of those three.
    """

    name: ClassVar[str]  # as `--task` takes it
    settings_type: ClassVar[type[Settings]] = Settings
    presets: ClassVar[dict[str, Values]] = PRESETS  # the first key of each is one that no file may undo
    has_success: bool = True  # whether a trial scores from 0 to 1, and succeeds at 1; if not, it only has a score
    score_name: ClassVar[str] = "score"
    counts_episodes: ClassVar[bool] = False  # whether effort is shown in episodes, and not in evaluations

    def __init__(self, settings: Settings) -> None:
        """Take settings of the class's `settings_type`."""
        self.settings = settings

    # Its name and its settings

    @classmethod
    def names(cls) -> list[str]:
        """Return the names to list for users. A class may stand for a whole family of tasks."""
        return [cls.name]

    @classmethod
    def answers_to(cls, name: str) -> bool:
        """Say whether the task of this name is one of this class's."""
        return name in cls.names()

    @classmethod
    def section_of(cls, name: str) -> str:
        """Return the name of the section of the settings that the genomes of this task carry, if it has one."""
        return name

    @classmethod
    def settings_in(cls, genome: Genome) -> Values:
        """Return the settings that one of this task's genomes carries: those that it was evolved for."""
        values: Values = {"task": genome.task}
        if genome.task_settings:
            values[cls.section_of(genome.task)] = genome.task_settings
        return values

    @classmethod
    def notes_on_use(cls, genome: Genome) -> list[str]:
        """Return lines for an exported brain, on whatever the task does to its inputs and outputs."""
        return []

    @classmethod
    def read_named_files(cls, values: Values, folder: Path) -> None:
        """Replace each file's name in the task's own sections by its content, so that stored settings stand alone.

        The values are not yet checked, and may be for another task. Names are relative to `folder`.
        """

    def settings_for_rig(self, path: Path) -> Values:
        """Return the settings that describe a rig, to lay over the task's. Raise UserError if its file won't do."""
        raise UserError(f"the {self.settings.task} task runs on no rig, so it can't be evolved for {path}")

    def suitable_settings(self) -> Values:
        """Return values that suit the settings as a whole, for keys that neither the user nor a genome has set."""
        return {}

    def settings_for_own_search(self) -> Values:
        """Return the like, for a run whose search is the user's own."""
        return {}

    def budget_of(self, episodes: int) -> Values:
        """Return the suitable settings for a budget in episodes. There are none if the user has set another budget."""
        return {} if "evaluations" in self.settings.stop.model_fields_set else {"stop": {"episodes": episodes}}

    @classmethod
    def settings_type_for(cls, name: str) -> type[Settings]:
        """Return the class of the settings of the task with this name, which is one of this class's."""
        return cls.settings_type

    @property
    def world_sections(self) -> list[str]:
        """The sections of the settings that describe the world, and not the search or the network."""
        return [name for name in type(self.settings).model_fields if name not in Settings.model_fields]

    def sections_unknown_to(self, genome: Genome) -> list[str]:
        """Return the sections of the world that this genome is too old to have recorded."""
        return []

    def with_settings(self, **changes: object) -> Self:
        """Return the same task with these settings, or whole sections, replaced. They are not checked."""
        changed = copy.copy(self)
        changed.settings = self.settings.model_copy(update=changes)
        return changed

    def ready_to_run(self) -> Self:
        """Return the task with a seed, which is drawn if it has none. Raise UserError if it can't be evolved."""
        self.species  # noqa: B018  (a task that can't be set up is refused before its run has a folder)
        if self.settings.seed is not None:
            return self
        return self.with_settings(seed=secrets.randbelow(RANDOM_SEEDS))

    # What evolves, and how it is scored

    @property
    @abstractmethod
    def species(self) -> Species:
        """All of the task's genomes but their genes: the kind of network, and the world that it is for."""

    @abstractmethod
    def problem(self, workers: int) -> Problem:
        """Return the task as a search meets it. Scoring may use up to `workers` threads."""

    def problem_on(self, cluster: Executor) -> Problem:
        """Return the same, with its trials run by a cluster. Raise UserError if they are too short for that."""
        raise UserError(f"the {self.settings.task} task is compiled, and faster on one computer than on a cluster")

    def with_any_scores(self) -> Self:
        """Return the task as it is once a score has shown that its presumed scale of 0..1 was wrong."""
        changed = copy.copy(self)
        changed.has_success = False
        return changed

    def check_can_simplify(self, path: Path) -> None:
        """Raise UserError, naming the genome's file, if this task's genomes can't be made smaller."""

    def act(self, step: Callable[[Any], list[float]], observation: Any) -> Any:
        """Turn an observation into an action, with a network's `step`. Raise UserError if the task has neither."""
        raise UserError(f"the {self.settings.task} task has no observations and actions; use `step`")

    # How a score is shown

    @property
    def summary(self) -> str:
        """The task in a few words, to follow "the"."""
        return f"{self.settings.task} task"

    @property
    def search_summary(self) -> str | None:
        """A sentence on what evolves and how, for a task that chooses those for its user."""
        return None

    @property
    def own_goal_score(self) -> float | None:
        """The mean score that the task itself names as its goal, if any."""
        return None

    @property
    def goal_score(self) -> float | None:
        """The mean score at which a run is solved. It is None if the goal is success, or if there is none."""
        chosen = self.settings.stop.goal
        return self.own_goal_score if chosen is None else chosen

    @property
    def success_goal(self) -> str:
        """What has been shown once a run is solved by its success."""
        from evolver.core.validation.rules import goal_of

        return goal_of(self.settings.stop)

    @property
    def goal(self) -> str | None:
        """What has been shown once a run is solved. It is None if a run goes on until its budget is spent."""
        if self.goal_score is not None:
            return f"fresh episodes show a mean {self.score_name} of at least {self.goal_score:.10g}"
        return self.success_goal if self.has_success else None

    @property
    def from_first_release(self) -> Callable[[float], float] | None:
        """What turns a score that the first release stored into today's. It is None if they are the same."""
        return None

    def describe(self, tally: Tally) -> str:
        """Say how a genome did in fresh trials, starting with the measure that tells most."""
        from evolver.scoring.measure import SCORE, SUCCESS, telling_measure

        if not tally.scale.is_unit:
            return self._describe_in_own_units(tally)
        if not tally.scale.is_random:
            return f"score {tally.mean_score:.4f}, {'not a success' if tally.failures else 'a success'}"
        success = "success {:.2%} (95% interval {:.2%} to {:.2%})".format(*tally.estimate(SUCCESS))
        if telling_measure(tally.success) == SUCCESS:
            return f"{success} in {tally.trials:,} fresh trials, mean score {tally.mean_score:.4f}"
        score = "mean score {:.4f} (95% interval {:.4f} to {:.4f})".format(*tally.estimate(SCORE))
        return f"{score} and {success} in {tally.trials:,} fresh trials"

    def _describe_in_own_units(self, tally: Tally) -> str:
        from evolver.scoring.measure import SCORE
        from evolver.scoring.wording import in_own_units, with_interval

        if not tally.scale.is_random:
            return f"{self.score_name} {in_own_units(tally.mean_score)[0]}"
        return f"mean {self.score_name} {with_interval(*tally.estimate(SCORE))} in {tally.trials:,} fresh episodes"

    def assess(self, genome: Genome, problem: Problem, trials: int, rng: Stream) -> Assessment:
        """Measure a genome in fresh trials of the task's own `problem`, for `evaluate`."""
        tally = problem.measure(genome.array, trials, rng)
        return Assessment(tally, tally, {}, f"Genome {genome}, on the {self.summary}:\n{self.describe(tally)}.")

    # Reports

    @abstractmethod
    def report_sections(self, genome: Genome, workers: int) -> list[Section]:
        """Analyse a genome, and return the sections of its report. The first is a summary, and has text."""

    @classmethod
    def experiment_tables(cls, conditions: Sequence[Condition], workers: int) -> list[Table]:
        """Return tables to add to an experiment's results, given those of its conditions that are of this class."""
        return []

    @classmethod
    def experiment_sections(cls, conditions: Sequence[Condition], workers: int) -> list[Section]:
        """Return sections to add to an experiment's report, given those of its conditions that are of this class."""
        return []

    @classmethod
    def rig_analyses(cls) -> RigAnalyses | None:
        """Return what makes sense of a robot's telemetry, or None if the task runs on no robot."""
        return None

    # The user's files

    @classmethod
    def read_own_format(cls, path: Path) -> Genome | None:
        """Read a genome from a kind of file that only this task has. Return None if the file is of another kind."""
        return None

    def for_own_format(self, path: Path, config: object) -> Self | None:
        """Return the task in which to measure such a file, or None for any other. `config` is only for messages."""
        return None

    @property
    def own_files(self) -> dict[Role, Source]:
        """The user's Python files that the task runs: first the task's, and then the network's."""
        return {}

    @property
    def stored_digests(self) -> dict[Role, str]:
        """The digests that those files had when the settings were made."""
        return dict(zip(self.own_files, self.settings.code or (), strict=False))

    def edited_files(self, digests: Mapping[Role, str] | None) -> list[str]:
        """Return the names of those of the user's files that have changed since these digests were taken."""
        known = digests or {}
        edited = [source for role, source in self.own_files.items() if is_edited(known.get(role), source)]
        return [Path(source.path).name for source in edited]

    # Commands to suggest

    @property
    def own_flags(self) -> list[str | Path]:
        """The words that name the user's files again, in a command to paste."""
        return [word for role, source in self.own_files.items() for word in flag_for(role, source)]

    @property
    def resume_flags(self) -> list[str | Path]:
        """The words that `evolver run --resume` needs to go on in the same way."""
        return self.own_flags

    def next_command(self, genome: Path, rig: Path | None) -> list[str | Path]:
        """Return the words of the command to suggest when a run has saved this genome, perhaps for a rig."""
        return ["evolver", "report", genome, *self.own_flags]
