"""A connected board: waking it, asking it things, watching its health, and stopping it."""

import asyncio
import reprlib
from collections.abc import Callable

from controller.clock import Ticker
from controller.fault import Fault
from controller.grbl.codes import BUSY, describe_alarm, describe_error
from controller.grbl.conversation import CANCEL_JOG, HOLD, RESET, STATUS, Conversation
from controller.grbl.port import Port
from controller.grbl.replies import Ack, Alarm, Banner, Garbled, Message, Reply, Setting, Status

POLL_S = 0.1
PATIENCE_POLLS = 5  # counted in polls, not seconds, so that a stall of ours is not blamed on the board
WAKE_ATTEMPTS, ANSWER_S, HOMING_S = 6, 2.0, 180.0
STOP_STEP_S, STOP_POLL_STEPS, STOP_S = 0.01, 4, 2.0


class Board:
    """The first thing to go wrong is put in `failure`, and from then on no move is sent."""

    def __init__(self, port: Port) -> None:
        self._port, self._conversation = port, Conversation()
        self.failure: asyncio.Future[Fault] = asyncio.get_running_loop().create_future()
        self.on_status: Callable[[Status], None] = lambda status: None
        self.on_jog_answer: Callable[[bool], None] = lambda accepted: None
        self.status: Status | None = None
        self.settings: dict[int, float] = {}
        self.firmware = "Grbl"
        self.position_lost = False  # whether an alarm or a reset may have cost steps
        self.stopping = False
        self.last_poll_at = asyncio.get_running_loop().time()
        self._awake = self._homing = False  # while not awake, resets and noise are expected
        self._reports = self._silent_polls = self._unanswered_polls = 0
        self._answer: asyncio.Future[Ack] | None = None
        self._last_noise = ""
        port.listen(self._receive, self.fail)

    def fail(self, fault: Fault) -> None:
        if not self.failure.done():
            self.failure.set_result(fault)

    def _receive(self, data: bytes) -> None:
        for reply in self._conversation.receive(data):
            self._handle(reply)

    def _handle(self, reply: Reply) -> None:
        match reply:
            case Status():
                self.status, self._silent_polls = reply, 0
                self._reports += 1
                self.on_status(reply)
            case Ack(line=str(line)) if line.startswith("$J="):
                self._unanswered_polls = 0
                self.on_jog_answer(not reply.error)
                if reply.error not in (0, BUSY):
                    self.fail(Fault(describe_error(reply.error, line)))
            case Ack(line=str()) if self._answer and not self._answer.done():
                self._answer.set_result(reply)
            case Setting(number, value):
                self.settings[number] = value
            case Message(text):
                self.firmware = next((name for name in ("FluidNC", "grblHAL") if name in text), self.firmware)
            case Alarm(code):
                self.position_lost = True
                if self._awake:
                    self.fail(Fault(describe_alarm(code)))
            case Banner() if self._awake:
                self.position_lost = True
                self.fail(Fault("the board was reset"))
            case Garbled(text):
                self._last_noise = reprlib.repr(text)
                # Noise that eats a reply can eat a digit of a target too, so one case is enough.
                if self._awake:
                    self.fail(Fault(f"the board sent a garbled reply, {self._last_noise}; check the cable for noise"))

    @property
    def lines_in_flight(self) -> int:
        return len(self._conversation.unanswered)

    def jog(self, line: str) -> bool:
        """Send a move, unless the board's receive buffer has no room for it."""
        if self.failure.done():
            raise self.failure.result()
        if not self._conversation.has_room(line):
            return False
        self._port.write(self._conversation.send(line))
        return True

    async def ask(self, line: str, seconds: float = ANSWER_S) -> None:
        self._answer = asyncio.get_running_loop().create_future()
        self._port.write(self._conversation.send(line))
        try:
            ack = await asyncio.wait_for(self._answer, seconds)
        except TimeoutError:
            raise Fault(f"the board did not answer {line} within {seconds:g} s") from None
        if self.failure.done():  # failed homing prints its alarm, and then "ok"
            raise self.failure.result()
        if ack.error:
            raise Fault(describe_error(ack.error, line))

    async def _reset(self) -> bool:
        """Ctrl-X, never a newline: that would run whatever half line a dead host left behind."""
        self._awake = False
        self._port.write(RESET)
        for _ in range(10):
            await asyncio.sleep(POLL_S / 2)
            before = self._reports
            self._port.write(STATUS)
            await asyncio.sleep(POLL_S / 2)
            if self._reports > before:
                self._conversation.unanswered.clear()
                self._awake = True
                break
        return self._awake

    async def wake(self) -> None:
        """Wait out the boot, by polling, since some boards print no banner. Then read the settings."""
        for _ in range(WAKE_ATTEMPTS):
            if self.failure.done():
                raise self.failure.result()
            if await self._reset():
                await self.ask("$I")
                return await self.ask("$$")
        heard = f"it sent only {self._last_noise}" if self._last_noise else "it sent nothing"
        raise Fault(f"no Grbl 1.1, grblHAL or FluidNC board answers ({heard}); check board.port and board.baud")

    async def fresh_status(self) -> Status:
        """The next report. `watch` must be running."""
        before = self._reports
        while self._reports == before or not self.status:
            if self.failure.done():
                raise self.failure.result()
            await asyncio.sleep(POLL_S / 10)
        return self.status

    async def home(self) -> None:
        self._homing = True  # stays set if this is cancelled, for `stop` to see
        await self.ask("$H", HOMING_S)
        self._homing = False

    async def watch(self) -> None:
        """Poll the status for ever, and fail if the board falls silent."""
        ticker = Ticker(POLL_S)
        while True:
            self.last_poll_at = await ticker.next()
            if self._homing or self.stopping or not self._awake:
                continue
            self._unanswered_polls = self._unanswered_polls + 1 if self.lines_in_flight else 0
            if self._silent_polls >= PATIENCE_POLLS:
                self.fail(Fault("the board stopped answering"))
            elif self._unanswered_polls > 2 * PATIENCE_POLLS:
                self.fail(Fault("the board stopped acknowledging moves"))
            self._silent_polls += 1
            self._port.write(STATUS)

    async def stop(self) -> bool:
        """Bring the machine to rest with nothing queued. Return whether the board confirmed it."""
        self.stopping = True
        try:
            return await self._stop()
        finally:
            self.stopping = False

    async def _stop(self) -> bool:
        if self._homing or (self.status and self.position_lost and self.failure.done()):
            # Only a reset ends homing or a hard-limit alarm, and there is no position left to lose.
            self._homing, self.position_lost = False, True
            return await self._reset() or await self._reset()
        resting: list[tuple[float, ...]] = []
        seen = first = self._reports
        held = False
        for step in range(round(STOP_S / STOP_STEP_S)):
            # Repeated, because a cancel leaves the receive buffer alone, and a jog in it restarts motion.
            self._port.write(CANCEL_JOG + STATUS * (step % STOP_POLL_STEPS == 0))
            await asyncio.sleep(STOP_STEP_S)
            status = self.status if self._reports > seen else None
            seen = self._reports
            # In the Run state a cancel is ignored. A silent board may be in it too.
            if (status and status.state == "Run") or (step == STOP_POLL_STEPS and seen == first):
                self._port.write(HOLD)
                held = True
            if status:
                resting = [*resting, status.position] if status.at_rest else []
                # grblHAL drops unread lines without a word, so the wait for their answers is bounded.
                if resting[-2:] == [status.position] * 2 and (not self.lines_in_flight or len(resting) > 3):
                    self._conversation.unanswered.clear()
                    return await self._reset() if held or status.state != "Idle" else True
        self._port.write(HOLD)
        return False
