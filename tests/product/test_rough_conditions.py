"""Full disks, closed pipes, odd names, and a compile cache that can't be used."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from protocol.genome import load_genome
from protocol.support.settings import update_toml
from tests.support.common import DATA, ROOT, command, on_linux, on_posix

KERNEL = "from evolver.search.methods.paper import _sites; from sim.random import stream; print(_sites(3, stream(0)))"


@pytest.fixture
def stored(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(DATA / "stored", tmp_path / "é d'un 100%"))


def files():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file() and path.name != ".gasnet-lock"}


def finish(arguments, room=None, **options):
    """No file may grow past `room` bytes."""
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True} | options
    if room is not None:
        resource = pytest.importorskip("resource")
        options["preexec_fn"] = lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))
        # Python would leave its own bytecode cut short, and later commands would fail on that.
        options["env"] = options.get("env", os.environ) | {"PYTHONDONTWRITEBYTECODE": "1"}
    return subprocess.run(arguments, **options)


def test_a_full_disk_is_named_and_costs_a_run_nothing(stored):
    before = files()
    full = finish(command("evolver", "run", "--resume", "gantry-run", "--generations", 4), room=5000)
    assert full.returncode == 1
    assert full.stderr.splitlines()[-1] == "evolver: gantry-run/checkpoint.msgpack: cannot write: File too large"
    changed = {path.name for path, data in files().items() if before.get(path) != data}
    assert changed <= {"settings.toml", "versions.json", "generations.csv"}
    assert finish(command("evolver", "run", "--resume", "gantry-run")).returncode == 0
    assert [line.split(",")[0] for line in Path("gantry-run/generations.csv").read_text().split()[1:]] == list("01234")


def test_a_full_disk_leaves_no_half_table(stored):
    before = files()
    full = finish(command("evolver", "export", "trial.recording"), room=1000)
    assert (full.stderr, files()) == ("evolver: trial-csv: cannot write: File too large\n", before)
    assert finish(command("evolver", "export", "trial.recording")).returncode == 0


@on_posix
@pytest.mark.parametrize("ending", ["| true", ">&-"])
def test_a_run_that_nobody_hears_still_saves_its_genome(stored, ending):
    script = f'"$@" {ending}'
    done = finish(["sh", "-c", script, "sh", *command("evolver", "run", "--generations", 1)])
    assert "Error" not in done.stderr
    assert load_genome(Path("best.msgpack")).origin["generations"] == 1


def test_output_to_a_full_disk_fails_in_one_line(tmp_path):
    with (tmp_path / "my.toml").open("w") as file:
        full = finish(command("evolver", "defaults"), room=100, stdout=file)
    assert (full.returncode, full.stderr) == (1, "evolver: the output: File too large\n")


@on_linux
def test_a_name_that_is_not_utf_8_gets_into_a_report(stored):
    folder = shutil.copytree("experiment", os.fsdecode(b"caf\xe9"))
    assert finish(command("evolver", "experiment", "experiment.toml", "--out", folder)).returncode == 0
    assert finish(command("evolver", "report", folder)).returncode == 0
    assert "caf?" in Path(folder, "report.html").read_text()


@on_posix
def test_a_private_rig_file_stays_private(stored):
    Path("rig.toml").chmod(0o600)
    update_toml(Path("rig.toml"), {"camera": {"delay_s": 0.1}})
    assert Path("rig.toml").stat().st_mode & 0o777 == 0o600


def test_kernels_run_with_a_damaged_cache_a_full_one_and_none(tmp_path):
    def result(room=None, **environment):
        environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)} | environment
        done = finish([sys.executable, "-c", KERNEL], room, cwd=ROOT, env=environment)
        assert done.returncode == 0, done.stderr
        return done.stdout

    expected = result(room=100)
    assert not list(tmp_path.rglob("*.nbc"))
    assert result() == expected
    [index] = tmp_path.rglob("*.nbi")
    index.write_bytes(b"")
    assert result() == expected
    assert index.stat().st_size
    # As in a read-only install with no home folder: numba finds nowhere to keep it.
    assert result(NUMBA_CACHE_DIR=f"{index}/below", NUMBA_CACHE_LOCATOR_CLASSES="UserProvidedCacheLocator") == expected


def test_processes_that_start_together_share_one_compile(tmp_path):
    program = (
        f"from sim.engine.compile import on_first_compile\nwith on_first_compile(lambda: print('compiled')): {KERNEL}"
    )
    env = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    both = [subprocess.Popen([sys.executable, "-c", program], env=env, stdout=subprocess.PIPE) for _ in range(2)]
    assert sorted(b"compiled" in process.communicate()[0] for process in both) == [False, True]
