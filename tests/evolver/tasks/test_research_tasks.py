"""Task files with scores in their own units, goals, parameters, arrays, names and drawings."""

import csv
import re
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from numba import njit

import evolver as api
from evolver.analysis import simplify
from evolver.drawing.canvas import FORMATS
from evolver.report.animation import animate
from evolver.report.build import build_report
from evolver.scoring.wording import in_own_units
from evolver.search.population import Population
from evolver.settings.layers import task_from
from sim.engine.compile import on_first_compile
from sim.random import fresh_trials, stream
from tests.support.browser import chromium, colours, watched_page
from tests.support.common import ROOT, random_genes, task_with

SWEEPER_PATH = ROOT / "docs" / "examples" / "sweeper_task.py"
SWEEPER = SWEEPER_PATH.read_text()
BOOL_START = "import numpy\ndef start(state): state.seen = numpy.zeros(3, bool);"
# Random outputs score well within 0..1, and the best genome scores about 3.
CLIMB = """
from evolver import uniform
INPUTS, OUTPUTS, STEPS = 1, 1, 30
STATE = ("cue", "hits")
PARAMETERS = ("SCALE", "OFFSET", "STEPS")
SCALE, OFFSET = 1.0, 0.0
def start(state): state.cue = uniform(state, -1, 1)
def sense(state, inputs): inputs[0] = state.cue
def step(state, outputs):
    state.hits += 1 - abs(outputs[0] - state.cue) / 2
    state.cue = uniform(state, -1, 1)
    return False
def in_units(share): return 3 * share**12 * SCALE + OFFSET
def score(state): return in_units(state.hits / 30)
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def load(text, name="climb_task", **options):
    Path(f"{name}.py").write_text(text)
    return api.load_task(f"{name}.py", **options)


def evolve(task, generations, **config):
    stop = {"generations": generations} | config.pop("stop", {})
    return api.evolve(task, seed=1, config={"stop": stop, **config}, progress=False)


def test_a_task_that_outgrows_0_to_1_has_no_success_from_then_on(evolver_output):
    load(CLIMB)
    assert task_with(task="climb_task").has_success
    arguments = ("run", "--task", "climb_task.py", "--seed", 1)
    output = evolver_output(*arguments, "--generations", 60, "--out", "whole")
    assert re.search(r"Finished: the limit on generations.* episodes.*mean score 2\.\d{3} \(95%", output, re.S)
    rows = list(csv.DictReader(Path("whole/generations.csv").read_text().splitlines()))
    assert rows[-1]["validated_success"] == ""
    assert max(float(row["best_fitness"]) for row in rows) > 2
    assert "success" not in evolver_output("evaluate", "whole", "--task", "climb_task.py")

    evolver_output(*arguments, "--generations", 25, "--out", "cut")
    evolver_output("run", "--resume", "cut", "--task", "climb_task.py", "--generations", 60)
    assert Path("cut/best.msgpack").read_bytes() == Path("whole/best.msgpack").read_bytes()


@pytest.mark.parametrize("search", [{}, {"method": "islands", "islands": 2, "side": 4}])
def test_selection_does_not_depend_on_the_scale_of_the_score(search):
    task = load(CLIMB)
    runs = [
        evolve(task, 15, search=search, stop={"goal": 1e30}, climb_task={"SCALE": scale})
        for scale in (2.0**-40, 1.0, 2.0**40)
    ]
    assert runs[0].genome.genes == runs[1].genome.genes == runs[2].genome.genes
    assert runs[0].history[-1].validated_score == pytest.approx(runs[1].history[-1].validated_score / 2**40, rel=1e-3)
    assert runs[1].history[-1].mean_fitness > 1.3 * runs[1].history[0].mean_fitness


def test_a_goal_may_be_below_zero():
    run = evolve(load(CLIMB), 300, stop={"goal": -997.5}, climb_task={"OFFSET": -1000})
    assert (run.solved, run.tally.mean_score > -997.5) == (True, True)


def test_parameters_need_no_compile_and_genomes_remember_them(monkeypatch):
    task = load(CLIMB)
    usual = evolve(task, 0)
    compiles = []
    with on_first_compile(lambda: compiles.append(1)):
        changed = evolve(task, 0, climb_task={"OFFSET": 50, "STEPS": 1})
        found = api.evaluate(changed.genome, task=task)
    assert (compiles, found.world) == ([], {"climb_task.OFFSET": 50, "climb_task.STEPS": 1})
    assert found.mean_score == pytest.approx(50)  # one hit in thirty is worth nothing
    moved = api.evaluate(changed.genome, config={"climb_task": {"OFFSET": 0, "STEPS": 30}})
    assert "evolved for another" in moved.text
    assert moved.mean_score < 3 > usual.tally.mean_score

    # The runs share a process, so each thread must keep to its own values.
    monkeypatch.setattr("evolver.api.experimenting.local_processes", ThreadPoolExecutor)
    conditions = "low = {climb_task.OFFSET = -100}\nhigh = {climb_task.OFFSET = 100}"
    head = 'repeats = 2\nmeasure = "score"\n[settings]\ntask = "climb_task"\nstop.generations = 3'
    Path("plan.toml").write_text(f"{head}\n[conditions]\n{conditions}")
    outcomes = api.experiment("plan.toml", workers=2, tell=lambda line: None).results.outcomes
    assert {name: {round(run.score / 100) for run in runs} for name, runs in outcomes.items()} == {
        "low": {-1},
        "high": {1},
    }


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("SIDE = 10", "SIDE = 10\nDOUBLE = 2 * NOISE", "line 18: .*used as the file loads"),
        ('("NOISE", "REACH")', '("NOISE", "NOSE")', "PARAMETERS names 'NOSE'"),
        ('("NOISE", "REACH")', '{"NOISE": 0.1}', "PARAMETERS should name"),
        ("-NOISE, NOISE", "-0.1, 0.1", "line 15: NOISE is a parameter, but nothing in this file uses it"),
        ("def clearance(x, y)", "def clearance(x, y, REACH=1)", "line 21: REACH is a parameter, so it may be set only"),
        ("GOAL_SCORE = 60", 'GOAL_SCORE = "60"', "GOAL_SCORE should be a number or None"),
        ("np.zeros((SIDE, SIDE))", "[0.0] * SIDE", "line 29: .*set it to a NumPy array"),
        ("np.zeros((SIDE, SIDE))", "np.zeros((300, 300))", "90,000 numbers, and the limit is 65,536"),
        ("state.swept[int(state.x), int(state.y)] = 1", "state.swept = np.ones(3)", "line 44: .*shape \\(10, 10\\)"),
        ('"right wheel"', '"left wheel"', "should have different names"),
        ("def draw_scene(state, pen)", "def draw_scene(state)", "should define draw_scene\\(state, pen\\)"),
    ],
)
def test_a_wrong_declaration_says_what_to_do(old, new, cause):
    with pytest.raises(api.UserError, match=cause):
        load(SWEEPER.replace(old, new), "wrong_sweeper")


def test_a_parameter_keeps_its_type():
    with pytest.raises(api.UserError, match=r"climb_task\.STEPS = 2\.5: should be a valid integer"):
        task_with(task=load(CLIMB), climb_task={"STEPS": 2.5})


@pytest.mark.parametrize(
    ("draw", "is_random"),
    [("0.5", False), ("uniform(state, 0, 1) if state.tick > 99_999 else 0.5", True), ("DRAWS[0](state, 0, 1)", True)],
)
def test_only_a_task_that_can_never_draw_is_judged_by_one_trial(draw, is_random):
    text = CLIMB.replace("uniform(state, -1, 1)", draw) + "DRAWS = (uniform,)"
    assert task_with(task=load(text, uncompiled=True)).problem(1).noisy == is_random


def test_lanes_of_different_genomes_arrays_and_parameters_score_as_plain_python_does():
    scores = []
    for uncompiled in (True, False):
        task = api.load_task(SWEEPER_PATH, uncompiled=uncompiled)
        problem = task_with(task=task, sweeper_task={"NOISE": 0.3}).problem(2)
        rng = np.random.default_rng(0)
        genomes = [random_genes(rng, problem.layout, 4) for _ in range(7)]
        population = Population.of([genes * (rng.random(genes.shape) < 0.7) for genes in genomes])
        scores.append(problem.evaluate(population, fresh_trials(stream(1), 3)[None]))
    assert np.array_equal(*scores)
    assert len(np.unique(scores[0], axis=0)) > 4


def test_an_array_of_the_state_may_hold_bools():
    text = CLIMB.replace('"hits")', '"hits", "seen")').replace("def start(state):", BOOL_START)
    task = task_with(task=load(text))
    task.world()
    states = np.zeros(1, task.file.state_type)
    states["seen"][0, 1] = True
    assert njit(lambda states: (~states[0].seen).sum())(states) == 2


@pytest.mark.parametrize(("score", "text"), [(-2.145e-31, "-2.145e-31"), (1.5e36, "1.500e+36"), (1234.56, "1,235")])
def test_a_score_of_any_size_is_short(score, text):
    assert in_own_units(score) == [text]


@pytest.fixture(scope="module")
def sweeper():
    return api.evolve(api.load_task(SWEEPER_PATH), seed=1, goal=50, progress=False)


def test_a_report_speaks_in_the_tasks_units_and_replays_its_drawing(sweeper, monkeypatch):
    monkeypatch.setattr("evolver.analysis.lesions.WORK_BUDGET", 1)
    monkeypatch.setattr("evolver.analysis.lesions.MOST_FULL_LINKS", 5)
    monkeypatch.setattr("evolver.report.animation.MOST_FRAMES", 3)
    report = build_report(sweeper.genome, None, 2)
    summary, episodes, _, lesions = report.sections
    assert re.search(r"mean score [56]\d\.\d\d .* fresh episodes", summary.text[0])
    assert "front feeler" in summary.text[1]
    assert sum(row[0].startswith("link") for row in lesions.tables[0].rows) == 5
    assert "links are not tried" in lesions.text[0]
    assert lesions.tables[0].head[1] == "score lost (95% interval)"
    assert 30 < float(lesions.tables[0].rows[0][1].split()[0]) < sweeper.tally.mean_score + 1

    data = episodes.replay.data
    trail = np.array([numbers for form, numbers, *_ in data["marks"] if form == "trail"])
    assert np.ptp(trail, axis=0).min() > 5
    assert animate(episodes.replay).startswith(b"GIF")
    no_files = defaultdict(lambda: dict.fromkeys(FORMATS, b""))
    Path("page.html").write_bytes(report.html(no_files))
    with chromium() as browser:
        page, problems = watched_page(browser)
        page.goto(Path("page.html").resolve().as_uri())
        scene = page.locator("canvas.scene")
        before = scene.evaluate("canvas => canvas.toDataURL()")
        page.locator("input[type=range]").fill("20")
        assert page.locator("output").text_content() == f"step {data['trials'][0]['steps'][20] + 1}"
        assert scene.evaluate("canvas => canvas.toDataURL()") != before
        assert (colours(scene) > 4, problems) == (True, [])


def test_a_simplified_ctrnn_has_fewer_links_and_keeps_its_score(sweeper, monkeypatch):
    monkeypatch.setattr(simplify, "FAST_EFFORT", simplify.Effort(64, 2000, 0, 500))
    simple = simplify.Simplifier(sweeper.genome, task_from(genome=sweeper.genome), 0, 2).run(lambda smaller: None)
    assert simplify.size(simple).links < 0.8 * simplify.size(sweeper.genome).links
    assert api.evaluate(simple, trials=2000).mean_score > 0.97 * sweeper.tally.mean_score


@pytest.mark.parametrize(
    ("settings", "model", "method"),
    [
        ({}, "ctrnn", "cma"),
        ({"network": {"model": "full_gasnet"}}, "full_gasnet", "cma"),
        ({"network": {"model": "gasnet"}}, "gasnet", "islands"),
        ({"network": {"gas": False}}, "gasnet", "islands"),
        ({"search": {"islands": 2}}, "gasnet", "islands"),
        ({"preset": "paper"}, "gasnet", "paper"),
    ],
)
def test_what_a_user_leaves_open_is_chosen_to_suit_the_rest(settings, model, method):
    chosen = task_with(task=load(CLIMB), **settings).settings
    assert (chosen.network.model, chosen.search.method) == (model, method)


@pytest.mark.parametrize(("model", "method"), [("ctrnn", "islands"), ("gasnet", "cma")])
def test_a_search_that_does_not_fit_the_genes_is_refused(model, method):
    with pytest.raises(api.UserError, match="real genes"):
        task_with(network={"model": model}, search={"method": method})
