"""Tell a broker, a recording or both what a run is doing. It never waits."""

import asyncio
import itertools
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cached_property
from pathlib import Path

from pydantic import ValidationError

from controller.telemetry.stop_topics import StopTopics
from protocol.genome import Genome
from protocol.support.errors import UserError
from protocol.telemetry.broker import Broker
from protocol.telemetry.link import Link
from protocol.telemetry.messages import (
    CONNECTION_LOST,
    MAX_MESSAGE_BYTES,
    AnySetup,
    AnyTick,
    Message,
    Status,
    new_sender,
)
from protocol.telemetry.recording import Recorder, is_spare_genome_due

HEARTBEAT_S = 2.0
BEATS_PER_GENOME = 5
LONGEST_REASON = 1000


class Publisher(ABC):
    """It sends one run's messages, and listens for a stop. Each kind of robot makes messages of its own."""

    def __init__(self, name: str, genome: Genome, tell: Callable[[str], None]) -> None:
        self._sender = new_sender(name)
        self._genome_fields = genome.model_copy(update={"origin": None}).fields()
        self._tell = tell
        self._recorder: Recorder | None = None
        self._link: Link | None = None
        self._stop_topics = StopTopics(name, self._sender["session"])
        self._seq = 0  # ticks in the run
        self._has_told_of_range = False

    @abstractmethod
    def _setup_message(self) -> AnySetup:
        """Return the message that says what the robot runs."""

    @cached_property
    def _setup(self) -> AnySetup:
        return self._setup_message()

    def check_genome_fits(self) -> None:
        """Refuse a genome that no message can hold, since nobody could read the ticks without it."""
        if len(self._setup.pack()) > MAX_MESSAGE_BYTES:
            limit = f"{MAX_MESSAGE_BYTES // 1024} KiB"
            raise UserError(f"the genome is too large for telemetry, whose limit is {limit}; run it without any")

    def record(self, path: Path) -> None:
        """Write every message to a new file from now on."""
        self._recorder = Recorder(path, self._tell)

    def publish(self, broker: Broker, stop: Callable[[], None]) -> None:
        """Send every message to a broker from now on. `stop` is called, on another thread, for each stop."""
        has_link = threading.Event()

        def receive(topic: str, payload: bytes, retained: bool) -> None:
            has_link.wait()  # the link's thread can be here before its constructor has returned
            if self._stop_topics.means_stop(topic, payload, retained, is_first_connection=link.connections == 1):
                stop()

        self._tell(f"MQTT: this is run {self._sender['session']} of {self._sender['name']}.")
        will = self._status(online=False, reason=CONNECTION_LOST)
        link = Link(broker, self._tell, will, self._stop_topics.both, receive)
        self._link = link
        has_link.set()

    def _status(self, *, online: bool, reason: str = "", at_rest: bool | None = None) -> Status:
        stop_by = self._stop_topics.most_exact(self._link.refused if self._link else [])
        return Status(**self._sender, online=online, reason=reason, ticks=self._seq, at_rest=at_rest, stop_by=stop_by)

    def _send(self, message: Message) -> None:
        payload = message.pack()
        if self._recorder:
            self._recorder.write(payload)
        if not self._link:
            return
        if isinstance(message, AnyTick):
            self._link.stream(message.topic, payload)
        else:
            self._link.keep(message.topic, payload)

    def begin(self) -> None:
        """Announce the run."""
        self._send(self._status(online=True))
        self._send(self._setup)

    async def heartbeat(self) -> None:
        """Repeat the status for ever. That finds out a frozen broker, and mends what was overwritten.

        A late will can overwrite it, and so can another run of the same name.
        """
        if not self._link:
            return
        for beat in itertools.count(1):
            await asyncio.sleep(HEARTBEAT_S)
            status = self._status(online=True)
            self._link.keep(status.topic, status.pack())
            if beat % BEATS_PER_GENOME == 0:
                self._link.keep(self._setup.topic, self._setup.pack())

    def _send_tick(self, make: Callable[[], AnyTick]) -> None:
        """Send a tick. One that no message can hold still takes its number, so that every reader counts it as lost."""
        try:
            message = make()
        except ValidationError as error:
            if not self._has_told_of_range:
                self._has_told_of_range = True
                field = error.errors()[0]["loc"][0]
                self._tell(f"Telemetry leaves out ticks whose {field} are NaN or beyond ±1e12, from tick {self._seq}.")
        else:
            self._send(message)
        self._seq += 1
        if self._recorder and is_spare_genome_due(self._seq):
            self._recorder.write(self._setup.pack())

    def close(self, reason: str, at_rest: bool = True) -> None:
        """Send the last status. `at_rest` is False if the stop was not confirmed."""
        status = self._status(online=False, reason=reason[:LONGEST_REASON], at_rest=at_rest)
        self._send(status)
        if self._recorder:
            self._recorder.close()
        if not self._link:
            return
        unconfirmed = self._link.close()
        results = [topic for topic in unconfirmed if "/trial/" in topic]
        if results:
            self._tell(f"MQTT: the broker never confirmed {len(results)} trial results.")
        if status.topic in unconfirmed and self._link.connections:
            self._tell("MQTT: the broker never confirmed the last status, so a monitor can't tell that this run ended.")
