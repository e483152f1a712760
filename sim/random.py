"""Randomness by hashing, so that a draw depends on what it is for and never on the order of work.

A trial is a 64-bit id. Its draws are hashes of the id, the tick and the node, so pruning, lesions and
the number of workers change no noise.
"""

import hashlib
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from protocol.maths import Real, portable
from sim.engine.lanes import to_floats

Bits: TypeAlias = Any  # a vector of uint32
Trials: TypeAlias = NDArray[np.uint64]
Stream: TypeAlias = NDArray[np.uint64]  # one number: the whole state of a SplitMix64 generator

GRAIN = 2.0**-24  # between one random fraction and the next
_GOLDEN = np.uint64(0x9E3779B97F4A7C15)


def stream(seed: int, *purpose: object) -> Stream:
    """A generator of its own for each seed and purpose."""
    digest = hashlib.sha256(" ".join(map(str, (seed, *purpose))).encode()).digest()
    return np.array([int.from_bytes(digest[:8], "little")], np.uint64)


def fresh_trials(rng: Stream, count: int) -> Trials:
    """Consecutive ids from a random even one: worlds give odd and even trials opposite sides."""
    with np.errstate(over="ignore"):
        return np.arange(count, dtype=np.uint64) + np.uint64(first_trial(rng))


def units(rng: Stream, count: int) -> NDArray[np.float64]:
    """The next `count` values of `unit`, all at once."""
    states = rng[0] + _GOLDEN * np.arange(1, count + 1, dtype=np.uint64)
    rng[:] = states[-1:] if count else rng
    return np.asarray((_scramble(states) >> np.uint64(11)) * 2.0**-53)


@portable
def _scramble(value: Any) -> Any:
    value = (value ^ (value >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    value = (value ^ (value >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return value ^ (value >> np.uint64(31))


@portable
def _next(rng: Stream) -> Any:
    rng[0] += _GOLDEN
    return _scramble(rng[0])


@portable
def first_trial(rng: Stream) -> Any:
    return _next(rng) & np.uint64(0x7FFFFFFFFFFFFFFE)


@portable
def unit(rng: Stream) -> Any:
    """Uniform in [0, 1)."""
    return np.int64(_next(rng) >> np.uint64(11)) * 2.0**-53


@portable
def below(rng: Stream, count: int) -> int:
    return int(unit(rng) * count)


@portable
def shuffle_next(items: Any, place: int, rng: Stream) -> Any:
    """One step of a shuffle: move a random one of `items[place:]` to `place`, and return it."""
    other = place + below(rng, len(items) - place)
    items[place], items[other] = items[other], items[place]
    return items[place]


@portable
def trial_key(trial: Any) -> Any:
    """32 bits that stand for a trial inside a vector. The lowest is the id's own."""
    return np.uint32((_scramble(trial * _GOLDEN) & np.uint64(0xFFFFFFFE)) | (trial & np.uint64(1)))


@portable
def noise(keys: Bits, draw: int) -> Bits:
    """Each trial's random bits for its draw of this number."""
    bits = (keys ^ (draw * 0x9E3779B1)) * 0x7FEB352D
    bits = (bits ^ (bits >> 15)) * 0x846CA68B
    return (bits ^ (bits >> 16)) * 0x21F0AAAD


@portable
def grains(bits: Bits) -> Real:
    """The top 24 bits, as a whole number."""
    return to_floats(bits >> 8)


@portable
def fraction(bits: Bits) -> Real:
    """Uniform in [0, 1)."""
    return grains(bits) * GRAIN


@portable
def uniform(keys: Bits, draw: int, span: Any) -> Real:
    return span[0] + (span[1] - span[0]) * fraction(noise(keys, draw))
