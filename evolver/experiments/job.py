"""One run of an experiment. Plain values go in and come out, so a worker needs none of our files."""

import time
from collections.abc import Sequence
from typing import Annotated, Any

from pydantic import Field

from evolver.core.settings import Settings
from evolver.tasks.user_file.task_file import load_task
from protocol.networks.machinery.user_kind import load_network
from protocol.support.errors import UserError
from protocol.support.sources import fingerprint
from protocol.telemetry.messages import Count, Part, Value
from protocol.user_code.loading import Source, code_digest, is_same_code

CURVE_GROWTH = 1.01  # every generation up to the hundredth, and then each a hundredth further on


class FinishedRun(Part):
    condition: str
    repeat: int
    seed: int
    solved: bool
    generations: Count
    trials: Count  # simulated, validation included
    seconds: Value
    success: Value | None
    score: Value
    nodes: Count
    genome: str
    tests: list[tuple[Count, Count, Value]]  # generation, trials and result, whenever the paper's test set a record
    # Generation, and its best fitness, mean and SD; ever more thinly.
    curve: Annotated[list[tuple[Count, Value, Value, Value]], Field(min_length=1)]


def _load_own_code(sources: Any, digests: Sequence[str]) -> None:
    """Load the user's task and network. The files that they import or read may not be the client's."""
    loaders = zip(sources, (load_task, load_network), strict=True)
    own = [(Source(*source), load) for source, load in loaders if source]
    for (source, load), digest in zip(own, digests, strict=True):
        load(source)
        if not is_same_code(digest, code_digest(source)):
            raise source.blame(None, "on a worker, a file that it imports or reads is not as the experiment began with")


def run_job(
    condition: str, repeat: int, settings: dict[str, Any], expected: str, sources: Any = (None, None)
) -> tuple[dict[str, Any], bytes]:
    """The outcome, and the genome's file."""
    if fingerprint() != expected:
        raise UserError(f"a worker has another version of the project (code {fingerprint()}, not {expected})")

    _load_own_code(sources, settings.get("code") or ())

    from evolver.core.evolution import Evolution

    began, evolution = time.monotonic(), Evolution(Settings.model_validate(settings), None, workers=1)
    tests: list[tuple[int, int, float]] = []
    curve: list[tuple[int, float, float, float]] = []
    for now in evolution.generations():
        if now.champion.best_test > (tests[-1][2] if tests else 0):
            tests.append((now.generation, now.trials, now.champion.best_test))
        if not curve or now.generation > CURVE_GROWTH * curve[-1][0]:
            row = evolution.summarise(now)
            curve.append((row.generation, row.best_fitness, row.mean_fitness, row.fitness_sd))
    genome, tally = evolution.result(now)
    outcome = FinishedRun(
        condition=condition,
        repeat=repeat,
        seed=settings["seed"],
        solved=now.champion.solved,
        generations=now.generation,
        trials=now.trials,
        seconds=round(time.monotonic() - began, 2),
        success=tally.success if evolution.problem.goal else None,
        score=tally.mean_score,
        nodes=len(genome.genes),
        genome=genome.id,
        tests=tests,
        curve=curve,
    )
    return outcome.model_dump(), genome.pack()
