"""What an earlier release wrote still opens."""

import ast
import csv
import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

from controller.safety.last_place import PlaceFile
from evolver import Brain, UserError, experiment, load, load_network, load_task
from protocol.rig.rig_file import load_rig
from tests.support.common import ROOT, random_genome

STORED = ROOT / "tests" / "data" / "stored"


@pytest.fixture
def evolver(evolver_output):
    shutil.copytree(STORED, ".", dirs_exist_ok=True)
    return evolver_output


def rows(path):
    return list(csv.DictReader(Path(path).read_text().splitlines()))


@pytest.mark.parametrize(
    "folder",
    ["gantry-run", "crayfish-run", "gantry-run-checkpoint-2", "gantry-run-paper", "gantry-run-2", "pattern-run-ctrnn"],
)
def test_a_run_resumes(evolver, folder):
    assert load(f"{folder}/best.msgpack").task == folder.partition("-")[0]
    evolver("run", "--resume", folder, "--generations", 3)
    *old, new = rows(f"{folder}/generations.csv")
    stored = rows(STORED / folder / "generations.csv")
    kept = [{name: row.get(f"v1_{name}", row[name]) for name in stored[0]} for row in old]
    assert (kept, new["generation"]) == (stored, "3")


@pytest.mark.parametrize("folder", ["thermostat-run", "thermostat-run-2"])
def test_a_run_of_a_users_task_knows_its_code(evolver, folder):
    own = ("--task", "thermostat_task.py")
    assert "edited" not in evolver("evaluate", folder, "--trials", 16, *own)
    assert "3 generations" in evolver("run", "--resume", folder, "--generations", 3, *own)
    Path(own[1]).write_text(Path(own[1]).read_text().replace("WANTED = 20.0", "WANTED = 90.0"))
    stored = STORED / folder
    found = json.loads(evolver("evaluate", stored, "--trials", 16, "--json", "--uncompiled", *own))
    assert (found["edited"], found["mean_score"]) == (["thermostat_task.py"], 0)


def test_every_genome_opens_with_its_world(evolver):
    load_task("thermostat_task.py")
    genomes = [load(path) for path in STORED.rglob("*.msgpack") if path.name != "checkpoint.msgpack"]
    assert len(genomes) == 21
    assert sorted(genome.trial["ticks"] for genome in genomes if genome.task == "gantry") == [300, 300, 300, 1000]


@pytest.mark.parametrize("folder", ["experiment", "experiment-retuned", "experiment-2"])
def test_an_experiment_gives_its_results_again(evolver, folder):
    Path(folder, "results.csv").unlink()
    assert "4 done already" in evolver("experiment", "experiment.toml", "--out", folder)
    assert rows(f"{folder}/results.csv") == rows(STORED / folder / "results.csv")
    assert not list(Path("experiment-2").glob("*-kept.*"))  # its list of outputs is still understood


def test_an_interrupted_experiment_of_version_1_takes_new_runs(evolver, monkeypatch):
    monkeypatch.setattr("evolver.api.experimenting.local_processes", ThreadPoolExecutor)
    folder = "experiment-retuned"
    [unfinished] = Path(folder, "runs").glob("no-gas-*-2.json")
    unfinished.unlink()
    assert "They came out the same" in evolver("experiment", "experiment.toml", "--out", folder, "--repeats", 3)
    ours = rows(f"{folder}/results.csv")
    assert len(ours) == 6
    stored = rows(STORED / folder / "results.csv")
    assert [row["genome"] for row in ours if row["repeat"] != "3"] == [row["genome"] for row in stored]


def test_an_experiment_from_before_the_search_was_retuned_takes_none(evolver, monkeypatch):
    monkeypatch.setattr("evolver.api.experimenting.local_processes", ThreadPoolExecutor)
    with pytest.raises(UserError, match="this version gives another result"):
        experiment("experiment.toml", out="experiment", repeats=3)


def test_every_import_of_the_first_releases_examples_still_works():
    trees = [ast.parse(path.read_text()) for path in (STORED / "examples").glob("*.py")]
    imports = [node for tree in trees for node in tree.body if isinstance(node, ast.Import | ast.ImportFrom)]
    assert len(imports) == 19
    for node in imports:
        exec(ast.unparse(node), {})


@pytest.mark.parametrize("network", ["smooth_gas_net", "copied_binary"])
def test_the_first_releases_networks_still_load_and_step(network):
    model = load_network(STORED / "examples" / f"{network}.py")
    rng = np.random.default_rng(1)
    brains = [Brain(random_genome(rng, 30, model=model)) for _ in range(10)]
    outputs = {tuple(brain.step(np.ones((40, 40)))) for brain in brains for _ in range(3)}
    assert len(outputs) > 2


@pytest.mark.parametrize("name", ["trial.recording", "trial-2.recording", "own-robot-2.recording"])
def test_a_recording_replays(evolver, name):
    assert "bit-exact" in evolver("replay", name)


def test_a_rigs_position_loads():
    record = PlaceFile(STORED / "rig.toml", load_rig(STORED / "rig.toml")).read()
    assert record.place_if_unmoved((0, 0, 0)) == (120, 45.5, -30)


def test_a_rig_file_loads():
    rig = load_rig(STORED / "rig.toml")
    assert (rig.board.port, rig.axes.travel_mm, rig.camera.flip) == ("/dev/ttyUSB0", (1350, 850), True)


def test_a_calibrated_rig_file_of_version_2_loads():
    rig = load_rig(STORED / "rig-2.toml")
    assert rig.camera.distortion == pytest.approx(-0.16, abs=0.01)
    assert rig.measured.lens_offset_mm == pytest.approx((15, 0), abs=1)
