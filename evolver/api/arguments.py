"""Checks on the arguments that several functions of the API take."""

import os
from numbers import Integral
from typing import TypeAlias

from evolver.support.limits import MAX_WORKERS
from protocol.genome import Genome
from protocol.support.errors import UserError
from protocol.system.processor import available_cores

PathLike: TypeAlias = str | os.PathLike[str]


def checked_count(name: str, value: int | None, most: int) -> int | None:
    """Return the value of the argument with this name, if it is None or from 1 to `most`."""
    if value is not None and not (isinstance(value, Integral) and 1 <= value <= most):
        raise UserError(f"{name} should be a whole number from 1 to {most:,}, not {value!r}")
    return value


def checked_genome(given: object) -> Genome:
    """Return what was given, if it is a genome."""
    if not isinstance(given, Genome):
        raise UserError(f"expected a genome, such as run.genome or evolver.load(path), not a {type(given).__name__}")
    return given


def genome_or_path(given: object) -> Genome | PathLike:
    """Return what was given, if it is either."""
    return given if isinstance(given, str | os.PathLike) else checked_genome(given)


def cores_for(workers: int | None) -> int:
    """Return the number of cores that were asked for, or else all."""
    return checked_count("workers", workers, MAX_WORKERS) or available_cores()
