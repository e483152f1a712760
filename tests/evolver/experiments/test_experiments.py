"""Experiments, their statistics, and a real Dask cluster on loopback."""

import csv
import functools
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

from evolver import api
from evolver.cli import main
from evolver.experiments import continuing, pool
from evolver.experiments.job import FinishedRun, run_job
from evolver.experiments.plan import built_in_names, find_plan, load_plan
from evolver.experiments.results import Results
from evolver.experiments.statistics import Sample, compare, corrected
from evolver.monitor.broker.embedded import free_port
from evolver.tasks.gantry.task import GantryTask
from protocol.genome import load_genome
from protocol.support.sources import fingerprint
from tests.support.brokers import family, is_listening
from tests.support.common import ROOT, command, off_wine
from tests.support.interrupting import Interruptible
from tests.support.live_rig import wait_for

PLAN = """
repeats = 2
[settings]
preset = "paper"
search.side = 4
stop.generations = 150
[conditions]
"=gas" = {}
"no gas" = { network.gas = false }
"""
PAPER = load_plan(find_plan("paper"))


def test_the_papers_table_1_gives_its_table_2():
    results = Results(None, PAPER, PAPER.tasks("paper"), {})
    segments, points = results.comparisons(results.published()).values()
    assert (segments.u, points.u) == (16.0, 12.5)
    assert (segments.mean_ranks, points.mean_ranks) == ((7.1, 13.9), (6.75, 14.25))
    assert (segments.first_lower, points.first_lower) == (0.84, 0.875)
    assert results.published()["points, no gas"].censored.sum() == 4
    # The paper's p is the exact one, with the ties ignored. Ours allows for them.
    exact = [
        stats.mannwhitneyu(*(PAPER.published[name] for name in pair), method="exact").pvalue for pair in PAPER.pairs
    ]
    assert exact[0] == pytest.approx(0.0089, abs=5e-5)
    assert (segments.p, points.p) == pytest.approx((0.011, 0.0049), rel=0.05)


def test_runs_that_were_cut_off_count_as_censored():
    early = Sample(np.array([10, 20, 30, 100]), np.array([False, False, False, True]))
    late = Sample(np.array([50, 40, 40, 40]), np.array([False, True, True, True]))
    assert early.solved_by()[1][:3].tolist() == [0.25, 0.5, 0.75]
    assert (early.median()[0], late.median()[0]) == (25, np.inf)
    # Worked by hand: 3 solved against 4/8 + 3/7 + 2/6 + 1/2 expected, and 13.5 of 16 pairs in order.
    test = compare(early, late)
    variance = 4 * 4 / 64 + 3 * 4 / 49 + 2 * 4 / 36 + 1 / 4
    assert test.log_rank_p == pytest.approx(stats.chi2.sf((3 - 4 / 8 - 3 / 7 - 2 / 6 - 1 / 2) ** 2 / variance, 1))
    assert test.first_lower == 13.5 / 16
    never = Sample(np.full(3, 100), np.full(3, True))
    assert (compare(never, never).p, compare(never, never).log_rank_p) == (1, 1)


def test_several_comparisons_are_corrected_for():
    assert corrected([0.01, 0.04, 0.5]) == pytest.approx([0.03, 0.06, 0.5])


@pytest.mark.parametrize("name", built_in_names())
def test_built_in_plans_are_valid(name):
    plan = load_plan(find_plan(name))
    assert len({task.settings for task in plan.tasks(name).values()}) == len(plan.conditions) > 1


@pytest.mark.parametrize(
    ("condition", "golden"),
    list(
        zip(PAPER.conditions, ["c43008ec 165152", "9f7212ea 165824", "501c6254 167136", "6583d83a 163584"], strict=True)
    ),
)
def test_golden_runs_pin_the_paper_preset(condition, golden):
    """If these change, so do the published figures: measure them again."""
    settings = PAPER.tasks("paper")[condition].settings.model_dump() | {"seed": PAPER.seed_of(condition, 1)}
    settings["stop"]["generations"] = 100
    outcome, _ = run_job(condition, 1, settings, fingerprint(), {})
    assert f"{outcome['genome']} {outcome['trials']}" == golden


@pytest.fixture
def experiment(cli):
    Path("plan.toml").write_text(PLAN)
    return functools.partial(cli, main, "experiment", "plan.toml")


@pytest.fixture
def in_threads(monkeypatch):
    """Quicker to start than processes, and they see a test's patches."""
    monkeypatch.setattr("evolver.api.experimenting.local_processes", ThreadPoolExecutor)


def results(folder="experiments/plan"):
    with Path(folder, "results.csv").open(encoding="utf-8") as file:
        return [{**row, "seconds": None} for row in csv.DictReader(file)]


def test_more_repeats_redo_nothing_and_match_a_fresh_experiment(experiment, in_threads):
    code, out, _ = experiment()
    assert (code, "left]" in out, "=gas against no gas" in out) == (0, True, True)
    before = {path: path.stat().st_mtime_ns for path in Path("experiments/plan/runs").iterdir()}
    assert "4 done already" in experiment("--repeats", 3)[1]
    assert {path: path.stat().st_mtime_ns for path in before} == before
    assert "6 done already" in experiment()[1]
    experiment("--repeats", 3, "--out", "fresh", "--workers", 1)
    assert results() == results("fresh")
    assert [row["condition"] for row in results()] == ["'=gas"] * 3 + ["no gas"] * 3
    assert len({row["seed"] for row in results()}) == 6
    assert all(load_genome(Path("fresh", row["file"])).id == row["genome"] for row in results())


def files_in(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


@pytest.fixture
def upgrade(experiment, in_threads, monkeypatch):
    """One repeat has been run, and since then the program has been edited."""
    experiment("--repeats", 1)
    monkeypatch.setattr(continuing, "fingerprint", lambda: "newer")


def test_other_settings_are_never_mixed_in(experiment, upgrade):
    Path("plan.toml").write_text(PLAN.replace("side = 4", "side = 5"))
    assert "other settings for '=gas'" in experiment()[2]
    assert "other settings for '=gas'" in experiment("--repeats", 1)[2]


def test_after_a_harmless_edit_new_runs_are_added_and_the_check_is_made_once(experiment, upgrade):
    assert "repeated first" not in experiment("--repeats", 1)[1]  # the tables need no new run
    code, out, _ = experiment("--repeats", 2)
    assert (code, "They came out the same" in out) == (0, True)
    assert "repeated first" not in experiment("--repeats", 3)[1]
    experiment("--repeats", 3, "--out", "fresh")
    assert results() == results("fresh")


def test_after_an_edit_that_alters_results_nothing_is_added(experiment, upgrade, monkeypatch):
    monkeypatch.setattr("evolver.core.validation.rules.FIRST_HEAT", 48)
    before = files_in("experiments")
    code, _, errors = experiment()
    assert (code, errors.count("\n"), "this version gives another result for" in errors) == (1, 1, True)
    assert files_in("experiments") == before


def test_new_defaults_reach_no_run_of_an_older_experiment(experiment, upgrade, monkeypatch):
    experiment("--out", "whole")
    monkeypatch.setitem(GantryTask.presets["paper"], "trial", {"ticks": 100})
    assert experiment()[0] == 0
    assert results() == results("whole")
    Path("plan.toml").write_text(PLAN + "more = {}")
    assert "the defaults have changed since '=gas' ran, so 'more' would not compare" in experiment()[2]


def test_a_run_that_fails_does_not_lose_the_others(experiment, in_threads, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(pool, "run_job", lambda *job: 1 / 0 if job[:2] == ("no gas", 1) else run_job(*job))
        code, _, errors = experiment()
    assert (code, "1 of its runs failed" in errors, len(results())) == (1, True, 3)
    assert "3 done already" in experiment()[1]
    assert len(results()) == 4


def test_an_easier_level_counts_a_run_as_solved_at_its_first_test_that_good():
    name = "segments, gas"
    runs = [([(5, 0, 0.7), (9, 0, 0.85), (40, 0, 0.91)], 40, True), ([(7, 0, 0.8)], 100, False), ([], 100, False)]
    outcomes = [
        FinishedRun.model_construct(condition=name, tests=tests, generations=end, solved=solved)
        for tests, end, solved in runs
    ]
    results = Results(None, PAPER, PAPER.tasks("paper"), {name: outcomes})
    assert results.samples()[name].ranked.tolist() == [40, np.inf, np.inf]
    assert results.samples(0.8)[name].ranked.tolist() == [9, 7, np.inf]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("repeats = 2", "conditions is missing"),
        ('compare = [["a", "b"]]\n[conditions.a]', "compare names 'b'"),
        ("[conditions.a]\ngas = false", "condition 'a': unknown key 'gas'"),
        ("[conditions.a]\nseed = 1", "seed belongs at the top"),
        ("easier_success = 0.8\n[conditions.a]", "needs the paper's stopping rule"),
    ],
)
def test_a_bad_plan_gets_one_line(experiment, text, cause):
    Path("plan.toml").write_text(text)
    code, _, errors = experiment()
    assert (code, errors.count("\n"), cause in errors, Path("experiments").exists()) == (1, 1, True, False)


def finished(folder):
    return len(list(Path(folder).glob("runs/*.json")))


def test_local_processes_survive_a_killed_worker_and_ctrl_c(experiment, in_threads):
    experiment("--repeats", 7, "--out", "whole")
    words = ("evolver", "experiment", "plan.toml", "--repeats", 7, "--workers", 1, "--out", "cut")
    with Interruptible(*words, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        wait_for(lambda: finished("cut"))
        [worker] = [member for member in family(process) if "spawn_main" in str(member.cmdline())]
        worker.kill()
        so_far = finished("cut")
        wait_for(lambda: finished("cut") > so_far + 1)
        process.interrupt()
        assert (process.communicate()[1], process.returncode) == ("", 130)
    experiment("--out", "cut")
    assert results("cut") == results("whole")


@off_wine
def test_a_dask_cluster_gives_the_same_results_and_refuses_other_code(experiment, in_threads, tmp_path):
    port = free_port(0, 0, "")
    address = f"tcp://127.0.0.1:{port}"
    with ExitStack() as stack:

        def dask(folder, *arguments, **env):
            (tmp_path / folder).mkdir()  # a folder each: nothing is shared through files
            options = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
            line = [sys.executable, "-m", "dask", *arguments, *options]
            process = subprocess.Popen(line, cwd=tmp_path / folder, env=os.environ | env, stderr=subprocess.DEVNULL)
            stack.callback(process.wait)
            stack.callback(process.kill)
            return process

        def wait_for_workers(count):
            from distributed import Client

            with Client(address, timeout=60, set_as_default=False) as client:
                client.wait_for_workers(count, timeout=60)

        dask("scheduler", "scheduler", "--port", str(port))
        worker = ("worker", address, "--nthreads", "1", "--no-nanny")
        doomed, _ = dask("first", *worker), dask("second", *worker)
        experiment("--repeats", 6, "--out", "local")
        wait_for(lambda: is_listening(port))
        wait_for_workers(2)
        arguments = command(
            "evolver", "experiment", "plan.toml", "--repeats", 6, "--out", "remote", "--scheduler", address
        )
        with subprocess.Popen(arguments, stdout=subprocess.PIPE, text=True) as process:
            wait_for(lambda: finished("remote") >= 2)
            doomed.kill()
            assert finished("remote") < 12
            assert "2 workers" in process.communicate()[0]
        assert (process.returncode, results("remote")) == (0, results("local"))

        # The same cluster plays one run's episodes.
        brief = {"inputs": 1, "outputs": 1, "seed": 1, "config": {"stop": {"generations": 1}}, "progress": False}
        here, there = (
            api.evolve(lambda brain: brain.step([brain.seed % 5])[0], workers=1, scheduler=scheduler, **brief)
            for scheduler in (None, address)
        )
        assert here.genome == there.genome

        for package in ("protocol", "sim", "evolver"):
            shutil.copytree(ROOT / package, tmp_path / "old" / package, ignore=shutil.ignore_patterns("__pycache__"))
        with (tmp_path / "old" / "protocol" / "motion.py").open("a") as file:
            file.write("# another version\n")
        dask("third", *worker, PYTHONPATH=str(tmp_path / "old"))
        wait_for_workers(2)
        code, _, errors = experiment("--out", "mixed", "--scheduler", address)
    assert (code, "has another version of the project" in errors, finished("mixed")) == (1, True, 0)


@off_wine
def test_an_unreachable_scheduler_gets_one_line(experiment, monkeypatch):
    monkeypatch.setattr(pool, "CONNECT_S", 0.3)
    code, _, errors = experiment("--scheduler", f"tcp://127.0.0.1:{free_port(0, 0, '')}")
    assert (code, errors.count("\n"), "cannot reach a Dask scheduler" in errors) == (1, 1, True)
