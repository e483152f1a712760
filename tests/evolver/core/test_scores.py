"""Where success is rare or out of reach, the score is what is shown, compared and kept."""

import csv
import json
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from evolver import api, evaluate, evolve, load_task
from evolver.analysis import simplify
from evolver.analysis.lesions import lesion
from evolver.core.evolution import Evolution, Row
from evolver.core.settings import StopSettings
from evolver.core.validation.rules import confidence_rule, paper_rule
from evolver.experiments.results import Results
from evolver.experiments.tables import comparison_tables
from evolver.monitor.noticeboard import Noticeboard
from evolver.report.of_run import learning_section
from evolver.runs import announcer
from evolver.runs.folder import RunFolder
from evolver.runs.progress import show_progress
from evolver.scoring.measure import Tally
from evolver.search.seam import SearchState
from evolver.settings.layers import task_from
from evolver.tasks.gantry.sweeps import Sweep
from evolver.tasks.user_file.task_file import TASKS
from sim.random import stream
from tests.support.common import DATA, FINDERS, task_with


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("partial")


@pytest.fixture(scope="module")
def run(folder):
    task = load_task(DATA / "partial_task.py")
    yield evolve(task, seed=1, config={"search": {"islands": 2}, "stop": {"generations": 40}}, out=folder, workers=1)
    del TASKS[task]


def test_simplifying_keeps_the_score(run, monkeypatch):
    monkeypatch.setattr(simplify, "FAST_EFFORT", simplify.FAST_EFFORT._replace(check=30_000, repair=16_000))
    simple = simplify.Simplifier(run.genome, task_from(genome=run.genome), 0, 1).run(lambda smaller: None)
    assert simplify.size(simple) < simplify.size(run.genome)
    assert run.tally.mean_score > 0.9
    assert evaluate(simple).mean_score > run.tally.mean_score - 0.003


def test_the_report_finds_what_the_score_needs(run):
    task = task_from(genome=run.genome)
    lesions = lesion(task.lab(run.genome, 1))
    assert 0 in {one.node for one in lesions.that_matter("node")}
    assert lesions.that_matter("pixel")
    summary, *_, table = task.report_sections(run.genome, 1)
    assert "task: mean score 0.9" in summary.text[0]
    assert table.tables[0].head[1] == "points of score lost (95% interval)"


def test_progress_and_the_learning_curve_show_the_score(run, folder, capsys):
    last = run.history[-1]
    with show_progress(task_from(genome=run.genome), True, sys.stdout) as watch:
        watch(last, 0.0)
    assert f"episodes, best score {last.validated_score:.3f}" in capsys.readouterr().out
    lines = learning_section(RunFolder(folder)).pictures[0].figure.axes[0].lines
    ends = {line.get_label(): line.get_ydata()[-1] for line in lines}
    assert ends["validated score"] == last.validated_score
    assert ends["best score"] == pytest.approx(run.tally.mean_score, abs=0.04)


@pytest.mark.parametrize("method", ["islands", "paper"])
def test_the_fitness_columns_are_mean_scores(method):
    """A quarter of all trials score 0.2 and the rest 1, so hard trials, or any weighting, would show."""

    def quarters(population, trials):
        scores = np.where(trials % np.uint64(4), 1, 0.2).astype(np.float32)
        return np.repeat(scores, population.size // len(trials), axis=0)

    search = {"method": method, "side": 3, "islands": 1}
    evolution = Evolution(task_with(seed=1, search=search, stop={"generations": 20}), None, 1)
    evolution.problem = replace(evolution.problem, evaluate=quarters)
    *_, last = map(evolution.summarise, evolution.generations())
    assert (last.best_fitness, last.mean_fitness, last.fitness_sd) == (0.8, 0.8, 0)


def champion_of(rule, *contenders):
    """Each contender is its percentage of successes, and its score in the other trials, in points."""

    def play(population, trials):
        success, otherwise = population.genes[0, 0] / 100
        draws = np.random.default_rng(int(trials[0, 0])).random(trials.shape)
        return np.float32(np.where(draws < success, 1, otherwise))

    champion, rng = None, stream(0)
    for contender in contenders:
        state = SearchState(np.array([[contender]], np.int8), np.array([1]), np.array([0.5]), 0)
        champion = rule(StopSettings(), champion, state, play, rng)
    return tuple(champion.genes[0])


@pytest.mark.parametrize("rule", [confidence_rule, paper_rule])
def test_rare_success_does_not_outrank_a_far_better_score(rule):
    assert champion_of(rule, (3, 20), (0, 95)) == champion_of(rule, (0, 95), (3, 20)) == (0, 95)
    assert champion_of(rule, (0, 95), (80, 0), (60, 99)) == (80, 0)


def test_the_parts_of_a_genome_that_rarely_succeeds_still_matter():
    network = FINDERS[0].model_dump(include={"model", "wiring", "gas"})
    lab = task_with(network=network, trial={"speed_scale": (0.1, 0.1)}).lab(FINDERS[0], 1)
    lesions = lesion(lab, ("node",), 256)
    assert lesions.measures == ("score",)
    assert lesions.that_matter("node")


def test_a_genome_that_never_succeeds_holds_only_where_it_keeps_its_score():
    tallies = {place: Tally.of(np.float32([score])) for place, score in enumerate([0.1, 0.6, 0.6, 0.58, 0.2])}
    assert Sweep("", (2, 2), tallies).holds(tallies[2]) == (1, 3)


@pytest.mark.parametrize(("task", "score", "success"), [("gantry", 0.9, 0.0), ("gym:Acrobot-v1", -157.0, None)])
def test_the_monitor_is_told_the_score_or_the_return(monkeypatch, task, score, success):
    sent = []

    class Link:
        def __init__(self, *arguments):
            self.keep = lambda topic, payload: sent.append((topic, payload))

    monkeypatch.setattr(announcer, "Link", Link)
    announcer.Announcer(None, Path("run"), task_with(task=task)).watch(Row(1, 7, 0, 0, 0, 5, 0.0, score, 9, 112), 0)
    board = Noticeboard(lambda payload: None)
    board.receive(*sent[0], False)
    assert board.view()["evolutions"][0]["curve"] == [(7, score, success)]


@pytest.fixture
def experiment(tmp_path, monkeypatch):
    def carry_out(settings, conditions):
        plan = tmp_path / "plan.toml"
        plan.write_text(f"repeats = 2\n[settings]\n{settings}\n[conditions]\n{conditions}")
        return api.experiment(plan, out=tmp_path / "out", workers=1, tell=lambda text: None)

    monkeypatch.setattr("evolver.api.experimenting.local_processes", ThreadPoolExecutor)
    return carry_out


def test_an_experiment_that_solves_nothing_is_compared_by_score(run, experiment):
    conditions = "long = {stop.generations = 20}\nshort = {stop.generations = 0, search.side = 3}"
    done = experiment('task = "partial_task"\nsearch.islands = 1', conditions)
    tables = {table.title: table for table in comparison_tables(done.results)}
    median = np.median([outcome.score for outcome in done.results.outcomes["long"]])
    assert tables["Mean score in fresh trials"].rows[0][:3] == ["long", "2", f"{median:.3f}"]
    assert tables["Mann-Whitney U, by mean score in fresh trials"].rows[0][4].startswith("0.00")
    [(task_type, conditions)] = done.results.by_task_type().items()
    [winners] = task_type.experiment_sections(conditions, 1)
    _, each = winners.tables
    assert "strategy" not in each.head  # only the gantry has one
    assert [row[each.head.index("score")] for row in each.rows] == [f"{one.score:.3f}" for one in done.results.runs]


def test_a_gymnasium_experiment_gives_returns(experiment):
    done = experiment('task = "gym:CartPole-v1"\nsearch = {side = 3, islands = 1}\nstop.generations = 0', "only = {}")
    with (done.folder / "results.csv").open() as file:
        rows = list(csv.DictReader(file))
    returns = [float(row["score"]) for row in rows]
    assert min(returns) > 8  # no pole falls sooner
    assert "Mean return in fresh episodes" in done.tables
    assert f"{np.median(returns):.3f}" in done.tables

    # The first release stored scores that were 1 at the threshold.
    for path in done.folder.glob("runs/*.json"):
        path.write_text(json.dumps(json.loads(path.read_text()) | {"version": 1, "score": -1.0}))
    assert [run.score for run in Results.load(done.results.store).runs] == [237.5, 237.5]
