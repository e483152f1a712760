"""A run on a gantry, real or virtual."""

from contextlib import ExitStack, closing
from typing import Any

from controller.commands.common import gantry_genome, genome_flags
from controller.commands.run.shared import RunOptions, computers_name, print_json, publishing, steadiness
from controller.commands.run.virtual import virtual_rig
from controller.safety.session import Session
from controller.trials.display import Display
from controller.trials.series import TrialSeries
from protocol.rig.arena import Arena
from protocol.rig.coverage import coverage_warning
from protocol.rig.rig_file import load_rig
from protocol.support.errors import UserError
from protocol.system.loops import run_precisely


def _verdict(report: dict[str, Any]) -> str:
    if report["reached"] is None:
        return "The rig file doesn't say where the targets are, so no trial was judged."
    return (
        f"Reached the triangle in {report['reached']} of {report['trials']}; "
        f"the longest streak was {report['longest_streak']}."
    )


def _summary(report: dict[str, Any]) -> str:
    timing = report["timing"]
    counts = f"{timing['ticks']:,} ticks, {timing['missed']} missed, {timing['held']} held for the board."
    return f"{_verdict(report)}\n{counts} {steadiness(timing)}"


async def _run_series(session: Session, series: TrialSeries, options: RunOptions) -> None:
    settings = session.arena.rig.telemetry
    url = options.mqtt or settings.mqtt
    if not (url or options.record):
        await session.run(series.run)
        return

    # MQTT is slow to import, and most runs don't use it.
    from controller.trials.telemetry import Telemetry

    name = options.name or settings.name or computers_name()
    telemetry = Telemetry(name, series.genome, session.arena, session.console.say)
    series.watchers = [*series.watchers, telemetry]
    async with publishing(telemetry, url, options.record, session):
        await session.run(series.run)


def run(options: RunOptions) -> None:
    """Run the trials, and print their results. After a fault, print those that there are, and then raise it."""
    genome, robot, scene = gantry_genome(options.genome_path)
    seed = options.seed_or_random()
    with ExitStack() as stack:
        console = stack.enter_context(closing(options.new_console()))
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
            print_json(report, console)
    if error:
        raise error
