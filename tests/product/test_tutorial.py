"""The manual's commands and files, as they stand."""

import re
import runpy
import shlex
import shutil
from pathlib import Path

import gymnasium
import numpy as np
import pytest

from evolver import Brain, load
from tests.support.common import ROOT

EXAMPLES = ROOT / "docs" / "examples"
TUTORIAL = (ROOT / "docs" / "tutorial.md").read_text("utf-8")


@pytest.fixture
def evolver(evolver_output):
    shutil.copytree(EXAMPLES, ".", dirs_exist_ok=True)
    Path("thermostat_task.py").write_text(re.search(r"```python\n(.*?)```", TUTORIAL, re.S)[1])
    return evolver_output


def follow(evolver, heading):
    block = re.search(rf"## {heading}\n.*?```sh\n(.*?)```", TUTORIAL, re.S)[1]
    return "".join(evolver(*shlex.split(line)[1:]) for line in block.splitlines())


def test_a_task(evolver):
    assert "Solved" in follow(evolver, "A task")
    assert "Inputs that matter" in Path("thermostat/report.html").read_text("utf-8")


def test_a_network(evolver):
    assert "original against smooth" in follow(evolver, "A network")


def test_gymnasium_agrees_in_its_own_loop(evolver):
    assert re.search("best mean return .*Solved", follow(evolver, "Gymnasium"), re.S)
    brain, environment, returns = Brain(load("cart/best.msgpack")), gymnasium.make("CartPole-v1"), []
    for seed in range(100):  # the threshold is for a mean over this many
        (observation, _), over, total = environment.reset(seed=seed), False, 0
        brain.reset()
        while not over:
            observation, reward, ended, cut_off, _ = environment.step(brain.act(observation))
            total, over = total + reward, ended or cut_off
        returns.append(total)
    assert np.mean(returns) >= 475


def test_the_t_maze_is_solved(evolver):
    Path("brief.toml").write_text("stop.success = 0.9")  # without memory, it is 50%
    assert "Solved" in evolver("run", "--task", "t_maze_task.py", "--seed", 0, "--config", "brief.toml")


def test_tasks_are_under_60_lines():
    assert all(len(path.read_text().splitlines()) < 60 for path in EXAMPLES.glob("*_task.py"))


def test_the_python_example(evolver, capsys):
    names = runpy.run_path("from_python.py")
    assert names["run"].solved
    assert names["mine"].tally.mean_score > names["mine"].history[0].validated_score + 0.1
    assert re.search(r"success (99|100)\.", capsys.readouterr().out)
    assert Path("pole.png").read_bytes().startswith(b"\x89PNG")


def block(page, language):
    return re.search(rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text("utf-8"), re.S)[1]


def test_the_crayfish_page(evolver):
    Path("mine.csv").write_text(block("crayfish.md", "csv"))
    Path("contexts.toml").write_text(block("crayfish.md", "toml"))
    assert "steps on average" in evolver("evaluate", "mine.csv", "--trials", 100)
    evolver("run", "--config", "contexts.toml", "--generations", 1, "--out", "run")
    assert load("run/best.msgpack").structures == 1


def test_the_experiments_page(evolver):
    Path("plan.toml").write_text(block("experiments.md", "toml").replace("stop.", "stop.generations = 1\nstop."))
    assert "gas against no gas" in evolver("experiment", "plan.toml", "--repeats", 2)
