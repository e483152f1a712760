"""Motion as a stream of short jogs.

A board has no watchdog: if this program dies, whatever is queued still runs. So no move is ever sent
whole, and the queue is kept just long enough for full speed.
"""

import asyncio
import bisect
import math
from collections import deque

from controller.motion.grbl.wire.board import POLL_S, Board
from controller.motion.grbl.wire.conversation import jog_line
from controller.motion.grbl.wire.replies import StatusReport
from controller.rig.arena import Arena, Box, Place
from controller.support.clock import Ticker
from controller.support.fault import Fault

FEED_MARGIN = 1.05  # without it, lag is never made up
USUAL_QUEUE_S, CATCH_UP_S = 0.1, 0.2
QUEUE_S, MOST_BLOCKS = 0.3, 14
SHORTEST_SEGMENT_S = 0.02
STRIDE_S = 0.1  # between the jogs of a straight drive
AFTER_POLL_S = 0.02  # ticks fall this long after a poll, so that they see a fresh position
MOST_REFUSALS = 25
SLICES_S, SLACK_MM = 0.15, 2.0
HISTORY = 64
STALLED_REPORTS = round(1.5 / POLL_S)


class Gantry:
    def __init__(
        self, board: Board, arena: Arena, datum: tuple[float, ...], bounds: Box | None, status: StatusReport
    ) -> None:
        """`datum` is where the corner and the heading's zero are, in machine coordinates."""
        self._board, self._loop = board, asyncio.get_running_loop()
        axes, self._top_speed_mm_s = arena.rig.axes, arena.speed_mm_s
        self._letters, self._indices, self._units = axes.letters, axes.indices, axes.units
        self._datum, self.bounds = datum, bounds
        self._capacity = status.free_blocks or 0
        self._reports: deque[tuple[float, Place]] = deque([(self._loop.time(), self._place(status))], HISTORY)
        self._in_flight: deque[Place] = deque()
        self._recent_lengths: deque[float] = deque(maxlen=HISTORY)
        self._queued, self._queued_at, self._refusals, self._stalled = 0.0, 0.0, 0, 0
        self._segment_s, self._is_idle = STRIDE_S, True
        self.last_at_rest = self._loop.time()
        self.is_plausible = True  # whether the last report was
        self._rebase()

    def listen(self) -> None:
        """Follow the board's reports from now on, in place of any earlier gantry. The board must be unlocked."""
        self._board.on_status = self._on_status
        self._board.on_jog_answer = self._on_answer

    def _place(self, status: StatusReport) -> Place:
        parts = zip(self._indices, self._datum, self._units, strict=True)
        return Place(*((status.position[index] - datum) / unit for index, datum, unit in parts))

    def machine(self, place: Place) -> tuple[float, ...]:
        return tuple(datum + value * unit for value, datum, unit in zip(place, self._datum, self._units, strict=True))

    @property
    def place(self) -> Place:
        """Where the board last said it was."""
        return self._reports[-1][1]

    @property
    def reported_at(self) -> float:
        return self._reports[-1][0]

    def place_at(self, moment: float) -> Place:
        """Between two reports, or up to one poll past the last."""
        index = bisect.bisect(self._reports, moment, key=lambda report: report[0])
        if index == 0 or len(self._reports) < 2:
            return self._reports[0][1]
        index = min(index, len(self._reports) - 1)
        (start, before), (end, after) = self._reports[index - 1], self._reports[index]
        share = min((moment - start) / max(end - start, 1e-3), 1.0 if self._is_idle else 2.0)
        return Place(*(old + (new - old) * share for old, new in zip(before, after, strict=True)))

    def _rebase(self) -> None:
        self.target = self._sent = self._accepted = self.place
        self._in_flight.clear()

    def _blocks(self, status: StatusReport) -> int:
        return self._capacity - (status.free_blocks or 0) + len(self._in_flight)

    def _trouble(self, status: StatusReport) -> str | None:
        if not status.in_machine_frame or status.free_blocks is None or len(status.position) <= max(self._indices):
            return "the board sent a garbled status; check the cable for noise"
        # The motors trail the planner by a few slices, so a block or two that has left it may still be running.
        unfinished = self._blocks(status) + 2 + round(SLICES_S / self._segment_s)
        reach = sum(list(self._recent_lengths)[-unfinished:]) + SLACK_MM
        if math.dist(self.machine(self._place(status)), self.machine(self._sent)) > reach:
            return "the board reported a position that it was never sent to: garbled, reset or moved by another"
        return None

    def _on_status(self, status: StatusReport) -> None:
        trouble = self._trouble(status)
        self.is_plausible = not trouble
        if trouble:
            return self._board.fail(Fault(trouble))
        now, place = self._loop.time(), self._place(status)
        if place == self.place:
            self.last_at_rest = now
        self._stalled = self._stalled + 1 if place == self.place and status.state in ("Jog", "Run") else 0
        self._reports.append((now, place))
        self._is_idle = status.state == "Idle"
        self._queued, self._queued_at = self._blocks(status), now
        if self._stalled > STALLED_REPORTS:
            self._board.fail(Fault("the board has moves to make, but doesn't move"))
        elif status.state not in ("Idle", "Jog", "Run") and not self._board.stopping:
            self._board.fail(Fault(f"the board went into its {status.state} state"))

    def _on_answer(self, accepted: bool) -> None:
        if not self._in_flight:
            return
        place = self._in_flight.popleft()
        self._refusals = 0 if accepted else self._refusals + 1
        if accepted:
            self._accepted = place
        elif not self._in_flight:
            # A jog that lands just as the last one ends puts Grbl in Run, where it refuses more for a moment.
            self.target = self._sent = self._accepted
        if self._refusals > MOST_REFUSALS:
            self._board.fail(Fault("the board keeps refusing moves as if it were busy"))

    def ticker(self, period_s: float) -> Ticker:
        start = self._board.last_poll_at + AFTER_POLL_S
        return Ticker(period_s, start + POLL_S * max(0, math.ceil((self._loop.time() - start) / POLL_S)))

    def _haste(self, queued_s: float, seconds: float) -> float:
        """Work off a growing queue by running slow moves faster, but never beyond the top speed."""
        distance = max(math.dist(self.target[:2], self._sent[:2]), 1e-9)
        wanted = 1 + (queued_s - USUAL_QUEUE_S) / CATCH_UP_S
        return FEED_MARGIN * max(1.0, min(wanted, self._top_speed_mm_s * seconds / distance))

    def send(self, seconds: float) -> bool:
        """Head for `target`, to arrive in `seconds`. If the queue is full, take the target back instead."""
        if self.bounds:
            self.target = self.bounds.clamp(self.target)
        position = self.machine(self.target)
        length = math.dist(position, self.machine(self._sent))
        if length < 1e-3:
            return True
        now = self._loop.time()
        queued = max(0.0, self._queued - (now - self._queued_at) / seconds)
        room = queued + 1 <= min(max(QUEUE_S / seconds, 2), MOST_BLOCKS) + 0.5
        feed = 60 * length / seconds * self._haste(queued * seconds, seconds)
        line = jog_line(dict(zip(self._letters, position, strict=True)), feed)
        if not (room and self._board.jog(line)):
            self.target = self._sent
            return False
        self._sent, self._queued, self._queued_at = self.target, queued + 1, now
        self._in_flight.append(self.target)
        self._recent_lengths.append(length)
        self._segment_s = seconds
        return True

    async def drive_to(self, goal: Place, speed_mm_s: float, turn_deg_s: float) -> None:
        """Go in a straight line, and wait for the machine to arrive."""
        goal, ticker = self.bounds.clamp(goal) if self.bounds else goal, self.ticker(STRIDE_S)
        while True:
            await ticker.next()
            here = self.target
            seconds = max(math.dist(here[:2], goal[:2]) / speed_mm_s, abs(goal.turn_deg - here.turn_deg) / turn_deg_s)
            if seconds > 1e-9:
                share = min(1.0, STRIDE_S / seconds)
                self.target = Place(*(old + (new - old) * share for old, new in zip(here, goal, strict=True)))
                self.send(STRIDE_S)
            elif await self.has_settled() and self.target == here:  # a refusal takes the target back
                break
        if math.dist(self.machine(self.place), self.machine(goal)) > SLACK_MM:
            raise Fault("the board ended a move early, as it does for its hold button or a soft limit")

    async def has_settled(self) -> bool:
        was_answered = not self._in_flight
        status = await self._board.fresh_status()
        return was_answered and status.state == "Idle" and status.free_blocks == self._capacity

    async def stop(self) -> None:
        if not await self._board.stop():
            raise Fault("the board did not confirm a stop")
        self._rebase()
