"""The manual's commands and files, as they stand."""

import re
import runpy
import shlex
import shutil
from pathlib import Path

import gymnasium
import msgpack
import numpy as np
import pytest

from controller.cli import main as controller_main
from evolver import Brain, load
from sim.random import fresh_trials, stream
from tests.support.common import ROOT, scores
from tests.support.live_rig import wait_for
from tests.support.two_wheeler import TwoWheeler

EXAMPLES = ROOT / "docs" / "examples"
TUTORIAL = "".join((ROOT / "docs" / page).read_text("utf-8") for page in ("tutorial.md", "python.md", "robots.md"))


def block(page, language):
    """Return a page's first code block in this language."""
    text = (ROOT / "docs" / page).read_text("utf-8")
    return re.search(rf"```{language}\n(.*?)```", text, re.S)[1]


@pytest.fixture
def evolver(evolver_output):
    shutil.copytree(EXAMPLES, ".", dirs_exist_ok=True)
    Path("thermostat_task.py").write_text(block("tutorial.md", "python"))
    return evolver_output


def follow(evolver, heading):
    """Run the first block of commands under one of the tutorial's headings, and return all that they print."""
    commands = re.search(rf"## {heading}\n.*?```sh\n(.*?)```", TUTORIAL, re.S)[1]
    output = ""
    for line in commands.splitlines():
        program, *arguments = shlex.split(line)
        assert program == "evolver"
        output += evolver(*arguments)
    return output


def test_a_task(evolver):
    assert "Solved" in follow(evolver, "A task")
    assert "Inputs that matter" in Path("thermostat/report.html").read_text("utf-8")


def test_a_network(evolver):
    score = re.search(r"5 nodes: score ([\d.]+)", follow(evolver, "A network"))[1]
    assert float(score) > 0.6  # an output that never changes scores a half
    assert "tiring_net" in Path("tiring/report.html").read_text("utf-8")
    shown = re.findall(r"```python\n(.*?)```", TUTORIAL, re.S)[1]
    assert Path("tiring_net.py").read_text().endswith(shown)


def test_changing_the_gasnet(evolver):
    # The plan's runs would take ten million trials between them. A few generations use all the same code.
    plan = Path("gas_rules.toml")
    brief_plan, changes = re.subn(r"stop\.generations = \d+", "stop.generations = 3", plan.read_text())
    assert changes == 1
    plan.write_text(brief_plan)
    assert "original against smooth" in follow(evolver, "Changing the GasNet")
    models = [msgpack.unpackb(path.read_bytes())["model"] for path in Path().glob("**/runs/*.msgpack")]
    assert sorted(models) == ["gasnet", "gasnet", "smooth_gas_net", "smooth_gas_net"]


def test_an_avoider_goes_all_the_way_to_a_robot_on_a_serial_port(evolver, cli):
    assert "Solved" in follow(evolver, "Evolve an avoider")
    shown = block("robots.md", "python")
    assert Path("two_wheeler.py").read_text().endswith(shown)
    [words] = [shlex.split(line) for line in TUTORIAL.splitlines() if line.startswith("controller --genome avoider")]
    with TwoWheeler() as robot:  # it faces a wall, and would hit it in two seconds
        Path("two_wheeler.py").write_text(shown.replace("/dev/ttyUSB0", robot.address).replace("sleep(2)", "sleep(0)"))
        code, _, errors = cli(controller_main, *words[1:], "--ticks", 50)
        assert code == 0, errors
        wait_for(lambda: robot.power == [0, 0])
    assert robot.odometer_mm > 400
    assert robot.least_gap_mm > 0
    assert "ticks are bit-exact" in evolver("replay", "avoider.recording")
    assert "Wrote brain.py" in follow(evolver, "Export")


def return_in_own_loop(brain, environment, seed):
    observation, _ = environment.reset(seed=seed)
    brain.reset()
    total = 0
    while True:
        observation, reward, ended, cut_off, _ = environment.step(brain.act(observation))
        total += reward
        if ended or cut_off:
            return total


def test_gymnasium_agrees_in_its_own_loop(evolver):
    output = follow(evolver, "Gymnasium")
    assert re.search("best mean return .*Solved", output, re.S)
    environment = gymnasium.make("CartPole-v1")
    evaluated = re.findall(r"mean return ([\d.]+) .* in 100 fresh episodes", output)[1]
    assert float(evaluated) >= environment.spec.reward_threshold

    # A `Brain` is interpreted, and slow. So it replays only the worst episodes and the best, and must match each.
    genome = load("cart/best.msgpack")
    seeds = fresh_trials(stream(0), 48)
    [our_scores] = scores([genome], len(seeds), seed=0, task=genome.task)
    worst_first = np.argsort(our_scores)
    brain = Brain(genome)
    for episode in [*worst_first[:4], worst_first[-1]]:
        assert return_in_own_loop(brain, environment, int(seeds[episode])) == our_scores[episode]


def test_the_t_maze_is_solved(evolver):
    Path("brief.toml").write_text("stop.success = 0.9")  # without memory, it is 50%
    assert "Solved" in evolver("run", "--task", "t_maze_task.py", "--seed", 0, "--config", "brief.toml")


def test_tasks_are_under_60_lines():
    lengths = {path.name: len(path.read_text().splitlines()) for path in EXAMPLES.glob("*_task.py")}
    assert lengths.keys() >= {"pole_task.py", "t_maze_task.py"}
    assert max(lengths.values()) < 60, lengths


def test_the_python_example(evolver, capsys):
    names = runpy.run_path("from_python.py")
    assert names["run"].solved
    assert names["mine"].tally.mean_score > names["mine"].history[0].validated_score + 0.1
    assert re.search(r"success (99|100)\.", capsys.readouterr().out)
    assert Path("pole.png").read_bytes().startswith(b"\x89PNG")


def test_any_simulator(evolver, capsys):
    exec(block("python.md", "python"), names := {})
    assert names["run"].solved
    names = runpy.run_path("own_simulator.py")
    assert (names["begun"].stopped, names["run"].solved) == (True, True)
    assert "generation 3: 8 members" in capsys.readouterr().out


def test_discrete_observations_and_keyword_arguments(evolver):
    Path("lake.toml").write_text(block("python.md", "toml"))
    assert "Solved" in evolver("run", "--config", "lake.toml", "--seed", 1, "--out", "lake")
    brain = Brain(load("lake"))
    assert return_in_own_loop(brain, gymnasium.make("FrozenLake-v1", is_slippery=False), 0) == 1
    assert 'gym.kwargs = {"is_slippery": false}' in evolver("evaluate", "lake")


def test_the_double_pole_is_solved_with_few_episodes(evolver):
    output = evolver("run", "--task", "double_pole_task.py", "--seed", 1)
    assert 'network.model = "ctrnn" and search.method = "cma"' in output
    assert int(re.search(r"Solved.* ([\d,]+) episodes", output)[1].replace(",", "")) < 10_000


def test_the_crayfish_page(evolver):
    Path("mine.csv").write_text(block("crayfish.md", "csv"))
    Path("contexts.toml").write_text(block("crayfish.md", "toml"))
    assert "steps on average" in evolver("evaluate", "mine.csv", "--trials", 100)
    evolver("run", "--config", "contexts.toml", "--generations", 1, "--out", "run")
    assert load("run/best.msgpack").structures == 1


def test_the_experiments_page(evolver):
    Path("plan.toml").write_text(block("experiments.md", "toml").replace("stop.", "stop.generations = 1\nstop."))
    assert "gas against no gas" in evolver("experiment", "plan.toml", "--repeats", 2)
