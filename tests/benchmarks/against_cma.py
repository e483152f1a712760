"""Our defaults beside plain CMA-ES: `python -m tests.benchmarks.against_cma FIRST_SEED COUNT [TASK ...]`."""

import sys
import time
from functools import partial

import numpy as np

import evolver
from tests.benchmarks import tanks
from tests.benchmarks.plain_cma import solve_catch, solve_double_pole, solve_environment
from tests.support.common import ROOT

MOST_SECONDS = 90  # a run that has not met its goal by then counts as having taken this long
WARM_UP_S = 3
DOUBLE_POLE = "double_pole_task"
# Each environment's goal, and the settings that suit the rival there. Ours has only its defaults.
ENVIRONMENTS = {
    "CartPole-v1": (475, {}),
    "MountainCarContinuous-v0": (90, {"sigma": 5.0}),
    "Acrobot-v1": (-100, {}),
    "Pendulum-v1": (-200, {"hidden": 8}),
}
# These two run only when they are named. The tanks' goal is a tenth short of the best linear rule on a coarse grid.
CATCH = "catch_task"
UNTUNED = {tanks.NAME: (-4.05, {})}


def ours(task, goal, confidence, seed, most_seconds):
    run = evolver.evolve(
        task,
        goal=goal,
        seed=seed,
        workers=2,
        config={"stop": {"confidence": confidence}},
        progress=False,
        on_generation=lambda generation: generation.seconds > most_seconds,
    )
    return run.solved, run.history[-1].episodes


def entrants(name):
    """A confidence of a half makes our stopping test the rival's: the mean of 100 fresh episodes meets the goal."""
    if name == DOUBLE_POLE:
        task = evolver.load_task(ROOT / "docs" / "examples" / f"{name}.py")
        return {"rival": solve_double_pole, "ours": partial(ours, task, None, 0.5)}
    if name == CATCH:
        task = evolver.load_task(ROOT / "tests" / "benchmarks" / f"{name}.py")
        return {"rival": solve_catch, "ours": partial(ours, task, None, 0.5)}
    goal, suited = (ENVIRONMENTS | UNTUNED)[name]
    return {
        "rival": partial(solve_environment, name, goal, **suited),
        "ours": partial(ours, f"gym:{name}", goal, 0.5),
        "ours, by the default test": partial(ours, f"gym:{name}", goal, 0.95),
    }


def timed(solve, seed):
    began = time.perf_counter()
    solved, episodes = solve(seed, MOST_SECONDS)
    return solved, min(time.perf_counter() - began, MOST_SECONDS), episodes


def race(name, seeds):
    """Return how many times faster ours is, by the geometric mean of the times."""
    solvers = entrants(name)
    for solve in solvers.values():
        warm_at = time.perf_counter() + WARM_UP_S
        while time.perf_counter() < warm_at:
            solve(1, WARM_UP_S)
    results = np.array([[timed(solve, seed) for solve in solvers.values()] for seed in seeds], float)
    typical = {}
    for entrant, (solved, seconds, episodes) in zip(solvers, results.transpose(1, 2, 0), strict=True):
        typical[entrant] = np.exp(np.log(seconds).mean())
        times = f"geometric mean {typical[entrant]:.3g} s, median {np.median(seconds):.3g}, mean {seconds.mean():.3g}"
        effort = f"most {seconds.max():.3g}; median {np.median(episodes):,.0f} episodes"
        print(f"{name}, {entrant}: solved {solved.sum():.0f} of {len(seeds)}; {times}, {effort}", flush=True)
    return typical["rival"] / typical["ours"]


def main(first_seed, count, *only):
    ratios = {name: race(name, range(first_seed, first_seed + count)) for name in only or [DOUBLE_POLE, *ENVIRONMENTS]}
    print(", ".join(f"{name} {ratio:.2f}×" for name, ratio in ratios.items()))
    print(f"Geometric mean: {np.exp(np.log(list(ratios.values())).mean()):.2f}×")


if __name__ == "__main__":
    main(int(sys.argv[1]), int(sys.argv[2]), *sys.argv[3:])
