"""The toolkit from Python. Every function here, and `Brain`, is also `evolver.NAME`. The commands use the same code.

They all raise `UserError`, with one line that names the cause, for anything that the caller can put right.
"""

import os
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass
from functools import cached_property, partial
from numbers import Integral
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from evolver import catalogue
from evolver.core.evolution import Ending, Row, SearchType
from evolver.core.settings import Settings
from evolver.core.task import Task
from evolver.experiments.plan import find_plan, load_plan
from evolver.experiments.pool import dask_cluster, local_processes
from evolver.experiments.runner import run_missing
from evolver.experiments.store import Store
from evolver.runs.folder import new_run_folder
from evolver.runs.genomes import load_any_genome, load_in_world
from evolver.runs.runner import Runner
from evolver.scoring.measure import Tally
from evolver.settings.layers import Config, task_from
from evolver.support.folders import check_empty, locked
from evolver.support.limits import MAX_TRIALS, MAX_WORKERS, available_cores
from protocol.genome import Genome, is_genome_file
from protocol.networks.machinery import user_kind
from protocol.networks.machinery.plain import PlainNetwork
from protocol.networks.machinery.soundness import is_finite
from protocol.networks.wiring import IMAGE
from protocol.support.errors import UserError
from protocol.support.outputs import write_setting_aside
from protocol.user_code.loading import Source
from sim.random import stream

if TYPE_CHECKING:
    from evolver.drawing.canvas import Picture
    from evolver.experiments.results import Results

PathLike: TypeAlias = str | os.PathLike[str]


def _checked_count(name: str, value: int | None, most: int) -> int | None:
    if value is not None and not (isinstance(value, Integral) and 1 <= value <= most):
        raise UserError(f"{name} should be a whole number from 1 to {most:,}, not {value!r}")
    return value


def _workers(asked: int | None) -> int:
    return _checked_count("workers", asked, MAX_WORKERS) or available_cores()


def load_task(path: PathLike, *, uncompiled: bool = False) -> str:
    """Run a task's Python file, and return the name by which `evolve`, settings and genomes know it.

    The name is the file's, without `.py`. Loading the file again replaces the task. With `uncompiled`, the task runs
    in plain Python, where a debugger can follow it.
    """
    return catalogue.load_task(Source.read(Path(path)), uncompiled)


def load_network(path: PathLike) -> str:
    """Run a network's Python file, and return the name by which `evolve`, settings and genomes know it.

    The name is the file's, without `.py`. Loading the file again replaces the network.
    """
    return user_kind.load_network(Source.read(Path(path)))


def load(path: PathLike) -> Genome:
    """Read a genome from its file, from a run's folder, or from a table of a behaviour network's structure.

    No code is run. A genome with a network of your own can be read once `load_network` has been called.
    """
    return load_any_genome(Path(path))


def save(genome: Genome, path: PathLike) -> None:
    """Write a genome's file.

    It replaces a file from an earlier `save`. Any other genome there is kept as NAME-kept, and a file that is no
    genome is refused.
    """
    path = Path(path)
    if path.exists() and not is_genome_file(path):
        raise UserError(f"{path} exists, and is not a genome; name another file")
    write_setting_aside(path, genome.pack(), "saved genome", print)


@dataclass(frozen=True)
class Run:
    """What `evolve` returns."""

    genome: Genome  # the best by validation
    tally: Tally  # of that genome, in fresh trials; it has `success`, `mean_score` and their intervals
    solved: bool  # whether the run met its goal, rather than a limit
    history: list[Row]  # one for each generation
    settings: Settings  # in full, with the seed


def evolve(
    task: str | None = None,
    *,
    network: str | None = None,
    seed: int | None = None,
    config: Config = None,
    ancestor: Genome | None = None,
    rig: PathLike | None = None,
    search: SearchType | None = None,
    out: PathLike | None = None,
    workers: int | None = None,
) -> Run:
    """Evolve a genome until the task's goal is met or a limit is reached, and return it with its history.

    Args:
        task: The name of a built-in task, or one that `load_task` returned.
        network: The name of a built-in kind of network, or one that `load_network` returned.
        seed: The same seed gives the same genome. By default it is drawn at random.
        config: A settings file's path, or a dict laid out like one. The three arguments above override it.
        ancestor: A genome to start from. Its task, network and world become the defaults.
        rig: The file of a calibrated rig to evolve for.
        search: A search class of your own, in place of the one that the settings name.
        out: A new or empty folder in which to keep the run, as `evolver run` does. By default nothing is written.
        workers: The number of cores to use, which has no effect on the result. By default all are used.
    """
    if search and out is not None:
        raise UserError("a run folder can't record a search of your own; leave out `out`")
    given = {"task": task, "seed": seed, "network": {"model": network} if network else None}
    flags = {key: value for key, value in given.items() if value is not None}
    chosen = task_from(config, flags, ancestor, Path(rig) if rig else None).ready_to_run()
    cores = _workers(workers)
    history: list[Row] = []
    with nullcontext() if out is None else new_run_folder(Path(out), chosen, ancestor) as folder:
        runner = Runner(chosen, ancestor, cores, folder, search)
        result = runner.run([lambda row, seconds: history.append(row)], print)
    return Run(result.genome, result.tally, result.ending is Ending.SOLVED, history, chosen.settings)


@dataclass(frozen=True)
class Evaluation:
    """What `evaluate` returns. Printing it gives what the command prints."""

    genome: str  # its id
    task: str
    seed: int
    trials: int
    successes: int
    success: float  # from 0 to 1
    interval: tuple[float, float]  # of the success, at 95%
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
    """Measure a genome in fresh trials, in the world that it was evolved for.

    Args:
        genome: A genome, or any path that `load` takes.
        trials: How many to run. The default depends on the task's speed. A task with no randomness always runs one.
        seed: It chooses the trials.
        config: Changes to the world, as a settings file's path or a dict laid out like one.
        workers: The number of cores to use. By default all are used.
    """
    loaded, task, world = load_in_world(genome, config)
    problem = task.problem(_workers(workers))
    count = _checked_count("trials", trials, MAX_TRIALS) or problem.evaluation_trials
    scores, successes, details, text = task.assess(loaded, problem, count, stream(seed, "evaluate"))
    return Evaluation(
        genome=loaded.id,
        task=task.settings.task,
        seed=seed,
        trials=scores.trials,
        successes=successes.successes,
        success=successes.success,
        interval=successes.interval if problem.noisy else (successes.success, successes.success),
        mean_score=scores.mean_score,
        score_interval=scores.score_interval,
        world=world.unusual,
        edited=world.edited,
        details=details,
        text="\n".join([text, *world.notes]),
    )


class Brain:
    """A genome's network, to step in plain Python. It gives the same bits as it did in evolution."""

    def __init__(self, genome: Genome, seed: int = 0) -> None:
        """Decode a genome. `seed` is for a kind of network that takes noise.

        A network of your own is refused if its file has been edited since the genome was evolved.
        """
        if genome.behaviours:
            raise UserError("a behaviour network is stepped by protocol.networks.inhibition.step")
        genome.check_network_is_unedited()
        self._task_name = genome.task
        self._plan = genome.plan
        self._network = PlainNetwork(genome.kind, genome.network())
        self._rng = np.random.default_rng(seed)

    def reset(self) -> None:
        """Forget all that has happened, to begin a new trial."""
        self._network.reset()

    def step(self, inputs: ArrayLike) -> list[float]:
        """Take one step on the task's inputs, and return its outputs.

        A robot with a camera takes a 40 × 40 image with values from 0 to 1, and gives its four motors.
        """
        values = np.asarray(inputs)
        expected = (IMAGE, IMAGE) if self._plan.camera else (self._plan.channels,)
        if values.shape != expected:
            raise UserError(f"expected inputs of shape {expected}, not {values.shape}")
        if not is_finite(values):
            raise UserError("the inputs should be finite in float32, not NaN or infinity")
        sensors = self._network.network.sensors
        if self._plan.camera:
            sensed = [values[sensor.row, sensor.column] for sensor in sensors]
        else:
            sensed = [values[sensor.channel] for sensor in sensors]
        noise = self._rng.uniform(-1, 1, self._network.noise_inputs)
        state = self._network.step([*sensed, *noise])
        return [float(output) for output in state.output[: self._plan.outputs]]

    def act(self, observation: Any) -> Any:
        """Return the action for an environment's observation, in the forms that the environment itself uses."""
        return self._task.act(self.step, observation)

    @cached_property
    def _task(self) -> Task:
        return catalogue.configure({"task": self._task_name}, "the genome")


@dataclass(frozen=True)
class Experiment:
    """What `experiment` returns. It shows its tables in a notebook."""

    folder: Path
    results: "Results"  # its `outcomes` has each condition's finished runs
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
    """Carry out those of a plan's runs that its folder lacks, and compare the conditions.

    The runs go to new processes, so a script should call this under `if __name__ == "__main__":`.

    Args:
        plan: A plan's file, or the name of a built-in plan.
        out: The experiment's folder. By default it is experiments/NAME.
        repeats: The number of runs in each condition, in place of the plan's.
        workers: The number of runs at a time on this computer. By default there is one for each core.
        scheduler: The address of a Dask cluster on which to run instead.
        tell: It is called with each line of progress.
    """
    path = find_plan(os.fspath(plan))
    cores = _workers(workers)
    asked = load_plan(path, repeats)
    tasks = asked.tasks(path)
    store = Store(Path(out) if out else Path("experiments", path.stem))
    if not store.manifest_path.exists():
        check_empty(store.path)
    open_executor = partial(dask_cluster, scheduler, tell) if scheduler else partial(local_processes, cores)
    with locked(store.path):
        failures = run_missing(store, asked, tasks, open_executor, tell)

        # SciPy's statistics are slow to load.
        from evolver.experiments.results import Results
        from evolver.experiments.tables import save_results

        results = Results.load(store)
        tables = save_results(results, cores, tell) if results.outcomes else ""
    return Experiment(store.path, results, tables, failures)


def figures(subject: Genome | PathLike, *, config: Config = None, workers: int | None = None) -> "dict[str, Picture]":
    """Return the figures of a report, by name. Each has `save(path)`, and a matplotlib `figure`.

    Args:
        subject: A genome, or the path of a genome, a run, an experiment or a recording.
        config: Changes to a genome's world, as for `evaluate`.
        workers: The number of cores to use. By default all are used.
    """
    from evolver.report.build import build_report

    sections = build_report(subject, config, _workers(workers)).sections
    return {picture.name: picture for section in sections for picture in section.pictures}
