"""A plotter without switches remembers where it was left, and isn't zeroed anywhere else by a slip."""

import json

import pytest

from protocol.support.errors import UserError
from tests.support.virtual_time import FORWARD, TUNED_PLOTTER, Bench, drive, interrupted, jogs


@pytest.fixture(params=["grbl", "fluidnc"], ids=["reboots on opening", "keeps its counters"])
def bench(request, tmp_path):
    bench = Bench("plotter", settings=TUNED_PLOTTER, firmware=request.param)
    bench.rig_path = tmp_path / "rig.toml"
    return bench


def stop_mid_way(bench, act=lambda session: session.stop("asked")):
    error, _ = interrupted(bench, FORWARD, bench.rig.firmware.carriage.odometer_mm + 250, act)
    return str(error)


def next_run(bench, *answers):
    """Give these answers and no more. Returns all that was said, and whether the trial ran."""
    bench.said = []
    bench.written = []
    bench.answers = list(answers)
    try:
        has_run = drive(bench, FORWARD, fixed_side="left", ticks=5)["trials"] == 1
    except UserError as error:
        has_run = False
        bench.said.append(str(error))
    bench.answers = None
    return "\n".join(bench.said), has_run


def test_after_a_stop_zero_is_challenged_however_often_it_is_typed(bench):
    assert "type `back` before `zero`" in stop_mid_way(bench)
    said, has_run = next_run(bench, "zero", "zero", "ZERO ", "")
    assert "NOT parked, but left at x {:.0f} mm, y {:.0f} mm".format(*bench.rig.place) in said
    assert said.count("That can't be the corner") == 3
    assert said.endswith("Nothing moved.")
    assert not has_run
    assert not jogs(bench)


def test_the_way_back_survives_other_starts_and_being_stopped_itself(bench):
    stop_mid_way(bench)
    next_run(bench)
    next_run(bench, "x -20", "turn 30")
    bench.answers = ["back"]
    interrupted(bench, FORWARD, bench.rig.firmware.carriage.odometer_mm + 40, lambda session: session.stop("asked"))
    next_run(bench, "back")
    assert bench.rig.place == pytest.approx((0, 0, 0), abs=0.05)
    said, has_run = next_run(bench, "zero")
    assert "It was parked at the corner" in said
    assert has_run
    assert not bench.rig.firmware.crashed


@pytest.mark.parametrize(("jog", "passes"), [("x 2", True), ("y 30", False), ("turn 360", False)])
def test_a_parked_gantry_may_be_nudged_but_not_zeroed_far_off_or_with_its_cable_twisted(bench, jog, passes):
    drive(bench, FORWARD, ticks=5)
    said, has_run = next_run(bench, jog, "zero")
    assert has_run == passes
    assert ("That can't be the corner" in said) != passes


def test_the_operator_has_the_last_word(bench):
    stop_mid_way(bench)
    bench.rig.firmware.carriage.position = (0.0, 0.0, 0.0)  # pushed there by hand
    assert next_run(bench, "zero", "zero  anyway")[1]
    assert "It was parked" in next_run(bench)[0]


def test_while_it_runs_the_record_says_lost_so_that_a_kill_leaves_the_truth(bench, tmp_path):
    drive(bench, FORWARD, ticks=5)
    path = tmp_path / "rig-position.json"
    records = []

    def read_and_stop(session):
        records.append(path.read_text())
        session.stop("asked")

    stop_mid_way(bench, read_and_stop)
    assert json.loads(records[0])["place"] is None
    path.write_text(records[0])
    said, has_run = next_run(bench, "zero", "back")
    assert "nobody knows where it stopped" in said
    assert "The way back isn't known" in said
    assert not has_run
    assert not jogs(bench)
    assert drive(bench, FORWARD, ticks=5)["trials"] == 1  # jogged to the corner, by eye
    assert not bench.rig.firmware.crashed


def test_an_alarm_loses_the_way_back(bench):
    assert "The position is lost" in stop_mid_way(bench, lambda session: bench.rig.firmware.alarm(1))
    assert "nobody knows" in next_run(bench)[0]


@pytest.mark.parametrize("damage", [b"", b"{", b'{"version": 2, "rig": ""}', b"[" * 9000, bytes(10**6)], ids=len)
def test_a_file_that_is_no_record_of_ours_is_refused_and_left_alone(bench, tmp_path, damage):
    path = tmp_path / "rig-position.json"
    path.write_bytes(damage)
    said, has_run = next_run(bench, "zero")
    assert str(path) in said
    assert not has_run
    assert path.read_bytes() == damage


def test_a_record_means_nothing_once_an_axis_is_reversed(bench):
    stop_mid_way(bench)
    bench.file["axes"]["x"] = "-X"
    assert "The way back isn't known" in next_run(bench, "back")[0]


def test_a_move_by_another_program_is_noticed(tmp_path):
    bench = Bench("plotter", settings=TUNED_PLOTTER, firmware="grblhal")
    bench.rig_path = tmp_path / "rig.toml"
    drive(bench, FORWARD, ticks=5)
    bench.rig.firmware.receive(b"$J=G91X100F3000\n")
    bench.rig.advance(5)
    said, has_run = next_run(bench, "zero")
    assert "nobody knows where it stopped" in said
    assert not has_run


def test_nothing_moves_if_the_record_cannot_be_kept(bench, tmp_path):
    bench.rig_path = tmp_path / "gone" / "rig.toml"
    with pytest.raises(UserError, match=r"rig-position\.json: cannot write: .*Nothing moved"):
        drive(bench, FORWARD)
    assert not bench.written
