"""CMA-ES from the `cmaes` library, with its state as plain arrays, so that a checkpoint needs no pickle.

This is the only module that touches the library's private attributes.
"""

import importlib.util
from collections.abc import Callable
from functools import cache, lru_cache
from pathlib import Path
from threading import get_ident
from typing import Any, NamedTuple, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri
from threadpoolctl import ThreadpoolController

from sim.random import Stream, units

Floats: TypeAlias = NDArray[np.float64]

MOST_CORRELATED = 200  # with more variables than this, only their variances adapt, which takes far less time
# Samples lie on this grid. Computers differ in the last bits of linear algebra, and would otherwise drift apart.
GRID = 2.0**-16
LEAST_STEP = 64 * GRID
MOST_STEP = 1e4
_LEAST_CHANCE = 2.0**-54


class Gaussian(NamedTuple):
    """The distribution that a generation is drawn from, with all that CMA-ES has learnt."""

    mean: Floats
    covariance: Floats  # a matrix, or one row of variances
    sigma: float
    sigma_path: Floats
    covariance_path: Floats
    updates: int

    @classmethod
    def standard(cls, size: int) -> Self:
        """Return the one in which each variable has a mean of 0 and a deviation of 1."""
        covariance = np.eye(size) if size <= MOST_CORRELATED else np.ones((1, size))
        return cls(np.zeros(size), covariance, 1.0, np.zeros(size), np.zeros(size), 0)

    @property
    def is_spent(self) -> bool:
        """Whether it has shrunk to a point, or grown out of all bounds."""
        widest = self.sigma * np.sqrt(self.covariance.max())
        return not LEAST_STEP < widest < MOST_STEP


@cache
def _library_class(module_name: str, class_name: str) -> Any:
    """Load one module by itself. The package imports SciPy's statistics, which takes longer than many runs."""
    package = importlib.util.find_spec("cmaes")
    assert package
    spec = importlib.util.spec_from_file_location(module_name, Path(str(package.origin)).with_name(f"{module_name}.py"))
    assert spec
    assert spec.loader
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return getattr(module, class_name)


@lru_cache(maxsize=16)
def _optimiser(size: int, members: int, thread: int) -> Any:
    """Return an optimiser for this thread to load states into. Making one takes longer than a generation."""
    names = ("_cma", "CMA") if size <= MOST_CORRELATED else ("_sepcma", "SepCMA")
    return _library_class(*names)(np.zeros(size), 1.0, population_size=members)


@cache
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController()


def _one_thread() -> Any:
    """Linear algebra's own threads would spin on the cores that the trials need."""
    return _thread_pools().limit(limits=1, user_api="blas")


def _loaded(gaussian: Gaussian, members: int) -> Any:
    size = len(gaussian.mean)
    optimiser = _optimiser(size, members, get_ident())
    optimiser._mean = gaussian.mean.copy()
    optimiser._C = gaussian.covariance if size <= MOST_CORRELATED else gaussian.covariance[0]
    optimiser._sigma = gaussian.sigma
    optimiser._p_sigma = gaussian.sigma_path
    optimiser._pc = gaussian.covariance_path
    optimiser._g = gaussian.updates
    optimiser._B = None
    optimiser._D = None
    return optimiser


def on_grid(points: Floats) -> Floats:
    """Return the nearest points that a sample could be."""
    return np.rint(points / GRID) * GRID


def _samples(optimiser: Any, rng: Stream) -> Floats:
    shape = (optimiser.population_size, optimiser.dim)
    normals = ndtri(units(rng, shape[0] * shape[1]) + _LEAST_CHANCE).reshape(shape)
    if optimiser.dim <= MOST_CORRELATED:
        axes, lengths = optimiser._eigen_decomposition()
        # Unlike the axes themselves, this square root of the covariance doesn't turn on rounding errors.
        steps = (normals @ axes * lengths) @ axes.T
    else:
        steps = normals * optimiser._eigen_decomposition()
    return on_grid(optimiser._mean + optimiser._sigma * steps)


def next_gaussian(gaussian: Gaussian, members: int, judge: Callable[[Floats], Floats], rng: Stream) -> Gaussian:
    """Draw a generation, and learn from the fitness that `judge` gives each of its rows. Only their order matters."""
    optimiser = _loaded(gaussian, members)
    with _one_thread():
        samples = _samples(optimiser, rng)
    fitness = judge(samples)
    if fitness.min() == fitness.max():
        return gaussian
    with _one_thread():
        optimiser.tell(list(zip(samples, (-fitness).tolist(), strict=True)))
    covariance = np.atleast_2d(optimiser._C)
    return Gaussian(
        optimiser._mean, covariance, float(optimiser._sigma), optimiser._p_sigma, optimiser._pc, optimiser._g
    )
