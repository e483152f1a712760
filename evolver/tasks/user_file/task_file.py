"""A task from a user's file: checking it, and running it in plain Python."""

import inspect
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, replace
from functools import partial
from types import ModuleType
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evolver.core.network_task import NetworkTaskSettings
from evolver.core.settings import LARGEST_GOAL
from evolver.tasks.in_python.brains import EpisodeBrain, RandomBrain
from evolver.tasks.user_file.parameters import MAX_STEPS, Parameters, declared_parameters, settings_with, with_lookups
from evolver.tasks.user_file.state import LearningState, PlainState, first_state_type, learnt_state_type
from protocol.genome import Io, IoNames, counted_io
from protocol.layout import MAX_INPUTS
from protocol.networks.machinery.soundness import FINITE_INPUTS, is_finite
from protocol.networks.wiring import MAX_OUTPUTS
from protocol.user_code.blame import error_in
from protocol.user_code.captures import nested_code
from protocol.user_code.code_hash import CodeHash
from protocol.user_code.loading import Source, execute, explained, file_names, loading
from protocol.user_code.watchdog import watched
from sim.worlds.scalar.dice import uniform

LIMITS = {"INPUTS": (0, MAX_INPUTS), "OUTPUTS": (1, MAX_OUTPUTS), "STEPS": (1, MAX_STEPS)}
FUNCTIONS = {"start": ["state"], "sense": ["state", "inputs"], "step": ["state", "outputs"], "score": ["state"]}
DRAWING = {"draw_scene": ["state", "pen"]}
TRY_OUT_TRIALS = 4
TRY_OUT_STEPS = 2000
_FOR_RANDOMNESS = "use uniform(state, low, high), from evolver"


def as_values(parameters: Parameters) -> NDArray[np.float64]:
    """Return parameters in the form in which a task's functions look them up."""
    return np.array(list(parameters.values()), np.float64)


@contextmanager
def _running(source: Source, parameters: Parameters) -> Iterator[None]:
    """Run a task's functions in plain Python, with these values of its parameters."""
    if parameters:
        from sim.worlds.scalar.parameters import using  # it needs numba, which is slow to load

    with explained(source), using(as_values(parameters)) if parameters else nullcontext():
        yield


@dataclass(frozen=True)
class TaskFile:
    """A user's file that has been run, and has passed its checks."""

    source: Source
    module: ModuleType
    io: Io
    names: IoNames | None
    defaults: Parameters
    settings_type: type[NetworkTaskSettings]
    state_type: np.dtype[Any]
    uncompiled: bool
    is_random: bool
    may_be_unit: bool  # false if it names a goal or says that it has none, or has scored outside 0..1

    @property
    def goal(self) -> float | None:
        """The mean score that the file names as its goal, if any."""
        goal = getattr(self.module, "GOAL_SCORE", None)
        return None if goal is None else float(goal)

    def steps(self, parameters: Parameters) -> int:
        """Return the most steps that a trial takes."""
        return int(parameters.get("STEPS", self.module.STEPS))

    def play(
        self,
        brain: EpisodeBrain,
        key: int,
        parameters: Parameters,
        watch: Callable[[PlainState], bool] = lambda state: False,
    ) -> float | None:
        """Play the trial with this key in plain Python, as `sim.worlds.scalar.world` does for one lane.

        `watch` is shown the state after each step. If it returns True, the trial is left there, with no score.
        """
        module = self.module
        state = PlainState(self.state_type)
        state.dice = key
        with _running(self.source, parameters):
            module.start(state)
            for _ in range(self.steps(parameters)):
                inputs = np.zeros(self.io.inputs)
                module.sense(state, inputs)
                if not is_finite(inputs):
                    raise error_in(module.sense, FINITE_INPUTS)
                is_over = module.step(state, np.array(brain.step(inputs)))
                if not isinstance(is_over, bool | np.bool_):
                    raise error_in(module.step, "should return True when a trial is over, else False")
                state.tick += 1
                if watch(state) and not is_over:
                    return None
                if is_over:
                    break
            score = module.score(state)
        if not (isinstance(score, int | float | np.number | np.bool_) and is_finite(score)):
            raise error_in(module.score, f"should return a number that is finite in float32, not {score}")
        return float(score)


TASKS: dict[str, TaskFile] = {}


def _with_arrays(file: TaskFile) -> TaskFile:
    """Find out which fields `start` makes arrays of."""
    state = LearningState(file.state_type)
    with _running(file.source, file.defaults):
        file.module.start(state)
    return replace(file, state_type=learnt_state_type(file.source, file.state_type, state))


@np.errstate(all="ignore")  # a NaN gets a message of its own
def _tried_out(file: TaskFile, brains: list[RandomBrain]) -> TaskFile:
    """Play a few trials in plain Python, where a mistake has a line. `brains` gets each one's brain as it begins."""
    file = _with_arrays(file)

    def play(brain: RandomBrain) -> float | None:
        brains.append(brain)
        return file.play(brain, brain.trial, file.defaults, lambda state: state.tick > TRY_OUT_STEPS)

    for trial in range(TRY_OUT_TRIALS):
        brain = RandomBrain(file.io, trial)
        brain.score = play(brain)
    if not brains[0].is_repeated_by(play):
        reason = "began the same trial twice, and it went differently"
        raise error_in(file.module.start, f"{reason}; keep all that changes in the state, and {_FOR_RANDOMNESS}")
    has_strayed = any(brain.score is not None and not 0 <= brain.score <= 1 for brain in brains)
    return replace(file, may_be_unit=file.may_be_unit and not has_strayed)


def _check_constants(source: Source, module: ModuleType) -> None:
    for name, (least, most) in LIMITS.items():
        value = getattr(module, name, None)
        may_be_named = name != "STEPS"
        count = len(value) if may_be_named and isinstance(value, tuple | list) else value
        if type(count) is not int or not least <= count <= most:
            wanted = f"a whole number from {least} to {most:,}" + (", or that many names" if may_be_named else "")
            raise source.blame(None, f"{name} should be {wanted}, not {value!r}")
    goal = getattr(module, "GOAL_SCORE", None)
    if not (goal is None or (isinstance(goal, int | float | np.number) and abs(float(goal)) <= LARGEST_GOAL)):
        raise source.blame(None, f"GOAL_SCORE should be a number or None, not {goal!r}")


def _check_functions(source: Source, module: ModuleType) -> None:
    optional = {name: arguments for name, arguments in DRAWING.items() if hasattr(module, name)}
    for name, arguments in (FUNCTIONS | optional).items():
        function = getattr(module, name, None)
        advice = f"it should define {name}({', '.join(arguments)})"
        if not inspect.isfunction(function):
            raise source.blame(None, advice)
        if function.__code__.co_argcount != len(arguments):
            raise source.blame(function.__code__.co_firstlineno, advice)


def _can_draw_random_numbers(module: ModuleType) -> bool:
    """Say whether any path through the task's functions leads to its dice, however rarely it is taken."""
    reached = CodeHash({name: getattr(module, name) for name in FUNCTIONS}, {}, exact=True)
    names = {
        name for function in reached.functions for code in nested_code(function.__code__) for name in code.co_names
    }
    return bool({"dice", "uniform"} & names) or any(function is uniform for function in reached.borrowed)


def load_task_file(source: Source, uncompiled: bool) -> None:
    """Run a user's file, check it, and add it to `TASKS`. Raise UserError, naming the line, for any mistake."""
    with loading(source, TASKS):
        parts = (*LIMITS, "STATE", "GOAL_SCORE", *FUNCTIONS)
        module = execute(source, parts, _FOR_RANDOMNESS, partial(with_lookups, source))
        _check_constants(source, module)
        _check_functions(source, module)
        defaults = declared_parameters(source, module)
        io, names = counted_io(module.INPUTS, module.OUTPUTS, file_names([source]))
        file = TaskFile(
            source=source,
            module=module,
            io=io,
            names=names,
            defaults=defaults,
            settings_type=settings_with(source, defaults),
            state_type=first_state_type(source, module),
            uncompiled=uncompiled,
            is_random=_can_draw_random_numbers(module),
            may_be_unit=not hasattr(module, "GOAL_SCORE"),
        )
        brains: list[RandomBrain] = []
        job = partial(_tried_out, file, brains)
        [TASKS[source.name]] = watched([job], file_names([source]), lambda: [len(brain.shown) for brain in brains])
