"""Moves stay within the travel, and the queue stays short. These run on a virtual clock."""

import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from controller.trials.series import TrialSeries
from tests.support.common import built_genome, random_genome
from tests.support.virtual_time import FORWARD, Bench, at_rate, drive, interrupted, jogs, run


@settings(max_examples=10)
@given(st.integers(0, 1000), st.sampled_from([10, 60]))
def test_no_genome_can_command_a_target_outside_the_travel(seed, hz):
    rng = np.random.default_rng(seed)
    genes = [FORWARD, built_genome({}, {}, {"bias": 100}, {"bias": 100}), random_genome(rng, 30)][seed % 3].array
    robot = FORWARD.robot.model_copy(update={"tick_hz": hz, "radius_mm": float(rng.uniform(0, 200))})
    genome = FORWARD.with_genes(genes).model_copy(update={"robot": robot})
    bench = Bench()
    del bench.file["targets"]
    drive(bench, genome, seed=seed, fixed_side="left", ticks=10 * hz)
    targets = np.array([re.findall(r"[XY](-?[\d.]+)", line) for line in jogs(bench)], float)
    assert np.all((targets >= [-1355, -855]) & (targets <= [-5, -5]))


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
    session = bench.session(FORWARD)
    trials = TrialSeries(FORWARD, 1, 2, allow_slow=True)
    queue_lengths = []
    advance = bench.rig.advance

    def measure_and_advance(seconds):
        queue_lengths.append(len(bench.rig.firmware.planner.blocks))
        return advance(seconds)

    bench.rig.advance = measure_and_advance
    run(session.run(trials.run))
    assert trials.timing.held > 10
    assert max(queue_lengths) <= 4


def test_the_run_race_costs_a_moment_and_not_the_trial():
    [raced] = drive(Bench(faults={"run-race": 0}), FORWARD, seed=2)["results"]
    [smooth] = drive(Bench(), FORWARD, seed=2)["results"]
    assert raced["outcome"] == smooth["outcome"]
    assert raced["end"] == pytest.approx(smooth["end"], abs=5)
