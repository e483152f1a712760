"""A connection to a broker that mends itself, on a thread of its own, so that no caller ever waits for it."""

import asyncio
import logging
import threading
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress

import aiomqtt

from protocol.broker import Broker
from protocol.telemetry import Message

BACKLOG = 3000  # messages that wait for a broker; the oldest are dropped first
INBOX = 20_000
KEEPALIVE_S = 5
TIMEOUT_S = KEEPALIVE_S + 1.5  # by then paho has closed a socket that never answered, which aiomqtt would leak
RETRY_S, CLOSE_S = 0.5, 3.0

_SILENT = logging.Logger("mqtt", logging.CRITICAL)

Receiver = Callable[[str, bytes, bool], None]  # the topic, the payload, and whether it was retained


class Link:
    def __init__(
        self,
        broker: Broker,
        tell: Callable[[str], None],
        will: Message | None = None,
        topics: Sequence[str] = (),
        receive: Receiver = lambda topic, payload, retained: None,
    ) -> None:
        """`tell` hears of each change in the connection. It and `receive` are called on the link's thread."""
        self._broker, self._tell, self._topics, self._receive = broker, tell, topics, receive
        self._will = aiomqtt.Will(will.topic, will.pack(), qos=1, retain=True) if will else None
        self._stream: deque[tuple[str, bytes]] = deque(maxlen=BACKLOG)
        self._kept: dict[str, bytes] = {}
        self._unconfirmed: dict[str, None] = {}  # topics, in order
        self._lock, self._work, self._closing = threading.Lock(), asyncio.Event(), False
        self.connected = False
        self._loop = asyncio.new_event_loop()
        # A dead client's futures are left unread by aiomqtt. `_run` reports the failure, once.
        self._loop.set_exception_handler(lambda loop, context: None)
        self._thread = threading.Thread(target=self._main, name="mqtt", daemon=True)
        self._thread.start()

    def stream(self, topic: str, payload: bytes) -> None:
        """Send once if possible."""
        self._stream.append((topic, payload))
        self._wake()

    def keep(self, topic: str, payload: bytes) -> None:
        """Have the broker retain this. It is sent until confirmed, and again whenever the link is remade."""
        with self._lock:
            self._kept[topic], self._unconfirmed[topic] = payload, None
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
        self._trouble = ""
        while True:
            is_last_try = self._closing
            try:
                return await self._connect()
            except (aiomqtt.MqttError, OSError) as error:
                if not self._trouble:
                    self._trouble = str(error) or "no answer"
                    self._tell(f"MQTT: {self._broker}: {self._trouble}. Trying again in the background.")
            if is_last_try:
                return
            await asyncio.sleep(0 if self._closing else RETRY_S)

    async def _connect(self) -> None:
        broker = self._broker
        # A new client each time: one that has timed out can't be trusted.
        client = aiomqtt.Client(
            broker.host,
            broker.port,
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
            for topic in self._topics:
                await client.subscribe(topic)
            with self._lock:
                self._unconfirmed = dict.fromkeys(self._kept)
            if self._trouble:
                self._tell(f"MQTT: {broker}: connected.")
            self._trouble, self.connected = "", True
            tasks = [asyncio.create_task(self._send(client)), asyncio.create_task(self._listen(client))]
            try:
                for task in (await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED))[0]:
                    task.result()
            finally:
                self.connected = False
                for task in tasks:
                    task.cancel()

    async def _listen(self, client: aiomqtt.Client) -> None:
        async for message in client.messages:
            self._receive(message.topic.value, message.payload, message.retain)

    async def _send(self, client: aiomqtt.Client) -> None:
        while True:
            self._work.clear()
            was_closing = self._closing
            with self._lock:
                topic = next(iter(self._unconfirmed), "")
                payload = self._kept.get(topic)
            if payload is not None:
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
