"""`controller --genome`: run a genome in trials."""

import asyncio
import json
import secrets
import socket
import sys
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from typing import Any, NamedTuple

from controller.commands.common import gantry_genome, genome_flags
from controller.commands.virtual import virtual_rig
from controller.safety.session import Session
from controller.support.console import Console
from controller.trials.display import Display
from controller.trials.series import TrialSeries
from protocol.rig.arena import Arena
from protocol.rig.coverage import coverage_warning
from protocol.rig.rig_file import load_rig
from protocol.support.errors import UserError
from protocol.system.loops import run_precisely
from protocol.telemetry.messages import MAX_NAME, Side

SEEDS = 10**9  # a seed that is drawn at random is below this
CONSOLE_PATIENCE_S = 1.0


def _verdict(report: dict[str, Any]) -> str:
    if report["reached"] is None:
        return "The rig file doesn't say where the targets are, so no trial was judged."
    return (
        f"Reached the triangle in {report['reached']} of {report['trials']}; "
        f"the longest streak was {report['longest_streak']}."
    )


def _summary(report: dict[str, Any]) -> str:
    timing = report["timing"]
    work_ms = timing["work_ms"]["p99"]
    late_ms = timing["lateness_ms"]["p99"]
    return (
        f"{_verdict(report)}\n"
        f"{timing['ticks']:,} ticks, {timing['missed']} missed, {timing['held']} held for the board. "
        f"99% took under {work_ms:.2f} ms, and began under {late_ms:.2f} ms late."
    )


class RunOptions(NamedTuple):
    """These are the options of the command line."""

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


async def _run_series(session: Session, series: TrialSeries, options: RunOptions) -> None:
    settings = session.arena.rig.telemetry
    loop = asyncio.get_running_loop()
    url = options.mqtt or settings.mqtt
    if not (url or options.record):
        await session.run(series.run)
        return

    # MQTT is slow to import, and most runs don't use it.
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
    heartbeat = asyncio.create_task(telemetry.heartbeat())
    reason = "finished"
    try:
        await session.run(series.run)
    except UserError as error:
        reason = str(error)
        raise
    finally:
        heartbeat.cancel()
        telemetry.close(reason, at_rest=session.is_at_rest)


def run(options: RunOptions) -> None:
    """Run the trials, and print their results. After a fault, print those that there are, and then raise it."""
    genome, robot, scene = gantry_genome(options.genome_path)
    seed = secrets.randbelow(SEEDS) if options.seed is None else options.seed
    with ExitStack() as stack:
        console = stack.enter_context(closing(Console(sys.stderr if options.as_json else sys.stdout)))
        if options.rig_path:
            rig = load_rig(options.rig_path)
        else:
            rig = stack.enter_context(virtual_rig(robot, scene, seed))
            console.say(f"No --rig was given, so starting the virtual one. Its camera is at {rig.camera.source}")
        arena = Arena(rig, robot, scene)
        console.say(f"Genome {genome.id} at {robot.tick_hz:g} Hz, {arena}, seed {seed}.")
        if options.rig_path and (
            warning := coverage_warning(genome, arena, options.rig_path, genome_flags(genome, None))
        ):
            console.say(warning)
        display = Display(console, arena, options.trials)
        series = TrialSeries(genome, options.trials, seed, options.side, options.ticks, options.allow_slow, [display])
        error = None
        try:
            run_precisely(_run_series(Session(arena, console, options.rig_path), series, options))
        except UserError as caught:
            error = caught
        report = series.report(judged=rig.targets is not None)
        report["scale"] = arena.scale
        report["error"] = str(error) if error else None
        if series.results:
            console.say(_summary(report))
        if options.as_json:
            console.close(CONSOLE_PATIENCE_S)  # a paused terminal must not keep the results from a file
            print(json.dumps(report), flush=True)
    if error:
        raise error
