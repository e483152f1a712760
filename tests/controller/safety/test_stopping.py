"""Whatever goes wrong, the gantry stops, and the message says what became of its position. The clock is virtual."""

import asyncio
import re

import pytest

from protocol.support.errors import UserError
from tests.support.virtual_time import (
    FIRMWARES,
    FORWARD,
    LOST,
    SPIN,
    TUNED_PLOTTER,
    Bench,
    drive,
    interrupted,
    jogs,
    run,
    survived_at,
)


@pytest.mark.parametrize("firmware", FIRMWARES)
@pytest.mark.parametrize("race", [False, True])
def test_a_stop_takes_under_35_mm_and_keeps_the_position(firmware, race):
    states = set()
    for after_mm in range(150, 180, 4):
        bench = Bench(firmware=firmware, faults={"run-race": 0.2} if race else {})

        def stop(session, bench=bench):
            states.add(bench.rig.firmware.state)
            session.stop("asked")

        error, coast_mm = interrupted(bench, FORWARD, after_mm, stop)
        assert coast_mm < 35
        assert survived_at(bench.place) in str(error)
        assert bench.rig.firmware.state == "Idle"
    assert ("Run" in states) == race


@pytest.mark.parametrize(
    ("old", "new", "cause", "survives"),
    [
        (b"MPos:-", b"MPos:", "never sent to", False),
        (b"MPos", b"MPs", "garbled reply, '<Jog|MPs", False),
        (b"|Bf", b"|B", "garbled status", False),
        (b"ok", b"k", "garbled reply, 'k'", True),
        (b"ok\r\n", b"", "stopped acknowledging", True),
        (b"ok", b"error:15", "outside the soft limits", True),
        (b"|FS", b"|Pn:Y|FS", "Y limit switch", True),
        (b"<Jog", b"<Door:1", "Door state", True),
    ],
)
def test_a_wrong_reply_stops_the_gantry_and_the_position_survives_if_reports_can_be_believed(old, new, cause, survives):
    bench = Bench()

    def corrupt_from_now_on(session):
        bench.corrupt = lambda replies: replies.replace(old, new)

    error, coast_mm = interrupted(bench, FORWARD, 200, corrupt_from_now_on)
    assert cause in str(error)
    assert (survived_at(bench.place) if survives else LOST) in str(error)
    assert coast_mm < 75


@pytest.mark.parametrize("firmware", FIRMWARES)
def test_after_a_burst_of_noise_the_position_survives(firmware):
    bench = Bench(firmware=firmware)

    def burst(session):
        bench.rig.faults.add("garble")
        asyncio.get_running_loop().call_later(0.3, bench.rig.faults.clear)

    error, coast_mm = interrupted(bench, FORWARD, 200, burst)
    assert "garbled" in str(error)
    assert survived_at(bench.place) in str(error)
    assert coast_mm < 75


@pytest.mark.parametrize("firmware", FIRMWARES)
@pytest.mark.parametrize(("letter", "cause"), [("H", "hold"), ("D", "door"), ("E", "stop|reset"), ("Y", "Y limit")])
def test_any_input_ends_the_motion(firmware, letter, cause):
    bench = Bench(firmware=firmware)
    error, coast_mm = interrupted(bench, FORWARD, 200, lambda _: bench.rig.firmware.pressed.add(letter))
    assert re.search(f"({cause}).* The gantry has stopped", str(error))
    # An emergency stop is an alarm. So is the reset that grblHAL needs, to drop its moves when its door opens.
    is_lost = letter == "E" or (firmware, letter) == ("grblhal", "D")
    assert (LOST if is_lost else survived_at(bench.place)) in str(error)
    assert coast_mm < 35
    assert not bench.rig.firmware.planner.blocks  # which shutting the door would set going again


@pytest.mark.parametrize("firmware", FIRMWARES)
def test_a_tap_on_the_hold_button_is_enough(firmware):
    for after_mm in range(200, 215, 2):  # through one tick
        bench = Bench(firmware=firmware)

        def tap(session, pressed=bench.rig.firmware.pressed):
            pressed.add("H")
            asyncio.get_running_loop().call_later(0.06, pressed.clear)

        error, coast_mm = interrupted(bench, FORWARD, after_mm, tap)
        assert f"the hold button was triggered. {survived_at(bench.place)}" in str(error)
        assert coast_mm < 35


@pytest.mark.parametrize("firmware", ["grblhal", "fluidnc"])
def test_the_hold_button_ends_homing_on_a_board_that_reports_meanwhile(firmware):
    bench = Bench(firmware=firmware, start=(100.0, 100.0, 0.0))
    error, coast_mm = interrupted(bench, FORWARD, 50, lambda _: bench.rig.firmware.pressed.add("H"))
    assert f"the hold button was triggered. The gantry has stopped. {LOST}" in str(error)
    assert coast_mm < 10


def test_the_headings_switch_counts_as_a_limit_only_on_a_rig_that_does_not_home_to_it():
    assert drive(Bench(), SPIN, ticks=100)["results"][0]["outcome"] == "timeout"
    bench = Bench("plotter", settings=TUNED_PLOTTER)
    assert "Z limit" in str(interrupted(bench, FORWARD, 150, lambda _: bench.rig.firmware.pressed.add("Z"))[0])


@pytest.mark.parametrize("is_asleep", [False, True], ids=["stopped", "suspended"])
def test_no_move_is_sent_after_a_gap_in_time(monkeypatch, is_asleep):
    for after_mm in (200, 204, 208, 212, 700):
        bench = Bench()
        sent = []

        def vanish(session, bench=bench, sent=sent):
            sent.append(len(jogs(bench)))
            if is_asleep:  # the loop's own clock stands still
                monkeypatch.setattr("controller.support.clock.time_asleep", lambda: 2.0)
            else:
                asyncio.get_running_loop().now += 2.0

        monkeypatch.setattr("controller.support.clock.time_asleep", lambda: 0.0)
        error, _ = interrupted(bench, FORWARD, after_mm, vanish)
        assert re.search(r"was paused, .* for 2\.\d s\. The gantry has stopped, and the position survived", str(error))
        assert [len(jogs(bench))] == sent


def test_a_board_that_takes_moves_but_stands_still_is_a_fault():
    bench = Bench()
    error, _ = interrupted(
        bench, FORWARD, 200, lambda _: setattr(bench.rig.firmware.planner, "run", lambda seconds: None)
    )
    assert f"doesn't move. The gantry has stopped. {LOST}" in str(error)  # only a reset drops its moves


def test_a_homed_rig_whose_camera_turns_with_it_is_told_to_untwist_the_cable():
    assert "untwist" in str(interrupted(Bench(mirror=False), FORWARD, 500, lambda session: session.stop("asked"))[0])


def test_a_stop_during_homing_loses_the_position():
    bench = Bench(start=(100.0, 100.0, 0.0))
    error, coast_mm = interrupted(bench, FORWARD, 50, lambda session: session.stop("asked"))
    assert "The gantry has stopped. The position is lost" in str(error)
    assert coast_mm < 5


@pytest.mark.parametrize(
    ("corner", "cause"),
    [([0, 0], "past the X switch"), ([-1355, -845], "past the Y switch"), ([-2000, -855], "outside")],
)
def test_a_rig_file_that_disagrees_with_homing_is_refused_before_any_jog(corner, cause):
    bench = Bench()
    with pytest.raises(UserError, match=cause):
        drive(bench, FORWARD, changes={"axes": {"corner": corner}})
    assert not jogs(bench)


def test_without_switches_nothing_moves_until_someone_says_zero():
    bench = Bench("plotter", settings=TUNED_PLOTTER)
    bench.answers = ["", "go", "x 9999", "x nan"]
    with pytest.raises(UserError, match="the input has ended"):
        drive(bench, FORWARD)
    assert not jogs(bench)


def test_a_half_sent_line_from_a_dead_host_never_runs():
    bench = Bench("plotter", settings=TUNED_PLOTTER, firmware="grblhal", start=(0.0, 0.0, 0.0))
    bench.rig.advance(0.1)
    bench.rig.firmware.receive(b"$J=G91X300F5000")

    async def idle(session):
        await asyncio.sleep(1)

    run(bench.session(FORWARD).run(idle))
    assert bench.rig.firmware.carriage.odometer_mm == 0
