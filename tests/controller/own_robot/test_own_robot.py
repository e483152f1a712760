"""Any genome on a user's own robot."""

import csv
import json
import shutil
import signal
import subprocess
from pathlib import Path

import numpy as np
import pytest

from controller.cli import main
from evolver import Brain
from protocol.genome import Io, Species
from tests.support.common import DATA, FINDER_PATHS, command, on_posix, random_genes
from tests.support.live_rig import wait_for
from tests.support.recorded import messages_in, record
from tests.support.robot_files import called, calls, write_robot

RUN = ("--genome", "best.msgpack", "--robot", "my_robot.py")
TOLD = "The robot was told to stop."
FINISHES = "def apply(outputs):\n    note('apply', outputs)\n    return reads % 10 == 0"


@pytest.fixture
def run(cli, tmp_path):
    def run_robot(changes, *options, genome=None):
        write_robot(tmp_path, changes)
        if genome:
            shutil.copy(genome, "best.msgpack")
        return cli(main, *RUN, *options)

    return run_robot


def test_each_trial_gives_the_robot_what_the_brain_answers(run, tmp_path):
    code, out, _ = run(f"{FINISHES}\ndef start():\n    note('start')", "--trials", 2, "--json")
    assert code == 0
    assert called() == ["start", *["read", "apply"] * 10, "stop"] * 2
    assert len({thread for *_, thread in calls()}) == 1
    brain = Brain(write_robot(tmp_path))
    for name, values, _ in calls():
        if name == "start":
            brain.reset()
        elif name == "read":
            expected = brain.step(values)
        elif name == "apply":
            assert values == expected
    report = json.loads(out)
    assert ([result["outcome"] for result in report["results"]], report["timing"]["ticks"]) == (["finished"] * 2, 20)


def test_a_trial_ends_at_its_limit_and_not_when_apply_returns_something_else(run):
    code, out, _ = run("", "--ticks", 30)
    assert code == 0
    assert "Trial 1 of 1 used all of its ticks" in out
    assert 1 < called().count("apply") <= 30


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ("def read():\n    return sensed() if reads < 3 else 1 / 0", "my_robot.py, line 33: ZeroDivisionError"),
        ("def read():\n    return sensed() if reads < 3 else sys.exit(0)", "my_robot.py: SystemExit"),
        ("def read():\n    return sensed() if reads < 3 else time.sleep(60)", "read() did not return within 0.5 s"),
        ("def read():\n    return sensed() if reads < 3 else [math.nan, 0]", "read(): the inputs should be finite"),
        ("def read():\n    return ['1', '2']", "read(): the inputs should be numbers"),
        ("def read():\n    return []", "read(): expected inputs of shape (2,), not (0,)"),
        ("def read():\n    raise TimeoutError('the sensor')", "line 33: TimeoutError: the sensor"),
        ("def apply(outputs):\n    raise OSError('unplugged')", "line 33: OSError: unplugged"),
        ("def start():\n    {}['key']", "line 33: KeyError"),
        ("import nothing_of_this_name", "line 32: ModuleNotFoundError"),
        ("del TICK_HZ", "it should set TICK_HZ to a number from 0.1 to 1000"),
        ("def apply():\n    pass", "it should define apply(outputs)"),
    ],
)
def test_whatever_goes_wrong_the_robot_is_told_to_stop(run, changes, cause):
    code, _, errors = run(changes)
    assert (code, errors.count("\n")) == (1, 1)
    assert cause in errors
    assert errors.endswith(f"{TOLD}\n")
    assert called()[-1] == "stop"


@pytest.mark.parametrize(
    ("changes", "options", "cause"),
    [
        ("async def stop():\n    pass", [], "it should define stop(), as a plain function"),
        ("def (", [], "my_robot.py, line 32"),
        ("", ["--rig", "rig.toml"], "--rig is for a gantry"),
        ("", ["--record", "best.msgpack"], "best.msgpack"),
        ("", ["--mqtt", "http://nowhere"], "mqtt://"),
    ],
)
def test_a_run_that_cannot_begin_moves_nothing(run, changes, options, cause):
    code, _, errors = run(changes, *options)
    assert (code, errors.count("\n")) == (1, 1)
    assert cause in errors
    assert "apply" not in called()


def test_outputs_that_arrive_late_are_followed_by_another_stop(run):
    code, _, errors = run("def apply(outputs):\n    time.sleep(1.2)\n    note('apply')")
    assert (code, called()) == (1, ["read", "stop", "apply", "stop"])
    assert errors.endswith(f"apply() did not return within 0.5 s. {TOLD}\n")


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ("def stop():\n    raise OSError('unplugged')", "stop() failed (my_robot.py, line 33: OSError: unplugged)"),
        ("def apply(outputs):\n    time.sleep(60)", "apply() has not returned"),
    ],
)
def test_a_stop_that_may_not_have_worked_is_not_confirmed(run, changes, cause):
    code, _, errors = run(changes, "--ticks", 2, "--record", "run.recording")
    assert code == 1
    assert f"The robot may be moving, because {cause}." in errors
    assert messages_in("run.recording")[-1]["at_rest"] is False


@on_posix
@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGHUP", "SIGTSTP"])
def test_a_signal_stops_the_robot(tmp_path, name):
    write_robot(tmp_path)
    process = subprocess.Popen(command("controller", *RUN), cwd=tmp_path, stderr=subprocess.PIPE, text=True)
    wait_for(lambda: "apply" in called(tmp_path))
    process.send_signal(signal.Signals[name])
    _, errors = process.communicate(timeout=30)
    assert (process.returncode, called(tmp_path)[-1]) == (128 + signal.Signals[name], "stop")
    assert TOLD in errors


def test_a_recording_is_replayed_exported_and_reported(run, evolver):
    assert run(FINISHES, "--trials", 2, "--record", "run.recording")[0] == 0
    assert evolver("replay", "run.recording")[1].count("all 10 ticks are bit-exact") == 2

    assert evolver("export", "run.recording")[0] == 0
    with Path("run-csv/ticks-1.csv").open(encoding="utf-8-sig") as file:
        rows = list(csv.DictReader(file))
    applied = [values for name, values, _ in calls() if name == "apply"]
    assert [[float(row["out: left"]), float(row["out: right"])] for row in rows] == applied
    assert float(rows[0]["in: =light"]) == np.float32(calls()[0][1][0])
    assert "finished" in Path("run-csv/robot-trials.csv").read_text("utf-8-sig")

    assert evolver("report", "run.recording", "--out", "run.html")[0] == 0
    assert "Trial 2: what the robot read" in Path("run.html").read_text("utf-8")
    assert "only a gantry's gap" in evolver("gap", "run.recording")[2]

    messages = messages_in("run.recording")
    next(message for message in messages if message.get("step") == 4)["actions"][1] = 0.25
    code, out, _ = evolver("replay", record("edited.recording", messages))
    assert code == 1
    assert "first differs at tick 4" in out
    assert "output 1 was 0.25" in out


@pytest.mark.parametrize(
    ("genome", "changes", "steps"),
    [
        (DATA / "stored" / "cartpole-run" / "best.msgpack", "INPUTS = 4", 20),
        (DATA / "stored" / "crayfish-run" / "best.msgpack", "def read():\n    return [20 * sensed()[0]] * 7", 10),
        (FINDER_PATHS[0], "def read():\n    sensed()\n    return [[random.random()] * 40] * 40", 10),
    ],
    ids=["an environment's GasNet", "a behaviour network", "a camera"],
)
def test_any_tasks_genome_runs_and_replays(run, evolver, genome, changes, steps):
    assert run(f"{FINISHES}\n{changes}", "--record", "run.recording", genome=genome)[0] == 0
    assert f"all {steps} ticks are bit-exact" in evolver("replay", "run.recording")[1]


def test_a_genome_that_no_message_can_hold_runs_only_without_telemetry(run, tmp_path):
    kind = Species(model="ctrnn", gas=False, task="wide_task", io=Io(inputs=101, outputs=2))
    Path("wide.msgpack").write_bytes(kind.with_genes(random_genes(np.random.default_rng(0), kind.layout, 64)).pack())
    assert "too large for telemetry" in run("INPUTS = 101", "--record", "wide.recording", genome="wide.msgpack")[2]
    assert not Path("wide.recording").exists()
    assert run("INPUTS = 101", "--ticks", 1, genome="wide.msgpack")[0] == 0
