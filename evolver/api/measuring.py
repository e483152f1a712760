"""`evolver.evaluate` and `evolver.figures`."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from evolver.api.arguments import PathLike, checked_count, cores_for, genome_or_path
from evolver.runs.genomes import load_in_world
from evolver.settings.layers import Config
from evolver.support.limits import MAX_TRIALS
from protocol.genome import Genome
from sim.random import stream

if TYPE_CHECKING:
    from evolver.drawing.canvas import Picture


@dataclass(frozen=True)
class Evaluation:
    """What `evaluate` returns. Printing it gives what the command prints."""

    genome: str  # its id
    task: str
    seed: int
    trials: int
    successes: int
    success: float  # the share of trials that scored 1 or met the goal, and 0 where a task has neither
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
    task: Any = None,
    trials: int | None = None,
    seed: int = 0,
    config: Config = None,
    workers: int | None = None,
) -> Evaluation:
    """Measure a genome in fresh trials, in the world that it was evolved for.

    Args:
        genome: A genome, or any path that `load` takes.
        task: The function or the environment, for a genome that was evolved for one.
        trials: How many to run. The default depends on the task's speed. A task with no randomness always runs one.
        seed: It chooses the trials.
        config: Changes to the world, as a settings file's path or a dict laid out like one.
        workers: The number of cores to use. By default all are used.
    """
    loaded, chosen, world = load_in_world(genome_or_path(genome), config, task)
    problem = chosen.problem(cores_for(workers))
    count = checked_count("trials", trials, MAX_TRIALS) or problem.evaluation_trials
    scores, successes, details, text = chosen.assess(loaded, problem, count, stream(seed, "evaluate"))
    return Evaluation(
        genome=loaded.id,
        task=chosen.settings.task,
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


def figures(
    subject: Genome | PathLike, *, task: Any = None, config: Config = None, workers: int | None = None
) -> "dict[str, Picture]":
    """Return the figures of a report, by name. Each has `save(path)`, and a matplotlib `figure`.

    Args:
        subject: A genome, or the path of a genome, a run, an experiment or a recording.
        task: The function or the environment, as for `evaluate`.
        config: Changes to a genome's world, as for `evaluate`.
        workers: The number of cores to use. By default all are used.
    """
    from evolver.report.build import build_report

    sections = build_report(genome_or_path(subject), config, cores_for(workers), task).sections
    return {picture.name: picture for section in sections for picture in section.pictures}
