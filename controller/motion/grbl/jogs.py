"""Moves as jogs. A board has no watchdog, so its queue is kept just long enough for full speed."""

import asyncio
import math
from collections import deque
from collections.abc import Sequence

from controller.motion.drive import POLL_S, STRIDE_S
from controller.motion.grbl.wire.board import Board
from controller.motion.grbl.wire.conversation import jog_line
from controller.motion.grbl.wire.replies import StatusReport
from controller.motion.track import Track
from controller.support.fault import Fault
from protocol.rig.arena import Arena, Place

FEED_MARGIN = 1.05  # without it, lag is never made up
USUAL_QUEUE_S = 0.1
CATCH_UP_S = 0.2  # a longer queue is worked off in about this time
QUEUE_S = 0.3  # the longest queue, unless that would be fewer than `FEWEST_BLOCKS`
FEWEST_BLOCKS = 2
MOST_BLOCKS = 14
SHORTEST_JOG = 1e-3  # machine units; a jog line has three decimals
MOST_REFUSALS = 25
STALLED_REPORTS = round(1.5 / POLL_S)

# The motors trail the planner by a few slices, so a block or two that has left it may still be running.
TRAILING_BLOCKS = 2
SLICES_S = 0.15
SLACK = 2.0  # machine units
REMEMBERED_JOGS = 64


class JogStream:
    """The jogs that are sent from one zero, and the reports that follow them."""

    def __init__(self, board: Board, arena: Arena, datum: Sequence[float], status: StatusReport) -> None:
        """`datum` is the corner and the heading's zero, in machine coordinates. `status` shows the board at rest."""
        self._board = board
        self._loop = asyncio.get_running_loop()
        self._letters = arena.rig.axes.letters
        self._indices = arena.rig.axes.indices
        self._units = arena.rig.axes.units
        self._top_speed_mm_s = arena.speed_mm_s
        self._datum = datum
        self._capacity = status.free_blocks or 0
        self._unanswered: deque[Place] = deque()  # the ends of the jogs that the board has yet to answer
        self._recent_lengths: deque[float] = deque(maxlen=REMEMBERED_JOGS)
        self._segment_s = STRIDE_S  # how long the last jog lasts
        self._queued_blocks = 0.0
        self._queued_at = 0.0  # when that was so
        self._refusals = 0  # in a row
        self._stalled_reports = 0  # in a row
        self.track = Track(self._place(status))
        self.is_plausible = True  # whether the last report was
        self.start_afresh()

    def start_afresh(self) -> None:
        """Forget every jog, since the board is at rest with nothing queued."""
        self._sent = self.track.place
        self._accepted = self.track.place
        self._unanswered.clear()

    def listen(self) -> None:
        """Follow the board's reports from now on, in place of any earlier stream. The board must be unlocked."""
        self._board.on_status = self._on_status
        self._board.on_jog_answer = self._on_answer

    def _place(self, status: StatusReport) -> Place:
        parts = zip(self._indices, self._datum, self._units, strict=True)
        values = [(status.position[index] - datum) / unit for index, datum, unit in parts]
        return Place(*values)

    def _in_machine_coordinates(self, place: Place) -> list[float]:
        return [datum + value * unit for value, datum, unit in zip(place, self._datum, self._units, strict=True)]

    def _blocks(self, status: StatusReport) -> int:
        """Count the jogs that are in the board's planner, or on their way there."""
        return self._capacity - (status.free_blocks or 0) + len(self._unanswered)

    def _why_implausible(self, status: StatusReport) -> str | None:
        if not status.in_machine_frame or status.free_blocks is None or len(status.position) <= max(self._indices):
            return "the board sent a garbled status; check the cable for noise"
        unfinished = self._blocks(status) + TRAILING_BLOCKS + round(SLICES_S / self._segment_s)
        reach = sum(list(self._recent_lengths)[-unfinished:]) + SLACK
        reported = self._in_machine_coordinates(self._place(status))
        if math.dist(reported, self._in_machine_coordinates(self._sent)) > reach:
            return "the board reported a position that it was never sent to: garbled, reset or moved by another"
        return None

    def _on_status(self, status: StatusReport) -> None:
        tripwire = self._board.tripwire
        trouble = self._why_implausible(status)
        self.is_plausible = not trouble
        if trouble:
            tripwire.trip(Fault(trouble))
            return
        place = self._place(status)
        is_stalled = place == self.track.place and status.state in ("Jog", "Run")
        self._stalled_reports = self._stalled_reports + 1 if is_stalled else 0
        self.track.note(place, is_idle=status.state == "Idle")
        self._queued_blocks = self._blocks(status)
        self._queued_at = self.track.reported_at
        if self._stalled_reports > STALLED_REPORTS:
            tripwire.trip(Fault("the board has moves to make, but doesn't move"))
        elif status.state not in ("Idle", "Jog", "Run") and not self._board.phase.is_stopping:
            tripwire.trip(Fault(f"the board went into its {status.state} state"))

    def _on_answer(self, is_accepted: bool) -> None:
        if not self._unanswered:
            return
        place = self._unanswered.popleft()
        self._refusals = 0 if is_accepted else self._refusals + 1
        if is_accepted:
            self._accepted = place
        elif not self._unanswered:
            # A jog that lands just as the last one ends puts Grbl in Run, where it refuses more for a moment.
            self._sent = self._accepted
            self.track.target = self._accepted
        if self._refusals > MOST_REFUSALS:
            self._board.tripwire.trip(Fault("the board keeps refusing moves as if it were busy"))

    def _haste(self, queued_s: float, seconds: float) -> float:
        """Work off a growing queue by running slow moves faster, but never beyond the top speed."""
        distance_mm = max(math.dist(self.track.target.point, self._sent.point), 1e-9)
        wanted = 1 + (queued_s - USUAL_QUEUE_S) / CATCH_UP_S
        allowed = self._top_speed_mm_s * seconds / distance_mm
        return FEED_MARGIN * max(1.0, min(wanted, allowed))

    def send(self, seconds: float) -> bool:
        """Jog to the track's target, to arrive in `seconds`. If the queue is full, take the target back instead."""
        target = self.track.target
        position = self._in_machine_coordinates(target)
        length = math.dist(position, self._in_machine_coordinates(self._sent))
        if length < SHORTEST_JOG:
            return True
        now = self._loop.time()
        queued_blocks = max(0.0, self._queued_blocks - (now - self._queued_at) / seconds)
        most_blocks = min(max(QUEUE_S / seconds, FEWEST_BLOCKS), MOST_BLOCKS)
        has_room = queued_blocks + 1 <= most_blocks + 0.5  # to the nearest block
        feed_per_minute = 60 * length / seconds * self._haste(queued_blocks * seconds, seconds)
        line = jog_line(dict(zip(self._letters, position, strict=True)), feed_per_minute)
        if not (has_room and self._board.jog(line)):
            self.track.target = self._sent
            return False
        self._sent = target
        self._queued_blocks = queued_blocks + 1
        self._queued_at = now
        self._unanswered.append(target)
        self._recent_lengths.append(length)
        self._segment_s = seconds
        return True

    async def has_settled(self) -> bool:
        """Wait for the next report, and return whether every jog has been answered and has ended."""
        was_answered = not self._unanswered
        status = await self._board.fresh_status()
        return was_answered and status.state == "Idle" and status.free_blocks == self._capacity
