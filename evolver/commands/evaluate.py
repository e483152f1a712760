"""`evolver evaluate`."""

import json
from pathlib import Path

from evolver.settings import gather
from protocol.genome import load_genome

JSON_VERSION = 1


def evaluate(path: Path, config: Path | None, trials: int, seed: int, workers: int, as_json: bool) -> None:
    genome = load_genome(path)
    settings = gather(config, genome=genome)

    # After the files are checked, so that a bad one is refused at once.
    from evolver.measure import measure
    from evolver.problem import build_problem
    from evolver.progress import compile_notice
    from sim.random import stream

    problem = build_problem(settings, workers)
    with compile_notice():
        tally = measure(problem.evaluate, genome.array, trials if problem.noisy else 1, stream(seed, "evaluate"))
    if not as_json:
        switched = "" if settings.species.gas == genome.gas else f", gas switched {'off' if genome.gas else 'on'}"
        print(f"Genome {genome.id}, {len(genome.genes)} nodes, on the {problem.summary}{switched}:")
        print(f"{problem.describe(tally)}.")
        return
    report = {
        "version": JSON_VERSION,
        "genome": genome.id,
        "task": settings.task,
        "gas": settings.species.gas,
        "seed": seed,
        "trials": tally.trials,
        "successes": tally.successes,
        "success": tally.success,
        "interval": tally.interval if problem.noisy else (tally.success, tally.success),
        "mean_score": tally.mean_score,
    }
    print(json.dumps(report))
