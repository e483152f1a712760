"""Tasks by their defaults, on fresh seeds: `python -m tests.benchmarks.tutorial FIRST_SEED COUNT [TASK ...]`."""

import sys
import time

import numpy as np

import evolver
from tests.support.common import ROOT

EXAMPLES = ["pole_task", "t_maze_task", "sweeper_task"]


def main(first_seed, count, *names):
    for name in names or EXAMPLES:
        task = name if ":" in name else evolver.load_task(ROOT / "docs" / "examples" / f"{name}.py")
        evolver.evolve(task, seed=0, config={"stop": {"generations": 1}}, progress=False)  # compile
        rows = []
        for seed in range(first_seed, first_seed + count):
            began, run = time.perf_counter(), evolver.evolve(task, seed=seed, workers=2, progress=False)
            seconds, found = time.perf_counter() - began, evolver.evaluate(run.genome, seed=seed)
            rows.append((run.solved, seconds, found.success, found.mean_score))
            print(f"  seed {seed}: {seconds:.1f} s, {run.history[-1].episodes:,} episodes", flush=True)
        solved, seconds, success, scores = np.transpose(rows)
        print(f"{task}: solved {solved.sum():.0f} of {count} in", np.sort(seconds).round(1), "s")
        print("  success", np.sort(success).round(4), "mean score", np.sort(scores).round(3), flush=True)


if __name__ == "__main__":
    main(int(sys.argv[1]), int(sys.argv[2]), *sys.argv[3:])
