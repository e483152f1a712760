"""Randomness by hashing, so that a draw depends on what it is for and never on the order of work.

A trial is a 64-bit id. Its draws are hashes of the id, the tick and the node, so pruning, lesions and
the number of workers change no noise. A search makes its own choices from a `Stream`, one number after another.
"""

import hashlib
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from protocol.maths import Real, portable
from sim.vector_maths import to_floats

Bits: TypeAlias = Any  # a vector of uint32, with one trial in each lane
Trials: TypeAlias = NDArray[np.uint64]  # the ids of trials
Stream: TypeAlias = NDArray[np.uint64]  # one number: the whole state of a SplitMix64 generator

GRAIN = 2.0**-24  # the gap between one random float32 fraction and the next
_BITS_BEYOND_FLOAT32 = 32 - 24
_FLOAT64_GRAIN = 2.0**-53
_BITS_BEYOND_FLOAT64 = np.uint64(64 - 53)
_STREAM_STEP = np.uint64(0x9E3779B97F4A7C15)  # 2**64 divided by the golden ratio
_EVEN_63_BITS = np.uint64(0x7FFFFFFFFFFFFFFE)
_EVEN_32_BITS = np.uint64(0xFFFFFFFE)


def stream(seed: int, *purpose: object) -> Stream:
    """Return a generator for this seed and purpose, which is independent of those for any other."""
    text = " ".join(map(str, (seed, *purpose)))
    digest = hashlib.sha256(text.encode()).digest()
    return np.array([int.from_bytes(digest[:8], "little")], np.uint64)


def fresh_trials(rng: Stream, count: int) -> Trials:
    """Return `count` consecutive ids from a random even one. Worlds give odd and even trials opposite sides."""
    with np.errstate(over="ignore"):
        return np.arange(count, dtype=np.uint64) + np.uint64(first_trial(rng))


def units(rng: Stream, count: int) -> NDArray[np.float64]:
    """Return the next `count` values of `unit`, all at once."""
    states = rng[0] + _STREAM_STEP * np.arange(1, count + 1, dtype=np.uint64)
    if count:
        rng[0] = states[-1]
    return np.asarray((_scramble(states) >> _BITS_BEYOND_FLOAT64) * _FLOAT64_GRAIN)


@portable
def row_of_member(member: int, members: int, rows: int) -> int:
    """Return which row of trials a population's member gets. Members are split evenly, in order, between the rows."""
    return member * rows // members


@portable
def _scramble(value: Any) -> Any:
    """Mix the bits of a uint64, or of each in an array, as SplitMix64 does."""
    value = (value ^ (value >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    value = (value ^ (value >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return value ^ (value >> np.uint64(31))


@portable
def _next_bits(rng: Stream) -> np.uint64:
    rng[0] += _STREAM_STEP
    bits: np.uint64 = _scramble(rng[0])
    return bits


@portable
def first_trial(rng: Stream) -> np.uint64:
    """Return a random even id, from which a run of consecutive trials can start."""
    return _next_bits(rng) & _EVEN_63_BITS


@portable
def unit(rng: Stream) -> float:
    """Return a number that is uniform in [0, 1)."""
    return np.int64(_next_bits(rng) >> _BITS_BEYOND_FLOAT64) * _FLOAT64_GRAIN


@portable
def below(rng: Stream, count: int) -> int:
    """Return a whole number that is uniform from 0 to `count - 1`."""
    return int(unit(rng) * count)


@portable
def shuffle_next(items: NDArray[Any], place: int, rng: Stream) -> Any:
    """Take one step of a shuffle: move a random one of `items[place:]` to `place`, and return it."""
    other = place + below(rng, len(items) - place)
    items[place], items[other] = items[other], items[place]
    return items[place]


@portable
def trial_key(trial: np.uint64) -> np.uint32:
    """Return the 32 bits that stand for a trial inside a vector. The key is odd if the id is."""
    upper_bits = _scramble(trial * _STREAM_STEP) & _EVEN_32_BITS
    lowest_bit = trial & np.uint64(1)
    return np.uint32(upper_bits | lowest_bit)


@portable
def noise(keys: Bits, draw: int) -> Bits:
    """Return 32 random bits for each trial. They are a hash of the trial's key and the number of the draw."""
    bits = (keys ^ (draw * 0x9E3779B1)) * 0x7FEB352D
    bits = (bits ^ (bits >> 15)) * 0x846CA68B
    return (bits ^ (bits >> 16)) * 0x21F0AAAD


@portable
def grains(bits: Bits) -> Real:
    """Return the top 24 bits as a whole number, which a float32 holds exactly."""
    return to_floats(bits >> _BITS_BEYOND_FLOAT32)


@portable
def fraction(bits: Bits) -> Real:
    """Turn random bits into a number that is uniform in [0, 1)."""
    return grains(bits) * GRAIN


@portable
def uniform(keys: Bits, draw: int, span: Any) -> Real:
    """Return each trial's draw of this number, which is uniform from `span[0]` to `span[1]`."""
    return span[0] + (span[1] - span[0]) * fraction(noise(keys, draw))
