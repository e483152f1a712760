"""The drive seam: all that the controller asks of the machine that carries the camera.

A run uses a drive in this order:

1. It makes the drive, which opens the hardware, and keeps `watch` running from then on.
2. It awaits `connect`, and refuses the rig if `findings` has anything grave.
3. It awaits `prepare`, and then finds the position with `home` or `zero`.
4. It calls `send` for each short move, and awaits `stop` after each trial and after any fault.
5. It calls `close`.

Everything runs on one event loop, so no method may block. Places are real millimetres and degrees, whatever units the
machine has. A method reports trouble by raising `Fault`. Between calls, a drive reports it by tripping `tripwire`.
Either way the controller ends the job, and calls `stop`.
"""

import asyncio
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any

from controller.motion.track import Track
from controller.support.clock import Ticker
from controller.support.finding import Finding
from controller.support.tripwire import Tripwire
from protocol.rig.arena import Arena, Place
from protocol.support.errors import UserError

# A tap on a button may show only in a report made while it is down, so this must be shorter than a tap.
POLL_S = 0.05
STRIDE_S = 0.1  # each move of a straight drive lasts this long
SHORTEST_SEGMENT_S = 0.02  # no move is shorter; faster ticks are merged


class Drive(ABC):
    """A machine that moves in x and y, and turns a view. Making one opens it, or raises `Fault`, and moves nothing."""

    coast_s: float
    """The most seconds of motion that the machine still makes if the controller dies. Every drive must set it."""

    ended_early = "the machine ended a move early"
    """The words for a machine that has come to rest short of where it was sent."""

    def __init__(self) -> None:
        self.tripwire = Tripwire()
        self.last_poll_at = asyncio.get_running_loop().time()

    @abstractmethod
    async def connect(self, say: Callable[[str], None]) -> str:
        """Wait until the machine answers, and return its name for people to read. Nothing may move.

        Tell `say` of a long wait. Raise `Fault` if the machine never answers.
        """

    @abstractmethod
    def findings(self, arena: Arena) -> list[Finding]:
        """Return everything about the connected machine that would stop or spoil a run in this arena."""

    @abstractmethod
    async def prepare(self, arena: Arena) -> None:
        """Get ready to move in this arena, without moving. From now on, buttons and switches trip the tripwire.

        A machine that can't reach the arena's speeds calls `arena.slow_to`. Raise `Fault` if it isn't safe to go on.
        """

    @abstractmethod
    async def home(self) -> Track:
        """Find the position by moving to the switches, and return a track that starts there.

        This is called only if the rig file has `homing = true`. Raise `Fault` if the position can't be found.
        It may be cancelled at any moment, and then `stop` follows.
        """

    @abstractmethod
    async def zero(self, place: Place) -> Track:
        """Take it that the resting machine is at `place`, and return a track that starts there. Nothing may move.

        This may be called more than once. Only the newest track is told of reports.
        """

    @abstractmethod
    def poll(self) -> None:
        """Ask where the machine is. This is called every `POLL_S`, from before `connect` until the job ends.

        Give the answer to the track's `note`, now or when it comes. Trip the tripwire if the machine has fallen silent.
        """

    @abstractmethod
    def send(self, seconds: float) -> bool:
        """Queue a straight move to the track's `target`, to last `seconds`. Return False if there is no room for it.

        Never queue more than `coast_s` of motion. If a move is dropped, now or later, set `target` back to where
        the remaining moves end. The controller has already held the target within the travel.
        """

    @abstractmethod
    async def has_settled(self) -> bool:
        """Wait for the next report, and return whether every move has ended. Raise the tripwire's fault, if any."""

    @abstractmethod
    async def stop(self) -> bool:
        """Bring the machine to rest with nothing queued, and return whether the machine confirmed that.

        This must work after any fault, without `poll`, and must give up within seconds. It raises nothing.
        After a confirmed stop the track has the resting place, and the next move starts from there.
        """

    @abstractmethod
    def close(self) -> None:
        """Let go of the hardware."""

    @property
    @abstractmethod
    def has_been_moved(self) -> bool:
        """This is true once a move or homing has been sent. Until then, a fault needs no stop."""

    @property
    @abstractmethod
    def knows_place(self) -> bool:
        """This is true if the track's place can be trusted, and false once steps may have been lost."""

    @property
    def counters(self) -> tuple[float, ...]:
        """These are the machine's own coordinates, if it keeps any. They show whether another program has moved it."""
        return ()

    def sustained_speeds(self, arena: Arena) -> tuple[float, float]:
        """Return the highest speed and turn, in mm/s and degrees/s, for which `findings` wouldn't call it too slow.

        This is called after `prepare`. A machine that can't tell returns those of the arena.
        """
        return arena.speed_mm_s, arena.turn_deg_s

    def homing_findings(self, arena: Arena) -> list[Finding]:
        """Return what `home` would refuse, as far as that can be foreseen, for `controller check`."""
        return []

    def distance_finding(self, arena: Arena, axis: int, ratio: float) -> Finding:
        """Say how to mend x (0) or y (1), which `controller jog` found to move `ratio` times as far as it is told."""
        letter = arena.rig.axes.letters[axis]
        return Finding(f"multiply the machine's steps per millimetre on {letter} by {1 / ratio:.4g}")

    def guess_axes(self) -> dict[str, Any]:
        """Return a first `[axes]` for `controller init`. Raise `UserError` if the machine can't tell its travel."""
        raise UserError("this machine can't tell its travel, so write its rig file by hand")

    async def store_settings(self, settings: Sequence[str]) -> None:
        """Store the arguments of `controller set`, and print what changed. Raise `UserError` if that can't be done."""
        raise UserError("this machine stores no settings")

    async def watch(self) -> None:
        """Call `poll` for ever, and notice if this program has been away. A drive doesn't override this."""
        ticker = Ticker(POLL_S)
        while True:
            self.last_poll_at = await ticker.next()
            self.tripwire.notice_absence()
            self.poll()
