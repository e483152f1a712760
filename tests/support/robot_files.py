"""Users' robot files, which note down each call."""

import json
from pathlib import Path

import numpy as np

from protocol.genome import Io, IoNames, Species
from tests.support.common import random_genes

NOTING = """
import json, math, random, sys, threading, time

TICK_HZ = 100
INPUTS = 2
CALLS = open(__file__ + ".calls", "a", buffering=1)
reads = 0


def note(name, values=None):
    CALLS.write(json.dumps([name, values, threading.get_ident()]) + "\\n")
    return values


def sensed():
    global reads
    reads += 1
    return note("read", [math.sin(reads * 0.3 + place) for place in range(INPUTS)])


def read():
    return sensed()


def apply(outputs):
    return note("apply", outputs)


def stop():
    note("stop")
"""
NAMES = IoNames(inputs=("=light", "<b>bump</b>"), outputs=("left", "right"))


def write_robot(folder, changes=""):
    """Write my_robot.py, with some lines that replace its own, and best.msgpack to go with it."""
    kind = Species(model="ctrnn", gas=False, task="own_task", io=Io(inputs=2, outputs=2), names=NAMES)
    genome = kind.with_genes(random_genes(np.random.default_rng(0), kind.layout, 4))
    Path(folder, "best.msgpack").write_bytes(genome.pack())
    Path(folder, "my_robot.py").write_text(f"{NOTING}\n{changes}\n", "utf-8")
    return genome


def calls(folder="."):
    """Each call so far: its name, its values and its thread."""
    path = Path(folder, "my_robot.py.calls")
    return [json.loads(line) for line in path.read_text().split("\n")[:-1]] if path.exists() else []


def called(folder="."):
    return [name for name, *_ in calls(folder)]
