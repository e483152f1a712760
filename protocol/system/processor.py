"""What the processor offers."""

import os
import platform
import sys
from importlib.util import find_spec


def available_cores() -> int:
    """Return how many cores this process may use, which can be fewer than the machine has."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def why_no_compiler() -> str | None:
    """Say why numba can't be had here, if that is so. The install leaves it out, rather than fail."""
    is_intel_mac = sys.platform == "darwin" and platform.machine() == "x86_64"
    if is_intel_mac and not find_spec("numba"):
        return "evolving needs numba, which no longer supports Intel Macs; the controller works here"
    return None
