"""The room's world: what a pixel reads on the card and beyond it, and where the lens is."""

import numpy as np
import pytest

from evolver.tasks.gantry.failures import ending
from protocol.networks.kind import sensor_pixels
from protocol.networks.wiring import CENTRE, pixel_pitch
from tests.support.common import FINDERS, task_with
from tests.support.virtual_time import SPIN

WHITE = 0.9
CENTRED = {"lens_right_mm": 0, "lens_ahead_mm": 0}
DARK = {"white_walls": 0, "white_floor": 0, "patch_chance": 0}


def lab_in(**trial):
    return task_with(trial={"room": True} | trial, network={"wiring": "segments"}).lab(FINDERS[0], 1)


def rays(lab, count):
    """For every pixel at every tick of some trials: whether it read white, and what plain geometry says it met."""
    pitch = pixel_pitch(lab.settings.robot.fov_deg)
    columns = {name: [] for name in ("is_white", "on_target", "on_card", "is_low", "trial")}
    for number, trace in enumerate(lab.traces(lab.trials(count))):
        drawn = trace.draws
        x, y, heading = [np.append(drawn[name], trace.body[name][:-1]) for name in ("x", "y", "heading")]
        ahead = np.exp(1j * heading)
        lens = x + 1j * y + ahead * (drawn["lens_ahead"] - 1j * drawn["lens_right"])
        for node, (row, column) in sensor_pixels(lab.network).items():
            direction = ahead * (1 - 1j * ((column - CENTRE) * pitch + drawn["yaw"]))
            up = (CENTRE - row) * pitch + drawn["pitch"]
            distance = (1000 - lens.imag) / direction.imag
            across = (lens + distance * direction).real
            height = drawn["eye"] + distance * up
            is_level = (distance > 0) & (height > 0) & (height < drawn["height"])
            on_triangle = abs(across - drawn["triangle"]) < drawn["half_base"] * (1 - height / drawn["height"])
            on_rectangle = abs(across - drawn["rectangle"]) < drawn["half_base"]
            on_card = (distance > 0) & (drawn["card_left"] < across) & (across < drawn["card_right"])
            on_card &= (drawn["card_bottom"] < height) & (height < drawn["card_top"])
            columns["is_white"] += list(trace.inputs[:, node] > WHITE)
            columns["on_target"] += list(is_level & (on_triangle | on_rectangle))
            columns["on_card"] += list(on_card)
            columns["is_low"] += [up < 0] * len(x)
            columns["trial"] += [number] * len(x)
    return {name: np.array(values) for name, values in columns.items()}


def test_with_nothing_bright_and_a_centred_lens_it_is_the_default_world():
    usual = task_with().lab(FINDERS[0], 1).usual_scores(500)
    assert np.array_equal(lab_in(**CENTRED, **DARK, turn_limit_deg=100_000).usual_scores(500), usual)


def test_paper_reads_white_and_the_card_dark_from_wherever_the_lens_is():
    seen = rays(lab_in(), 64)
    on_card = seen["on_card"]
    assert 1000 < np.count_nonzero(seen["on_target"]) < np.count_nonzero(on_card) - 1000
    # A ray that grazes an edge may fall either way, in float32.
    assert np.count_nonzero(seen["is_white"][on_card] != seen["on_target"][on_card]) < 5


def test_beyond_the_card_trials_range_from_all_dark_to_all_white():
    seen = rays(lab_in(patch_chance=0), 300)
    beyond = ~seen["on_card"]
    shares = [seen["is_white"][beyond & (seen["trial"] == trial)] for trial in range(300)]
    shares = np.array([one.mean() for one in shares if len(one) > 50])
    assert min(np.mean(shares == 0), np.mean(shares == 1), np.mean((shares > 0.2) & (shares < 0.8))) > 0.04
    assert shares.mean() == pytest.approx(0.5, abs=0.12)


@pytest.mark.parametrize("bright", [{"white_floor": 1}, {"white_walls": 1}, {"patch_chance": 1}])
def test_each_surface_can_be_bright_alone(bright):
    seen = rays(lab_in(**DARK | bright), 64)
    is_stray_white = seen["is_white"] & ~seen["on_card"]
    assert np.count_nonzero(is_stray_white) > 100
    if "white_floor" in bright:
        assert seen["is_low"][is_stray_white].all()


def test_a_genome_for_a_dark_box_fails_in_a_room():
    assert (
        np.mean(task_with(preset="room", network={"wiring": "segments"}).lab(FINDERS[0], 1).usual_scores(2000) == 1)
        < 0.75
    )


def test_a_robot_that_only_spins_winds_its_cable_up():
    lab = task_with(preset="room", network={"wiring": "segments"}).lab(SPIN, 1)
    traces = list(lab.traces(lab.trials(32)))
    assert {ending(lab, trace) for trace in traces} == {"turn limit"}
    turned_deg = np.degrees([abs(trace.body["heading"][-1] - trace.draws["heading"]) for trace in traces])
    assert 540 < turned_deg.min() < 600 < 840 < turned_deg.max() < 907


def test_some_trials_move_as_crisply_as_steppers():
    lab = task_with(preset="room", network={"wiring": "segments"}).lab(FINDERS[0], 1)
    drawn = lab.draws(lab.trials(1000))
    is_crisp = drawn["momentum"] == 1
    assert is_crisp.mean() == pytest.approx(0.4, abs=0.05)
    assert set(drawn["delay"][is_crisp]) == {1, 2}
    assert len(set(drawn["delay"][~is_crisp])) > 500
