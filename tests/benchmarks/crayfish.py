"""The crayfish beside a plain scalar numba loop, and a whole thesis run: `python -m tests.benchmarks.crayfish`."""

import tempfile
import time

import numpy as np

from evolver.tasks.crayfish.pond import Pond
from evolver.tasks.crayfish.study import published
from protocol.networks.inhibition import coefficients_of
from sim.random import fresh_trials, stream
from tests.benchmarks.default_run import timed
from tests.reference.crayfish import lives

MEMBERS, LIVES, REPEATS = 40, 100, 3


def seconds(work):
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


def compare(name, genes):
    pond, tables = Pond(published.CENTRE, 1), coefficients_of(genes)
    trials = fresh_trials(stream(0), MEMBERS * LIVES).reshape(MEMBERS, LIVES)
    both = lambda: [lives(table[0], "centre", LIVES) for table in tables], lambda: pond.live(tables, trials)
    plain, ours = np.median([[seconds(work) for work in both] for _ in range(1 + REPEATS)][1:], axis=0) * 1000 / MEMBERS
    print(f"| {name} | {plain:.1f} ms | {ours:.2f} ms | {plain / ours:.1f}× |")


def main():
    print(f"| {LIVES} lives of | scalar loop | one core | speed-up |\n|---|---|---|---|")
    compare("a random structure", np.random.default_rng(0).integers(0, 3, (MEMBERS, 1, 42)))
    compare("the thesis's structure A", np.tile(published.structure("table1_A"), (MEMBERS, 1, 1)))
    with tempfile.TemporaryDirectory() as folder:
        runs = [
            timed("run", "--task", "crayfish", "--preset", "paper", "--seed", n, "--out", f"{folder}/{n}")
            for n in range(4)
        ]
    print("thesis runs, seconds:", ", ".join(f"{run[0]:.1f}" for run in runs[1:]))


if __name__ == "__main__":
    main()
