"""Genomes and shortcuts that the tests and benchmarks share."""

import ctypes
import os
import re
import shlex
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest

from evolver.search.population import Population
from evolver.settings.layers import task_from
from protocol.genome import load_genome
from sim.engine.probing import trace
from sim.random import fresh_trials, stream
from sim.worlds.gantry.world import GANTRY

ROOT = Path(__file__).parents[2]
DATA = ROOT / "tests" / "data"
FINDER_PATHS = [DATA / "finder-14-nodes.msgpack", DATA / "finder-18-nodes.msgpack"]
FINDERS = [load_genome(path) for path in FINDER_PATHS]
OSCILLATOR = load_genome(DATA / "oscillator.msgpack")

# No links, no sight, no gas, a gain of 1, and a bias that keeps a motor off.
IDLE = {"x": 50, "y": 50, "index0": 75, "bias": 0}


ON_WINDOWS = sys.platform == "win32"
ON_WINE = ON_WINDOWS and hasattr(ctypes.windll.ntdll, "wine_get_version")
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="only Linux has such devices")
on_posix = pytest.mark.skipif(ON_WINDOWS, reason="Windows has no such signals, permissions or files")
off_wine = pytest.mark.skipif(ON_WINE, reason="Wine can't list sockets, reopen a port at once, or run Dask")


def task_with(**settings):
    """The task that a settings file with these keys would give."""
    return task_from(settings)


def species(**network):
    return task_with(network=network).species


def random_genes(rng, layout, nodes):
    if not layout.is_real:
        return rng.integers(0, 101, (nodes, layout.width)).astype(np.int8)
    nodes = min(nodes, layout.most)
    return rng.standard_normal((nodes, layout.width_at(nodes)), np.float32)


def random_genome(rng, nodes=14, **network):
    kind = species(**network)
    return kind.with_genes(random_genes(rng, kind.layout, nodes))


def built_genome(*nodes, **network):
    """Each node is a dict of the variables that differ from an idle node's."""
    kind = species(**network)
    nodes = [*nodes, *[{}] * (5 - len(nodes))]
    assert all(node.keys() <= {*IDLE, *kind.layout.variables} for node in nodes)
    return kind.with_genes(np.array([[(IDLE | node).get(name, 0) for name in kind.layout.variables] for node in nodes]))


def scores(genomes, trials, seed=0, workers=2, **settings):
    network = genomes[0].model_dump(include={"model", "wiring", "gas"}, exclude_none=True)
    problem = task_with(network=network, **settings).problem(workers)
    population = Population.of([genome.array for genome in genomes])
    return problem.evaluate(population, fresh_trials(stream(seed), trials)[None])


def traces(genome, trials, seed=0, pruned=False, **settings):
    rules = task_with(**settings).rules()
    return list(trace(genome.kind, genome.network(pruned=pruned), GANTRY, rules, fresh_trials(stream(seed), trials)))


def command(name, *arguments):
    return [sys.executable, "-m", name, *map(str, arguments)]


def in_this_shell(posix):
    """The line that is expected here, given the one for a POSIX shell. PowerShell quotes otherwise."""
    return posix.replace("'", '"').replace("$", "`$") if ON_WINDOWS else posix


def words_of(line):
    """A suggested command, as this system's shell reads it."""
    if not ON_WINDOWS:
        return shlex.split(line)
    words = re.findall(r'"((?:`.|""|[^"])*)"|(\S+)', line)
    return [bare or re.sub(r'[`"](.)', r"\1", in_quotes) for in_quotes, bare in words]


def needs(*names):
    """The path of a program from the system. Without it the test is skipped, except in CI, which installs it."""
    for name in names:
        if found := shutil.which(name, path=f"{os.environ['PATH']}{os.pathsep}/usr/sbin"):
            return found
    (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{names[0]} is not installed")
