"""Deadlines and timing statistics."""

import asyncio

import numpy as np
import pytest

from controller.support.clock import Histogram, Ticker
from tests.support.virtual_time import run


def test_deadlines_do_not_drift_and_missed_ones_are_skipped():
    async def tick():
        loop = asyncio.get_running_loop()
        ticker = Ticker(0.1)
        seen = []
        while ticker.index < 6000:
            seen.append(await ticker.next())
            loop.now += 0.35 if ticker.index == 10 else 0.03
        return seen, ticker.missed

    deadlines, missed = run(tick())
    assert deadlines[9:13] == pytest.approx([0.9, 1.0, 1.3, 1.4])
    assert (deadlines[-1], missed) == (pytest.approx(600), 2)


def test_percentiles():
    histogram = Histogram()
    durations = np.random.default_rng(0).lognormal(-8, 1, 5000)
    for seconds in durations:
        histogram.add(seconds)
    assert list(histogram.summary().values()) == pytest.approx(np.percentile(durations * 1000, [50, 99, 100]), rel=0.03)
