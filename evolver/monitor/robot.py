"""What the monitor knows of one run of one robot. Times are those of `loops.now`."""

import math
from collections import deque
from dataclasses import dataclass, field
from typing import Any

from evolver.monitor.drawing import Drawing
from evolver.monitor.thinned import Thinned
from evolver.recordings.seen import Seen
from evolver.recordings.sessions import Shape
from protocol.system import loops
from protocol.telemetry.messages import AnyMessage, AnyResult, AnyTick, Status, Tick

RECENT_TICKS = 100
RECENT_RESULTS = 8
MOST_PATHS = 8
SILENCE_S = 10.0  # a robot that says nothing for this long counts as offline
CONFIRM_S = 3.0  # a stop that has waited this long shows as not confirmed
DOUBT_S = 600.0  # how long a run that may not be at rest stays listed beside a later one of its name
NEVER = -math.inf


@dataclass
class StopRequest:
    """A press of Stop, and when it was last sent to each topic."""

    asked_at: float
    sent_to_session_at: float = NEVER
    sent_to_name_at: float = NEVER

    @property
    def is_overdue(self) -> bool:
        """Whether the robot should have confirmed it by now."""
        return loops.now() - self.asked_at > CONFIRM_S


@dataclass
class RobotCard:
    """What is known of one run. Two robots of one name get a card each, and so do two runs of one robot."""

    name: str
    session: str
    first_heard_at: float
    heard_at: float
    alive_at: float = NEVER  # when it last showed that it is connected
    stop: StopRequest | None = None
    status: Status | None = None
    started: float | None = None  # by its own clock
    genome_payload: bytes = b""
    drawing: Drawing | None = None
    tick: AnyTick | None = None
    paths: list[Thinned] = field(default_factory=list)  # of this trial; a loss starts a new one
    # The work and the lateness of each recent tick, in ms.
    timing: deque[tuple[float, float]] = field(default_factory=lambda: deque(maxlen=RECENT_TICKS))
    recent_results: list[AnyResult] = field(default_factory=list)
    seqs: Seen = field(default_factory=Seen)  # the sequence numbers of its ticks
    trials: Seen = field(default_factory=Seen)
    reached: int = 0  # how many of its trials reached the target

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
        return bool(self.status and self.status.online) and loops.now() - self.heard_at <= SILENCE_S

    @property
    def awaits_stop(self) -> bool:
        """Whether it was asked to stop, and has not answered."""
        return self.stop is not None and not self.has_ended

    @property
    def is_stop_unconfirmed(self) -> bool:
        """Whether it was asked to stop, and is not known to be at rest."""
        return self.stop is not None and not self.is_safely_over

    @property
    def is_needed(self) -> bool:
        """Whether it must not be forgotten: it has just shown a sign of life, or its Stop is unconfirmed."""
        return self.is_stop_unconfirmed or loops.now() - self.alive_at <= SILENCE_S

    @property
    def is_in_doubt(self) -> bool:
        """Whether it may still be moving, whatever has started under its name since."""
        is_recent = loops.now() - self.heard_at < DOUBT_S
        return self.awaits_stop or (is_recent and not self.is_safely_over)

    @property
    def undrawn(self) -> str:
        """Why its pixels and network can't be drawn, if they can't."""
        if not self.drawing:
            return "its genome message has not arrived"
        if self.drawing.shape and self.tick and Shape.of(self.tick) != self.drawing.shape:
            return "its ticks don't fit its network"
        return self.drawing.trouble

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
        self.heard_at = loops.now()
        is_leaving = isinstance(message, Status) and not message.online
        self.alive_at = NEVER if is_leaving else self.heard_at

    def add_tick(self, tick: AnyTick) -> None:
        """Count a tick. Unless a later one has overtaken it, it extends the path and the timing."""
        missing = tick.seq - self.seqs.end
        self.seqs.add(tick.seq)
        if missing < 0:
            return
        if not self.tick or tick.trial != self.tick.trial:
            self.paths = []
        self.tick = tick
        if missing or not self.paths:
            self.paths = [*self.paths, Thinned()][-MOST_PATHS:]
        if isinstance(tick, Tick):
            self.paths[-1].add((round(tick.pose.x), round(tick.pose.y)))
        self.timing.append((round(tick.work_ms, 2), round(tick.lateness_ms, 2)))

    def add_result(self, result: AnyResult) -> None:
        """Count a trial, once, and keep it if it is among the latest."""
        is_new = self.trials.add(result.trial)
        if not is_new:
            return
        if result.outcome == "reached":
            self.reached += 1
        in_order = sorted([*self.recent_results, result], key=lambda kept: kept.trial)
        self.recent_results = in_order[-RECENT_RESULTS:]

    def view(self, status: Status) -> dict[str, Any]:
        """Return what its card shows."""
        online = self.is_online
        silent = status.online and not online
        # While it is online, ticks that its status counts may still be on their way.
        sent = self.seqs.end if online else max(self.seqs.end, status.ticks)
        return {
            "name": status.name,
            "session": status.session,
            "online": online,
            "reason": "nothing has been heard from it" if silent else status.reason,
            "ended": self.has_ended,
            "at_rest": self.is_safely_over,
            "stop": self.stop_state,
            "stop_by": status.stop_by,
            "started": self.started,
            "has_geometry": self.drawing is not None,
            "undrawn": self.undrawn,
            "tick": self.tick.model_dump() if self.tick else None,
            "paths": [list(path.points) for path in self.paths],
            "timing": list(self.timing),
            "received": self.seqs.count,
            "lost": sent - self.seqs.count,
            "trials": self.trials.count,
            "reached": self.reached,
            "results": [
                result.model_dump(include={"trial", "triangle", "outcome", "seconds"}) for result in self.recent_results
            ],
        }
