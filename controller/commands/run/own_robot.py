"""A run on the user's own robot."""

from contextlib import closing
from typing import Any

from controller.commands.run.shared import RunOptions, computers_name, print_json, publishing, steadiness
from controller.own_robot.session import open_robot
from controller.own_robot.trials import OwnTrials
from controller.support.console import Console
from protocol.genome import load_genome
from protocol.support.errors import UserError
from protocol.system.loops import run_precisely
from protocol.user_code.loading import Source, file_names


def _refuse_gantry_options(options: RunOptions) -> None:
    for flag, value in {"--rig": options.rig_path, "--side": options.side, "--allow-slow": options.allow_slow}.items():
        if value:
            raise UserError(f"{flag} is for a gantry, and can't go with --robot")


async def _run_trials(source: Source, trials: OwnTrials, options: RunOptions, console: Console) -> None:
    async with open_robot(source, trials.genome) as session:
        rate = f"{session.tick_hz:g} Hz"
        console.say(f"Genome {trials.genome.id} at {rate}, through {file_names([source])}. Ctrl-C stops it.")
        if not (options.mqtt or options.record):
            await session.run(trials.run)
            return

        # MQTT is slow to import, and most runs don't use it.
        from controller.own_robot.telemetry import OwnTelemetry

        name = options.name or computers_name()
        trials.watcher = telemetry = OwnTelemetry(name, trials.genome, trials.brain, session.tick_hz, console.say)
        async with publishing(telemetry, options.mqtt, options.record, session):
            await session.run(trials.run)


def _summary(timing: dict[str, Any]) -> str:
    return f"{timing['ticks']:,} ticks, {timing['missed']} missed. {steadiness(timing)}"


def run(options: RunOptions) -> None:
    """Run the trials, and print their results. After a fault, print those that there are, and then raise it."""
    assert options.robot_path, "the command line names the file"
    _refuse_gantry_options(options)
    genome = load_genome(options.genome_path)
    source = Source.read(options.robot_path)
    with closing(options.new_console()) as console:
        trials = OwnTrials(genome, options.trials, options.seed_or_random(), options.ticks, console)
        error = None
        try:
            run_precisely(_run_trials(source, trials, options, console))
        except UserError as caught:
            error = caught
        report = trials.report() | {"error": str(error) if error else None}
        if trials.timing.ticks:
            console.say(_summary(trials.timing.summary()))
        if options.as_json:
            print_json(report, console)
    if error:
        raise error
