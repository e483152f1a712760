"""The `evolver` command as users meet it."""

import csv
import json
import os
import subprocess
import sys
import time
from pathlib import Path

import pytest

from evolver.support.folders import locked
from protocol.genome import load_genome
from tests.support.common import FINDER_PATHS, command
from tests.support.interrupting import Interruptible

SMALL = "search = {side = 5, islands = 2}\n"


@pytest.fixture
def evolver(evolver):
    Path("small.toml").write_text(SMALL)
    return evolver


def quick(evolver, *more, generations=3):
    code, out, errors = evolver("run", "--config", "small.toml", "--generations", generations, *more)
    assert code == 0, errors
    return out


def log_of(folder):
    with Path(folder, "generations.csv").open() as file:
        return [{**row, "seconds": None} for row in csv.DictReader(file)]


def assert_same_run(first, second):
    assert Path(first, "best.msgpack").read_bytes() == Path(second, "best.msgpack").read_bytes()
    assert log_of(first) == log_of(second)


def test_the_default_run_finds_the_triangle_in_the_reference(evolver, oracle):
    code, out, _ = evolver("run", "--seed", 1)
    assert code == 0
    assert "Solved: fresh trials show at least 99.5% with 95% confidence" in out
    assert "95% interval" in out
    assert "\x1b" not in out
    [result], _ = oracle.trials([load_genome(Path("best.msgpack"))], 10_000, 1)
    assert result["reached"] >= 9930
    [folder] = Path("runs").iterdir()
    assert (folder / "best.msgpack").read_bytes() == Path("best.msgpack").read_bytes()
    assert "numba" in json.loads((folder / "versions.json").read_text())["used"][0]


@pytest.mark.parametrize("preset", ["default", "paper"])
def test_both_searches_evolve_a_pattern_that_the_genome_remembers(evolver, preset):
    Path("pattern.toml").write_text("pattern = {on = 1, off = 3}")
    _, out, _ = evolver("run", "--task", "pattern", "--preset", preset, "--seed", 1, "--config", "pattern.toml")
    assert "Solved: the pattern is exact" in out
    assert json.loads(evolver("evaluate", "best.msgpack", "--json")[1])["success"] == 1


def test_a_run_says_when_its_budget_is_spent(evolver):
    Path("small.toml").write_text(SMALL + "stop.evaluations = 500")
    assert "the budget of 500 evaluations is spent" in quick(evolver, generations=1000)


@pytest.mark.parametrize("preset", ["default", "paper"])
def test_workers_and_a_resume_change_nothing(evolver, preset):
    quick(evolver, "--preset", preset, "--seed", 5, "--out", "one", "--workers", 1, generations=30)
    quick(evolver, "--preset", preset, "--seed", 5, "--out", "two", "--workers", 2, generations=11)
    assert evolver("run", "--resume", "two", "--generations", 30)[0] == 0
    assert_same_run("one", "two")
    assert [int(row["generation"]) for row in log_of("two")] == list(range(31))
    assert not Path("best.msgpack").exists()


def test_a_runs_settings_repeat_it(evolver):
    quick(evolver, "--out", "first")
    assert evolver("run", "--config", "first/settings.toml", "--out", "again")[0] == 0
    assert_same_run("first", "again")


def test_ctrl_c_and_kills_at_any_stage_change_nothing(evolver):
    def stop_when(ready, how, *arguments):
        process = Interruptible("evolver", "run", *arguments, stdout=subprocess.PIPE)
        while not ready():
            assert process.poll() is None
            time.sleep(0.002)
        how(process)
        return process.communicate()[0], process.returncode

    def log_grows():
        log = Path("cut/generations.csv")
        start = log.stat().st_size if log.exists() else 0
        return lambda: log.exists() and log.stat().st_size > start

    Path("long.toml").write_text(SMALL + "stop = {success = 0.999, generations = 400}")
    arguments = ("--config", "long.toml", "--seed", 3)
    assert evolver("run", *arguments, "--out", "whole")[0] == 0
    stop_when(Path("cut/settings.toml").exists, Interruptible.kill, *arguments, "--out", "cut")
    out, code = stop_when(log_grows(), Interruptible.interrupt, "--resume", "cut")
    assert (code, out.splitlines()[-1]) == (130, "Next: evolver run --resume cut")
    assert load_genome(Path("cut/best.msgpack")).origin["generations"] < 400
    stop_when(log_grows(), Interruptible.kill, "--resume", "cut")
    assert evolver("run", "--resume", "cut")[0] == 0
    assert_same_run("whole", "cut")


def test_no_run_overwrites_another(evolver):
    quick(evolver, "--seed", 1)
    quick(evolver, "--seed", 2)
    first, _ = sorted(Path("runs").iterdir())
    assert load_genome(Path("best.msgpack")).origin["seed"] == 2
    before = {path: path.read_bytes() for path in first.iterdir()}
    assert "already holds a run" in evolver("run", "--out", first)[2]
    assert "not empty" in evolver("run", "--out", ".")[2]
    assert {path: path.read_bytes() for path in first.iterdir()} == before
    with locked(first):
        assert "another command is running" in evolver("run", "--resume", first)[2]


def test_a_best_genome_that_exists_nowhere_else_is_kept(evolver):
    Path("best.msgpack").write_bytes(FINDER_PATHS[0].read_bytes())
    out = quick(evolver)
    assert Path("best.msgpack").read_bytes() == FINDER_PATHS[0].read_bytes()
    assert "Left ./best.msgpack alone" in out
    assert f"runs{os.sep}" in out.splitlines()[-1]


def test_a_run_from_a_genome_keeps_it_until_it_finds_better(evolver):
    quick(evolver, "--from", FINDER_PATHS[1], "--seed", 1, generations=0)
    assert load_genome(Path("best.msgpack")).id == load_genome(FINDER_PATHS[1]).id


def test_resume_refuses_edited_settings_and_a_damaged_checkpoint(evolver):
    quick(evolver, "--out", "run")
    settings, checkpoint = Path("run/settings.toml"), Path("run/checkpoint.msgpack")
    original = settings.read_text()
    settings.write_text(original.replace("fov_deg = 39.0", "fov_deg = 50.0"))
    assert "settings under 'robot' were edited" in evolver("run", "--resume", "run")[2]
    settings.write_text(original)
    data = bytearray(checkpoint.read_bytes())
    data[len(data) // 2] ^= 1
    checkpoint.write_bytes(data)
    assert "damaged" in evolver("run", "--resume", "run")[2]


def test_evaluate(evolver):
    def report(*more):
        return json.loads(evolver("evaluate", FINDER_PATHS[0], "--json", "--trials", 5001, *more)[1])

    usual = report()
    assert usual["trials"] == 5001
    assert usual["interval"][0] < 0.991 < usual["interval"][1]
    assert usual["success"] <= usual["mean_score"] < 1
    assert report("--workers", 1) == usual
    assert report("--seed", 1)["mean_score"] != usual["mean_score"]
    Path("late.toml").write_text("robot.delay_ticks = [6, 8]")
    assert report("--config", "late.toml")["success"] < 0.8


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["evaluate", "absent.msgpack"], "absent.msgpack: cannot read"),
        (["evaluate", "small.toml"], "small.toml: not a genome file"),
        (["evaluate", FINDER_PATHS[0], "--trials", 0], "--trials"),
        (["run", "--generations", -1], "generations = -1"),
        (["run", "--seed", "x"], "--seed"),
        (["run", "--preset", "fast"], "preset = 'fast'"),
        (["run", "--resume", "nowhere"], "no run to resume"),
        (["run", "--resume", "run", "--seed", 0], "--seed can't go with --resume"),
        (["run", "--out", "small.toml"], "small.toml"),
        (["run", "--task", "pattern", "--from", FINDER_PATHS[0]], "task is 'gantry'"),
    ],
)
def test_bad_input_gets_one_line_and_leaves_nothing_behind(evolver, arguments, cause):
    code, out, errors = evolver(*arguments)
    assert (code != 0, out, errors.count("\n")) == (True, "", 1)
    assert cause in errors
    assert [path.name for path in Path().iterdir()] == ["small.toml"]


def test_a_terminal_gets_live_progress(evolver):
    ours, theirs = pytest.importorskip("pty").openpty()
    arguments = command("evolver", "run", "--config", "small.toml", "--generations", 3)
    subprocess.run(arguments, stdout=theirs, check=True, env=os.environ | {"TERM": "xterm"})
    os.close(theirs)
    shown = os.read(ours, 65536)
    os.close(ours)
    assert b"\x1b[2K" in shown
    assert b"generation 3" in shown


def test_help_imports_nothing_heavy():
    imported = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "evolver", "--help"], capture_output=True, text=True
    )
    assert "evaluate" in imported.stdout
    assert not [name for name in ("numpy", "numba", "pydantic", "scipy") if name in imported.stderr]
