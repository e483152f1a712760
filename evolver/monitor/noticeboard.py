"""What the monitor knows: every robot and evolution heard from, in bounded memory."""

import threading
import time
from collections.abc import Callable
from copy import copy
from typing import Any

from evolver.monitor.drawing import drawing_of
from evolver.monitor.logbook import Logbook
from evolver.monitor.robot import NEVER, SILENCE_S, RobotCard, StopRequest
from evolver.monitor.thinned import Thinned
from protocol.telemetry.messages import MAX_MESSAGE_BYTES, Progress, Setup, Status, Tick, TrialResult, unpack_message
from protocol.telemetry.recording import is_spare_genome_due

MOST_SESSIONS = 512
MOST_IDLE = 128  # of those, how many may be neither live nor awaiting a stop
MOST_EVOLUTIONS = 128


class Noticeboard:
    """`receive` is called on the link's thread, and the views on the server's."""

    def __init__(self, record: Callable[[bytes], None]) -> None:
        self._logbook, self._lock = Logbook(record), threading.Lock()
        self._robots: dict[tuple[str, str], RobotCard] = {}
        self._evolutions: dict[str, tuple[Progress, Thinned]] = {}
        self._turned_away_at = NEVER
        self.junk = self.oversized = 0

    @property
    def recorded(self) -> int:
        """How many messages have been recorded."""
        return self._logbook.recorded

    def receive(self, topic: str, payload: bytes, retained: bool) -> None:
        """Record a message if it is well formed, and then show what can be shown of it."""
        if topic.endswith("/stop") or (not payload and retained):
            return
        if len(payload) > MAX_MESSAGE_BYTES:
            self.oversized += 1
            return
        message = unpack_message(payload)
        if not message or message.topic != topic:
            self.junk += 1
            return
        with self._lock:
            if isinstance(message, Progress):
                whole = self._with_figures(message)
                self._logbook.add(whole, payload if whole is message else whole.pack())
                self._show_progress(whole)
            else:
                self._logbook.add(message, payload)
                self._show_run(message, payload, retained)

    def _with_figures(self, progress: Progress) -> Progress:
        """A will is written before its run starts, so it gets the figures of the last message."""
        last, _ = self._evolutions.get(progress.name, (None, None))
        is_will = progress.state == "interrupted" and not progress.evaluations
        if is_will and last and last.session == progress.session:
            return last.model_copy(update={"state": progress.state})
        return progress

    def _show_progress(self, progress: Progress) -> None:
        last, curve = self._evolutions.pop(progress.name, (None, Thinned()))
        curve = curve if last and last.session == progress.session else Thinned()
        if len(self._evolutions) >= MOST_EVOLUTIONS:
            # The one heard from longest ago goes, and any that has ended before one that runs.
            del self._evolutions[min(self._evolutions, key=lambda name: self._evolutions[name][0].state == "running")]
        self._evolutions[progress.name] = progress, curve
        if progress != last:
            curve.add((progress.evaluations, progress.score, progress.success))

    def _make_room(self) -> bool:
        """Forget an idle run if there are too many, and return whether one more fits."""
        idle = [key for key, robot in self._robots.items() if not robot.is_needed]
        if idle and (len(idle) >= MOST_IDLE or len(self._robots) >= MOST_SESSIONS):
            # The one heard from longest ago goes, and any that is at rest before one that may be moving.
            del self._robots[min(idle, key=lambda key: self._robots[key].is_in_doubt)]
        return len(self._robots) < MOST_SESSIONS

    def _follow(self, name: str, session: str) -> RobotCard | None:
        """Find or add a run. Return None if it is new, and every place is needed."""
        now = time.monotonic()
        robot = self._robots.pop((name, session), None)
        if not robot and not self._make_room():
            self._turned_away_at = now
            return None
        self._robots[name, session] = robot or RobotCard(name, session, first_heard_at=now, heard_at=now)
        return self._robots[name, session]

    def _show_run(self, message: Status | Setup | Tick | TrialResult, payload: bytes, retained: bool) -> None:
        if not (robot := self._follow(message.name, message.session)):
            return
        robot.hear(message, retained)
        match message:
            # The will of an earlier connection can come after the last status.
            case Status() if not robot.has_ended:
                robot.status = message
            case Setup() if not robot.drawing:
                robot.started = message.timestamp
                robot.genome_payload = payload
                robot.drawing = drawing_of(message)
            case Tick():
                robot.add_tick(message)
                if robot.genome_payload and is_spare_genome_due(robot.seqs.count):
                    self._logbook.add_spare(robot.genome_payload)
            case TrialResult():
                robot.add_result(message)

    def geometry(self, name: str, session: str) -> dict[str, Any] | None:
        """What the pictures of a run are painted from, once its genome message has come."""
        with self._lock:
            robot = self._robots.get((name, session))
            return robot.drawing.geometry if robot and robot.drawing else None

    def ask_to_stop(self, name: str, session: str) -> dict[str, Any] | None:
        """Note that a run should stop, and return its view. Return None if there is no such run."""
        with self._lock:
            robot = self._robots.get((name, session))
            if not (robot and robot.status):
                return None
            robot.stop = robot.stop or StopRequest(asked_at=time.monotonic())
            return robot.view(robot.status)

    def robots(self) -> list[RobotCard]:
        """Every run as it is now. These are shallow copies, so each shares its `stop` with the original."""
        with self._lock:
            return [copy(robot) for robot in self._robots.values()]

    def _listed(self) -> list[RobotCard]:
        """The runs that get a card. One gives way to a run of its name that began after its last word."""
        robots = [robot for robot in self._robots.values() if robot.status]
        robots.sort(key=lambda robot: (robot.name, robot.first_heard_at))
        latest_start = {robot.name: robot.first_heard_at for robot in robots}
        return [robot for robot in robots if robot.heard_at >= latest_start[robot.name] or robot.is_in_doubt]

    def view(self) -> dict[str, Any]:
        """Everything that the page shows."""
        with self._lock:
            return {
                "recorded": self.recorded,
                "junk": self.junk,
                "oversized": self.oversized,
                "is_crowded": time.monotonic() - self._turned_away_at < SILENCE_S,
                "robots": [robot.view(robot.status) for robot in self._listed() if robot.status],
                "evolutions": [
                    {**progress.model_dump(), "curve": list(curve.points)}
                    for _, (progress, curve) in sorted(self._evolutions.items())
                ],
            }
