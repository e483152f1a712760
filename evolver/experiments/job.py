"""One run of an experiment. Plain values go in and come out, so a worker needs none of our files."""

import time
from typing import Any

from pydantic import BaseModel

from evolver.settings import Settings
from protocol.errors import UserError
from protocol.sources import fingerprint


class Outcome(BaseModel):
    condition: str
    repeat: int
    seed: int
    solved: bool
    generations: int
    trials: int  # simulated, validation included
    seconds: float
    success: float
    score: float
    nodes: int
    genome: str
    tests: list[tuple[int, int, float]]  # generation, trials and result, whenever the paper's test set a record
    curve: list[tuple[int, float, float]]  # generation, success and score, whenever the champion changed


def run_job(condition: str, repeat: int, settings: dict[str, Any], expected: str) -> tuple[dict[str, Any], bytes]:
    """The outcome, and the genome's file."""
    if fingerprint() != expected:
        raise UserError(f"a worker has another version of the project (code {fingerprint()}, not {expected})")

    from evolver.evolution import Evolution

    began, evolution = time.monotonic(), Evolution(Settings.model_validate(settings), None, workers=1)
    tests: list[tuple[int, int, float]] = []
    curve: list[tuple[int, float, float]] = []
    now = None
    while not (now and evolution.ending(now)):
        now = evolution.advance(now)
        tally = now.champion.tally
        if now.champion.best_test > (tests[-1][2] if tests else 0):
            tests.append((now.generation, now.trials, now.champion.best_test))
        if not curve or curve[-1][1:] != (tally.success, tally.mean_score):
            curve.append((now.generation, tally.success, tally.mean_score))
    genome, tally = evolution.result(now)
    outcome = Outcome(
        condition=condition,
        repeat=repeat,
        seed=settings["seed"],
        solved=now.champion.solved,
        generations=now.generation,
        trials=now.trials,
        seconds=round(time.monotonic() - began, 2),
        success=tally.success,
        score=tally.mean_score,
        nodes=len(genome.genes),
        genome=genome.id,
        tests=tests,
        curve=curve,
    )
    return outcome.model_dump(), genome.pack()
