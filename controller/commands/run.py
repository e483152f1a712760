"""`controller --genome`."""

import asyncio
import json
import secrets
import socket
import sys
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from typing import Any, NamedTuple

from controller.commands.common import gantry_genome
from controller.commands.virtual import virtual_rig
from controller.rig.arena import Arena
from controller.rig.rig_file import load_rig
from controller.safety.session import Session
from controller.support.clock import run_precisely
from controller.support.console import Console
from controller.trials.display import Display
from controller.trials.series import TrialSeries
from protocol.support.errors import UserError
from protocol.telemetry.messages import MAX_NAME, Side


def _summary(report: dict[str, Any]) -> str:
    timing = report["timing"]
    verdict = f"Reached the triangle in {report['reached']} of {report['trials']}"
    verdict += f"; the longest streak was {report['longest_streak']}."
    if report["reached"] is None:
        verdict = "The rig file doesn't say where the targets are, so no trial was judged."
    work_ms, late_ms = timing["work_ms"]["p99"], timing["lateness_ms"]["p99"]
    return (
        f"{verdict}\n{timing['ticks']:,} ticks, {timing['missed']} missed, {timing['held']} held for the board. "
        f"99% took under {work_ms:.2f} ms, and began under {late_ms:.2f} ms late."
    )


class Options(NamedTuple):
    genome_path: Path
    rig_path: Path | None
    trials: int
    seed: int | None
    side: Side | None
    ticks: int | None
    allow_slow: bool
    mqtt: str | None
    name: str | None
    record: Path | None
    as_json: bool


async def _run(session: Session, series: TrialSeries, options: Options) -> None:
    settings, loop = session.arena.rig.telemetry, asyncio.get_running_loop()
    url = options.mqtt or settings.mqtt
    if not (url or options.record):
        return await session.run(series.run)

    from controller.trials.telemetry import Telemetry
    from protocol.telemetry.broker import parse_broker

    def stop() -> None:
        with suppress(RuntimeError):  # the run is already over
            loop.call_soon_threadsafe(session.stop, "stopped over MQTT")

    broker = parse_broker(url) if url else None
    name = options.name or settings.name or socket.gethostname()[:MAX_NAME]
    telemetry = Telemetry(name, series.genome, session.arena, session.console.say)
    if options.record:
        telemetry.record(options.record)
    if broker:
        telemetry.publish(broker, stop)
    series.watchers = [*series.watchers, telemetry]
    telemetry.begin()
    heartbeat, reason = asyncio.create_task(telemetry.heartbeat()), "finished"
    try:
        await session.run(series.run)
    except UserError as error:
        reason = str(error)
        raise
    finally:
        heartbeat.cancel()
        telemetry.close(reason, at_rest=session.is_at_rest)


def drive(options: Options) -> None:
    genome, robot, scene = gantry_genome(options.genome_path)
    seed = secrets.randbelow(10**9) if options.seed is None else options.seed
    with ExitStack() as stack:
        console = stack.enter_context(closing(Console(sys.stderr if options.as_json else sys.stdout)))
        if options.rig_path:
            rig = load_rig(options.rig_path)
        else:
            rig = stack.enter_context(virtual_rig(robot, scene, seed))
            console.say(f"No --rig was given, so starting the virtual one. Its camera is at {rig.camera.source}")
        arena = Arena(rig, robot, scene)
        console.say(f"Genome {genome.id} at {robot.tick_hz:g} Hz, {arena}, seed {seed}.")
        display = Display(console, arena, options.trials)
        series = TrialSeries(genome, options.trials, seed, options.side, options.ticks, options.allow_slow, [display])
        error = None
        try:
            run_precisely(_run(Session(arena, console, options.rig_path), series, options))
        except UserError as caught:
            error = caught
        report = series.report(judged=rig.targets is not None) | {"scale": arena.scale, "error": error and str(error)}
        if series.results:
            console.say(_summary(report))
        if options.as_json:
            console.close(patience_s=1.0)  # a paused terminal must not keep the results from a file
            print(json.dumps(report), flush=True)
    if error:
        raise error
