"""Example tasks on fresh seeds: `python -m tests.benchmarks.tutorial FIRST_SEED [TASK ...]`."""

import sys
import time

import numpy as np

import evolver
from tests.support.common import ROOT


def main(first_seed, *only):
    files = [evolver.load_task(ROOT / "docs" / "examples" / f"{name}_task.py") for name in ("pole", "t_maze")]
    for task, count in {**dict.fromkeys(files, 10), "gym:CartPole-v1": 3, "gym:Acrobot-v1": 3}.items():
        if only and task not in only:
            continue
        evolver.evolve(task, seed=0, config={"stop": {"evaluations": 1}})  # compile
        rows = []
        for seed in range(first_seed, first_seed + count):
            began, run = time.perf_counter(), evolver.evolve(task, seed=seed, workers=2)
            seconds, found = time.perf_counter() - began, evolver.evaluate(run.genome, seed=seed)
            rows.append((run.solved, seconds, found.details.get("mean_return", found.success)))
        solved, seconds, results = np.transpose(rows)
        print(
            f"{task}: solved {solved.sum():.0f} of {count}",
            "in",
            np.sort(seconds).round(1),
            "s, with",
            results.round(3),
            flush=True,
        )


if __name__ == "__main__":
    main(int(sys.argv[1]), *sys.argv[2:])
