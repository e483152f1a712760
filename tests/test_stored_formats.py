"""What an earlier release wrote still opens."""

import csv
import shutil
from pathlib import Path

import pytest

from controller.rig_file import load_rig
from evolver import load
from tests.support import ROOT

STORED = ROOT / "tests" / "data" / "stored"


@pytest.fixture
def evolver(evolver_output):
    shutil.copytree(STORED, ".", dirs_exist_ok=True)
    return evolver_output


def rows(path):
    return list(csv.DictReader(Path(path).read_text().splitlines()))


@pytest.mark.parametrize("folder", ["gantry-run", "crayfish-run", "gantry-run-checkpoint-2", "gantry-run-paper"])
def test_a_run_resumes(evolver, folder):
    assert load(f"{folder}/best.msgpack").task == folder.partition("-")[0]
    evolver("run", "--resume", folder, "--generations", 3)
    *old, new = rows(f"{folder}/generations.csv")
    stored = rows(STORED / folder / "generations.csv")
    kept = [{name: row.get(f"v1_{name}", row[name]) for name in stored[0]} for row in old]
    assert (kept, new["generation"]) == (stored, "3")


def test_an_experiment_gives_its_results_again(evolver):
    Path("experiment/results.csv").unlink()
    assert "4 done already" in evolver("experiment", "experiment.toml", "--out", "experiment")
    assert rows("experiment/results.csv") == rows(STORED / "experiment" / "results.csv")


def test_a_recording_replays(evolver):
    assert "bit-exact" in evolver("replay", "trial.recording")


def test_a_rig_file_loads():
    rig = load_rig(STORED / "rig.toml")
    assert (rig.board.port, rig.axes.travel_mm, rig.camera.flip) == ("/dev/ttyUSB0", (1350, 850), True)
