"""A connection to a broker that mends itself, on a thread of its own, so that no caller ever waits for it."""

import asyncio
import logging
import secrets
import threading
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

import aiomqtt

from protocol.system.loops import new_loop
from protocol.telemetry.broker import Broker
from protocol.telemetry.messages import Message
from protocol.telemetry.trouble import HungUp, explain

BACKLOG = 3000  # messages that wait for a broker; the oldest are dropped first
INBOX = 20_000  # messages that have arrived, and wait to be handed on
KEEPALIVE_S = 5
TIMEOUT_S = KEEPALIVE_S + 1.5  # by then paho has closed a socket that never answered, which aiomqtt would leak
RETRY_S = 0.5
CLOSE_S = 3.0

_REFUSED = 0x80  # an answer to a subscription from here up is a refusal
_SILENT = logging.Logger("mqtt", logging.CRITICAL)

Receiver = Callable[[str, bytes, bool], None]  # the topic, the payload, and whether it was retained


def _new_client_id() -> str:
    """Return a fresh id. Every broker must accept up to 23 letters and digits, but may refuse any other, or none."""
    return f"gasnet{secrets.token_hex(8)}"


class _Client(aiomqtt.Client):
    """aiomqtt sits out its whole timeout if the other end hangs up before the login is answered. This doesn't."""

    def _on_disconnect(self, client: Any, userdata: Any, flags: Any, reason_code: Any, properties: Any = None) -> None:
        if not self._connected.done():
            self._connected.set_exception(HungUp(str(reason_code)))
        super()._on_disconnect(client, userdata, flags, reason_code, properties)


async def _subscribe(client: aiomqtt.Client, topic: str) -> bool:
    """Return whether the broker allows it. A refusal raises nothing."""
    [answer] = await client.subscribe(topic)
    return bool(answer < _REFUSED)


class Link:
    """A link is one client of a broker. Its methods may be called from any thread."""

    def __init__(
        self,
        broker: Broker,
        tell: Callable[[str], None],
        will: Message | None = None,
        topics: Sequence[str] = (),
        receive: Receiver = lambda topic, payload, retained: None,
    ) -> None:
        """Start connecting, and subscribe to `topics`. The broker publishes `will` if the link dies.

        `tell` hears of each change in the connection. It and `receive` are called on the link's thread.
        """
        self._broker = broker
        self._tell = tell
        self._topics = topics
        self._receive = receive
        self._will = aiomqtt.Will(will.topic, will.pack(), qos=1, retain=True) if will else None
        self._stream: deque[tuple[str, bytes]] = deque(maxlen=BACKLOG)
        self._urgent: dict[str, bytes] = {}
        self._kept: dict[str, bytes] = {}
        self._unconfirmed: dict[str, None] = {}  # topics, in order
        self._lock = threading.Lock()
        self._work = asyncio.Event()  # set when there may be something to send
        self._closing = False
        self._told: set[str] = set()  # the troubles reported since the link last worked
        self.connected = False
        self.connections = 0  # how often it has been made
        self.trouble = ""  # what is wrong now, if anything
        self.refused: list[str] = []  # the topics that the broker won't let it subscribe to
        self._loop = new_loop()
        # A dead client's futures are left unread by aiomqtt. `_run` reports the failure, once.
        self._loop.set_exception_handler(lambda loop, context: None)
        self._thread = threading.Thread(target=self._main, name="mqtt", daemon=True)
        self._thread.start()

    def stream(self, topic: str, payload: bytes) -> None:
        """Send a message once, if possible. It waits for a broker, unless too many newer ones push it out."""
        self._stream.append((topic, payload))
        self._wake()

    def send_now(self, topic: str, payload: bytes) -> None:
        """Send ahead of everything else, or not at all. It never waits for the link to be remade."""
        with self._lock:
            self._urgent[topic] = payload
        self._wake()

    def keep(self, topic: str, payload: bytes) -> None:
        """Have the broker retain this. It is sent until confirmed, and again whenever the link is remade."""
        with self._lock:
            self._kept[topic] = payload
            self._unconfirmed[topic] = None
        self._wake()

    def close(self) -> list[str]:
        """Allow a moment to finish sending. Return the kept topics that the broker never confirmed."""
        self._closing = True
        self._wake()
        self._thread.join(CLOSE_S)
        with self._lock:
            return list(self._unconfirmed)

    def _wake(self) -> None:
        if not self._work.is_set():
            with suppress(RuntimeError):  # the link has ended
                self._loop.call_soon_threadsafe(self._work.set)

    def _main(self) -> None:
        with asyncio.Runner(loop_factory=lambda: self._loop) as runner:
            runner.run(self._run())

    async def _run(self) -> None:
        """Connect again after each failure, until the link is closed."""
        while True:
            is_last_try = self._closing
            connections = self.connections
            try:
                return await self._connect()
            except (aiomqtt.MqttError, OSError) as error:
                had_connected = self.connections > connections
                self.trouble = "the connection was lost" if had_connected else explain(error, self._broker)
            if self.trouble not in self._told:
                self._told.add(self.trouble)
                self._tell(f"MQTT: {self._broker}: {self.trouble}. Trying again in the background.")
            if is_last_try:
                return
            await asyncio.sleep(0 if self._closing else RETRY_S)

    async def _connect(self) -> None:
        """Make one connection, and use it until it fails or the link is closed."""
        broker = self._broker
        # A new client each time: one that has timed out can't be trusted. Its id is new too, since amqtt
        # cancels a client's subscriptions, without a word, when an abandoned attempt with its id arrives late.
        client = _Client(
            broker.host,
            broker.port,
            identifier=_new_client_id(),
            username=broker.user,
            password=broker.password,
            tls_context=broker.tls,
            will=self._will,
            keepalive=KEEPALIVE_S,
            timeout=TIMEOUT_S,
            max_queued_incoming_messages=INBOX,
            logger=_SILENT,
        )
        async with client:
            self.refused = [topic for topic in self._topics if not await _subscribe(client, topic)]
            with self._lock:
                self._unconfirmed = dict.fromkeys(self._kept)
                self._urgent.clear()
            self._report_connection()
            self.connections += 1
            self.connected = True
            tasks = [asyncio.create_task(self._send(client)), asyncio.create_task(self._listen(client))]
            try:
                ended, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
                for task in ended:
                    task.result()  # raises whatever ended it
            finally:
                self.connected = False
                for task in tasks:
                    task.cancel()

    def _report_connection(self) -> None:
        if self._told:
            self._tell(f"MQTT: {self._broker}: connected.")
        self._told.clear()
        self.trouble = ""
        if self.refused:
            self.trouble = f"the broker won't let this user read {' or '.join(self.refused)}"
            self._tell(f"MQTT: {self._broker}: {self.trouble}. Nothing that is sent there will arrive.")

    async def _listen(self, client: aiomqtt.Client) -> None:
        async for message in client.messages:
            self._receive(message.topic.value, message.payload, message.retain)

    async def _send(self, client: aiomqtt.Client) -> None:
        """Send what is urgent, then what is to be kept, then the stream. Return once closing leaves nothing."""
        while True:
            self._work.clear()
            was_closing = self._closing
            with self._lock:
                urgent = self._urgent.popitem() if self._urgent else None
                topic = next(iter(self._unconfirmed), "")
                payload = self._kept.get(topic)
            if urgent:
                await client.publish(*urgent)
            elif payload is not None:
                await client.publish(topic, payload, qos=1, retain=True)
                with self._lock:
                    if self._kept[topic] is payload:
                        del self._unconfirmed[topic]
            elif self._stream:
                await client.publish(*self._stream.popleft())
            elif was_closing:
                return
            else:
                await self._work.wait()
