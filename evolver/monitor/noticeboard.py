"""What the monitor knows: every robot and evolution heard from, in bounded memory."""

import threading
import time
from collections.abc import Callable
from copy import copy
from typing import Any

from evolver.monitor.robot import Robot, Stop
from evolver.monitor.thinned import Thinned
from evolver.recordings import fits, genome_of
from evolver.report.geometry import arena_geometry, network_geometry
from protocol.errors import UserError
from protocol.telemetry import MAX_MESSAGE_BYTES, AnyMessage, Progress, Setup, Status, Tick, TrialResult, unpack_message

MOST_SESSIONS, MOST_RESULTS = 128, 10_000
DOUBT_S = 600.0  # how long a run that may not be at rest stays listed beside a later one of its name


class Noticeboard:
    """`receive` is called on the link's thread, and the views on the server's."""

    def __init__(self, record: Callable[[bytes], None]) -> None:
        self._record, self._lock = record, threading.Lock()
        self._robots: dict[tuple[str, str], Robot] = {}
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
                news = self._progress(message) if isinstance(message, Progress) else self._run_news(message, retained)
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
        if len(self._evolutions) > MOST_SESSIONS:
            del self._evolutions[next(iter(self._evolutions))]
        if progress == last:
            return []
        curve.add((progress.evaluations, progress.score, progress.success))
        return [progress]

    def _follow(self, name: str, session: str) -> Robot:
        """Find or add a run. To make room, the one heard from longest ago goes, unless it still awaits a stop."""
        now = time.monotonic()
        robot = self._robots.pop((name, session), None) or Robot(name, session, first_heard_at=now, heard_at=now)
        if len(self._robots) >= MOST_SESSIONS:
            del self._robots[min(self._robots, key=lambda key: self._robots[key].awaits_stop)]
        self._robots[name, session] = robot
        return robot

    def _run_news(self, message: Status | Setup | Tick | TrialResult, retained: bool) -> list[AnyMessage]:
        """What is worth recording: a broker repeats what it has retained, and a status repeats itself."""
        robot = self._follow(message.name, message.session)
        robot.hear(message, retained)
        match message:
            # The will of an earlier connection can come after the last status.
            case Status() if not robot.has_ended:
                last, robot.status = robot.status, message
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

    def ask_to_stop(self, name: str, session: str) -> dict[str, Any] | None:
        """Note that a run should stop, and return its view. Return None if there is no such run."""
        with self._lock:
            robot = self._robots.get((name, session))
            if not (robot and robot.status):
                return None
            robot.stop = robot.stop or Stop(asked_at=time.monotonic())
            return robot.view(robot.status)

    def robots(self) -> list[Robot]:
        """Every run as it is now. These are shallow copies, so each shares its `stop` with the original."""
        with self._lock:
            return [copy(robot) for robot in self._robots.values()]

    def _listed(self) -> list[Robot]:
        """The runs that get a card. One gives way to a run of its name that began after its last word."""
        robots = [robot for robot in self._robots.values() if robot.status]
        robots.sort(key=lambda robot: (robot.name, robot.first_heard_at))
        latest_start = {robot.name: robot.first_heard_at for robot in robots}
        return [robot for robot in robots if robot.heard_at >= latest_start[robot.name] or _is_in_doubt(robot)]

    def view(self) -> dict[str, Any]:
        """Everything that the page shows."""
        with self._lock:
            return {
                "recorded": self.recorded,
                "junk": self.junk,
                "oversized": self.oversized,
                "robots": [robot.view(robot.status) for robot in self._listed() if robot.status],
                "evolutions": [
                    {**progress.model_dump(), "curve": list(curve.points)}
                    for _, (progress, curve) in sorted(self._evolutions.items())
                ],
            }


def _is_in_doubt(robot: Robot) -> bool:
    """Whether a run may still be moving, whatever has started under its name since."""
    return robot.awaits_stop or (not robot.is_safely_over and time.monotonic() - robot.heard_at < DOUBT_S)
