"""The list of tasks. Nothing else outside `evolver/tasks/` imports one, or knows one by name."""

from __future__ import annotations

import reprlib
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from evolver.core.settings import Settings, Values
from evolver.core.task import Task
from evolver.tasks.crayfish.task import CrayfishTask
from evolver.tasks.gantry.task import GantryTask
from evolver.tasks.given.function import ScoringFunction
from evolver.tasks.given.task import GivenTask, settings_for
from evolver.tasks.gym.environment import given_environment
from evolver.tasks.gym.task import GymTask
from evolver.tasks.in_python.task import OwnSimulator
from evolver.tasks.pattern.task import PatternTask
from evolver.tasks.user_file.task import UserTask
from evolver.tasks.user_file.task_file import load_task_file
from protocol.genome import counted_io
from protocol.support.errors import UserError, how_to_load
from protocol.support.settings import validate
from protocol.user_code.loading import Source

if TYPE_CHECKING:
    from evolver.core.rig_analyses import RigAnalyses

BUILT_IN: list[type[Task]] = [
    GantryTask,
    PatternTask,
    CrayfishTask,
    GymTask,
]
DEFAULT_TASK = GantryTask.name


def task_types() -> list[type[Task]]:
    """Return the class of every task: the built-in ones, and then those for users' simulators and files."""
    return [*BUILT_IN, GivenTask, UserTask]


def task_names() -> list[str]:
    """Return the names that can be run here, with those of the users' files that have been loaded."""
    return [name for task_type in task_types() for name in task_type.names()]


def find_task(name: object) -> type[Task] | None:
    """Return the class of the task with this name, or None. The name may come from any file or message."""
    if not isinstance(name, str):
        return None
    return next((task_type for task_type in task_types() if task_type.answers_to(name)), None)


def require_task(name: object, source: object) -> type[Task]:
    """Like `find_task`, but raise UserError for an unknown name, which came from `source`."""
    validate(Settings, {"task": name}, source)
    task_type = find_task(name)
    if not task_type:
        known = ", ".join(task_names())
        advice = f"one of your own needs {how_to_load('task')}"
        raise UserError(f"{source}: unknown task {reprlib.repr(name)} (known here: {known}); {advice}")
    return task_type


def configure(values: Values, source: object) -> Task:
    """Return the task that these settings name. Raise UserError, naming `source`, if any of them is wrong.

    One file may serve several tasks, so the sections of other tasks are checked, and then left out.
    """
    own_values = {"task": DEFAULT_TASK} | values
    task_type = require_task(own_values["task"], source)
    settings_type = task_type.settings_type_for(own_values["task"])
    others = [(other.name, other.settings_type) for other in BUILT_IN]
    others += [(name, UserTask.settings_type_for(name)) for name in UserTask.names()]
    for other_name, other_type in others:
        other_keys = other_type.model_fields.keys() - settings_type.model_fields.keys()
        other_values = {key: own_values.pop(key) for key in sorted(other_keys) if key in own_values}
        if other_values:
            validate(other_type, {"task": other_name} | other_values, source)
    return task_type(validate(settings_type, own_values, source))


class Given:
    """A function or an environment that was handed to the API as its task."""

    def __init__(self, given: Any, inputs: int | Sequence[str] | None, outputs: int | Sequence[str] | None) -> None:
        """A function's inputs and outputs are each a count, or a list of names."""
        self._simulator: OwnSimulator
        if self.is_environment(given):
            self._simulator = given_environment(given)
        elif not callable(given) or isinstance(given, type):
            kinds = "a name, a function, or an environment with reset, step and the two spaces"
            raise UserError(f"task should be {kinds}, not {reprlib.repr(given)}")
        elif inputs is None or outputs is None:
            raise UserError("a function needs `inputs` and `outputs`: how many the brain has, or their names")
        else:
            self._simulator = ScoringFunction(given, *counted_io(inputs, outputs, "task"))
        self.settings = settings_for(self._simulator)

    @staticmethod
    def is_environment(given: object) -> bool:
        """Say whether this is an object with what Gymnasium's environments have."""
        parts = ("reset", "step", "observation_space", "action_space")
        return all(hasattr(given, name) for name in parts) and not isinstance(given, type)

    def attached_to(self, task: Task) -> Task:
        """Return the task, which has `settings` among its own, ready to run."""
        assert isinstance(task, GivenTask)
        return task.with_simulator(self._simulator)


def rig_analyses_for(name: object) -> RigAnalyses:
    """Return what makes sense of the telemetry of this task's robot. Raise UserError if there is no such thing."""
    task_type = find_task(name)
    analyses = task_type.rig_analyses() if task_type else None
    if not analyses:
        raise UserError(f"the task {reprlib.repr(name)} has no robot that is known here")
    return analyses


def load_task(source: Source, uncompiled: bool = False) -> str:
    """Run a user's file, and add its task to the catalogue. Return the task's name, which is the file's."""
    if ":" in source.name or any(task_type.answers_to(source.name) for task_type in BUILT_IN):
        raise source.blame(None, f"{source.name} could be taken for a built-in task; rename the file")
    load_task_file(source, uncompiled)
    return source.name
