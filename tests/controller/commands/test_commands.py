"""The `controller` command as users meet it."""

import functools
import json
import os
import re
import subprocess
import sys
import tomllib
import zipfile
from pathlib import Path

import pytest

from controller.cli import main
from protocol.rig.rig_file import load_rig
from tests.support.common import FINDER_PATHS, FINDERS, ROOT, command, in_this_shell, task_with, words_of
from tests.support.live_rig import LiveRig


@pytest.fixture
def controller(cli):
    Path("example.toml").write_text((ROOT / "deploy" / "rig.toml").read_text())
    return functools.partial(cli, main)


def test_with_no_rig_file_the_virtual_rig_runs_a_trial(controller):
    code, out, errors = controller("--genome", FINDER_PATHS[0], "--ticks", 10, "--seed", 2, "--json")
    report = json.loads(out)
    assert (code, report["trials"], report["reached"], report["longest_streak"]) == (0, 1, 0, 0)
    assert report["timing"]["ticks"] + report["timing"]["missed"] == 10
    assert "starting the virtual one" in errors


def test_setting_up_a_plotter_moves_nothing(controller, tmp_path):
    with LiveRig(tmp_path, "--machine", "plotter") as rig:
        assert controller("init", "--port", rig.port, "--camera", rig.camera)[0] == 0
        assert load_rig(Path("rig.toml")).axes.travel_mm == (400, 400)
        assert "already exists" in controller("init", "--port", rig.port)[2]
        code, out, _ = controller("check", "--genome", FINDER_PATHS[0])
        [fix] = re.findall(r"controller (set .*)", out)
        assert (code, fix) == (1, in_this_shell("set --rig rig.toml '$10=3' '$1=255' '$122=120' '$11=0.5'"))
        assert controller(*words_of(fix))[0] == 0
        places = controller("targets")[1]
        assert "111 mm and 289 mm" in places
        assert "445 mm ahead, which is 45 mm past the travel" in places
        assert re.search(r"445 mm wide.*\n.* 134 mm or more above the targets' bases \(an A2 sheet", places)
        assert controller("check")[0] == 0
        assert rig.truth()["odometer_mm"] == 0
    assert load_rig(Path("rig.toml")).targets == load_rig(Path("example.toml")).targets
    assert "# Its speed." in Path("rig.toml").read_text()
    base, height = re.search(r'points="0,0 ([\d.]+),0 [\d.]+,([\d.]+)', Path("targets.html").read_text()).groups()
    assert (float(base), float(height)) == pytest.approx((200 * 400 / 1350, 225 * 400 / 1350))


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--trials", 3], "--genome"),
        (["--genome", "pattern.msgpack"], "evolved for the 'pattern' task, and can't drive a gantry"),
        (["--genome", FINDER_PATHS[0], "--rig", "absent.toml"], "absent.toml: cannot read"),
        (["--genome", FINDER_PATHS[0], "--rig", "unplugged.toml"], "is the board plugged in?"),
        (["--rig", "example.toml", "check"], "put the options after `check`"),
        (["set", "--rig", "example.toml", "10=5000"], "single quotes"),
        (["set", "--rig", "example.toml", "$J=X100F100"], "not a setting"),
        (["targets", "--rig", "example.toml", "--out", "example.toml"], "is not an unedited sheet of targets"),
        (["jog", "--rig", "unplugged.toml"], "is the board plugged in?"),
        (["look", "--camera", "no-video"], "the camera no-video cannot be opened"),
        (["look", "--camera", "no-video", "--fov", "nan"], "fov_deg"),
        (["targets", "--rig", "absent.toml"], "absent.toml: cannot read"),
        (["check", "--rig", "typo.toml"], "did you mean 'axes.travel_mm'"),
    ],
)
def test_bad_input_gets_one_line(controller, arguments, cause):
    example = Path("example.toml").read_text()
    Path("pattern.msgpack").write_bytes(task_with(task="pattern").species.with_genes(FINDERS[0].array).pack())
    Path("unplugged.toml").write_text(example.replace("/dev/gantry", "no-port").replace("/dev/video0", "no-video"))
    Path("typo.toml").write_text(example.replace("travel_mm", "travel"))
    code, _, errors = controller(*arguments)
    assert code != 0
    assert errors.count("\n") == 1
    assert cause in errors


def test_the_lean_wheel_runs_a_trial_against_a_rig_started_elsewhere(tmp_path):
    subprocess.run(
        [sys.executable, "-m", "build", "-wn", "-o", tmp_path, ROOT / "deploy"], check=True, capture_output=True
    )
    zipfile.ZipFile(next(tmp_path.glob("*.whl"))).extractall(tmp_path / "site")
    # -S leaves out the link to the checkout.
    libraries = [path for path in sys.path if path.endswith("site-packages")]
    env = os.environ | {"PYTHONPATH": os.pathsep.join([str(tmp_path / "site"), *libraries])}

    def lean(*arguments):
        python, *rest = command("controller", "--genome", FINDER_PATHS[0], *arguments)
        return subprocess.run([python, "-S", *rest], cwd=tmp_path, env=env, capture_output=True, text=True)

    assert "controller init" in lean().stderr
    assert (tmp_path / "site" / "controller" / "look" / "page" / "look.js").is_file()
    with LiveRig(tmp_path) as rig:
        rig.file.write_text(rig.file.read_text().partition("[targets]")[0])
        done = lean("--rig", rig.file, "--side", "left", "--ticks", 10, "--seed", 2, "--json")
        report = json.loads(done.stdout)
        truth = rig.truth()
    assert (done.returncode, report["trials"], report["reached"]) == (0, 1, None)
    assert report["results"][0]["end"]["x_mm"] == pytest.approx(truth["x_mm"], abs=0.1)


def test_the_lean_install_asks_for_the_same_versions_and_nothing_heavy():
    full, lean = (
        tomllib.loads((ROOT / folder / "pyproject.toml").read_text())["project"] for folder in (".", "deploy")
    )
    assert set(lean["dependencies"]) < set(full["dependencies"])
    assert lean["version"] == full["version"]
    assert not re.search("numba|scipy|matplotlib", str(lean["dependencies"]))


def test_the_service_can_never_start_by_itself():
    lines = (ROOT / "deploy" / "gasnet-controller.service").read_text().splitlines()
    assert "Restart=no" in lines
    assert "[Install]" not in lines
