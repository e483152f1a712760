"""The limits that the commands and the API share. It imports nothing heavy."""

import os

MAX_TRIALS = 10**9
MAX_WORKERS = 1024
MAX_REPEATS = 10_000
MAX_SEED = 2**63 - 1


def available_cores() -> int:
    """Return how many cores this process may use, which can be fewer than the machine has."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1
