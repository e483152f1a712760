"""`evolver monitor`."""

import asyncio
import secrets
import time
from contextlib import AsyncExitStack
from pathlib import Path

from aiohttp import web

from evolver.monitor.broker.embedded import LOOPBACK, embedded_broker, free_port
from evolver.monitor.next_step import export_command, network_options, next_command
from evolver.monitor.noticeboard import Noticeboard
from evolver.monitor.robot import RobotCard
from evolver.monitor.server import application
from evolver.monitor.stopper import Stopper
from protocol.support.command import command_to_paste
from protocol.support.errors import UserError
from protocol.system.loops import run_loop
from protocol.system.signals import SERVERS_REQUESTS, hearing
from protocol.telemetry.broker import PORTS, parse_broker
from protocol.telemetry.link import Link
from protocol.telemetry.messages import ROOT
from protocol.telemetry.recording import Recorder

RECORDINGS = Path("recordings")
USUAL_PORT = 8765


def _say(text: str) -> None:
    print(text, flush=True)


def _new_recording() -> Path:
    RECORDINGS.mkdir(exist_ok=True)
    path = RECORDINGS / f"{time.strftime('%Y-%m-%d-%H%M%S')}.recording"
    return path.with_stem(f"{path.stem}-{secrets.token_hex(2)}") if path.exists() else path


async def _monitor(
    url: str | None, out: Path | None, port: int | None, broker_port: int | None
) -> tuple[Path, list[RobotCard]]:
    """Return the recording, and the runs whose Stop was not confirmed."""
    given = parse_broker(url) if url else None
    finished = asyncio.Event()
    port = free_port(port, USUAL_PORT, "--port")
    async with AsyncExitStack() as stack:
        stack.enter_context(hearing(SERVERS_REQUESTS, lambda request: finished.set()))
        broker = given or await stack.enter_async_context(
            embedded_broker(free_port(broker_port, PORTS["mqtt"], "--broker-port"))
        )
        recorder = Recorder(out or _new_recording(), _say)
        stack.callback(recorder.close)
        board = Noticeboard(recorder.write)
        link = Link(broker, _say, topics=[f"{ROOT}/#"], receive=board.receive)
        stack.push_async_callback(asyncio.to_thread, link.close)
        stopper = await stack.enter_async_context(Stopper(board, link))
        about = {"broker": str(broker), "recording": str(recorder.path)}
        runner = web.AppRunner(application(board, link, about), shutdown_timeout=0.1)
        await runner.setup()
        stack.push_async_callback(runner.cleanup)
        await web.TCPSite(runner, LOOPBACK, port).start()
        _say(f"Page:      http://{LOOPBACK}:{port}/\nBroker:    {broker}\nRecording: {recorder.path}")
        if not given:
            controller = command_to_paste(
                "controller", "--genome", "best.msgpack", "--mqtt", broker, *network_options()
            )
            _say(f"In another terminal: {controller}")
        await finished.wait()
    _say(f"Recorded {board.recorded:,} messages; skipped {board.junk:,} as junk and {board.oversized:,} as oversized.")
    return recorder.path, stopper.unconfirmed()


def monitor(url: str | None, out: Path | None, port: int | None, broker_port: int | None) -> None:
    """Record and show telemetry until a signal ends it."""
    recording, unconfirmed = run_loop(_monitor(url, out, port, broker_port))
    # Trying the recording takes seconds, and word of a robot that may be moving can't wait for that.
    following = export_command(recording) if unconfirmed else next_command(recording, _say)
    if following:
        _say(f"Next: {following}")
    if unconfirmed:
        runs = ", ".join(f"{robot.name!r} (run {robot.session})" for robot in unconfirmed)
        raise UserError(f"Stop was not confirmed for {runs}, and is no longer repeated. Stop the robot by hand.")
