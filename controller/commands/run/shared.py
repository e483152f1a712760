"""What a run has on either kind of robot: its options, its telemetry, and how its results are shown."""

from __future__ import annotations

import asyncio
import json
import secrets
import socket
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

from controller.support.console import Console
from protocol.support.errors import UserError
from protocol.telemetry.messages import MAX_NAME, Side

if TYPE_CHECKING:
    from controller.telemetry.publisher import Publisher

SEEDS = 10**9  # a seed that is drawn at random is below this
CONSOLE_PATIENCE_S = 1.0


class RunOptions(NamedTuple):
    """These are the options of the command line."""

    genome_path: Path
    rig_path: Path | None
    robot_path: Path | None
    trials: int
    seed: int | None
    side: Side | None
    ticks: int | None
    allow_slow: bool
    mqtt: str | None
    name: str | None
    record: Path | None
    as_json: bool

    def seed_or_random(self) -> int:
        """Return the seed that was given, or else draw one."""
        return secrets.randbelow(SEEDS) if self.seed is None else self.seed

    def new_console(self) -> Console:
        """Return a console that keeps clear of any JSON."""
        return Console(sys.stderr if self.as_json else sys.stdout)


class Stoppable(Protocol):
    """What telemetry needs of a session."""

    @property
    def is_at_rest(self) -> bool:
        """This is false only if a stop was not confirmed."""

    def stop(self, reason: str) -> None:
        """End the job, and stop the robot."""


def computers_name() -> str:
    """Return the name that a robot has in telemetry, unless it is given one."""
    return socket.gethostname()[:MAX_NAME]


@asynccontextmanager
async def publishing(
    publisher: Publisher, url: str | None, record: Path | None, session: Stoppable
) -> AsyncIterator[None]:
    """Publish and record for as long as the block lasts, and then say why it ended."""
    from protocol.telemetry.broker import parse_broker

    loop = asyncio.get_running_loop()

    def stop() -> None:
        with suppress(RuntimeError):  # the run is already over
            loop.call_soon_threadsafe(session.stop, "stopped over MQTT")

    broker = parse_broker(url) if url else None
    publisher.check_genome_fits()
    if record:
        publisher.record(record)
    if broker:
        publisher.publish(broker, stop)
    publisher.begin()
    heartbeat = asyncio.create_task(publisher.heartbeat())
    reason = "finished"
    try:
        yield
    except UserError as error:
        reason = str(error)
        raise
    finally:
        heartbeat.cancel()
        publisher.close(reason, at_rest=session.is_at_rest)


def steadiness(timing: dict[str, Any]) -> str:
    """Say how well the ticks kept time."""
    work_ms = timing["work_ms"]["p99"]
    late_ms = timing["lateness_ms"]["p99"]
    return f"99% took under {work_ms:.2f} ms, and began under {late_ms:.2f} ms late."


def print_json(report: dict[str, Any], console: Console) -> None:
    """Print a report, after all that the console has to say."""
    console.close(CONSOLE_PATIENCE_S)  # a paused terminal must not keep the results from a file
    print(json.dumps(report), flush=True)
