"""Whole default runs, judged by the C reference: `python -m tests.benchmarks.default_run FIRST_SEED [COUNT]`."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from protocol.genome import load_genome
from tests.reference.oracle import Oracle
from tests.support import command

TRIALS = 20_000


def timed(*arguments, **environment):
    """The seconds and the peak megabytes of one `evolver` command."""
    began = time.perf_counter()
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    process = subprocess.Popen(command("evolver", *arguments), env=os.environ | environment, **quiet)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    return time.perf_counter() - began, usage.ru_maxrss / 1024


def main(first_seed, count=10):
    with tempfile.TemporaryDirectory() as folder:
        oracle, cache, rows = Oracle(folder), {"NUMBA_CACHE_DIR": f"{folder}/cache"}, []
        print(f"--help: {min(timed('--help')[0] for _ in range(3)):.2f} s")
        for name in ("cold", "warm"):
            cost = timed("run", "--generations", 1, "--out", f"{folder}/{name}", **cache)
            print("one generation, {} cache: {:.1f} s, {:.0f} MB".format(name, *cost))
        print("| seed | seconds | MB | evaluations | our success | reference's |\n|---|---|---|---|---|---|")
        for seed in range(first_seed, first_seed + count):
            out = Path(folder, str(seed))
            seconds, megabytes = timed("run", "--seed", seed, "--out", out, "--workers", 2, **cache)
            genome = load_genome(out / "best.msgpack")
            reached = oracle.trials([genome], TRIALS, seed)[0][0]["reached"] / TRIALS
            rows.append((seconds, megabytes, genome.origin["evaluations"], genome.origin["success"], reached))
            print("| {} | {:.1f} | {:.0f} | {:,} | {:.2%} | {:.2%} |".format(seed, *rows[-1]), flush=True)
        print("| median | {:.1f} | {:.0f} | {:,.0f} | {:.2%} | {:.2%} |".format(*np.median(rows, axis=0)))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
