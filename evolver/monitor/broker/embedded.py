"""A broker of our own, on loopback, for those who have none."""

import logging
import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from protocol.support.errors import UserError
from protocol.telemetry.broker import Broker

LOOPBACK = "127.0.0.1"


def free_port(wanted: int | None, usual: int, flag: str) -> int:
    """The port asked for; or else the usual one, or any, whichever is free."""
    for port in (usual, 0) if wanted is None else (wanted,):
        try:
            with socket.create_server((LOOPBACK, port)) as probe:
                return int(probe.getsockname()[1])
        except OSError:
            continue
    raise UserError(f"cannot listen on port {wanted}; choose another with {flag}")


@asynccontextmanager
async def embedded_broker(port: int) -> AsyncIterator[Broker]:
    """Run a broker on this event loop, and give its address."""
    from evolver.monitor.broker.mended_amqtt import Server

    for name in ("amqtt", "transitions"):
        logging.getLogger(name).setLevel(logging.CRITICAL)
    server = Server(
        {
            "listeners": {"default": {"type": "tcp", "bind": f"{LOOPBACK}:{port}"}},
            "plugins": {"amqtt.plugins.authentication.AnonymousAuthPlugin": {"allow_anonymous": True}},
            "session_expiry_interval": 1,
        }
    )
    await server.start()
    try:
        yield Broker(LOOPBACK, port)
    finally:
        await server.shutdown()
