"""Build and call the C reference."""

import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np


def _text(genome):
    values = " ".join(map(str, genome.array.ravel()))
    return f"{genome.wiring} {int(genome.gas)} {len(genome.genes)} {values}\n"


def _named(line):
    words = line.split()
    return {name: float(value) for name, value in zip(words[::2], words[1::2], strict=True)}


class Oracle:
    def __init__(self, folder, starts=None):
        """`starts` are other ranges of x and y for the robot to start in."""
        self.program = Path(folder) / "gantry"
        compiler = ["cc"] if shutil.which("cc") else [sys.executable, "-m", "ziglang", "cc"]
        source = Path(__file__).with_name("gantry.c")
        ranges = ["-DSTART_X={},{}".format(*starts[0]), "-DSTART_Y={},{}".format(*starts[1])] if starts else []
        subprocess.run([*compiler, "-O3", "-march=native", *ranges, source, "-o", self.program, "-lm"], check=True)

    def _call(self, text, *arguments):
        command = [self.program, *map(str, arguments)]
        return subprocess.run(command, input=text, text=True, capture_output=True, check=True).stdout.splitlines()

    def trace(self, genome, pixels):
        """Each node's output at each step, given a pixel for each node at each step."""
        rows = "\n".join(" ".join(f"{value:.9g}" for value in row) for row in pixels)
        return np.loadtxt(self._call(_text(genome) + rows, "trace"), np.float32, ndmin=2)

    def path(self, genome, seed):
        """One trial's draws, and its rows: left, right, x, y, heading, then the pixels."""
        draws, *rows, _, _ = self._call(_text(genome), "path", seed)
        return _named(draws), np.loadtxt(rows, ndmin=2)

    def trials(self, genomes, count, seed, delay=()):
        """Each genome's counts and mean score, and the processor seconds for all."""
        *results, total = self._call("".join(map(_text, genomes)), "trials", count, seed, *delay)
        return [_named(line) for line in results], _named(total)["cpu_seconds"]
