"""A calibrated rig as a world to evolve for, and whether a genome's world covers a rig."""

from pathlib import Path

import numpy as np
import pytest
import tomlkit
from hypothesis import given
from hypothesis import strategies as st

from evolver import load
from evolver.settings.layers import task_from
from protocol.rig.arena import Arena
from protocol.rig.coverage import beyond_its_world
from protocol.rig.rig_file import RigFile, load_rig
from protocol.support.settings import overlay
from tests.support.common import task_with, words_of

# A 400 mm plotter in a dark box, built exactly as the default genome expects.
PLOTTER = {
    "board": {"port": "/dev/gantry"},
    "axes": {"travel_mm": [400, 400]},
    "camera": {"source": "0"},
    "targets": {"x_mm": [111, 289], "y_mm": 422},
    "measured": {
        "target_mm": [59.3, 66.7],
        "eye_height_mm": 32.6,
        "lens_offset_mm": [0, 0],
        "speed_mm_s": 80,
        "turn_deg_s": 200,
        "command_to_image_s": 0.15,
        "card_x_mm": [-97, 497],
        "card_z_mm": [-10, 300],
        "white_walls": 0,
        "white_floor": 0,
        "auto_exposure": False,
    },
}
ROOM = {"white_walls": 0.9, "white_floor": 0.5}
FLAWS = {
    "other than the paper read white": {"measured": ROOM},
    "hang 10 mm too high": {"measured": {"eye_height_mm": 22.6}},
    "lens is 15 mm off": {"measured": {"lens_offset_mm": [15, 0]}},
    "delay of 400 ms": {"measured": {"command_to_image_s": 0.4}},
    "drives more slowly": {"measured": {"speed_mm_s": 20}},
    "turns more slowly": {"measured": {"turn_deg_s": 30}},
    "only 360° each way": {"axes": {"turn_limit_deg": 360}},
    "another size": {"measured": {"target_mm": [45, 50.6]}},
    "keeps 45 mm from the wall": {"axes": {"clearance_mm": 45}, "targets": {"y_mm": 445}},
}


def complaints(task, rig):
    layout = task.species.layout
    genome = task.species.with_genes(np.zeros((layout.least, layout.width), np.int8))
    return beyond_its_world(genome, Arena(rig, genome.robot, genome.scene))


def saved(folder, *changes):
    path = folder / "rig.toml"
    path.write_text(tomlkit.dumps(overlay(PLOTTER, *changes)))
    return path


def test_the_default_world_covers_the_rig_that_it_describes():
    assert complaints(task_with(), RigFile(**PLOTTER)) == []


@pytest.mark.parametrize("flaw", FLAWS)
def test_each_flaw_is_named_until_a_genome_is_evolved_for_it(flaw, tmp_path):
    path = saved(tmp_path, FLAWS[flaw])
    [complaint] = complaints(task_with(), load_rig(path))
    assert flaw in complaint
    assert complaints(task_from(rig=path), load_rig(path)) == []


def test_the_rooms_world_covers_a_careless_build_but_not_a_small_card():
    careless = {"measured": ROOM | {"eye_height_mm": 22.6, "lens_offset_mm": [0, 15]}}
    assert complaints(task_with(preset="room"), RigFile(**overlay(PLOTTER, careless))) == []
    small_card = RigFile(**overlay(PLOTTER, careless, {"measured": {"card_x_mm": [50, 350]}}))
    assert complaints(task_with(preset="room"), small_card) == ["the dark card is smaller"]


@given(st.floats(150, 1500), st.floats(150, 1500), st.floats(0, 60))
def test_the_controller_lays_the_evolved_world_exactly_over_the_real_one(tmp_path_factory, across, ahead, clearance):
    axes = {"axes": {"travel_mm": [across, ahead], "clearance_mm": clearance}}
    usual = task_with().settings
    first = Arena(RigFile(**overlay(PLOTTER, axes)), usual.robot, usual.scene)
    target_x, wall = first.ideal_targets
    built = {
        "targets": {"x_mm": list(target_x), "y_mm": wall},
        "measured": {"target_mm": list(first.target_size_mm), "eye_height_mm": first.eye_height_mm},
    }
    path = saved(tmp_path_factory.mktemp("rig"), axes, built)
    evolved = task_from(rig=path).settings
    arena = Arena(load_rig(path), evolved.robot, evolved.scene)
    assert arena.scale == pytest.approx(first.scale, rel=0.002)
    assert [*arena.ideal_targets[0], arena.ideal_targets[1]] == pytest.approx([*target_x, wall], abs=1)
    assert [*arena.walls.low.point, *arena.walls.high.point] == pytest.approx([0, 0, across, ahead], abs=1)


def test_a_run_for_a_rig_holds_its_world_and_leads_to_that_rig(evolver_output):
    saved(Path(), {"measured": ROOM | {"speed_mm_s": 20, "command_to_image_s": 0.4}})
    Path("tiny.toml").write_text("search = {side = 3, islands = 1}\nstop.generations = 0\nrobot.delay_ticks = 0")
    out = evolver_output("run", "--rig", "rig.toml", "--config", "tiny.toml")
    assert words_of(out.splitlines()[-1]) == ["Next:", "controller", "--genome", "best.msgpack", "--rig", "rig.toml"]
    genome = load("best.msgpack")
    assert genome.robot.delay_ticks == (2.75, 4.25)
    assert genome.robot.speed_mm_s == pytest.approx(0.97 * 20 / 0.2965, abs=0.1)
    assert (genome.trial["room"], genome.trial["white_walls"], genome.trial_ticks) == (True, [0.5, 1], 689)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--rig", "bare.toml"], "run `controller calibrate --rig bare.toml`"),
        (["--rig", "rig.toml", "--task", "pattern"], "the pattern task runs on no rig"),
        (["--rig", "low.toml"], "the world for low.toml: robot.eye_height_mm"),
        (["--preset", "room", "--task", "pattern"], "for this task it should be 'default' or 'paper'"),
        (["--preset", "room", "--config", "box.toml"], "trial.room = false undoes the preset 'room'"),
    ],
)
def test_what_cannot_be_evolved_for_gets_one_line(evolver, options, cause):
    saved(Path(), {"measured": {"eye_height_mm": -5}}).rename("low.toml")
    saved(Path())
    Path("bare.toml").write_text(tomlkit.dumps({key: PLOTTER[key] for key in PLOTTER if key != "measured"}))
    Path("box.toml").write_text("trial.room = false")
    code, _, errors = evolver("run", *options)
    assert (code, errors.count("\n"), Path("runs").exists()) == (1, 1, False)
    assert cause in errors
