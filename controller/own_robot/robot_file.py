"""The user's file that reads a robot's inputs, applies its outputs, and stops it."""

import inspect
import sys
from numbers import Real
from pathlib import Path
from types import ModuleType
from typing import Any

from protocol.genome import GYM_PREFIX, Genome
from protocol.support.errors import UserError
from protocol.user_code.loading import MODULE_PREFIX, Source

SLOWEST_HZ = 0.1
FASTEST_HZ = 1000.0
MOST_STEPS_PER_TICK = 16
FUNCTIONS = {"read": [], "apply": ["outputs"], "stop": []}
OPTIONAL_FUNCTIONS: dict[str, list[str]] = {"start": []}


def _takes(function: Any, count: int) -> bool:
    """A coroutine or a generator would do nothing when called, and so pass for a stop that had worked."""
    is_lazy = inspect.iscoroutinefunction(function) or inspect.isgeneratorfunction(function)
    try:
        inspect.signature(function).bind(*range(count))
    except TypeError:
        return False
    except ValueError:  # a library's own function may not tell
        return True
    return not is_lazy


def _usual_steps_per_tick(genome: Genome) -> int:
    """Return the steps that the network took on each observation, as far as the genome tells."""
    return genome.kind.steps_to_answer if genome.task.startswith(GYM_PREFIX) and not genome.behaviours else 1


class RobotFile:
    """Making one runs nothing."""

    tick_hz: float  # these two from `load` on
    steps_per_tick: int

    def __init__(self, source: Source) -> None:
        self.source = source
        self._module = ModuleType(f"{MODULE_PREFIX}robot")
        self._module.__file__ = source.path

    def has(self, name: str) -> bool:
        """Return whether the file has got as far as to define this function properly."""
        return _takes(getattr(self._module, name, None), len((FUNCTIONS | OPTIONAL_FUNCTIONS)[name]))

    def function(self, name: str) -> Any:
        """Return one of the file's functions."""
        return getattr(self._module, name)

    def load(self, genome: Genome) -> None:
        """Run the file, and check what it defines."""
        sys.path.append(str(Path(self.source.path).parent))
        sys.modules[self._module.__name__] = self._module
        exec(compile(self.source.text, self.source.path, "exec"), vars(self._module))
        optional = {name: given for name, given in OPTIONAL_FUNCTIONS.items() if hasattr(self._module, name)}
        for name, arguments in (FUNCTIONS | optional).items():
            if not self.has(name):
                raise self.source.blame(None, f"it should define {name}({', '.join(arguments)}), as a plain function")
        self.tick_hz = self._number("TICK_HZ", genome.robot and genome.robot.tick_hz, SLOWEST_HZ, FASTEST_HZ)
        steps = self._number("STEPS_PER_TICK", _usual_steps_per_tick(genome), 1, MOST_STEPS_PER_TICK)
        self.steps_per_tick = round(steps)

    def _number(self, name: str, default: object, least: float, most: float) -> float:
        value = getattr(self._module, name, default)
        if not (isinstance(value, Real) and least <= float(value) <= most):
            raise self.source.blame(None, f"it should set {name} to a number from {least:g} to {most:g}")
        return float(value)

    def explain(self, error: BaseException) -> UserError:
        """Return one line for whatever the file's code has raised, even SystemExit."""
        if isinstance(error, UserError):
            return error
        at_line = self.source.explain(error) if isinstance(error, Exception) else None
        return at_line or self.source.blame(None, f"{type(error).__name__}: {error}")
