"""The toolkit from Python. Every name here is also `evolver.NAME`, and the commands are layers over the same code."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from numbers import Integral
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from evolver.core.evolution import Evolution, Row, SearchType
from evolver.core.measure import Tally
from evolver.core.problem import build_problem
from evolver.core.settings import Settings
from evolver.experiments.executors import dask_cluster, local_processes
from evolver.experiments.plan import find_plan, load_plan
from evolver.experiments.runner import run_missing
from evolver.experiments.store import Store
from evolver.runs.folder import RunFolder
from evolver.runs.runner import carry_on
from evolver.settings.given_genome import load_any_genome, load_subject
from evolver.settings.layers import combine, read_settings
from evolver.support.folders import check_empty, locked
from evolver.support.limits import MAX_TRIALS, MAX_WORKERS, available_cores
from evolver.tasks.crayfish.pond import Pond
from evolver.tasks.gym import environment as gym
from evolver.tasks.user_file import task_file
from protocol.genome import Genome, is_genome_file
from protocol.networks.machinery import user_kind
from protocol.networks.machinery.plain import PlainNetwork
from protocol.networks.machinery.soundness import is_finite
from protocol.support.errors import UserError
from protocol.support.outputs import write_setting_aside
from protocol.user_code.loading import Source
from sim.random import stream

if TYPE_CHECKING:
    from evolver.drawing.canvas import Picture
    from evolver.experiments.results import Results

PathLike: TypeAlias = str | os.PathLike[str]
# Laid out like a settings file, such as {"robot": {"delay_ticks": 0}}; or such a file's path.
Config: TypeAlias = dict[str, Any] | PathLike | None


def _whole(name: str, value: int | None, most: int) -> int | None:
    if value is not None and not (isinstance(value, Integral) and 1 <= value <= most):
        raise UserError(f"{name} should be a whole number from 1 to {most:,}, not {value!r}")
    return value


def _workers(asked: int | None) -> int:
    return _whole("workers", asked, MAX_WORKERS) or available_cores()


def load_task(path: PathLike, *, uncompiled: bool = False) -> str:
    """Run a task's file, and return the name by which settings and genomes know it."""
    return task_file.load_task(Source.read(Path(path)), uncompiled)


def load_network(path: PathLike) -> str:
    """Run a network's file, and return the name by which settings and genomes know it."""
    return user_kind.load_network(Source.read(Path(path)))


def load(path: PathLike) -> Genome:
    """Read a genome, a run folder's best, or a crayfish's structure from CSV. No code is run."""
    return load_any_genome(Path(path))


def save(genome: Genome, path: PathLike) -> None:
    """Write a genome. It replaces an earlier `save`, keeps any other genome as NAME-kept, and refuses other files."""
    path = Path(path)
    if path.exists() and not is_genome_file(path):
        raise UserError(f"{path} exists, and is not a genome; name another file")
    write_setting_aside(path, genome.pack(), "saved genome", print)


@dataclass(frozen=True)
class Run:
    genome: Genome
    tally: Tally  # in fresh trials
    solved: bool
    history: list[Row]
    settings: Settings


def evolve(
    task: str | None = None,
    *,
    network: str | None = None,
    seed: int | None = None,
    config: Config = None,
    ancestor: Genome | None = None,
    search: SearchType | None = None,
    out: PathLike | None = None,
    workers: int | None = None,
) -> Run:
    """Evolve a genome. `search` is a class of your own. With `out`, it also writes a run folder there."""
    given = {"task": task, "seed": seed, "network": network and {"model": network}}
    flags = {key: value for key, value in given.items() if value is not None}
    settings = combine(*read_settings(config), flags, ancestor).seeded()
    evolution, history = Evolution(settings, ancestor, _workers(workers), search), []
    if out is None:
        for now in evolution.generations():
            history.append(evolution.summarise(now))
        return Run(*evolution.result(now), now.champion.solved, history, settings)
    if search:
        raise UserError("a run folder can't record a search of your own; leave out `out`")
    folder = RunFolder(Path(out))
    with folder.begun(settings, ancestor):
        folder.record_versions()
        now = carry_on(evolution, folder, [lambda row, seconds: history.append(row)], lambda: False).snapshot
        genome, tally = evolution.result(now)
        folder.save_best(genome, print)
    return Run(genome, tally, now.champion.solved, history, settings)


@dataclass(frozen=True)
class Evaluation:
    genome: str
    task: str
    seed: int
    trials: int
    successes: int
    success: float
    interval: tuple[float, float]
    mean_score: float
    score_interval: tuple[float, float]
    world: dict[str, Any]  # the settings of the world that differ from the defaults
    edited: list[str]  # your own files that have changed since the genome was evolved
    details: dict[str, Any]  # whatever else the task measures
    text: str

    def __str__(self) -> str:
        return self.text


def evaluate(
    genome: Genome | PathLike,
    *,
    trials: int | None = None,
    seed: int = 0,
    config: Config = None,
    workers: int | None = None,
) -> Evaluation:
    """Measure a genome in fresh trials, in the world that it was evolved for unless `config` changes it."""
    genome, settings, world = load_subject(genome, config)
    problem, rng = build_problem(settings, _workers(workers)), stream(seed, "evaluate")
    count = _whole("trials", trials, MAX_TRIALS) or problem.evaluation_trials
    count, details, remark = count if problem.noisy else 1, {}, ""
    if isinstance(problem.evaluate, Pond):
        tally, details["mean_steps"], won = problem.evaluate.measure(genome.array, count, rng)
        remark = f" It lived {details['mean_steps']:,.0f} steps on average, and to the end in {won}."
    else:
        tally = won = problem.measure(genome.array, count, rng)
        details = {"gas": bool(settings.species.gas)} | (
            {"mean_return": problem.as_return(tally.mean_score)} if problem.as_return else {}
        )
    switched = "" if settings.species.gas == genome.gas else f", gas switched {'off' if genome.gas else 'on'}"
    text = f"Genome {genome}, on the {problem.summary}{switched}:\n{problem.describe(tally)}.{remark}"
    return Evaluation(
        genome=genome.id,
        task=settings.task,
        seed=seed,
        trials=tally.trials,
        successes=won.successes,
        success=won.success,
        interval=won.interval if problem.noisy else (won.success, won.success),
        mean_score=tally.mean_score,
        score_interval=tally.score_interval,
        world=world.unusual,
        edited=world.edited,
        details=details,
        text="\n".join([text, *world.notes]),
    )


class Brain:
    """A genome's network, to step in plain Python. It gives the same bits as it did in evolution."""

    def __init__(self, genome: Genome, seed: int = 0) -> None:
        if genome.behaviours:
            raise UserError("a behaviour network is stepped by protocol.networks.inhibition.step")
        genome.check_network_is_unedited()
        self._genome, self._plan, self._rng = genome, genome.plan, np.random.default_rng(seed)
        self._brain = PlainNetwork(genome.kind, genome.network())

    def reset(self) -> None:
        self._brain.reset()

    def step(self, inputs: Any) -> list[float]:
        """From the task's inputs to its outputs. For the gantry, from a 40 × 40 image in 0..1 to the four motors."""
        values, sensors = np.asarray(inputs), self._brain.network.sensors
        if values.shape != (expected := (40, 40) if self._plan.camera else (self._plan.channels,)):
            raise UserError(f"expected inputs of shape {expected}, not {values.shape}")
        if not is_finite(values):
            raise UserError("the inputs should be finite in float32, not NaN or infinity")
        sensed = [values[(sensor.row, sensor.column) if self._plan.camera else sensor.channel] for sensor in sensors]
        state = self._brain.step([*sensed, *self._rng.uniform(-1, 1, self._brain.noise_inputs)])
        return [float(output) for output in state.output[: self._plan.outputs]]

    def act(self, observation: Any) -> Any:
        """From a Gymnasium observation to an action."""
        task = gym.gym_task(self._genome.task)
        return task.action([self.step(task.inputs(observation)) for _ in range(gym.THINKING)][-1])


@dataclass(frozen=True)
class Experiment:
    folder: Path
    results: "Results"
    tables: str  # as Markdown
    failures: dict[tuple[str, int], str]  # why, for each condition and repeat that failed

    def _repr_markdown_(self) -> str:
        return self.tables


def experiment(
    plan: PathLike,
    *,
    out: PathLike | None = None,
    repeats: int | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    tell: Callable[[str], None] = print,
) -> Experiment:
    """Run, or go on with, a plan's file or a built-in plan."""
    path, workers = find_plan(os.fspath(plan)), _workers(workers)
    asked = load_plan(path, repeats)
    settings, store = asked.resolve(path), Store(Path(out or Path("experiments", path.stem)))
    if not store.manifest_path.exists():
        check_empty(store.path)
    with locked(store.path):
        asked = store.adopt(asked, settings)
        done = len(settings) * asked.repeats - len(store.pending(asked))
        tell(f"{store.path}: {len(settings)} conditions × {asked.repeats} repeats, {done} done already.")
        executor = partial(dask_cluster, scheduler, tell) if scheduler else partial(local_processes, workers)
        failures = run_missing(store, asked, settings, executor, tell)

        from evolver.experiments.results import Results
        from evolver.tasks.crayfish.study import Study

        results = Results.load(store)
        tables = results.save(store, Study(store, results, workers).tables(), tell) if results.outcomes else ""
    return Experiment(store.path, results, tables, failures)


def figures(subject: Genome | PathLike, *, config: Config = None, workers: int | None = None) -> "dict[str, Picture]":
    """The figures of a report on a genome, run, experiment or recording, by name."""
    from evolver.report.build import build_report

    sections = build_report(subject, config, _workers(workers)).sections
    return {picture.name: picture for section in sections for picture in section.pictures}
