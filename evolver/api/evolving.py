"""`evolver.evolve`."""

import sys
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from evolver.api.arguments import PathLike, cores_for
from evolver.api.files import loaded
from evolver.catalogue import Given
from evolver.core.evolution import Ending, Row, SearchType, Snapshot
from evolver.core.settings import Settings, Values
from evolver.core.task import Task, Workers
from evolver.experiments.pool import dask_cluster
from evolver.runs.checkpoint import Checkpoint
from evolver.runs.folder import new_run_folder
from evolver.runs.progress import compile_notice, result_lines, show_progress
from evolver.runs.resuming import check_same_run, reopened
from evolver.runs.runner import Runner, Watcher
from evolver.scoring.measure import Tally
from evolver.settings.layers import Config, layered_task, task_from, values_in
from evolver.support.interrupts import first_ctrl_c_asks
from protocol.genome import Genome, Species
from protocol.support.errors import UserError
from protocol.support.settings import overlay


@dataclass(frozen=True)
class Run:
    """What `evolve` returns."""

    genome: Genome  # the best by validation
    tally: Tally  # of that genome, in fresh trials; it has `success`, `mean_score` and their intervals
    solved: bool  # whether the run met its goal, rather than a limit
    history: list[Row] = field(repr=False)  # one for each generation, except those before a folder was resumed
    settings: Settings = field(repr=False)  # in full, with the seed
    stopped: bool  # whether Ctrl-C or `on_generation` ended it
    # These are what `resume` goes on from.
    checkpoint: Checkpoint = field(repr=False, compare=False)
    ancestor: Genome | None = field(repr=False)


class Generation:
    """What `on_generation` is handed. It may be kept."""

    def __init__(self, species: Species, now: Snapshot, row: Row, seconds: float) -> None:
        self.number = now.generation
        self.episodes = now.trials  # so far
        self.seconds = seconds
        self.scores = now.search.member_scores().copy()  # each member's mean
        self.champion_score = row.validated_score
        self._species = species
        self._members = now.search.population.take(range(len(self.scores)))
        self._champion_genes = now.champion.genes

    @cached_property
    def population(self) -> list[Genome]:
        """The members, in the order of `scores`."""
        return [self._species.with_genes(self._members.member(place)) for place in range(self._members.size)]

    @cached_property
    def champion(self) -> Genome:
        """The best genome by validation so far."""
        return self._species.with_genes(self._champion_genes)


def _to_stderr(line: str) -> None:
    print(line, file=sys.stderr, flush=True)


def _as_flags(task: str | Given | None, network: str | None, seed: int | None, goal: float | None) -> Values:
    given = {
        "task": task if isinstance(task, str) else None,
        "seed": seed,
        "network": {"model": network} if network else None,
        "stop": None if goal is None else {"goal": goal},
    }
    flags = {key: value for key, value in given.items() if value is not None}
    return flags | task.settings if isinstance(task, Given) else flags


def _genome_of(ancestor: Genome | Run | PathLike) -> Genome:
    return ancestor.genome if isinstance(ancestor, Run) else loaded(ancestor)


def _going_on_from(run: Run, changes: Values, ready: Callable[[Task], Task]) -> Task:
    stored = run.settings.model_dump(exclude_none=True)
    asked = ready(layered_task(stored, "the run", changes, run.ancestor))
    check_same_run(asked, run.settings, "the run")
    return asked


def _carry_out(
    runner: Runner, on_generation: Callable[[Generation], object] | None, progress: bool, history: list[Row]
) -> Run:
    task = runner.task
    species = task.species
    watchers: list[Watcher] = [lambda row, seconds: history.append(row)]
    with ExitStack() as stack:
        interrupted = stack.enter_context(first_ctrl_c_asks())

        def should_stop(now: Snapshot, row: Row, seconds: float) -> bool:
            answer = on_generation(Generation(species, now, row, seconds)) if on_generation else False
            return bool(answer) or interrupted.is_set()

        if progress:
            _to_stderr(
                f"Evolving for the {task.summary}, seed {task.settings.seed}. {task.search_summary or ''}".strip()
            )
            stack.enter_context(compile_notice())
            watchers.append(stack.enter_context(show_progress(task, runner.problem.noisy, sys.stderr)))
        result = runner.run(watchers, print, should_stop)
    if progress:
        _to_stderr("\n".join(result_lines(result)))
    solved = result.ending is Ending.SOLVED
    return Run(
        result.genome,
        result.tally,
        solved,
        history,
        task.settings,
        not result.ending,
        result.checkpoint,
        runner.ancestor,
    )


def evolve(
    task: Any = None,
    *,
    inputs: int | Sequence[str] | None = None,
    outputs: int | Sequence[str] | None = None,
    goal: float | None = None,
    network: str | None = None,
    seed: int | None = None,
    config: Config = None,
    ancestor: Genome | Run | PathLike | None = None,
    rig: PathLike | None = None,
    search: SearchType | None = None,
    out: PathLike | None = None,
    resume: Run | PathLike | None = None,
    on_generation: Callable[[Generation], object] | None = None,
    progress: bool = True,
    workers: int | None = None,
    scheduler: str | None = None,
) -> Run:
    """Evolve a genome until the task's goal is met or a limit is reached, and return it with its history.

    Ctrl-C finishes the generation, and returns the best so far. A second one raises KeyboardInterrupt.

    Args:
        task: The name of a built-in task, or one that `load_task` returned; or an environment like Gymnasium's; or a
            function that is handed a brain, plays one episode with `brain.step(inputs)`, and returns the score.
        inputs, outputs: For a function, how many the brain has, or their names.
        goal: The mean score at which to stop, in place of any that the task has.
        network: The name of a built-in kind of network, or one that `load_network` returned.
        seed: The same seed gives the same genome. By default it is drawn at random.
        config: A settings file's path, or a dict laid out like one. The arguments above override it.
        ancestor: A genome to start from, or its run or path. Its task, network and world become the defaults.
        rig: The file of a calibrated rig to evolve for.
        search: A search class of your own, in place of the one that the settings name.
        out: A new or empty folder in which to keep the run, as `evolver run` does. By default nothing is written.
        resume: A run to go on with, or its folder. Pass any function, environment or search again. Of the settings,
            only the limits under "stop" may change.
        on_generation: It is called with each `Generation`, and stops the run by returning True.
        progress: Whether to show what was chosen and how the run goes, on the standard error.
        workers: The number of cores to use, which has no effect on the result. By default all are used.
        scheduler: The address of a Dask cluster on which to play episodes that run in Python.
    """
    has_folder = out is not None or not isinstance(resume, Run | None)
    if search and has_folder:
        raise UserError("a run folder can't record a search of your own; leave out `out`")
    if resume is not None and any(only_new is not None for only_new in (out, ancestor, rig)):
        raise UserError("`resume` can't go with `out`, `ancestor` or `rig`: a run keeps those that it began with")
    is_name = isinstance(task, str | None)
    if (is_name or Given.is_environment(task)) and (inputs is not None or outputs is not None):
        raise UserError("`inputs` and `outputs` are only for a task that is a function")
    given = None if is_name else Given(task, inputs, outputs)
    ready = given.attached_to if given else lambda task: task
    flags = _as_flags(given or task, network, seed, goal)
    history: list[Row] = []
    with ExitStack() as stack:
        cores: Workers = cores_for(workers)
        if scheduler:
            cores = stack.enter_context(dask_cluster(scheduler, _to_stderr if progress else lambda line: None))
        if isinstance(resume, Run):
            chosen = _going_on_from(resume, overlay(values_in(config), flags), ready)
            runner = Runner(chosen, resume.ancestor, cores, None, search, resume.checkpoint)
            history += resume.history
        elif resume is not None:
            runner, _ = stack.enter_context(reopened(Path(resume), overlay(values_in(config), flags), cores, ready))
        else:
            first = None if ancestor is None else _genome_of(ancestor)
            chosen = task_from(config, flags, first, Path(rig) if rig else None, has_own_search=search is not None)
            chosen = ready(chosen).ready_to_run()
            folder = None if out is None else stack.enter_context(new_run_folder(Path(out), chosen, first))
            runner = Runner(chosen, first, cores, folder, search)
        return _carry_out(runner, on_generation, progress, history)
