"""The limits that the commands and the API share. It imports nothing heavy."""

import os

MAX_TRIALS, MAX_WORKERS, MAX_REPEATS, MAX_SEED = 10**9, 1024, 10_000, 2**63 - 1


def available_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
