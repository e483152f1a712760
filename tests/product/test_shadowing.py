"""A user's own `sim.py`, `protocol.py` or `controller.py` is never run in place of our package."""

import json
import os
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

from tests.support.common import on_posix

ROOT = Path(__file__).parents[2]
DATA = ROOT / "tests" / "data"
BIN = Path(sysconfig.get_path("scripts"))
MARK = "open(__file__ + '.ran', 'w').close()\n"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def plant(*names):
    """Write files that each leave a marker if they are run."""
    for name in names:
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(MARK)


def files_run():
    return sorted(str(marker.with_suffix("")) for marker in Path().rglob("*.ran"))


def run(*words, path=(ROOT,)):
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, path))}
    return subprocess.run(list(map(str, words)), env=environment, capture_output=True, text=True, timeout=300)


def python(*words, **options):
    return run(sys.executable, *words, **options)


def advice(name):
    return f"{Path(name).absolute()} hides this toolkit's own package {Path(name).stem!r}, so rename it"


def assert_import_error(done, message):
    assert done.stderr.splitlines()[-1] == f"ImportError: {message}"
    assert done.stderr.count("Traceback") == 1


def assert_success(done):
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize(
    ("package", "shadow"),
    [("evolver", "sim.py"), ("evolver", "protocol.py"), ("sim", "protocol.py"), ("controller", "protocol.py")],
)
def test_an_import_names_the_file_in_the_way(package, shadow):
    plant(shadow)
    assert_import_error(python("-c", f"import {package}"), advice(shadow))
    assert files_run() == []


def test_a_script_is_told_of_every_file_and_package_beside_it():
    plant("work/sim/__init__.py", "work/protocol.py", "work/controller.py")
    Path("work/controller.py").write_text("import evolver")
    assert_import_error(python("work/controller.py"), f"{advice('work/protocol.py')}; {advice('work/sim')}")
    assert files_run() == []


def test_a_file_that_the_user_has_imported_is_noticed_even_off_the_path():
    plant("sim.py")
    done = python("-c", "import sim, sys; del sys.path[0]; import evolver")
    assert_import_error(done, f"{advice('sim.py')} and start Python again")


def test_the_import_works_once_the_file_is_renamed():
    plant("sim.py")
    notebook = "import os\ntry: import evolver\nexcept ImportError: os.rename('sim.py', 'mine.py')\nimport evolver, sim"
    assert_success(python("-c", notebook))
    assert (Path("mine.py").exists(), files_run()) == (True, [])


def test_moving_to_such_a_folder_after_the_import_does_no_harm():
    plant("work/sim.py", "work/protocol.py")
    assert_success(python("-c", "import evolver, os; os.chdir('work'); import sim.rig, protocol.layout"))
    assert files_run() == []


@pytest.mark.parametrize(
    ("module", "command", "shadow"),
    [
        ("evolver", "evolver", "sim.py"),
        ("controller", "controller", "protocol.py"),
        ("sim.rig", "virtual-rig", "protocol.py"),
    ],
)
def test_a_command_prints_one_line(module, command, shadow):
    plant(shadow)
    in_the_folder = python("-m", module, "--help")
    on_the_path = run(BIN / command, "--help", path=[Path.cwd(), ROOT])
    for done in (in_the_folder, on_the_path):
        assert (done.returncode, done.stdout, done.stderr) == (1, "", f"{command}: {advice(shadow)}\n")
    assert files_run() == []


def test_the_controller_minds_a_sim_only_where_the_virtual_rig_would_find_it():
    plant("sim.py")
    assert_success(python("-m", "controller", "--help"))
    done = run(BIN / "controller", "--help", path=[Path.cwd(), ROOT])
    assert (done.returncode, done.stderr, files_run()) == (1, f"controller: {advice('sim.py')}\n", [])


def test_a_users_module_that_is_run_with_dash_m_gets_the_import_error():
    plant("sim.py", "study/__main__.py")
    Path("study/__init__.py").write_text("import evolver")
    assert_import_error(python("-m", "study", "evolver"), advice("sim.py"))


def test_a_script_may_be_called_controller_and_have_plain_folders_beside_it():
    plant("sim/notes.py", "protocol/notes.py")
    Path("controller.py").write_text("import evolver, sim.rig, protocol.layout")
    assert_success(python("controller.py"))


def test_the_lean_install_minds_only_a_protocol():
    for package in ("controller", "protocol"):
        shutil.copytree(ROOT / package, Path("site", package), ignore=shutil.ignore_patterns("__pycache__"))
    lean = {"path": [Path.cwd(), Path("site").absolute()]}
    plant("sim.py")
    assert_success(python("-S", "-c", "import controller", **lean))
    plant("protocol.py")
    assert_import_error(python("-S", "-c", "import controller", **lean), advice("protocol.py"))
    assert files_run() == []


def test_a_task_may_be_called_sim_and_sit_beside_the_other_files():
    plant("protocol.py", "controller.py")
    # It is run as the task. Under the name `sim`, it would be standing in for our package.
    task = (DATA / "stored" / "thermostat_task.py").read_text()
    Path("sim.py").write_text(f"if __name__ == 'sim': {MARK}{task}")
    Path("small.toml").write_text("search = { side = 3, islands = 1 }\nstop.generations = 1\n")
    assert_success(run(BIN / "evolver", "run", "--task", "sim.py", "--uncompiled", "--config", "small.toml"))
    assert (Path("best.msgpack").exists(), files_run()) == (True, [])


def test_an_experiments_workers_start_beside_all_three_files():
    plant("sim.py", "protocol.py", "controller.py")
    plan = DATA / "stored" / "experiment.toml"
    assert_success(run(BIN / "evolver", "experiment", plan, "--workers", 2, "--out", "out"))
    _heading, *runs = Path("out/results.csv").read_text().splitlines()
    assert (len(runs), files_run()) == (4, [])


@on_posix
def test_start_py_drives_the_virtual_rig_beside_all_three_files():
    # A checkout whose `.venv` is the one in use, and is marked as installed.
    checkout = Path("checkout").resolve()
    (checkout / ".venv").mkdir(parents=True)
    (checkout / ".venv" / "bin").symlink_to(BIN)
    (checkout / ".venv" / "installed").write_text(f"{checkout}\n")
    (checkout / "pyproject.toml").touch()
    shutil.copy(ROOT / "start.py", checkout)

    plant("sim.py", "protocol.py", "controller.py")
    genome = DATA / "finder-14-nodes.msgpack"
    short_trial = ["--side", "left", "--seed", 2, "--ticks", 1]
    done = python(checkout / "start.py", "controller", "--genome", genome, *short_trial, "--json")
    assert_success(done)
    assert (json.loads(done.stdout)["trials"], files_run()) == (1, [])
