"""A broker of our own, on loopback, for those who have none."""

import logging
import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from protocol.support.errors import UserError
from protocol.telemetry.broker import Broker

LOOPBACK = "127.0.0.1"
ANY_PORT = 0  # asks the system for a free one


def free_port(wanted: int | None, usual: int, flag: str) -> int:
    """Return the `wanted` port, or raise a `UserError` that names `flag` if it is taken.

    If none is wanted, return the `usual` one if that is free, and otherwise any free port.
    """
    choices = [usual, ANY_PORT] if wanted is None else [wanted]
    for port in choices:
        try:
            with socket.create_server((LOOPBACK, port)) as probe:
                _, bound_port = probe.getsockname()
                return int(bound_port)
        except OSError:
            continue
    raise UserError(f"cannot listen on port {wanted}; choose another with {flag}")


@asynccontextmanager
async def embedded_broker(port: int) -> AsyncIterator[Broker]:
    """Run a broker on this event loop, and give its address."""
    from evolver.monitor.broker.mended_amqtt import MendedBroker

    for name in ("amqtt", "transitions"):
        logging.getLogger(name).setLevel(logging.CRITICAL)
    server = MendedBroker(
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
