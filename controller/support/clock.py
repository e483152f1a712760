"""Deadlines that never drift, and timing statistics that never grow."""

import asyncio
import math
from dataclasses import dataclass, field
from typing import Any

from protocol.system.loops import time_asleep

BINS_PER_DOUBLING = 32
SHORTEST_S = 1e-6
AWAY_S = 0.5  # by then the queue has run dry, and the machine stands still


class Ticker:
    """Deadline n is `start + n × period`. One that is a whole period late is skipped, not made up."""

    def __init__(self, period_s: float, start: float | None = None) -> None:
        self._loop = asyncio.get_running_loop()
        self._period_s = period_s
        self._start = self._loop.time() if start is None else start
        self.index = -1  # of the last deadline
        self.missed = 0

    async def next(self) -> float:
        """Wait for the next deadline, and return it."""
        due = self.index + 1
        await asyncio.sleep(self._start + due * self._period_s - self._loop.time())
        self.index = max(due, math.floor((self._loop.time() - self._start) / self._period_s))
        self.missed += self.index - due
        return self._start + self.index * self._period_s


class Presence:
    """It notices a gap between calls, as when the process was stopped or a laptop's lid was shut."""

    def __init__(self) -> None:
        self._seen_at: float | None = None

    def absence_s(self) -> float | None:
        """Return the time since the last call if that is too long, and otherwise None."""
        now = asyncio.get_running_loop().time() + time_asleep()
        gap_s = 0.0 if self._seen_at is None else now - self._seen_at
        self._seen_at = now
        return gap_s if gap_s > AWAY_S else None


class Histogram:
    """It counts durations, to within about 2%."""

    def __init__(self) -> None:
        self._counts: dict[int, int] = {}
        self._longest_s = 0.0

    def add(self, seconds: float) -> None:
        """Count one duration."""
        bin_number = math.ceil(BINS_PER_DOUBLING * math.log2(max(seconds, SHORTEST_S)))
        self._counts[bin_number] = self._counts.get(bin_number, 0) + 1
        self._longest_s = max(self._longest_s, seconds)

    def percentile_ms(self, percent: float) -> float:
        """Return the duration that this percentage of all did not exceed, or 0 if there are none."""
        left = sum(self._counts.values()) * percent / 100
        for bin_number, count in sorted(self._counts.items()):
            left -= count
            if left <= 0:
                return round(1000 * min(2.0 ** (bin_number / BINS_PER_DOUBLING), self._longest_s), 3)
        return 0.0

    def summary(self) -> dict[str, float]:
        """Return the median, the 99th percentile and the longest, in milliseconds."""
        return {"median": self.percentile_ms(50), "p99": self.percentile_ms(99), "max": self.percentile_ms(100)}


@dataclass
class Timing:
    """How well the ticks of a run kept time."""

    ticks: int = 0
    missed: int = 0  # deadlines skipped because the computer was late
    held: int = 0  # ticks whose motion was dropped because the board's queue was full
    work: Histogram = field(default_factory=Histogram)
    lateness: Histogram = field(default_factory=Histogram)

    def count(self, work_s: float, lateness_s: float, held: bool) -> None:
        """Count one tick."""
        self.ticks += 1
        if held:
            self.held += 1
        self.work.add(work_s)
        self.lateness.add(lateness_s)

    def summary(self) -> dict[str, Any]:
        """Return the `timing` of a run's JSON report."""
        counts = {"ticks": self.ticks, "missed": self.missed, "held": self.held}
        return {**counts, "work_ms": self.work.summary(), "lateness_ms": self.lateness.summary()}
