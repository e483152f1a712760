"""Who reads an error: someone who typed a command, or someone who called the Python API."""

from collections.abc import Iterator
from contextlib import contextmanager

_commands_running: list[str] = []


@contextmanager
def in_command(name: str) -> Iterator[None]:
    """Have advice speak of flags, while the command of this name runs."""
    _commands_running.append(name)
    try:
        yield
    finally:
        _commands_running.pop()


def advice(*, command: str, python: str) -> str:
    """Return whichever words suit the reader."""
    return command if _commands_running else python


def out_argument() -> str:
    """Return the name of what chooses a run's or an experiment's folder."""
    return advice(command="--out", python="`out`")


def how_to_load(role: str) -> str:
    """Say how to name the file of one's own "task" or "network"."""
    return advice(command=f"--{role} FILE", python=f"evolver.load_{role}(path)")
