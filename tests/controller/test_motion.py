"""The whole controller against the virtual rig, on a virtual clock."""

import asyncio
import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from controller.support.clock import Histogram, Ticker
from controller.trials.series import TrialSeries
from protocol.support.errors import UserError
from tests.support.common import FINDERS, built_genome, random_genome
from tests.support.virtual_time import FORWARD, TUNED_PLOTTER, Bench, drive, interrupted, jogs, run

ON = {"bias": 100}
SPIN = built_genome(ON, {}, {}, ON)
FIRMWARES = ["grbl", "grblhal", "fluidnc"]


def at_rate(genome, hz):
    return genome.model_copy(update={"robot": genome.robot.model_copy(update={"tick_hz": hz})})


@pytest.mark.parametrize(
    "rig", [{"firmware": name} for name in FIRMWARES] + [{"machine": "plotter", "settings": TUNED_PLOTTER}], ids=str
)
def test_a_good_genome_reaches_the_triangle_on_both_sides(rig):
    bench = Bench(**rig)
    report = drive(bench, FINDERS[1], 2)
    assert (report["reached"], report["longest_streak"]) == (2, 2)
    assert [result["triangle"] for result in report["results"]] == ["left", "right"]
    assert report["timing"]["held"] == report["timing"]["missed"] == 0
    assert bench.rig.place[2] == pytest.approx(0, abs=0.6)  # unwound
    assert not bench.rig.firmware.crashed
    assert all(re.fullmatch(r"\$J=G21G53([XYZ]-?\d+\.\d{3}){3}F\d+\.\d\n", line) for line in jogs(bench))


def test_the_rig_tells_a_miscalibrated_camera_from_a_good_one():
    assert drive(Bench(), FINDERS[1], 3, changes={"camera": {"rotates": "no"}}, ticks=150)["reached"] <= 1


class Path:
    def __init__(self):
        self.poses = []

    def started(self, start):
        pass

    def ticked(self, tick):
        self.poses.append((tick.time, tick.pose.x, tick.pose.y, tick.pose.heading))

    ended = started


@pytest.mark.parametrize("hz", [5, 10, 100])
@pytest.mark.parametrize(("genome", "speed", "turn"), [(FORWARD, 150, 0), (SPIN, 0, 1)], ids=["forward", "spin"])
def test_the_gantry_keeps_the_genomes_speeds(hz, genome, speed, turn):
    bench, path = Bench(), Path()
    drive(bench, at_rate(genome, hz), seed=2, ticks=3 * hz, watchers=[path])
    seconds, x, y, heading = np.subtract(path.poses[-1], path.poses[len(path.poses) // 2])
    assert seconds > 0.6
    assert (np.hypot(x, y) / seconds, heading / seconds) == pytest.approx((speed, turn), rel=0.03, abs=0.01)


def test_above_50_hz_ticks_are_merged():
    slow, fast = Bench(), Bench()
    drive(slow, at_rate(SPIN, 50), ticks=100)
    drive(fast, at_rate(SPIN, 200), ticks=400)
    assert len(jogs(fast)) == len(jogs(slow))


def test_the_turn_limit_ends_a_trial_and_the_next_starts_unwound():
    report = drive(Bench(), SPIN, 2, changes={"axes": {"turn_limit_deg": 300}})
    for result in report["results"]:
        assert (result["outcome"], result["end"]["turn_deg"]) == ("turn limit", 300)
        assert abs(result["start"]["turn_deg"]) <= 180


@settings(max_examples=10)
@given(st.integers(0, 1000), st.sampled_from([10, 60]))
def test_no_genome_can_command_a_target_outside_the_travel(seed, hz):
    rng = np.random.default_rng(seed)
    genes = [FORWARD, built_genome({}, {}, ON, ON), random_genome(rng, 30)][seed % 3].array
    robot = FORWARD.robot.model_copy(update={"tick_hz": hz, "radius_mm": float(rng.uniform(0, 200))})
    genome, bench = FORWARD.with_genes(genes).model_copy(update={"robot": robot}), Bench()
    del bench.file["targets"]
    drive(bench, genome, seed=seed, fixed_side="left", ticks=10 * hz)
    targets = np.array([re.findall(r"[XY](-?[\d.]+)", line) for line in jogs(bench)], float)
    assert np.all((targets >= [-1355, -855]) & (targets <= [-5, -5]))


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
        assert "position survived: x {:.0f} mm, y {:.0f} mm".format(*bench.rig.place) in str(error)
        assert bench.rig.firmware.state == "Idle"
    assert ("Run" in states) == race


@pytest.mark.parametrize("hz", [5, 10, 100])
@pytest.mark.parametrize("board", [{}, {120: 1000.0, 121: 1000.0, 110: 9500.0}], ids=["ample", "just enough"])
def test_a_dead_host_leaves_under_75_mm_queued(hz, board):
    for after_mm in (200, 207, 620, 627, 700, 707):  # on the way to the start, and in the trial
        bench = Bench(settings=board)
        _, coast_mm = interrupted(
            bench, at_rate(FORWARD, hz), after_mm, lambda _, bench=bench: setattr(bench, "write", len)
        )
        assert coast_mm < 75


def test_a_slow_board_never_gets_a_long_queue():
    bench = Bench(settings={120: 20.0, 121: 20.0})
    session, trials = bench.session(FORWARD), TrialSeries(FORWARD, 1, 2, allow_slow=True)
    longest, advance = [], bench.rig.advance
    bench.rig.advance = lambda seconds: longest.append(len(bench.rig.firmware.planner.blocks)) or advance(seconds)
    run(session.run(trials.run))
    assert trials.timing.held > 10
    assert max(longest) <= 4


def test_the_run_race_costs_a_moment_and_not_the_trial():
    assert drive(Bench(faults={"run-race": 0}), FORWARD, seed=2)["results"][0]["outcome"] in ("wall", "reached")


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        (b"MPos:-", b"MPos:", "never sent to"),
        (b"ok", b"k", "garbled reply, 'k'"),
        (b"ok\r\n", b"", "stopped acknowledging"),
        (b"ok", b"error:15", "outside the soft limits"),
        (b"|FS", b"|Pn:Y|FS", "Y limit switch"),
        (b"<Jog", b"<Door:1", "Door state"),
    ],
)
def test_a_wrong_reply_stops_the_gantry(old, new, cause):
    bench = Bench()
    error, coast_mm = interrupted(
        bench, FORWARD, 200, lambda _: setattr(bench, "corrupt", lambda data: data.replace(old, new))
    )
    assert cause in str(error)
    assert coast_mm < 75


@pytest.mark.parametrize("firmware", FIRMWARES)
@pytest.mark.parametrize(("letter", "cause"), [("H", "hold"), ("D", "door"), ("E", "stop|reset"), ("Y", "Y limit")])
def test_any_input_ends_the_motion(firmware, letter, cause):
    bench = Bench(firmware=firmware)
    error, coast_mm = interrupted(bench, FORWARD, 200, lambda _: bench.rig.firmware.pressed.add(letter))
    assert re.search(f"({cause}).* The gantry has stopped", str(error))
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
        assert "the hold button" in str(error)
        assert coast_mm < 35


@pytest.mark.parametrize("firmware", ["grblhal", "fluidnc"])
def test_the_hold_button_ends_homing_on_a_board_that_reports_meanwhile(firmware):
    bench = Bench(firmware=firmware, start=(100.0, 100.0, 0.0))
    error, coast_mm = interrupted(bench, FORWARD, 50, lambda _: bench.rig.firmware.pressed.add("H"))
    assert "the hold button" in str(error)
    assert coast_mm < 10


def test_the_headings_switch_counts_as_a_limit_only_on_a_rig_that_does_not_home_to_it():
    assert drive(Bench(), SPIN, ticks=100)["results"][0]["outcome"] == "timeout"
    bench = Bench("plotter", settings=TUNED_PLOTTER)
    assert "Z limit" in str(interrupted(bench, FORWARD, 150, lambda _: bench.rig.firmware.pressed.add("Z"))[0])


@pytest.mark.parametrize("is_asleep", [False, True], ids=["stopped", "suspended"])
def test_no_move_is_sent_after_a_gap_in_time(monkeypatch, is_asleep):
    for after_mm in (200, 204, 208, 212, 700):
        bench, sent = Bench(), []

        def vanish(session, bench=bench, sent=sent):
            sent.append(len(jogs(bench)))
            if is_asleep:  # the loop's own clock stands still
                monkeypatch.setattr("controller.support.clock._time_asleep", lambda: 2.0)
            else:
                asyncio.get_running_loop().now += 2.0

        monkeypatch.setattr("controller.support.clock._time_asleep", lambda: 0.0)
        error, _ = interrupted(bench, FORWARD, after_mm, vanish)
        assert re.search(r"was paused, .* for 2\.\d s\. The gantry has stopped, and the position survived", str(error))
        assert [len(jogs(bench))] == sent


def test_a_board_that_takes_moves_but_stands_still_is_a_fault():
    bench = Bench()
    error, _ = interrupted(
        bench, FORWARD, 200, lambda _: setattr(bench.rig.firmware.planner, "run", lambda seconds: None)
    )
    assert "doesn't move" in str(error)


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


def test_deadlines_do_not_drift_and_missed_ones_are_skipped():
    async def tick():
        loop, ticker, seen = asyncio.get_running_loop(), Ticker(0.1), []
        while ticker.index < 6000:
            seen.append(await ticker.next())
            loop.now += 0.35 if ticker.index == 10 else 0.03
        return seen, ticker.missed

    deadlines, missed = run(tick())
    assert deadlines[9:13] == pytest.approx([0.9, 1.0, 1.3, 1.4])
    assert (deadlines[-1], missed) == (pytest.approx(600), 2)


def test_percentiles():
    histogram, durations = Histogram(), np.random.default_rng(0).lognormal(-8, 1, 5000)
    for seconds in durations:
        histogram.add(seconds)
    assert list(histogram.summary().values()) == pytest.approx(np.percentile(durations * 1000, [50, 99, 100]), rel=0.03)
