import functools
import gc
import os
import sys

import pytest
from hypothesis import settings

from evolver.cli import main as evolver_main
from tests.reference.oracle import Oracle
from tests.support.common import ON_WINDOWS

# Hundreds of commands start in these tests, and each would otherwise parse all of our source again,
# and start threads for linear algebra that it never uses.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
# Suggested commands must be the same whether or not the tests were started through start.py.
os.environ.pop("GASNET_LAUNCHER", None)
gc.set_threshold(50_000)  # compiling and drawing make so many objects that collecting takes a tenth of their time

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def oracle(tmp_path_factory):
    if ON_WINDOWS:
        pytest.skip("the C reference has been built only on Linux and its kin")
    return Oracle(tmp_path_factory.mktemp("oracle"))


@pytest.fixture
def cli(tmp_path, monkeypatch, capsys):
    """Call a command's `main` in an empty folder. Returns the exit code, the output and the errors."""
    monkeypatch.chdir(tmp_path)

    def call(main, *arguments):
        monkeypatch.setattr(sys, "argv", ["command", *map(str, arguments)])
        with pytest.raises(SystemExit) as ending:
            main()
        return (ending.value.code, *capsys.readouterr())

    return call


@pytest.fixture
def evolver(cli):
    return functools.partial(cli, evolver_main)


@pytest.fixture
def evolver_output(cli):
    """For `evolver` commands that must succeed."""

    def succeed(*arguments):
        code, out, errors = cli(evolver_main, *arguments)
        assert code == 0, errors
        return out

    return succeed
