"""What the monitor knows: every robot and evolution heard from, in bounded memory."""

import threading
from collections.abc import Callable
from copy import copy
from typing import Any, NamedTuple

from evolver.monitor.drawing import drawing_of
from evolver.monitor.logbook import Logbook
from evolver.monitor.robot import NEVER, SILENCE_S, RobotCard, StopRequest
from evolver.monitor.thinned import Thinned
from protocol.system import loops
from protocol.telemetry.messages import (
    MAX_MESSAGE_BYTES,
    AnyResult,
    AnySetup,
    AnyTick,
    OwnResult,
    OwnSetup,
    OwnTick,
    Progress,
    Setup,
    Status,
    Tick,
    TrialResult,
    unpack_message,
)
from protocol.telemetry.recording import is_spare_genome_due

MOST_SESSIONS = 512
MOST_IDLE = 128  # of those, how many may be neither live nor awaiting a stop
MOST_EVOLUTIONS = 128


class EvolutionCard(NamedTuple):
    """What the monitor knows of one evolution."""

    latest: Progress
    curve: Thinned  # of evaluations, score and success

    @property
    def is_running(self) -> bool:
        """Whether it was still running when it last spoke."""
        return self.latest.state == "running"

    def view(self) -> dict[str, Any]:
        """Return what its card shows."""
        return {**self.latest.model_dump(), "curve": list(self.curve.points)}


class Noticeboard:
    """The cards of all robots and evolutions, made from the messages that arrive.

    `receive` is called on the link's thread, and the other methods on the server's. The cards are kept in the order in
    which they were last heard from.
    """

    def __init__(self, record: Callable[[bytes], None]) -> None:
        self._logbook = Logbook(record)
        self._lock = threading.Lock()
        self._robots: dict[tuple[str, str], RobotCard] = {}  # by name and session
        self._evolutions: dict[str, EvolutionCard] = {}  # by name
        self._turned_away_at = NEVER
        self.junk = 0
        self.oversized = 0

    @property
    def recorded(self) -> int:
        """How many messages have been recorded."""
        return self._logbook.recorded

    def receive(self, topic: str, payload: bytes, retained: bool) -> None:
        """Record a message if it is well formed, and then show what can be shown of it."""
        clears_topic = retained and not payload
        if topic.endswith("/stop") or clears_topic:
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
        """Give a will the figures of the last message.

        A will is what the broker sends for a client that has vanished. It was written before the run had any figures.
        """
        card = self._evolutions.get(progress.name)
        is_will = progress.state == "interrupted" and not progress.evaluations
        if is_will and card and card.latest.session == progress.session:
            return card.latest.model_copy(update={"state": progress.state})
        return progress

    def _show_progress(self, progress: Progress) -> None:
        before = self._evolutions.pop(progress.name, None)
        curve = before.curve if before and before.latest.session == progress.session else Thinned()
        if len(self._evolutions) >= MOST_EVOLUTIONS:
            # The one heard from longest ago goes, and any that has ended before one that runs.
            forgotten = min(self._evolutions, key=lambda name: self._evolutions[name].is_running)
            del self._evolutions[forgotten]
        self._evolutions[progress.name] = EvolutionCard(progress, curve)
        if not before or progress != before.latest:
            curve.add((progress.evaluations, progress.score, progress.success))

    def _make_room(self) -> bool:
        """Forget an idle run if there are too many, and return whether one more fits."""
        idle = [key for key, robot in self._robots.items() if not robot.is_needed]
        if idle and (len(idle) >= MOST_IDLE or len(self._robots) >= MOST_SESSIONS):
            # The one heard from longest ago goes, and any that is at rest before one that may be moving.
            forgotten = min(idle, key=lambda key: self._robots[key].is_in_doubt)
            del self._robots[forgotten]
        return len(self._robots) < MOST_SESSIONS

    def _follow(self, name: str, session: str) -> RobotCard | None:
        """Find or add a run. Return None if it is new, and every place is needed."""
        now = loops.now()
        robot = self._robots.pop((name, session), None)
        if not robot:
            if not self._make_room():
                self._turned_away_at = now
                return None
            robot = RobotCard(name, session, first_heard_at=now, heard_at=now)
        self._robots[name, session] = robot
        return robot

    def _show_run(self, message: Status | AnySetup | AnyTick | AnyResult, payload: bytes, retained: bool) -> None:
        robot = self._follow(message.name, message.session)
        if not robot:
            return
        robot.hear(message, retained)
        match message:
            # The will of an earlier connection can come after the last status.
            case Status() if not robot.has_ended:
                robot.status = message
            case Setup() | OwnSetup() if not robot.drawing:
                robot.started = message.timestamp
                robot.genome_payload = payload
                robot.drawing = drawing_of(message)
            case Tick() | OwnTick():
                robot.add_tick(message)
                if robot.genome_payload and is_spare_genome_due(robot.seqs.count):
                    self._logbook.add_spare(robot.genome_payload)
            case TrialResult() | OwnResult():
                robot.add_result(message)

    def geometry(self, name: str, session: str) -> dict[str, Any] | None:
        """Return what the pictures of a run are painted from, or None until its genome message has come."""
        with self._lock:
            robot = self._robots.get((name, session))
            return robot.drawing.geometry if robot and robot.drawing else None

    def ask_to_stop(self, name: str, session: str) -> dict[str, Any] | None:
        """Note that a run should stop, and return its view. Return None if there is no such run."""
        with self._lock:
            robot = self._robots.get((name, session))
            if not (robot and robot.status):
                return None
            if not robot.stop:
                robot.stop = StopRequest(asked_at=loops.now())
            return robot.view(robot.status)

    def robots(self) -> list[RobotCard]:
        """Return every run as it is now. These are shallow copies, so each shares its `stop` with the original."""
        with self._lock:
            return [copy(robot) for robot in self._robots.values()]

    def _listed(self) -> list[RobotCard]:
        """Return the runs that get a card. One gives way to a run of its name that began after its last word."""
        robots = [robot for robot in self._robots.values() if robot.status]
        robots.sort(key=lambda robot: (robot.name, robot.first_heard_at))
        latest_start = {robot.name: robot.first_heard_at for robot in robots}
        return [robot for robot in robots if robot.heard_at >= latest_start[robot.name] or robot.is_in_doubt]

    def view(self) -> dict[str, Any]:
        """Return everything that the page shows."""
        with self._lock:
            return {
                "recorded": self.recorded,
                "junk": self.junk,
                "oversized": self.oversized,
                "is_crowded": loops.now() - self._turned_away_at < SILENCE_S,
                "robots": [robot.view(robot.status) for robot in self._listed() if robot.status],
                "evolutions": [self._evolutions[name].view() for name in sorted(self._evolutions)],
            }
