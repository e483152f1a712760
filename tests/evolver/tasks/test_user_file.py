"""Users' own tasks and networks, Gymnasium, and the Python API."""

import json
import subprocess
from pathlib import Path

import numpy as np
import pytest

import evolver as api
from evolver.search.mutation import first_population
from sim.random import fresh_trials, stream
from tests.support.common import FINDERS, ROOT, command, task_with, traces

EXAMPLES = ROOT / "docs" / "examples"
POLE, SMOOTH = (EXAMPLES / "pole_task.py").read_text(), (EXAMPLES / "smooth_gas_net.py").read_text()
SMALL = "search = {side = 4, islands = 1}"


@pytest.fixture
def evolver(evolver):
    Path("small.toml").write_text(SMALL)
    Path("pole_task.py").write_text(POLE)
    return evolver


def quick(*more):
    return ("run", "--config", "small.toml", "--seed", 1, "--generations", 3, *more)


@pytest.mark.parametrize(("task", "model"), [("pole_task", "gasnet"), ("t_maze_task", "veto")])
def test_compiled_and_plain_python_give_the_same_scores(task, model):
    scores = []
    for uncompiled in (True, False):
        api.load_task(EXAMPLES / f"{task}.py", uncompiled=uncompiled)
        problem = task_with(task=task, network={"model": model}).problem(2)
        population = first_population(30, problem.layout, (20, 20), None, stream(0))
        scores.append(problem.evaluate(population, fresh_trials(stream(1), 19)[None]))
    assert np.array_equal(*scores)
    assert len(np.unique(scores[0])) > 20


def line_of(text, part):
    return text[: text.index(part)].count("\n") + 1


@pytest.mark.parametrize(
    ("old", "new", "blamed", "cause"),
    [
        ("def score(state):", "def score(state)", None, "expected ':'"),
        ("state.x / TRACK", "state.y / TRACK", None, "'y' is not in STATE"),
        ("inputs[1]", "inputs[2]", None, "IndexError"),
        ("def score(state):", "def score(state, more):", None, "should define score(state)"),
        ("state.tick / STEPS", "math.inf", "def score", "should return a number that is finite"),
        ("    return abs(state.x)", "    abs(state.x)", "def step", "should return True"),
        ("inputs[0] = state.x", "inputs[0] = len(open(__file__).name) * 0 + state.x", None, "can't be compiled"),
        # These go wrong only in a long trial, which a try-out on random outputs never has.
        ("inputs[1] = ", "inputs[1 + state.tick // 150] = ", None, "IndexError"),
        ("state.tick / STEPS", "math.inf if state.tick > 150 else state.tick / STEPS", "def score", "that is finite"),
    ],
)
def test_a_mistake_in_a_task_points_at_its_line(evolver, old, new, blamed, cause):
    text = POLE.replace(old, new)
    Path("wrong_task.py").write_text(text)
    code, _, errors = evolver("run", "--task", "wrong_task.py", "--seed", 1, "--generations", 60)
    message = errors.splitlines()[-1]
    assert (code, message.startswith(f"evolver: wrong_task.py, line {line_of(POLE, blamed or old)}: ")) == (1, True), (
        errors
    )
    assert cause in message


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [("node.gain *", "node.gian *", "AttributeError"), ("if node.fires:", "if gas_1 < 0.5:", "can't be compiled")],
)
def test_a_mistake_in_a_network_points_at_its_line(evolver, old, new, cause):
    Path("wrong_net.py").write_text(SMOOTH.replace(old, new))
    code, _, errors = evolver(*quick("--network", "wrong_net.py"))
    assert (code, f"wrong_net.py, line {line_of(SMOOTH, old)}: " in errors, cause in errors) == (1, True, True), errors


def test_nothing_runs_a_file_that_the_user_did_not_name(evolver):
    Path("marked_task.py").write_text(POLE + "\nopen('ran', 'w').close()\n")
    assert evolver(*quick("--task", "marked_task.py", "--out", "run"))[0] == 0
    Path("ran").unlink()
    Path("sly.toml").write_text('task = "marked_task.py"')
    for arguments in (
        ["evaluate", "run/best.msgpack"],
        ["run", "--resume", "run"],
        ["report", "run"],
        ["run", "--config", "sly.toml"],
    ):
        done = subprocess.run(command("evolver", *arguments), capture_output=True, text=True)
        assert (done.returncode, "needs --task FILE" in done.stderr, Path("ran").exists()) == (1, True, False)
    assert "not the id of a registered" in evolver("run", "--task", "gym:marked_task:Env-v0")[2]
    assert not Path("ran").exists()


def test_a_users_task_resumes_from_the_cache_unless_it_was_edited(evolver):
    evolver(*quick("--task", "pole_task.py", "--preset", "paper", "--out", "whole", "--generations", 6))
    evolver(*quick("--task", "pole_task.py", "--preset", "paper", "--out", "cut"))
    resume = ("run", "--resume", "cut", "--task", "pole_task.py", "--generations", 6)
    done = subprocess.run(command("evolver", *resume), capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    assert Path("cut/best.msgpack").read_bytes() == Path("whole/best.msgpack").read_bytes()
    Path("pole_task.py").write_text(POLE.replace("9.8", "1.6"))
    assert "your own task or network was edited" in evolver(*resume)[2]


def test_an_experiments_workers_need_no_file(evolver):
    name = api.load_task("pole_task.py")
    Path("pole_task.py").unlink()
    Path("plan.toml").write_text(f'repeats = 2\n[conditions.a]\ntask = "{name}"\nstop.generations = 2\n{SMALL}')
    done = api.experiment("plan.toml", workers=1)
    assert (done.failures, len(done.results.outcomes["a"])) == ({}, 2)


def test_a_users_network_is_not_pruned_and_runs_in_python_as_it_does_compiled():
    name = api.load_network(EXAMPLES / "smooth_gas_net.py")
    genome = task_with(network={"model": name}).species.with_genes(FINDERS[1].array)
    assert len(genome.network().nodes) == 18
    [smooth], [usual] = traces(genome, 1), traces(FINDERS[1], 1)
    assert not np.array_equal(smooth.outputs[:20], usual.outputs[:20])
    brain, sensors = api.Brain(genome), genome.network().sensors
    for inputs, outputs in zip(smooth.inputs, smooth.outputs, strict=True):
        image = np.zeros((40, 40), np.float32)
        image[sensors["row"], sensors["column"]] = inputs[sensors["node"]]
        assert brain.step(image) == outputs[:4].tolist()


def test_the_api_and_the_command_agree(evolver):
    evolver(*quick("--out", "command"))
    config = {"search": {"side": 4, "islands": 1}, "stop": {"generations": 3}}
    run = api.evolve(seed=1, config=config)
    assert run.genome == api.evolve(seed=1, config=config, out="python").genome
    assert run.genome.pack() == Path("command/best.msgpack").read_bytes() == Path("python/best.msgpack").read_bytes()
    assert [row.generation for row in run.history] == [0, 1, 2, 3]
    assert (
        api.evaluate(run.genome).success
        == json.loads(evolver("evaluate", "command/best.msgpack", "--json")[1])["success"]
    )
    with pytest.raises(api.UserError, match="unknown key"):
        api.evolve(config={"robot": {"colour": 1}})
