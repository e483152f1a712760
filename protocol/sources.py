"""Fingerprints of the source code, which change with any edit even when the version does not."""

import hashlib
from functools import cache
from pathlib import Path

_ROOT = Path(__file__).parent.parent

_USER_CODE = ("blame.py", "captures.py", "code_hash.py", "frozen_code.py", "user_code.py")

# What compiled code may call, and then all else that decides a run's result. Names are files or folders.
KERNEL_SOURCES = (
    *(f"protocol/{name}" for name in ("layout.py", "maths.py", "motion.py", "networks", *_USER_CODE)),
    *("sim/*.py", "sim/gantry", "sim/pattern", "sim/crayfish", "evolver/tasks/task_file.py"),
)
RESULT_SOURCES = (
    *KERNEL_SOURCES,
    *(
        f"evolver/{name}"
        for name in (
            "search",
            "tasks",
            "crayfish/pond.py",
            "evolution.py",
            "measure.py",
            "problem.py",
            "simulator.py",
            "validation.py",
        )
    ),
)


@cache
def source_hash(*patterns: str) -> str:
    found = [path for pattern in patterns for path in sorted(_ROOT.glob(pattern))]
    files = [file for path in found for file in (sorted(path.rglob("*.py")) if path.is_dir() else [path])]
    # As text, so that a checkout with other line endings is the same code.
    return hashlib.sha256("".join(file.read_text("utf-8") for file in files).encode()).hexdigest()[:12]


def fingerprint() -> str:
    """Two installs with the same fingerprint evolve the same genome from the same settings."""
    return source_hash(*RESULT_SOURCES)
