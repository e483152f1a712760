"""What the trials tell whoever watches them. A watcher is called from the loop, so it must never wait."""

from typing import NamedTuple, Protocol

from controller.rig.arena import Place
from protocol.networks.kind import State
from protocol.telemetry.messages import Outcome, Pose, Side


class Start(NamedTuple):
    trial: int  # from 1
    side: Side  # of the triangle
    place: Place


class LiveTick(NamedTuple):
    number: int  # within its trial; missed deadlines leave gaps
    time: float  # on the loop's clock
    pixels: list[float]  # one for each sensor of the pruned network
    noise: list[float]  # one for each of its nodes, if its kind is noisy
    state: State  # valid only during the call
    wheels: tuple[float, float]
    pose: Pose
    held: bool
    frame_age_s: float
    lateness_s: float
    work_s: float


class FinishedTrial(NamedTuple):
    start: Start
    outcome: Outcome
    end: Place
    seconds: float


class Watcher(Protocol):
    def started(self, start: Start) -> None: ...

    def ticked(self, tick: LiveTick) -> None: ...

    def ended(self, result: FinishedTrial) -> None: ...
