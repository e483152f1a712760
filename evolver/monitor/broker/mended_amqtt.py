"""amqtt's broker, mended so that a client's last messages are delivered.

amqtt drops what it has not yet passed on when their sender leaves. That is the only message of a `mosquitto_pub`, such
as a stop, and the last status of a robot, which confirms one.
"""

import asyncio
from collections.abc import Awaitable, Callable

from amqtt.adapters import StreamReaderAdapter, StreamWriterAdapter
from amqtt.broker import Broker
from amqtt.session import Session

DISCONNECT = b"\xe0\x00"  # the whole packet, which amqtt reads a byte at a time
SETTLE_S = 0.01


class _LingeringReader(StreamReaderAdapter):  # type: ignore[misc]
    """This reader holds back the news that a client has left, until its messages have been passed on.

    On Python 3.13, though not on 3.11, amqtt reads a burst faster than it delivers it.
    """

    def __init__(
        self, reader: asyncio.StreamReader, passed_on: Callable[[], Awaitable[None]], hang_up: Callable[[], None]
    ) -> None:
        super().__init__(reader)
        self._hang_up = hang_up
        self._passed_on = passed_on
        self._last_byte = b""

    async def read(self, n: int = -1) -> bytes:
        """Read as amqtt does, but wait before giving the end of the stream or of a DISCONNECT packet."""
        try:
            data: bytes = await super().read(n)
        except asyncio.CancelledError:
            # amqtt has given up on the client, as it does on all after this process was suspended. It may yet go on
            # answering the client's pings while it passes nothing on, so that no stop would ever get through again.
            self._hang_up()
            raise
        except (EOFError, OSError):
            await self._passed_on()
            raise
        if self._last_byte + data == DISCONNECT:
            await self._passed_on()
        self._last_byte = data[-1:]
        return data


class MendedBroker(Broker):  # type: ignore[misc]
    """This broker is configured, started and shut down as amqtt's own broker is."""

    async def stream_connected(
        self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter, listener_name: str
    ) -> None:
        """Serve one client."""

        def has_backlog() -> bool:
            sessions = (session for session, handler in self.sessions.values() if handler.reader is lingering)
            return any(not session.delivered_message_queue.empty() for session in sessions)

        async def passed_on() -> None:
            await asyncio.sleep(SETTLE_S)  # a message joins the queue in a task of its own
            while has_backlog():
                await asyncio.sleep(SETTLE_S)

        lingering = _LingeringReader(reader, passed_on, writer.close)
        await self.external_connected(lingering, StreamWriterAdapter(writer), listener_name)

    async def _publish_retained_messages_for_subscription(
        self, subscription: tuple[str, int], session: Session
    ) -> None:
        # amqtt greets a new client with the retained messages of everyone's subscriptions. One that leaves
        # without reading them resets the connection, and what it had sent is lost.
        topic_filter, _ = subscription
        subscribers = self.subscriptions.get(topic_filter, [])
        if any(subscriber is session for subscriber, _ in subscribers):
            await super()._publish_retained_messages_for_subscription(subscription, session)
