"""What the monitor knows: every robot and evolution heard from, in bounded memory."""

import threading
import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from evolver.recordings import fits, genome_of
from evolver.report.geometry import arena_geometry, network_geometry
from protocol.errors import UserError
from protocol.telemetry import MAX_MESSAGE_BYTES, AnyMessage, Progress, Setup, Status, Tick, TrialResult, unpack_message

MOST_SESSIONS, MOST_POINTS, MOST_RESULTS = 128, 400, 10_000
RECENT_TICKS, RECENT_RESULTS = 100, 8
SILENCE_S = 10.0


class Thinned:
    """A series that keeps its whole span, by dropping every other point whenever it is full."""

    def __init__(self) -> None:
        self.points: list[Any] = []
        self._stride, self._count = 1, 0

    def add(self, point: Any) -> None:
        if self._count % self._stride == 0:
            self.points.append(point)
        self._count += 1
        if len(self.points) > MOST_POINTS:
            self.points, self._stride = self.points[::2], 2 * self._stride


@dataclass
class Robot:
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
    heard_at: float = 0.0

    def add_tick(self, tick: Tick) -> None:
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
        silent = status.online and time.monotonic() - self.heard_at > SILENCE_S
        online, recent = status.online and not silent, sorted(self.results)[-RECENT_RESULTS:]
        return {
            "name": status.name,
            "session": status.session,
            "online": online,
            "reason": "nothing has been heard from it" if silent else status.reason,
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


class Noticeboard:
    """`receive` is called on the link's thread, and the views on the server's."""

    def __init__(self, record: Callable[[bytes], None]) -> None:
        self._record, self._lock = record, threading.Lock()
        self._robots: dict[tuple[str, str], Robot] = {}
        self._current: dict[str, str] = {}  # each name's latest session
        self._evolutions: dict[str, tuple[Progress, Thinned]] = {}
        self.recorded = self.junk = self.oversized = 0

    def receive(self, topic: str, payload: bytes, retained: bool) -> None:
        if topic.endswith("/stop") or (not payload and retained):
            return
        if len(payload) > MAX_MESSAGE_BYTES:
            self.oversized += 1
            return
        message = unpack_message(payload)
        try:
            if not message or message.topic != topic:
                raise UserError
            with self._lock:
                news = self._progress(message) if isinstance(message, Progress) else self._robot_news(message)
        except UserError:
            self.junk += 1
            return
        for item in news:
            self._record(payload if item is message else item.pack())
            self.recorded += 1

    def _progress(self, progress: Progress) -> list[AnyMessage]:
        last, curve = self._evolutions.pop(progress.name, (None, Thinned()))
        curve = curve if last and last.session == progress.session else Thinned()
        # A will is written before the run starts, so it has no figures.
        if last and curve.points and not progress.evaluations:
            progress = last.model_copy(update={"state": progress.state})
        self._evolutions[progress.name] = progress, curve
        _trim(self._evolutions)
        if progress == last:
            return []
        curve.add((progress.evaluations, progress.score if progress.success is None else progress.success))
        return [progress]

    def _robot_news(self, message: Status | Setup | Tick | TrialResult) -> list[AnyMessage]:
        """What is worth recording: a broker repeats what it has retained, and a status repeats itself."""
        key = message.name, message.session
        robot = self._robots[key] = self._robots.pop(key) if key in self._robots else Robot()
        _trim(self._robots)
        robot.heard_at = time.monotonic()
        match message:
            case Status():
                last, robot.status = robot.status, message
                if message.online or not last:
                    self._current[message.name] = message.session
                    _trim(self._current)
                return [] if last and (last.online, last.reason) == (message.online, message.reason) else [message]
            case Setup() if not robot.setup:
                genome = genome_of(message, message.topic)
                robot.setup, early, robot.early = message, robot.early, []
                robot.geometry = {
                    "genome": genome.id,
                    "network": network_geometry(genome, genome.network()),
                    "arena": arena_geometry(genome, message.targets),
                }
                return [message, *early]
            case Tick() if robot.setup and not (robot.tick and message.seq <= robot.tick.seq):
                if not fits(robot.setup, message):
                    raise UserError
                robot.add_tick(message)
                return [message]
            case TrialResult() if message.trial not in robot.results and len(robot.results) < MOST_RESULTS:
                robot.results[message.trial] = message
                if robot.setup:
                    return [message]
                robot.early.append(message)
        return []

    def geometry(self, name: str, session: str) -> dict[str, Any] | None:
        with self._lock:
            robot = self._robots.get((name, session))
            return robot.geometry if robot else None

    def view(self) -> dict[str, Any]:
        with self._lock:
            robots = [self._robots.get(key) for key in sorted(self._current.items())]
            return {
                "recorded": self.recorded,
                "junk": self.junk,
                "oversized": self.oversized,
                "robots": [robot.view(robot.status) for robot in robots if robot and robot.status],
                "evolutions": [
                    {**progress.model_dump(), "curve": list(curve.points)}
                    for _, (progress, curve) in sorted(self._evolutions.items())
                ],
            }


def _trim(table: dict[Any, Any]) -> None:
    if len(table) > MOST_SESSIONS:
        del table[next(iter(table))]
