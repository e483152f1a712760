"""Exported brains: `python -m tests.benchmarks.export bits COUNT [KIND ...]`, or `... avr RECORDING`."""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

import evolver
from evolver.recordings.runs import load_playable_runs
from tests.support.common import ROOT
from tests.support.exported import MODELS, arm_tools, check_exports, in_c, on_avr, varied_genome

STEPS = 1000
PER_PROGRAM = 20
OWN_KINDS = ("tiring_net", "smooth_gas_net")


def bits(folder, count, *only):
    """Hold random genomes of every kind to the toolkit's bits. Any difference ends it with an assertion."""
    own = [evolver.load_network(ROOT / "docs" / "examples" / f"{name}.py") for name in OWN_KINDS]
    for number, model in enumerate([*MODELS, *own]):
        if only and model not in only:
            continue
        rng = np.random.default_rng(number)
        for first in range(0, int(count), PER_PROGRAM):
            genomes = [varied_genome(rng, model) for _ in range(min(PER_PROGRAM, int(count) - first))]
            check_exports(folder, genomes, STEPS, [["gcc", "-march=native"], ["clang", "-march=native"]])
        print(f"{model}: {count} genomes give the same bits over {STEPS:,} steps, in gcc, clang and Python", flush=True)


def flash_bytes(folder):
    """What a reset and a step add to an empty program, with the arithmetic that they bring in."""
    bodies = ["", "static brain_state s; brain_reset(&s); for (;;) brain_step(&s, (float *)256, (float *)512);"]
    sizes = []
    for body in bodies:
        source = f'#include "brain.h"\nint main(void) {{ {body} }}'.encode()
        subprocess.run(["avr-gcc", "-mmcu=atmega328p", "-Os", "-xc", "-"], input=source, cwd=folder, check=True)
        text, data = subprocess.check_output(["avr-size", "a.out"], cwd=folder).splitlines()[1].split()[:2]
        sizes.append(int(text) + int(data))
    return sizes[1] - sizes[0]


def avr(folder, recording):
    """Play a gantry's recorded trials on both emulated processors."""
    [run] = load_playable_runs(Path(recording))
    header = folder / "brain.h"
    evolver.export(run.genome, header)
    print(f"Genome {run.genome}, of which {len(run.setup.nodes)} matter: {flash_bytes(folder):,} bytes of flash")
    for trial, trace in run.traces():
        pixels = np.ascontiguousarray(trace.inputs[:, run.setup.sensors])
        motors = trace.outputs[:, :4].tobytes()
        ticks, check, cycles, ram = on_avr(header, pixels)
        assert (ticks[:, :4].tobytes(), check) == (motors, 0)
        assert np.array_equal(ticks[:, 4:].T, [trace.body["left"], trace.body["right"]])
        assert in_c([header], [pixels], *arm_tools()) == bytes(4) + motors
        print(f"Trial {trial}: {len(pixels)} ticks are the same on both; at most {cycles:,} cycles, {ram} bytes of RAM")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        {"bits": bits, "avr": avr}[sys.argv[1]](Path(scratch), *sys.argv[2:])
