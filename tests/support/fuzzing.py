"""Seeded damage to bytes and to nested values, and caps on what reading them may cost."""

import copy
import math
import os
import random
import resource
import signal
from contextlib import contextmanager

import numpy as np
import psutil

DEPTH = int(os.environ.get("FUZZ_DEPTH", 1))  # multiplies every test's rounds
MEMORY_CAP, HANG_S = 2 * 1024**3, 120


def _nested(depth):
    value = []
    for _ in range(depth):
        value = [value]
    return value


ODD = [
    *(0, 1, -1, 2, 5, 64, 65, 101, 2**31, 10**12, 2**63 - 1, -(2**63), True, False),
    *(0.0, 0.5, -0.5, 1e-300, 1e12, -1e12, 1e300, math.inf, math.nan),
    *("", "x", "1", "\n", "=1", "é\x00", "x" * 5000, "gantry", "pattern", "crayfish", "points", "right", "gym:"),
    *(None, b"\xff", [], [0], [1, 0], [[]], [None] * 3, {}, {"": 1}, _nested(300)),
]


def rounds(count, purpose):
    return (random.Random(f"{purpose} {number}") for number in range(count * DEPTH))


def damaged(data, rng):
    data = bytearray(data)
    for _ in range(rng.choice([1, 1, 2, 8])):
        start = rng.randrange(len(data) + 1)
        span = slice(start, start + rng.choice([1, 1, 4, 100]))
        match rng.randrange(6):
            case 0 | 1:
                data[span] = bytes(byte ^ 1 << rng.randrange(8) for byte in data[span])
            case 2:
                del data[span]
            case 3:
                del data[start:]
            case 4:
                data[start:start] = data[span] * rng.choice([1, 2000])
            case 5:  # in msgpack, the start of a huge array, map, string or extension, or of deep nesting
                data[start:start] = rng.choice([b"\xdd", b"\xdf", b"\xdb", b"\xc9", b"\x91" * 2000]) + rng.randbytes(4)
    return bytes(data)


def _twisted_array(array, rng):
    poked = array.copy()
    poked.flat[rng.randrange(array.size)] = np.array(rng.choice([-1, 0, 127, 10**9])).astype(array.dtype)
    shapes = [array[1:], array[:0], array[..., 1:], array.ravel(), array[None], np.concatenate([array, array])]
    return rng.choice([*shapes, array.astype(complex), array.astype("S2"), poked, poked, poked])


def twisted(value, rng, odd=ODD, chance=0.0):
    """A copy with one part replaced, dropped or repeated. It is still well formed."""
    if isinstance(value, np.ndarray) and rng.random() < 0.9:
        return _twisted_array(value, rng)
    if not (isinstance(value, dict | list) and value) or rng.random() < chance:
        return rng.choice(odd)
    changed, key = copy.copy(value), rng.choice(list(value) if isinstance(value, dict) else range(len(value)))
    if (luck := rng.random()) < 0.06:
        del changed[key]
    elif luck < 0.12 and isinstance(value, list):
        changed.append(value[key])
    else:
        changed[key] = twisted(value[key], rng, odd, 0.1)
    return changed


@contextmanager
def capped():
    """Past the caps, which are far above real use, a test fails rather than hangs or swamps the machine."""

    def hung(number, frame):
        raise AssertionError("it hung")

    limits, handler = resource.getrlimit(resource.RLIMIT_AS), signal.signal(signal.SIGPROF, hung)
    resource.setrlimit(resource.RLIMIT_AS, (psutil.Process().memory_info().vms + MEMORY_CAP, limits[1]))
    signal.setitimer(signal.ITIMER_PROF, HANG_S)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        resource.setrlimit(resource.RLIMIT_AS, limits)
        signal.signal(signal.SIGPROF, handler)
