"""What the monitor knows of one run of one robot. Times are those of `time.monotonic`."""

import math
import time
from collections import deque
from dataclasses import dataclass, field
from typing import Any

from evolver.monitor.thinned import Thinned
from protocol.telemetry import AnyMessage, Setup, Status, Tick, TrialResult

RECENT_TICKS, RECENT_RESULTS = 100, 8
SILENCE_S = 10.0
CONFIRM_S = 3.0  # a stop that has waited this long shows as not confirmed
NEVER = -math.inf


@dataclass
class Stop:
    """A press of Stop, and when it was last sent to each topic."""

    asked_at: float
    sent_to_session_at: float = NEVER
    sent_to_name_at: float = NEVER

    @property
    def is_overdue(self) -> bool:
        """Whether the robot should have confirmed it by now."""
        return time.monotonic() - self.asked_at > CONFIRM_S


@dataclass
class Robot:
    """One run. Two robots of one name are two of these, and so are two runs of one robot."""

    name: str
    session: str
    first_heard_at: float
    heard_at: float
    alive_at: float = NEVER  # when it last showed that it is connected
    stop: Stop | None = None
    status: Status | None = None
    setup: Setup | None = None
    geometry: dict[str, Any] | None = None
    tick: Tick | None = None
    paths: list[Thinned] = field(default_factory=list)  # of this trial; a loss starts a new one
    timing: deque[tuple[float, float]] = field(default_factory=lambda: deque(maxlen=RECENT_TICKS))
    results: dict[int, TrialResult] = field(default_factory=dict)
    early: list[AnyMessage] = field(default_factory=list)  # results that came before the genome
    received: int = 0
    lost: int = 0

    @property
    def has_ended(self) -> bool:
        """Whether the robot itself has said that the run is over."""
        return bool(self.status and self.status.is_last)

    @property
    def is_safely_over(self) -> bool:
        """Whether it has ended, with the gantry at rest."""
        return bool(self.status and self.status.is_safely_over)

    @property
    def is_online(self) -> bool:
        """Whether it says that it is running, and has spoken lately."""
        return bool(self.status and self.status.online) and time.monotonic() - self.heard_at <= SILENCE_S

    @property
    def awaits_stop(self) -> bool:
        """Whether it was asked to stop, and has not answered."""
        return self.stop is not None and not self.has_ended

    @property
    def stop_state(self) -> str | None:
        """What has become of the press of Stop, if there was one."""
        if not self.stop:
            return None
        if self.is_safely_over:
            return "stopped"
        return "not confirmed" if self.has_ended or self.stop.is_overdue else "stopping"

    def hear(self, message: AnyMessage, retained: bool) -> None:
        """Note the sign of life. What a broker has retained may be of any age, and so is none."""
        if retained or self.has_ended:
            return
        self.heard_at = time.monotonic()
        is_leaving = isinstance(message, Status) and not message.online
        self.alive_at = NEVER if is_leaving else self.heard_at

    def add_tick(self, tick: Tick) -> None:
        """Extend the path and the timing, and count the ticks that were skipped."""
        last, self.tick = self.tick, tick
        missing = tick.seq - (last.seq + 1 if last else 0)
        self.received, self.lost = self.received + 1, self.lost + missing
        if not last or tick.trial != last.trial:
            self.paths = []
        if missing or not self.paths:
            self.paths = [*self.paths[-7:], Thinned()]
        self.paths[-1].add((round(tick.pose.x), round(tick.pose.y)))
        self.timing.append((round(tick.work_ms, 2), round(tick.lateness_ms, 2)))

    def view(self, status: Status) -> dict[str, Any]:
        """What its card shows."""
        online = self.is_online
        silent = status.online and not online
        recent = sorted(self.results)[-RECENT_RESULTS:]
        return {
            "name": status.name,
            "session": status.session,
            "online": online,
            "reason": "nothing has been heard from it" if silent else status.reason,
            "ended": self.has_ended,
            "at_rest": self.is_safely_over,
            "stop": self.stop_state,
            "stop_by": status.stop_by,
            "started": self.setup and self.setup.timestamp,
            "has_geometry": self.geometry is not None,
            "tick": self.tick and self.tick.model_dump(),
            "paths": [list(path.points) for path in self.paths],
            "timing": list(self.timing),
            "received": self.received,
            # While it is online, ticks that its status counts may still be on their way.
            "lost": self.lost if online else max(self.lost, status.ticks - self.received),
            "trials": len(self.results),
            "reached": sum(result.outcome == "reached" for result in self.results.values()),
            "results": [
                self.results[trial].model_dump(include={"trial", "triangle", "outcome", "seconds"}) for trial in recent
            ],
        }
