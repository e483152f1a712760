"""One run of an experiment. Plain values go in and come out, so a worker needs none of our files."""

import time
from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import Field

from evolver.catalogue import configure, load_task
from evolver.core.settings import Values
from protocol.genome import Role
from protocol.networks.machinery.user_kind import load_network
from protocol.support.errors import UserError
from protocol.support.sources import fingerprint
from protocol.telemetry.messages import Count, Part, Value
from protocol.user_code.loading import Source
from protocol.user_code.own_files import is_edited

CURVE_GROWTH = 1.01  # every generation up to the hundredth, and then each a hundredth further on


class FinishedRun(Part):
    """What an experiment keeps of one run, besides its genome."""

    version: int = Field(2, exclude=True)  # of the file that it was read from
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


def _load_own_files(own_files: Mapping[Role, Source], digests: tuple[str, ...]) -> None:
    """Load the user's task and network. The files that they import or read may not be the client's."""
    for (role, sent), digest in zip(own_files.items(), digests, strict=True):
        source = Source(*sent)  # a cluster may hand it over as a plain tuple
        if role == "task":
            load_task(source)
        else:
            load_network(source)
        if is_edited(digest, source):
            raise source.blame(None, "on a worker, a file that it imports or reads is not as the experiment began with")


def run_job(
    condition: str, repeat: int, settings: Values, expected_code: str, own_files: Mapping[Role, Source]
) -> tuple[dict[str, Any], bytes]:
    """Carry out one run. Return the fields of its `FinishedRun`, and its genome's file."""
    if fingerprint() != expected_code:
        raise UserError(f"a worker has another version of the project (code {fingerprint()}, not {expected_code})")
    _load_own_files(own_files, settings["code"] or ())

    from evolver.core.evolution import Evolution

    began = time.monotonic()
    task = configure(settings, f"condition {condition!r}")
    evolution = Evolution(task, None, workers=1)
    tests = []
    curve = []
    best_test = 0.0
    last_on_curve = -1
    for now in evolution.generations():
        if now.champion.best_test > best_test:
            best_test = now.champion.best_test
            tests.append((now.generation, now.trials, best_test))
        if now.generation > CURVE_GROWTH * last_on_curve:
            last_on_curve = now.generation
            row = evolution.summarise(now)
            curve.append((row.generation, row.best_fitness, row.mean_fitness, row.fitness_sd))
    genome, tally = evolution.result(now)
    run = FinishedRun(
        condition=condition,
        repeat=repeat,
        seed=settings["seed"],
        solved=now.champion.solved,
        generations=now.generation,
        trials=now.trials,
        seconds=round(time.monotonic() - began, 2),
        success=tally.success if evolution.has_success_at(now) else None,
        score=tally.mean_score,
        nodes=len(genome.genes),
        genome=genome.id,
        tests=tests,
        curve=curve,
    )
    return run.model_dump(), genome.pack()
