"""Whole trials against the virtual rig, on a virtual clock."""

import re

import numpy as np
import pytest

from tests.support.common import FINDERS
from tests.support.virtual_time import FIRMWARES, FORWARD, SPIN, TUNED_PLOTTER, Bench, at_rate, drive, jogs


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


class Trail:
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
    bench = Bench()
    path = Trail()
    drive(bench, at_rate(genome, hz), seed=2, ticks=3 * hz, watchers=[path])
    seconds, x, y, heading = np.subtract(path.poses[-1], path.poses[len(path.poses) // 2])
    assert seconds > 0.6
    assert (np.hypot(x, y) / seconds, heading / seconds) == pytest.approx((speed, turn), rel=0.03, abs=0.01)


def test_above_50_hz_ticks_are_merged():
    slow = Bench()
    fast = Bench()
    drive(slow, at_rate(SPIN, 50), ticks=100)
    drive(fast, at_rate(SPIN, 200), ticks=400)
    assert len(jogs(fast)) == len(jogs(slow))


def test_the_turn_limit_ends_a_trial_and_the_next_starts_unwound():
    report = drive(Bench(), SPIN, 2, changes={"axes": {"turn_limit_deg": 300}})
    for result in report["results"]:
        assert (result["outcome"], result["end"]["turn_deg"]) == ("turn limit", 300)
        assert abs(result["start"]["turn_deg"]) <= 180
