"""`evolver evaluate`."""

import json
from pathlib import Path

from evolver.subject import load_subject

JSON_VERSION = 1


def evaluate(path: Path, config: Path | None, trials: int, seed: int, workers: int, as_json: bool) -> None:
    genome, settings = load_subject(path, config)

    # After the files are checked, so that a bad one is refused at once.
    from evolver.crayfish.pond import Pond
    from evolver.measure import measure
    from evolver.problem import build_problem
    from evolver.progress import compile_notice
    from sim.random import stream

    problem = build_problem(settings, workers)
    rng, remark = stream(seed, "evaluate"), ""
    with compile_notice():
        if isinstance(problem.evaluate, Pond):
            tally, steps, survivors = problem.evaluate.measure(genome.array, trials, rng)
            details = {"mean_steps": steps}
            remark = f" It lived {steps:,.0f} steps on average, and to the end in {survivors}."
        else:
            tally = survivors = measure(problem.evaluate, genome.array, trials if problem.noisy else 1, rng)
            details = {"gas": bool(settings.species.gas)}
    if not as_json:
        switched = "" if settings.species.gas == genome.gas else f", gas switched {'off' if genome.gas else 'on'}"
        print(f"Genome {genome}, on the {problem.summary}{switched}:\n{problem.describe(tally)}.{remark}")
        return
    report = {
        "version": JSON_VERSION,
        "genome": genome.id,
        "task": settings.task,
        "seed": seed,
        "trials": tally.trials,
        "successes": survivors.successes,
        "success": survivors.success,
        "interval": survivors.interval if problem.noisy else (tally.success, tally.success),
        "mean_score": tally.mean_score,
        "score_interval": tally.score_interval,
        **details,
    }
    print(json.dumps(report))
