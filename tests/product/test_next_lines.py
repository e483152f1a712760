"""Every command that a command suggests works when it is pasted."""

import re
import shutil
import signal
import subprocess
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

import evolver as api
from controller.cli import main as controller_main
from controller.vision.camera import following
from evolver.cli import main as evolver_main
from evolver.core.evolution import Evolution
from evolver.settings.layers import task_from
from tests.product.test_users_files import skip_the_survey
from tests.protocol.rig.test_world import ROOM, saved
from tests.support.common import FINDER_PATHS, FINDERS, ROOT, command, words_of
from tests.support.live_rig import LiveRig
from tests.support.virtual_time import Bench

TINY = "search = {side = 3, islands = 1}\nstop.generations = 0\n"
# So that a trial, and the drive to its start, are soon over.
BRIEF = "trial.ticks = 2\nscene = {start_x_mm = 1350, start_y_mm = 800}\n"
NETWORK = ("--network", "smooth_gas_net.py")


@pytest.fixture
def succeed(cli):
    shutil.copytree(ROOT / "docs" / "examples", ".", dirs_exist_ok=True)

    def call(program, *arguments):
        code, out, errors = cli({"evolver": evolver_main, "controller": controller_main}[program], *arguments)
        assert code == 0, out + errors
        return out

    return call


def suggested(out):
    return words_of(re.findall(r"(?:Next|If you haven't yet): +(.*)", out)[-1])


@pytest.mark.parametrize(
    ("settings", "options", "following"),
    [
        (BRIEF + "robot = {speed_mm_s = 500, turn_rad_s = 8}", ["--out=-my run's"], "controller"),
        ("", ["--task", "t_maze_task.py", "--uncompiled"], "evaluate"),
    ],
    ids=["a fast robot in an odd folder", "uncompiled"],
)
def test_after_a_run(succeed, settings, options, following):
    Path("tiny.toml").write_text(TINY + settings)
    line = suggested(succeed("evolver", "run", "--config", "tiny.toml", "--seed", 1, *options))
    assert following in line
    succeed(*line)


# No compiler takes `statistics`, so this runs only with --uncompiled.
PLAIN_TASK = """\
import statistics

INPUTS, OUTPUTS, STEPS, STATE = 1, 1, 2, ("last",)

def start(state):
    pass

def sense(state, inputs):
    inputs[0] = state.last

def step(state, outputs):
    state.last = outputs[0]
    return False

def score(state):
    return statistics.fmean([abs(state.last), 0])
"""


def test_after_ctrl_c(cli, monkeypatch):
    def press_ctrl_c(*arguments, advance=Evolution.advance):
        signal.raise_signal(signal.SIGINT)
        return advance(*arguments)

    monkeypatch.setattr(Evolution, "advance", press_ctrl_c)
    Path("tiny.toml").write_text(TINY)
    Path("plain_task.py").write_text(PLAIN_TASK)
    options = ["--config", "tiny.toml", "--generations", 1, "--seed", 1, "--out=-my run's"]
    code, out, errors = cli(evolver_main, "run", *options, "--task", "plain_task.py", "--uncompiled")
    assert code == 130, errors
    # In a new process, where the task is unknown until it is named.
    resumed = subprocess.run(command(*suggested(out)), capture_output=True, text=True)
    assert resumed.returncode == 0, resumed.stderr
    assert api.load("-my run's/best.msgpack").origin["generations"] == 1


def test_a_genome_that_ticks_too_fast_for_the_controller_is_sent_to_a_report(succeed):
    Path("tiny.toml").write_text(TINY + "seed = 1\nrobot.tick_hz = 500")
    assert suggested(succeed("evolver", "run", "--config", "tiny.toml"))[:2] == ["evolver", "report"]


def test_after_simplifying_a_runs_folder(succeed):
    Path("tiny.toml").write_text(TINY + "task = 'pattern'")
    after_run = suggested(succeed("evolver", "run", "--config", "tiny.toml", "--seed", 1, "--out", "run"))
    assert after_run == ["evolver", "report", str(Path("run/best.msgpack"))]
    succeed(*suggested(succeed("evolver", "simplify", "run")))


@pytest.fixture
def own_genome(succeed):
    genome = task_from({"network": {"model": api.load_network(NETWORK[1])}}).species.with_genes(FINDERS[1].array)
    api.save(genome, "own.msgpack")
    return genome


def test_gap_names_the_users_network_again(succeed, own_genome):
    Bench().record(Path("own.recording"), own_genome, 1, ticks=100)
    line = suggested(succeed("evolver", "gap", "own.recording", *NETWORK))
    # In a new process, where the network is unknown until it is named.
    assert subprocess.run(command(*line, "--generations", 0), capture_output=True).returncode == 0


def look_briefly(succeed, monkeypatch, line):
    """Run `look` on a still picture, and press Ctrl-C at its first tick."""
    frame = following(None, np.zeros((48, 64), np.uint8), 0.0)
    camera = SimpleNamespace(frame=frame, trouble=None, notes=[], close=lambda: None)
    monkeypatch.setattr("controller.commands.look.Camera", lambda settings: camera)
    monkeypatch.setattr("controller.look.viewer.Viewer.tick", lambda *_: signal.raise_signal(signal.SIGINT))
    return succeed(*line, "--http-port", 0)


def test_with_no_rig_file_targets_are_for_the_hand(succeed, monkeypatch):
    out = succeed("controller", "targets")
    assert "200 to 300 mm from the camera" in out
    assert '<polygon points="0,90.0 80.0,90.0 40.0,0" fill="white"/>' in Path("targets.html").read_text()
    assert "200 to 300 mm away" in look_briefly(succeed, monkeypatch, suggested(out))


def test_from_init_to_a_trial(succeed, own_genome, tmp_path, monkeypatch):
    with LiveRig(tmp_path) as rig:
        line = suggested(succeed("controller", "init", "--rig", "a b.toml", "--port", rig.port, "--camera", rig.camera))
        assert line == ["controller", "check", "--rig", "a b.toml"]
        chosen = ["--rig", "a b.toml", "--genome", "own.msgpack", *NETWORK]
        line = suggested(succeed(*line, *chosen[2:]))
    assert line == ["controller", "jog", *chosen]
    monkeypatch.setattr("controller.commands.jog.walk_through", lambda *_: None)
    line = suggested(succeed(*line))
    assert line == ["controller", "targets", *chosen]
    line = suggested(succeed(*line))
    assert line == ["controller", "look", *chosen]
    line = suggested(look_briefly(succeed, monkeypatch, line))
    assert line == ["controller", "calibrate", *chosen]
    skip_the_survey(monkeypatch)
    assert suggested(succeed(*line)) == ["controller", *chosen[2:], *chosen[:2]]
    assert "no best.msgpack here yet" in succeed("controller", "calibrate", *chosen[:2])


def test_a_rig_beyond_the_genomes_world_leads_to_a_run_for_that_rig(cli, succeed, monkeypatch):
    shutil.copy(FINDER_PATHS[0], "best.msgpack")
    saved(Path(), {"board": {"port": "absent"}, "measured": ROOM})
    skip_the_survey(monkeypatch)
    _, of_a_trial, _ = cli(controller_main, "--genome", "best.msgpack", "--rig", "rig.toml")
    for out in (of_a_trial, succeed("controller", "calibrate")):
        assert "things other than the paper read white here" in out
        [line] = re.findall("with the evolver: (.*)", out)
        assert line == "evolver run --rig rig.toml"
    Path("tiny.toml").write_text(TINY)
    succeed(*line.split(), "--config", "tiny.toml", "--out", "run")
    assert "Next: controller" in succeed("controller", "calibrate", "--genome", "run/best.msgpack")


@pytest.mark.parametrize("options", [[], ["--write-rig", "virtual.toml"]], ids=["init", "check"])
def test_after_the_virtual_rig_starts(succeed, options):
    Path("rig.toml").touch()
    arguments = command("sim.rig", "--exit-with-input", "--boot", 0, *options)
    with subprocess.Popen(arguments, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as rig:
        succeed(*suggested("".join(rig.stdout.readline() for _ in range(5))))
