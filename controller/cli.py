"""The `controller` command line."""

from pathlib import Path
from typing import Any

import click

from controller.motion.catalogue import drive_wording
from protocol.networks.machinery.option import network_files
from protocol.support.command import HELP, run_command

PATH = click.Path(path_type=Path)
EXPOSURE = click.FloatRange(0, 100_000)
WORDING = drive_wording()

rig_option = click.option("--rig", type=PATH, default="rig.toml", metavar="FILE", show_default=True)
optional_rig_option = click.option("--rig", type=PATH, metavar="FILE", help="Default: rig.toml, if there is one.")
genome_option = click.option("--genome", type=PATH, metavar="FILE", help="Default: best.msgpack.")
slow_option = click.option("--allow-slow", is_flag=True, help="Run even if the rig is too slow for the genome.")


@click.group(
    help=f"Drive a {WORDING['drive']} gantry from a camera, or a robot of your own, with an evolved network.",
    context_settings=HELP,
    invoke_without_command=True,
    no_args_is_help=True,
)
@click.option("--genome", "genome_path", type=PATH, metavar="FILE", help="The genome to run.")
@click.option("--rig", "rig_path", type=PATH, metavar="FILE", help="The rig file. Without one, a virtual rig starts.")
@click.option("--robot", "robot_path", type=PATH, metavar="FILE", help="Drive your own robot, through this file.")
@click.option("--trials", type=click.IntRange(1, 10_000), default=1, metavar="N", show_default=True)
@click.option("--seed", type=click.IntRange(0, 2**63 - 1), metavar="N", help="Chooses the starts. Default: random.")
@click.option("--side", type=click.Choice(["left", "right"]), help="The triangle is there and stays; nobody is asked.")
@click.option("--ticks", type=click.IntRange(1, 10**6), metavar="N", help="A trial's limit. Default: the genome's.")
@slow_option
@network_files
@click.option("--mqtt", metavar="URL", help="Publish telemetry, to mqtt://HOST:PORT or mqtts://.")
@click.option("--name", metavar="NAME", help="The robot's name in telemetry. Default: the computer's.")
@click.option("--record", type=PATH, metavar="FILE", help="Write the telemetry to a new file.")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object at the end.")
@click.pass_context
def controller(context: click.Context, /, **options: Any) -> None:
    """Run a genome, unless another command is named."""
    if context.invoked_subcommand:
        if any(context.get_parameter_source(name) != click.core.ParameterSource.DEFAULT for name in options):
            raise click.UsageError(f"put the options after `{context.invoked_subcommand}`")
        return
    if not options["genome_path"]:
        raise click.UsageError("name the genome to run with --genome")
    from controller.commands.run.shared import RunOptions

    if options["robot_path"]:
        from controller.commands.run.own_robot import run
    else:
        from controller.commands.run.gantry import run
    run(RunOptions(**options))


@controller.command()
@rig_option
@click.option("--port", metavar="DEVICE", help="The board's serial port. Default: look for it.")
@click.option("--camera", metavar="SOURCE", help="A device, stream URL or file. Default: look for one.")
@click.option("--steps-per-turn", type=click.IntRange(1, 10**8), metavar="N", help="Of the heading. Default: ask.")
@click.option("--clearance", type=click.FloatRange(0, 10_000), metavar="MM", help="The carriage's reach. Default: ask.")
@click.option("--exposure", type=EXPOSURE, metavar="N", help="In 0.1 ms, on Linux. Default: find one.")
def init(**options: Any) -> None:
    """Find the board and the camera, and write a rig file."""
    from controller.commands.init import command

    command.init(command.InitOptions(**options))


@controller.command()
@rig_option
@genome_option
@network_files
def check(rig: Path, genome: Path | None) -> int:
    """Report what is wrong with the rig. Nothing moves."""
    from controller.commands import check as command

    return command.check(rig, genome)


@controller.command("set", help=f"Store settings on the board, such as '{WORDING['example_setting']}'.")
@rig_option
@click.argument("settings", nargs=-1, required=True)
def store(rig: Path, settings: tuple[str, ...]) -> None:
    """Store settings on the board."""
    from controller.commands import store as command

    command.store(rig, settings)


@controller.command()
@rig_option
@genome_option
@network_files
@click.option("--most", type=click.IntRange(1, 2000), default=100, metavar="MM", show_default=True, help="In one jog.")
def jog(rig: Path, genome: Path | None, most: int) -> int:
    """Find the axes' directions and the travel. The gantry moves as you type."""
    from controller.commands import jog as command

    return command.jog(rig, genome, most)


@controller.command()
@optional_rig_option
@genome_option
@network_files
@click.option("--out", type=PATH, default="targets.html", metavar="FILE", show_default=True)
def targets(rig: Path | None, genome: Path | None, out: Path) -> None:
    """Write true-size targets to print, and say where to put them."""
    from controller.commands import targets as command

    command.targets(rig, genome, out)


@controller.command()
@optional_rig_option
@genome_option
@network_files
@click.option("--camera", metavar="SOURCE", help="A device, stream URL or file. Default: the rig's, or the first.")
@click.option("--fov", type=click.FloatRange(1, 175), metavar="DEG", help="Side to side. Default: the rig's, or 60.")
@click.option("--exposure", type=EXPOSURE, metavar="N", help="Try this one. In 0.1 ms, on Linux.")
@click.option("--http-port", type=click.IntRange(0, 65535), metavar="N", help="Default: 8766, or any that is free.")
def look(**options: Any) -> None:
    """Show the camera in a browser, and what a genome makes of it. Nothing moves."""
    from controller.commands import look as command

    command.look(command.LookOptions(**options))


@controller.command()
@rig_option
@genome_option
@network_files
@click.option("--allow-slow", is_flag=True, hidden=True, expose_value=False)  # a slow rig is always calibrated
def calibrate(rig: Path, genome: Path | None) -> None:
    """Measure the camera against the targets. The gantry moves."""
    from controller.commands import calibrate as command

    command.calibrate(rig, genome)


def main() -> None:
    """Run the command, and exit."""
    run_command(controller, "controller")
