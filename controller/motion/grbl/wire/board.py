"""A connected board: asking it things, watching its health, and stopping it."""

import asyncio
from collections import deque
from collections.abc import Callable

from controller.motion.drive import POLL_S
from controller.motion.grbl.wire import inputs
from controller.motion.grbl.wire.codes import BUSY, FirmwareFamily, describe_alarm, describe_error
from controller.motion.grbl.wire.conversation import CANCEL_JOG, HOLD, RESET, STATUS, Conversation
from controller.motion.grbl.wire.phases import Phase, PhaseEvent
from controller.motion.grbl.wire.port import Port
from controller.motion.grbl.wire.replies import Ack, Alarm, Banner, Garbled, Remark, Reply, Setting, StatusReport
from controller.support.fault import Fault
from controller.support.tripwire import Tripwire

# Patience is counted in polls, not seconds, so that a stall of ours is not blamed on the board.
SILENT_POLLS = 10
UNACKNOWLEDGED_POLLS = 20

ANSWER_S = 2.0
HOMING_S = 180.0
RESET_S = 2.0
BANNER_S = 1.0  # FluidNC's banner can be edited away, so a reset counts as done after this long without one
QUIET_S = 0.3  # grblHAL on USB repeats its banner 0.2 s after the port opens
STOP_S = 2.0
STOP_STEP_S = 0.01
STOP_POLL_STEPS = 4
RESTING_REPORTS = 2  # in a row with the same position, which confirm a stop
RESTING_REPORTS_IF_UNANSWERED = 4
RESTING_REPORTS_IF_DELAYED = SILENT_POLLS + 1  # more than a network can have held back from before the last jog
PINGS = 5
STUCK_REPORTS = 12
MOST_REMEMBERED = 2000  # lines; grblHAL lists a few hundred settings
LONGEST_QUOTE = 100


class Refused(Fault):
    """The board answered a line with an error."""


class Unanswered(Fault):
    """A line was lost, to a reset or to silence."""


def quoted(text: str) -> str:
    """Make a board's words short and safe to print."""
    return ascii(text[:LONGEST_QUOTE])


class Board:
    """The commands, reports and phase of one board. Whatever goes wrong with it trips `tripwire`."""

    def __init__(self, port: Port, tripwire: Tripwire) -> None:
        self._port = port
        self._conversation = Conversation()
        self._loop = asyncio.get_running_loop()
        self.tripwire = tripwire
        self.on_status: Callable[[StatusReport], None] = lambda status: None
        self.on_jog_answer: Callable[[bool], None] = lambda accepted: None
        self.phase = Phase.WAKING
        self.firmware = FirmwareFamily.GRBL  # until it says otherwise
        self.status: StatusReport | None = None
        self.alarm: int | None = None  # the last one since the last banner
        self.said: deque[Banner | Remark | Garbled] = deque(maxlen=MOST_REMEMBERED)
        self.guarded_inputs: list[str] = []
        self.position_lost = False  # whether an alarm or a reset may have cost steps
        self.has_been_moved = False  # whether any jog or homing was ever sent
        self._reports = 0
        self._banners = 0
        self._silent_polls = 0
        self._unacknowledged_polls = 0
        self._spoke_at = self._loop.time()  # when it last sent anything but a report or a remark
        self._answer: asyncio.Future[Ack] | None = None
        self._answer_lines: deque[Setting | Remark] = deque(maxlen=MOST_REMEMBERED)
        port.listen(self._receive, tripwire.trip)

    def note(self, event: PhaseEvent) -> None:
        """Go on to the phase that follows this event."""
        self.phase = self.phase.after(event)

    def _receive(self, data: bytes) -> None:
        for reply in self._conversation.receive(data):
            if isinstance(reply, StatusReport):
                self._handle_status(reply)
                continue
            if not isinstance(reply, Remark):
                self._spoke_at = self._loop.time()
            self._handle(reply)

    def _handle_status(self, status: StatusReport) -> None:
        self.status = status
        self._silent_polls = 0
        self._reports += 1
        for letter in self.guarded_inputs:
            if letter in status.pins and (letter in inputs.BUTTONS or not self.phase.may_touch_switches):
                self.tripwire.trip(Fault(f"{inputs.NAMES[letter]} was triggered"))
        self.on_status(status)

    def _handle(self, reply: Reply) -> None:
        match reply:
            case Ack(line=str(line)) if line.startswith("$J="):
                self._unacknowledged_polls = 0
                self.on_jog_answer(not reply.error)
                if reply.error not in (0, BUSY):
                    self.tripwire.trip(Fault(describe_error(self.firmware, reply.error, line)))
            case Ack(line=str()) if self._answer and not self._answer.done():
                self._unacknowledged_polls = 0
                self._answer.set_result(reply)
            case Setting():
                self._answer_lines.append(reply)
            case Remark():
                self._answer_lines.append(reply)
                self.said.append(reply)
            case Alarm(code):
                self.alarm = code
                self.position_lost = True
                self._trip_unless_expected(describe_alarm(self.firmware, code))
            case Banner():
                self._handle_banner(reply)
            case Garbled(text):
                self.said.append(reply)
                # Noise that eats a reply can eat a digit of a target too, so one case is enough.
                self._trip_unless_expected(f"the board sent a garbled reply, {quoted(text)}; check the cable for noise")

    def _handle_banner(self, banner: Banner) -> None:
        self.said.append(banner)
        self.alarm = None
        self._banners += 1
        if not self.phase.expects_noise:
            self.position_lost = True
            self.tripwire.trip(Fault("the board was reset"))
        elif self._answer and not self._answer.done():
            self._answer.set_exception(Unanswered("the board keeps restarting"))

    def _trip_unless_expected(self, problem: str) -> None:
        if not self.phase.expects_noise:
            self.tripwire.trip(Fault(problem))

    @property
    def unfinished_line(self) -> str:
        """This has come since the last line ending. At the wrong baud rate there may never be one."""
        return self._conversation.unfinished_line

    @property
    def _has_unanswered_lines(self) -> bool:
        return bool(self._conversation.unanswered)

    def jog(self, line: str) -> bool:
        """Send a move, unless the board's receive buffer has no room for it."""
        if not self._conversation.has_room(line):
            return False
        self.has_been_moved = True
        self._port.write(self._conversation.send(line))
        return True

    async def ask(self, line: str, seconds: float = ANSWER_S) -> list[Setting | Remark]:
        """Send a command, and return what the board says before its `ok`."""
        self.tripwire.raise_if_tripped()
        self._answer = self._loop.create_future()
        self._answer_lines.clear()
        self._port.write(self._conversation.send(line))
        try:
            ack = await asyncio.wait_for(self._answer, seconds)
        except TimeoutError:
            raise Unanswered(f"the board did not answer {line} within {seconds:g} s") from None
        self.tripwire.raise_if_tripped()  # failed homing prints its alarm, and then "ok"
        if ack.error:
            raise Refused(describe_error(self.firmware, ack.error, line))
        return list(self._answer_lines)

    async def round_trip_s(self) -> float:
        """Return the longest that the board takes to answer an empty line, in a few tries."""
        longest_s = 0.0
        for _ in range(PINGS):
            began = self._loop.time()
            await self.ask("")
            longest_s = max(longest_s, self._loop.time() - began)
        return longest_s

    async def reset(self) -> bool:
        """Send Ctrl-X, which also clears any half line that a dead host left. Return whether the board came back."""
        self.note(PhaseEvent.RESET_SENT)
        self._port.write(RESET)
        return await self.settle()

    async def settle(self) -> bool:
        """Wait until a reset has been handled, and no further banner or alarm follows.

        A report alone doesn't show that, since FluidNC answers polls from another task.
        """
        began = self._loop.time()
        banners = self._banners
        reports = self._reports
        while self._loop.time() - began < RESET_S:
            self._port.write(STATUS)
            await asyncio.sleep(POLL_S)
            now = self._loop.time()
            if self._banners == banners and now - began < BANNER_S:
                continue
            if now - self._spoke_at < QUIET_S - POLL_S:
                reports = self._reports  # these may be from before the reset
            elif self._reports > reports:
                self._conversation.unanswered.clear()
                return True
        return False

    async def fresh_status(self) -> StatusReport:
        """Wait for the next report. Something must be calling `poll` meanwhile."""
        before = self._reports
        while self._reports == before or not self.status:
            self.tripwire.raise_if_tripped()
            await asyncio.sleep(POLL_S / 5)
        self.tripwire.raise_if_tripped()
        return self.status

    async def home(self) -> None:
        """Run the board's homing cycle."""
        self.has_been_moved = True
        self.note(PhaseEvent.HOMING_BEGAN)
        await self.ask("$H", HOMING_S)  # if this fails or is cancelled, the phase stays, for `stop` to see
        self.note(PhaseEvent.HOMING_ENDED)

    def poll(self) -> None:
        """Ask for a report if the phase allows it, and trip if the board has fallen silent."""
        if self.phase.must_answer:
            self._count_silence()
        if self.phase.is_polled:
            self._port.write(STATUS)

    def _count_silence(self) -> None:
        self._unacknowledged_polls = self._unacknowledged_polls + 1 if self._has_unanswered_lines else 0
        if self._silent_polls >= SILENT_POLLS:
            self.tripwire.trip(Fault("the board stopped answering"))
        elif self._unacknowledged_polls > UNACKNOWLEDGED_POLLS:
            self.tripwire.trip(Fault("the board stopped acknowledging moves"))
        self._silent_polls += 1

    async def stop(self) -> bool:
        """Bring the machine to rest with nothing queued. Return whether the board confirmed it."""
        if self.phase is Phase.HOMING:
            self.position_lost = True
        self.note(PhaseEvent.STOP_BEGAN)
        try:
            if not self.position_lost and await self._cancel_jogs():
                return True
            if not self.position_lost:
                return False
            # Only a reset ends homing or a hard-limit alarm, and then there is no position left to lose.
            if await self._reset_to_rest():
                return True
            return await self._reset_to_rest()  # Grbl ignores a reset that comes just after an alarm
        finally:
            self.note(PhaseEvent.STOP_ENDED)

    async def _reset_to_rest(self) -> bool:
        if not await self.reset():
            return False
        self.note(PhaseEvent.WOKE)
        return bool(self.status and self.status.at_rest)

    async def _cancel_jogs(self) -> bool:
        reports_at_first = self._reports
        reports_seen = self._reports
        still_reports = 0  # in a row, with the same position
        position = None
        has_held = False
        for step in range(round(STOP_S / STOP_STEP_S)):
            # Repeated, because a cancel leaves the receive buffer alone, and a jog in it restarts motion.
            is_poll_due = step % STOP_POLL_STEPS == 0
            self._port.write(CANCEL_JOG + STATUS if is_poll_due else CANCEL_JOG)
            unanswered = len(self._conversation.unanswered)
            await asyncio.sleep(STOP_STEP_S)
            status = self.status if self._reports > reports_seen else None
            reports_seen = self._reports
            # In the Run state a cancel is ignored. A silent board may be in it too.
            is_silent = step == STOP_POLL_STEPS and reports_seen == reports_at_first
            if is_silent or (status and status.state == "Run"):
                self._port.write(HOLD)
                has_held = True
            if self.position_lost:  # an alarm has overtaken us
                return False
            if len(self._conversation.unanswered) < unanswered:  # a jog has begun, perhaps since the last report
                still_reports = 0
                continue
            if not status:
                continue
            still_reports = still_reports + 1 if status.position == position else 1
            position = status.position
            # grblHAL drops unread lines without a word, so the wait for their answers is bounded.
            if_unanswered = RESTING_REPORTS_IF_DELAYED if self._port.is_remote else RESTING_REPORTS_IF_UNANSWERED
            enough = if_unanswered if self._has_unanswered_lines else RESTING_REPORTS
            if status.at_rest and still_reports >= enough:
                self._conversation.unanswered.clear()
                if has_held or status.state != "Idle":
                    return await self._reset_to_rest()
                return True
            # When its door opens in a jog, grblHAL brakes but keeps its moves, and only a reset drops them.
            if still_reports > STUCK_REPORTS:
                return await self._reset_to_rest()
        self._port.write(HOLD)
        return False
