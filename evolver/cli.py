"""The `evolver` command line."""

from pathlib import Path
from typing import Any

import click

from evolver.support.limits import MAX_REPEATS, MAX_SEED, MAX_TRIALS, MAX_WORKERS
from protocol.networks.machinery.option import load_network_file, network_files
from protocol.support.command import HELP, run_command
from protocol.system.processor import available_cores, why_no_compiler

PATH = click.Path(path_type=Path)
PORT = click.IntRange(0, 65535)
SEED = click.IntRange(0, MAX_SEED)


def _given(**flags: object) -> dict[str, Any]:
    """Return those of the flags that the user gave."""
    return {name: value for name, value in flags.items() if value not in (None, {})}


def _note_uncompiled(context: click.Context, option: click.Parameter, value: bool) -> None:
    context.meta["uncompiled"] = value


def _task(context: click.Context, option: click.Parameter, task: str | None) -> str | None:
    """These options are the only way, short of the Python API, that a task's file gets run."""
    if not (task and task.endswith(".py")):
        return task
    from evolver.catalogue import load_task
    from protocol.user_code.loading import Source

    return load_task(Source.read(Path(task)), context.meta.get("uncompiled", False))


def _task_files(context: click.Context, option: click.Parameter, paths: tuple[Path, ...]) -> None:
    for path in paths:
        if _task(context, option, str(path)) == str(path):
            raise click.BadParameter(f"{path} is not a Python file; a built-in task needs no naming here")


def _network(context: click.Context, option: click.Parameter, kinds: tuple[str, ...]) -> str | None:
    """Run each that is a file, and return the name of the last."""
    names = [load_network_file(Path(kind)) if Path(kind).suffix else kind for kind in kinds]
    return names[-1] if names else None


class _TaskOption(click.Option):
    """Its help lists the catalogue, which is too slow to load before it is needed."""

    def get_help_record(self, ctx: click.Context) -> tuple[str, str] | None:
        from evolver.catalogue import BUILT_IN, DEFAULT_TASK

        names = ", ".join(task_type.name for task_type in BUILT_IN)
        self.help = f"{names}, or your own FILE.py. Default: {DEFAULT_TASK}."
        return super().get_help_record(ctx)


config_option = click.option("--config", type=PATH, metavar="FILE", help="Settings in TOML; see `defaults`.")
preset_option = click.option(
    "--preset", metavar="NAME", help="`paper` is the published GA, and `room` is for a real camera in an ordinary room."
)
name_option = click.option("--name", metavar="NAME", help="Only this robot.")
task_option = click.option(
    "--task",
    cls=_TaskOption,
    callback=_task,
    metavar="TASK",
)
task_files = click.option(
    "--task",
    type=PATH,
    multiple=True,
    callback=_task_files,
    expose_value=False,
    metavar="FILE",
    help="Run this file, which defines a task.",
)
uncompiled_option = click.option(
    "--uncompiled",
    is_flag=True,
    is_eager=True,
    callback=_note_uncompiled,
    expose_value=False,
    help="Run your task in plain Python, to debug it.",
)
workers_option = click.option(
    "--workers",
    type=click.IntRange(1, MAX_WORKERS),
    default=available_cores,
    metavar="N",
    help="Cores to use. Default: all.",
)


@click.group(context_settings=HELP)
@click.version_option(package_name="gasnet-robotics")
def evolver() -> None:
    """Evolve GasNet controllers in a minimal simulation."""
    if reason := why_no_compiler():
        raise click.ClickException(reason)


@evolver.command()
@click.option("--seed", type=SEED, metavar="N", help="The same seed gives the same genome. Default: random.")
@click.option("--out", type=PATH, metavar="DIR", help="The run folder. Default: a new one under runs/.")
@config_option
@preset_option
@task_option
@click.option("--generations", type=int, metavar="N", help="Stop after this generation at the latest.")
@click.option("--goal", type=float, metavar="SCORE", help="Stop at this mean score, in place of the task's own goal.")
@workers_option
@click.option("--scheduler", metavar="ADDRESS", help="Play a Gymnasium task's episodes on this Dask cluster.")
@click.option("--from", "ancestor", type=PATH, metavar="GENOME", help="Start from copies of this genome.")
@click.option("--rig", type=PATH, metavar="FILE", help="Evolve for the rig in this file, once it is calibrated.")
@click.option("--resume", type=PATH, metavar="DIR", help="Go on with the run in this folder.")
@click.option("--mqtt", metavar="URL", help="Publish progress, to mqtt://HOST:PORT or mqtts://.")
@click.option(
    "--network", multiple=True, callback=_network, metavar="KIND", help="A kind such as ctrnn, or your own FILE.py."
)
@uncompiled_option
def run(
    seed: int | None,
    out: Path | None,
    config: Path | None,
    preset: str | None,
    task: str | None,
    generations: int | None,
    goal: float | None,
    workers: int,
    scheduler: str | None,
    ancestor: Path | None,
    rig: Path | None,
    resume: Path | None,
    mqtt: str | None,
    network: str | None,
) -> int:
    """Evolve a genome, and save it as best.msgpack."""
    from evolver.commands import run as command
    from protocol.telemetry.broker import parse_broker

    flags = _given(seed=seed, preset=preset, task=task, stop=_given(generations=generations, goal=goal))
    broker = parse_broker(mqtt) if mqtt else None
    if resume is None:
        flags |= _given(network=_given(model=network))
        with command.workers_at(scheduler, workers) as where:
            return command.start(out, config, ancestor, rig, flags, where, broker)
    # --task and --network are allowed, since they may name the run's own files.
    only_for_new_runs = {
        "--seed": seed,
        "--out": out,
        "--config": config,
        "--preset": preset,
        "--goal": goal,
        "--from": ancestor,
        "--rig": rig,
    }
    for flag, value in only_for_new_runs.items():
        if value is not None:
            raise click.UsageError(f"{flag} can't go with --resume: a run keeps the settings that it began with")
    with command.workers_at(scheduler, workers) as where:
        return command.resume(resume, flags, where, broker)


@evolver.command()
@click.argument("genome", type=PATH)
@click.option(
    "--trials", type=click.IntRange(1, MAX_TRIALS), metavar="N", help="Default: 20,000, or 100 for a task in Python."
)
@click.option("--seed", type=SEED, default=0, metavar="N", help="Chooses the trials. Default: 0.")
@workers_option
@config_option
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
@task_files
@network_files
@uncompiled_option
def evaluate(genome: Path, trials: int | None, seed: int, workers: int, config: Path | None, as_json: bool) -> None:
    """Measure a genome's success in fresh trials.

    GENOME is a genome's file or a run's folder. The world is the one that it was evolved for, unless --config
    changes it.
    """
    from evolver.commands import through_api as command

    command.evaluate(genome, config, trials, seed, workers, as_json)


@evolver.command()
@preset_option
@task_option
def defaults(preset: str | None, task: str | None) -> None:
    """Print every setting with its default, as TOML to edit."""
    from evolver.settings.layers import task_from

    settings = task_from(flags=_given(preset=preset, task=task)).settings
    click.echo(settings.as_toml().encode(), nl=False)


@evolver.command()
@click.argument("path", type=PATH)
@click.option("--out", type=PATH, metavar="FILE", help="Default: an HTML file beside PATH, or in it.")
@click.option("--figures", type=PATH, metavar="DIR", help="Also write each figure here as SVG, PNG and PDF.")
@click.option("--gif", type=PATH, metavar="FILE", help="Also save the replay as an animation.")
@config_option
@workers_option
@task_files
@network_files
def report(
    path: Path, out: Path | None, figures: Path | None, gif: Path | None, config: Path | None, workers: int
) -> None:
    """Write one HTML page about a genome, a run, an experiment or a recording."""
    from evolver.commands import report as command

    command.report(path, out, figures, gif, config, workers)


@evolver.command()
@click.argument("genome", type=PATH)
@click.option("--out", type=PATH, metavar="FILE", help="Default: NAME-simple.msgpack.")
@click.option("--seed", type=SEED, default=0, metavar="N", help="Default: 0.")
@config_option
@workers_option
@task_files
@network_files
def simplify(genome: Path, out: Path | None, seed: int, config: Path | None, workers: int) -> None:
    """Find a smaller genome that is as good. GENOME is a genome's file or a run's folder."""
    from evolver.commands import simplify as command

    command.simplify(genome, out, seed, config, workers)


@evolver.command()
@click.argument("plan")
@click.option("--out", type=PATH, metavar="DIR", help="Default: experiments/NAME.")
@click.option("--repeats", type=click.IntRange(1, MAX_REPEATS), metavar="N", help="Runs in each condition.")
@workers_option
@click.option("--scheduler", metavar="ADDRESS", help="Run on this Dask cluster, and not here.")
@task_files
@network_files
def experiment(plan: str, out: Path | None, repeats: int | None, workers: int, scheduler: str | None) -> int:
    """Run conditions × repeats, and compare them.

    PLAN is a TOML file, or one of paper, networks, searches, harsher and thesis. The same command resumes.
    """
    from evolver.commands import through_api as command

    return command.experiment(plan, out, repeats, workers, scheduler)


@evolver.command()
@click.option("--mqtt", metavar="URL", help="The broker to listen to. Default: start one on loopback.")
@click.option("--out", type=PATH, metavar="FILE", help="The recording. Default: a new file under recordings/.")
@click.option("--port", type=PORT, metavar="N", help="Of the page. Default: 8765, or any that is free.")
@click.option("--broker-port", type=PORT, metavar="N", help="Of its own broker. Default: 1883, or any that is free.")
@network_files
def monitor(mqtt: str | None, out: Path | None, port: int | None, broker_port: int | None) -> None:
    """Record telemetry, and show it on a live page, until Ctrl-C."""
    from evolver.commands import monitor as command

    command.monitor(mqtt, out, port, broker_port)


@evolver.command()
@click.argument("recording", type=PATH)
@name_option
@network_files
def replay(recording: Path, name: str | None) -> int:
    """Check a recording, bit for bit, against the compiled network."""
    from evolver.commands import replay as command

    return command.replay(recording, name)


@evolver.command()
@click.argument("recording", type=PATH)
@name_option
@click.option("--out", type=PATH, default="gap.toml", metavar="FILE", show_default=True)
@network_files
def gap(recording: Path, name: str | None, out: Path) -> None:
    """Measure a rig from a recording, and write settings to evolve for it."""
    from evolver.commands import gap as command

    command.gap(recording, name, out)


@evolver.command()
@click.argument("path", type=PATH)
@click.option("--out", type=PATH, metavar="PATH", help="Default: brain.h, or a folder beside the recording.")
@task_files
@network_files
def export(path: Path, out: Path | None) -> None:
    """Write a genome as C or Python, or a recording as CSV files.

    For a genome or a run's folder, --out ends in .h or .py. That file needs nothing else, and suits a microcontroller.
    """
    from evolver.commands import export as command

    command.export(path, out)


def main() -> None:
    """Run the command that the process was started with."""
    run_command(evolver, "evolver")
