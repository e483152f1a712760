"""A connected board: asking it things, watching its health, and stopping it."""

import asyncio
from collections import deque
from collections.abc import Callable
from enum import Enum, auto

from controller.motion.grbl.wire import inputs
from controller.motion.grbl.wire.codes import BUSY, FirmwareFamily, describe_alarm, describe_error
from controller.motion.grbl.wire.conversation import CANCEL_JOG, HOLD, RESET, STATUS, Conversation
from controller.motion.grbl.wire.port import Port
from controller.motion.grbl.wire.replies import Ack, Alarm, Banner, Garbled, Remark, Reply, Setting, StatusReport
from controller.support.clock import Presence, Ticker
from controller.support.fault import Fault

# A tap on the hold button shows only in a report made while it is down, so this must be shorter than a tap.
POLL_S = 0.05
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
STUCK_REPORTS = 12
MOST_REMEMBERED = 2000  # lines; grblHAL lists a few hundred settings
LONGEST_QUOTE = 100


class Phase(Enum):
    """What we are doing with the board, which decides what counts as a fault."""

    WAKING = auto()  # banners, alarms and noise are expected
    READY = auto()
    HOMING = auto()  # it may send no reports, and it touches its switches


class Refused(Fault):
    """The board answered a line with an error."""


class Unanswered(Fault):
    """A line was lost, to a reset or to silence."""


def quoted(text: str) -> str:
    """A board's words, made short and safe to print."""
    return ascii(text[:LONGEST_QUOTE])


class Board:
    """The first thing to go wrong is put in `failure`, and from then on no move is sent."""

    def __init__(self, port: Port) -> None:
        self._port = port
        self._conversation = Conversation()
        self._loop = asyncio.get_running_loop()
        self.failure: asyncio.Future[Fault] = self._loop.create_future()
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
        self.stopping = False
        self.last_poll_at = self._loop.time()
        self._presence = Presence()
        self._reports = 0
        self._banners = 0
        self._silent_polls = 0
        self._unacknowledged_polls = 0
        self._spoke_at = self._loop.time()  # when it last sent anything but a report or a remark
        self._answer: asyncio.Future[Ack] | None = None
        self._answer_lines: deque[Setting | Remark] = deque(maxlen=MOST_REMEMBERED)
        port.listen(self._receive, self.fail)

    def fail(self, fault: Fault) -> None:
        """Record a fault, unless there is one already."""
        if not self.failure.done():
            self.failure.set_result(fault)

    def raise_failure(self) -> None:
        """Raise the recorded fault, if there is one."""
        if self.failure.done():
            raise self.failure.result()

    def notice_absence(self) -> None:
        """Fail if this program has been away. Someone may have taken the still machine for a stopped one."""
        if away_s := self._presence.absence_s():
            self.fail(Fault(f"the controller was paused, or its computer asleep or overloaded, for {away_s:.1f} s"))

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
            if letter in status.pins and (letter in inputs.BUTTONS or self.phase is not Phase.HOMING):
                self.fail(Fault(f"{inputs.NAMES[letter]} was triggered"))
        self.on_status(status)

    def _handle(self, reply: Reply) -> None:
        match reply:
            case Ack(line=str(line)) if line.startswith("$J="):
                self._unacknowledged_polls = 0
                self.on_jog_answer(not reply.error)
                if reply.error not in (0, BUSY):
                    self.fail(Fault(describe_error(self.firmware, reply.error, line)))
            case Ack(line=str()) if self._answer and not self._answer.done():
                self._answer.set_result(reply)
            case Setting():
                self._answer_lines.append(reply)
            case Remark():
                self._answer_lines.append(reply)
                self.said.append(reply)
            case Alarm(code):
                self.alarm = code
                self.position_lost = True
                self._fail_if_awake(describe_alarm(self.firmware, code))
            case Banner():
                self._handle_banner(reply)
            case Garbled(text):
                self.said.append(reply)
                # Noise that eats a reply can eat a digit of a target too, so one case is enough.
                self._fail_if_awake(f"the board sent a garbled reply, {quoted(text)}; check the cable for noise")

    def _handle_banner(self, banner: Banner) -> None:
        self.said.append(banner)
        self.alarm = None
        self._banners += 1
        if self.phase is not Phase.WAKING:
            self.position_lost = True
            self.fail(Fault("the board was reset"))
        elif self._answer and not self._answer.done():
            self._answer.set_exception(Unanswered("the board keeps restarting"))

    def _fail_if_awake(self, problem: str) -> None:
        if self.phase is not Phase.WAKING:
            self.fail(Fault(problem))

    @property
    def unfinished_line(self) -> str:
        """What has come since the last line ending. At the wrong baud rate there may never be one."""
        return self._conversation.unfinished_line

    @property
    def lines_in_flight(self) -> int:
        return len(self._conversation.unanswered)

    def jog(self, line: str) -> bool:
        """Send a move, unless the board's receive buffer has no room for it."""
        self.notice_absence()
        self.raise_failure()
        if not self._conversation.has_room(line):
            return False
        self.has_been_moved = True
        self._port.write(self._conversation.send(line))
        return True

    async def ask(self, line: str, seconds: float = ANSWER_S) -> list[Setting | Remark]:
        """Send a command, and return what the board says before its `ok`."""
        self.raise_failure()
        self._answer = self._loop.create_future()
        self._answer_lines.clear()
        self._port.write(self._conversation.send(line))
        try:
            ack = await asyncio.wait_for(self._answer, seconds)
        except TimeoutError:
            raise Unanswered(f"the board did not answer {line} within {seconds:g} s") from None
        self.raise_failure()  # failed homing prints its alarm, and then "ok"
        if ack.error:
            raise Refused(describe_error(self.firmware, ack.error, line))
        return list(self._answer_lines)

    async def reset(self) -> bool:
        """Send Ctrl-X, which also clears any half line that a dead host left. Return whether the board came back."""
        self.phase = Phase.WAKING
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
        """The next report. `watch` must be running."""
        before = self._reports
        while self._reports == before or not self.status:
            self.raise_failure()
            await asyncio.sleep(POLL_S / 5)
        self.raise_failure()
        return self.status

    async def home(self) -> None:
        """Run the board's homing cycle."""
        self.notice_absence()
        self.raise_failure()
        self.has_been_moved = True
        self.phase = Phase.HOMING  # stays so if this is cancelled, for `stop` to see
        await self.ask("$H", HOMING_S)
        self.phase = Phase.READY

    async def watch(self) -> None:
        """Poll the status for ever, and fail if the board falls silent."""
        ticker = Ticker(POLL_S)
        while True:
            self.last_poll_at = await ticker.next()
            self.notice_absence()
            if self.stopping or self.phase is Phase.WAKING:
                continue
            if self.phase is Phase.READY:
                self._count_silence()
            self._port.write(STATUS)

    def _count_silence(self) -> None:
        self._unacknowledged_polls = self._unacknowledged_polls + 1 if self.lines_in_flight else 0
        if self._silent_polls >= SILENT_POLLS:
            self.fail(Fault("the board stopped answering"))
        elif self._unacknowledged_polls > UNACKNOWLEDGED_POLLS:
            self.fail(Fault("the board stopped acknowledging moves"))
        self._silent_polls += 1

    async def stop(self) -> bool:
        """Bring the machine to rest with nothing queued. Return whether the board confirmed it."""
        self.stopping = True
        try:
            self.position_lost |= self.phase is Phase.HOMING
            if not self.position_lost and await self._cancel_jogs():
                return True
            # Only a reset ends homing or a hard-limit alarm, and then there is no position left to lose.
            # Grbl ignores one that comes just after an alarm.
            return self.position_lost and (await self._reset_to_rest() or await self._reset_to_rest())
        finally:
            self.stopping = False

    async def _reset_to_rest(self) -> bool:
        if not await self.reset():
            return False
        self.phase = Phase.READY
        return bool(self.status and self.status.at_rest)

    async def _cancel_jogs(self) -> bool:
        seen = first = self._reports
        still_reports = 0  # in a row, with the same position
        position = None
        held = False
        for step in range(round(STOP_S / STOP_STEP_S)):
            # Repeated, because a cancel leaves the receive buffer alone, and a jog in it restarts motion.
            self._port.write(CANCEL_JOG + STATUS if step % STOP_POLL_STEPS == 0 else CANCEL_JOG)
            await asyncio.sleep(STOP_STEP_S)
            status = self.status if self._reports > seen else None
            seen = self._reports
            # In the Run state a cancel is ignored. A silent board may be in it too.
            if (status and status.state == "Run") or (step == STOP_POLL_STEPS and seen == first):
                self._port.write(HOLD)
                held = True
            if self.position_lost:  # an alarm has overtaken us
                return False
            if not status:
                continue
            still_reports = still_reports + 1 if status.position == position else 1
            position = status.position
            # grblHAL drops unread lines without a word, so the wait for their answers is bounded.
            if status.at_rest and still_reports >= (4 if self.lines_in_flight else 2):
                self._conversation.unanswered.clear()
                return await self._reset_to_rest() if held or status.state != "Idle" else True
            # When its door opens in a jog, grblHAL brakes but keeps its moves, and only a reset drops them.
            if still_reports > STUCK_REPORTS:
                return await self._reset_to_rest()
        self._port.write(HOLD)
        return False
