"""Seeded damage to bytes and to nested values, and caps on what reading them may cost."""

import copy
import math
import os
import random
import signal
from contextlib import contextmanager

import numpy as np
import psutil
import pytest

DEPTH = int(os.environ.get("FUZZ_DEPTH", 1))  # multiplies every test's rounds
MEMORY_CAP = 2 * 1024**3
HANG_S = 120
PATIENCE = 10  # times a test's rounds, in which both outcomes must turn up

# In msgpack, these start a huge array, map, string or extension, or deep nesting.
COSTLY_OPENINGS = [b"\xdd", b"\xdf", b"\xdb", b"\xc9", b"\x91" * 2000]


def _nested(depth):
    value = []
    for _ in range(depth):
        value = [value]
    return value


# Odd values, of which the first list has those that TOML and JSON can hold.
ODD_IN_TEXT = [
    *(0, 1, -1, 2, 5, 64, 65, 101, 2**31, 10**12, 2**63 - 1, -(2**63), True, False),
    *(0.0, 0.5, -0.5, 1e-300, 1e12, -1e12, 1e300, math.inf, math.nan),
    *("", "x", "1", "\n", "=1", "é\x00", "x" * 5000, "gantry", "pattern", "crayfish", "points", "right", "gym:"),
    *([], [0], [1, 0], [[]], {}, {"": 1}),
]
ODD = [*ODD_IN_TEXT, None, b"\xff", [None] * 3, _nested(300)]


def rounds(count, purpose):
    """Give a seeded generator for each round of a test."""
    return (random.Random(f"{purpose} {number}") for number in range(count * DEPTH))


def fuzz(count, purpose, is_accepted):
    """Call `is_accepted(rng)` for `count` rounds, and fail unless it gives both answers.

    One answer can be rare, and a new field shifts every draw. So this goes on for a while if one is still missing.
    """
    answers = set()
    for done, rng in enumerate(rounds(PATIENCE * count, purpose), start=1):
        answers.add(is_accepted(rng))
        if done >= count * DEPTH and answers == {True, False}:
            return
    raise AssertionError(f"{'every' if True in answers else 'no'} input was accepted")


def damaged(data, rng):
    """Return a copy of some bytes with one or more injuries. Now and then it comes out unchanged."""
    data = bytearray(data)
    for _ in range(rng.choice([1, 1, 2, 8])):
        start = rng.randrange(len(data) + 1)
        span = slice(start, start + rng.choice([1, 1, 4, 100]))
        match rng.choice(["flip bits", "flip bits", "delete", "cut off", "repeat", "insert"]):
            case "flip bits":
                data[span] = bytes(byte ^ (1 << rng.randrange(8)) for byte in data[span])
            case "delete":
                del data[span]
            case "cut off":
                del data[start:]
            case "repeat":
                data[start:start] = data[span] * rng.choice([1, 2000])
            case "insert":
                data[start:start] = rng.choice(COSTLY_OPENINGS) + rng.randbytes(4)
    return bytes(data)


def _twisted_array(array, rng):
    poked = array.copy()
    poked.flat[rng.randrange(array.size)] = np.array(rng.choice([-1, 0, 127, 10**9])).astype(array.dtype)
    shapes = [array[1:], array[:0], array[..., 1:], array.ravel(), array[None], np.concatenate([array, array])]
    return rng.choice([*shapes, array.astype(complex), array.astype("S2"), poked, poked, poked])


def twisted(value, rng, odd=ODD, chance_of_whole=0.0):
    """Return a copy of nested values with one part replaced, dropped or repeated. It is still well formed."""
    if isinstance(value, np.ndarray) and rng.random() < 0.9:
        return _twisted_array(value, rng)
    has_parts = isinstance(value, dict | list) and len(value) > 0
    if not has_parts or rng.random() < chance_of_whole:
        return rng.choice(odd)
    changed = copy.copy(value)
    key = rng.choice(list(value) if isinstance(value, dict) else range(len(value)))
    luck = rng.random()
    if luck < 0.06:
        del changed[key]
    elif luck < 0.12 and isinstance(value, list):
        changed.append(value[key])
    else:
        changed[key] = twisted(value[key], rng, odd, chance_of_whole=0.1)
    return changed


def reordered(value, rng, keeping=()):
    """Return a copy that means the same: the keys of each map are shuffled, except under the keys in `keeping`."""
    if isinstance(value, list):
        return [reordered(item, rng, keeping) for item in value]
    if isinstance(value, dict):
        keys = rng.sample(list(value), len(value))
        return {key: value[key] if key in keeping else reordered(value[key], rng, keeping) for key in keys}
    return value


def respaced(data, rng):
    """Return lines of text that mean the same, with other line endings, trailing spaces and blank lines."""
    endings = [b"\n", b"\r\n", b"  \n", b"\n\n"]
    return b"".join(line + rng.choice(endings) for line in data.splitlines())


@contextmanager
def capped():
    """Past the caps, which are far above real use, a test fails rather than hangs or swamps the machine."""

    def hung(number, frame):
        raise AssertionError("it hung")

    resource = pytest.importorskip("resource")
    old_handler = signal.signal(signal.SIGPROF, hung)
    soft_limit, hard_limit = resource.getrlimit(resource.RLIMIT_AS)
    in_use = psutil.Process().memory_info().vms
    resource.setrlimit(resource.RLIMIT_AS, (in_use + MEMORY_CAP, hard_limit))
    signal.setitimer(signal.ITIMER_PROF, HANG_S)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        resource.setrlimit(resource.RLIMIT_AS, (soft_limit, hard_limit))
        signal.signal(signal.SIGPROF, old_handler)
