"""What the trials tell whoever watches them. A watcher is called from the loop, so it must never wait."""

from typing import NamedTuple, Protocol

from protocol.networks.kind import State
from protocol.rig.arena import Place
from protocol.telemetry.messages import Outcome, Pose, Side


class Start(NamedTuple):
    """How a trial begins."""

    trial: int  # from 1
    side: Side  # of the triangle
    place: Place


class LiveTick(NamedTuple):
    """What the robot saw and did in one tick."""

    number: int  # within its trial; missed deadlines leave gaps
    time: float  # on the loop's clock
    pixels: list[float]  # one for each sensor of the pruned network
    noise: list[float]  # one for each of its nodes, if its kind is noisy
    state: State  # valid only during the call
    wheels: tuple[float, float]
    pose: Pose
    held: bool  # whether its move was dropped, because the drive had no room
    frame_age_s: float
    lateness_s: float
    work_s: float


class FinishedTrial(NamedTuple):
    """How a trial began and ended."""

    start: Start
    outcome: Outcome
    end: Place
    seconds: float


class Watcher(Protocol):
    """Something that follows the trials, such as the display or the telemetry."""

    def started(self, start: Start) -> None:
        """Hear that a trial is about to begin."""

    def ticked(self, tick: LiveTick) -> None:
        """Hear of a tick, just after its move was sent."""

    def ended(self, result: FinishedTrial) -> None:
        """Hear that a trial is over, and that the gantry is at rest."""
