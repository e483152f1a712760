"""Whole default runs, judged by the C reference: `python -m tests.benchmarks.default_run SEED COUNT [anywhere]`."""

import sys
import tempfile
from pathlib import Path

import numpy as np

from protocol.genome import load_genome
from tests.benchmarks.measuring import cost
from tests.reference.oracle import Oracle
from tests.support.common import command

TRIALS = 100_000
ANYWHERE = (150, 1350), (150, 750)


def main(first_seed, count, anywhere=None):
    with tempfile.TemporaryDirectory() as folder:
        oracle, config, rows = Oracle(folder, anywhere and ANYWHERE), Path(folder, "settings.toml"), []
        scene = "[scene]\nstart_x_mm = {}\nstart_y_mm = {}\n[stop]\nsuccess = 0.97".format(*map(list, ANYWHERE))
        config.write_text(scene if anywhere else "")

        def run(name, *more):
            arguments = command(
                "evolver", "run", "--config", config, "--out", Path(folder, name), "--workers", 2, *more
            )
            return cost(arguments, NUMBA_CACHE_DIR=f"{folder}/cache")

        print(f"--help: {min(cost(command('evolver', '--help'))[0] for _ in range(3)):.2f} s")
        for name in ("cold", "warm"):
            print("one generation, {} cache: {:.1f} s, {:.0f} MB".format(name, *run(name, "--generations", 1)))
        print("| seed | seconds | MB | evaluations | our success | reference's |\n|---|---|---|---|---|---|")
        for seed in range(int(first_seed), int(first_seed) + int(count)):
            seconds, megabytes = run(str(seed), "--seed", seed)
            genome = load_genome(Path(folder, str(seed), "best.msgpack"))
            reached = oracle.trials([genome], TRIALS, seed)[0][0]["reached"] / TRIALS
            rows.append((seconds, megabytes, genome.origin["evaluations"], genome.origin["success"], reached))
            print("| {} | {:.1f} | {:.0f} | {:,} | {:.2%} | {:.2%} |".format(seed, *rows[-1]), flush=True)
        print("| median | {:.1f} | {:.0f} | {:,.0f} | {:.2%} | {:.2%} |".format(*np.median(rows, axis=0)))


if __name__ == "__main__":
    main(*sys.argv[1:])
