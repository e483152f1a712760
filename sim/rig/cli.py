"""The `virtual-rig` command line."""

import dataclasses
import re
from pathlib import Path
from typing import Any

import click

from protocol.support.command import HELP, command_to_paste, run_command
from sim.rig.board.dialects import DIALECTS
from sim.rig.codes import AXIS_SETTINGS, SettingNumber
from sim.rig.faults import FAULTS
from sim.rig.machine import MACHINES, SWITCH_CLEARANCE_MM, Machine
from sim.rig.view.options import NumberRange, condition_options, with_conditions

FILE_KIND = "virtual rig's file"
HEADING = "# Written by virtual-rig, which replaces it at each start unless you have edited it.\n"
USUAL_FAULT_S = 1.0

# The most that the gantry is set up for.
USUAL_SPEED_MM_S = 150.0
USUAL_TURN_DEG_S = 240.0
SPEED_MARGIN = 1.05  # by which a gantry that has been sped up outruns its robot

# These options each set the machine's field of the same name.
MACHINE_OPTIONS = (
    "firmware",
    "camera_delay_s",
    "boot_s",
    "lens_deg",
    "tilt_deg",
    "travel_mm",
    "eye_height_mm",
    "target_mm",
    "target_x_mm",
    "target_y_mm",
)

LENGTH = NumberRange(1, 100_000)
COORDINATE = NumberRange(-1e5, 1e5)
SPEED = NumberRange(0, 1e6)

_NUMBER = r"\d{1,7}(?:\.\d+)?"
_FAULT = re.compile(rf"(?P<name>[a-z-]+)(?:@(?P<seconds>{_NUMBER}))?")
_SETTING = re.compile(rf"\$?(?P<number>\d+)=(?P<value>{_NUMBER})")
# Click leaves the lines of a paragraph as they are if it starts with a backspace.
_FAULTS_HELP = "\b\nFaults:\n" + "\n".join(f"  {name:14} {text}" for name, text in FAULTS.items())


def _parse_faults(context: click.Context, option: click.Parameter, texts: tuple[str, ...]) -> dict[str, float]:
    """Return the seconds of motion after which each fault strikes."""
    faults = {}
    for text in texts:
        match = _FAULT.fullmatch(text)
        if not match or match["name"] not in FAULTS:
            raise click.BadParameter(f"{text!r} is not NAME or NAME@SECONDS, with NAME one of {', '.join(FAULTS)}")
        faults[match["name"]] = float(match["seconds"] or USUAL_FAULT_S)
    return faults


def _parse_settings(context: click.Context, option: click.Parameter, texts: tuple[str, ...]) -> dict[int, float]:
    """Return the value of each setting, by its number. No axis can have a scale, a limit or a travel of 0."""
    settings = {}
    for text in texts:
        refusal = click.BadParameter(f"{text!r} is not a Grbl setting, such as 110=5000")
        match = _SETTING.fullmatch(text)
        if not match:
            raise refusal
        number = int(match["number"])
        value = float(match["value"])
        if number in AXIS_SETTINGS and value == 0:
            raise refusal
        settings[number] = value
    return settings


def _tuned_for(speed_mm_s: float, turn_deg_s: float) -> dict[int, float]:
    """Return the gantry's speeds and accelerations, raised as far as a faster robot needs."""
    usual = MACHINES["gantry"].settings
    speed_ratio = speed_mm_s / USUAL_SPEED_MM_S
    turn_ratio = turn_deg_s / USUAL_TURN_DEG_S
    tuned = {}
    for axis, ratio in enumerate((speed_ratio, speed_ratio, turn_ratio)):
        factor = SPEED_MARGIN * ratio if ratio > 1 else 1
        for number in (SettingNumber.MAX_RATE + axis, SettingNumber.ACCELERATION + axis):
            tuned[number] = usual[number] * factor
    return tuned


def _build_machine(name: str, settings: dict[int, float], changes: dict[str, Any]) -> Machine:
    """Return the named machine, with these settings and with the changes that the other options ask for."""
    given = {field: changes[field] for field in MACHINE_OPTIONS if changes[field] is not None}
    machine = with_conditions(dataclasses.replace(MACHINES[name], **given), changes)
    width, depth = machine.travel_mm
    if machine.target_y_mm <= depth + SWITCH_CLEARANCE_MM:
        raise click.UsageError(f"--target-y must be more than {SWITCH_CLEARANCE_MM:g} mm beyond the travel")
    unknown = settings.keys() - DIALECTS[machine.firmware].factory_settings.keys()
    if unknown:
        raise click.UsageError(f"--set: {machine.firmware} has no setting ${min(unknown)}")
    x, y, turn = machine.start
    start = (min(x, width), min(y, depth), turn)
    return dataclasses.replace(machine, start=start).with_settings(settings)


def _unused_rig_name() -> str:
    name = "rig.toml"
    number = 1
    while Path(name).exists():
        number += 1
        name = f"rig-{number}.toml"
    return name


def _next_command(rig_file: Path | None, port: str, url: str) -> str:
    """Return the controller's command that the user is likely to want next."""
    if not rig_file:
        camera = f"{url}/camera.mjpg"
        return command_to_paste("controller", "init", "--rig", _unused_rig_name(), "--port", port, "--camera", camera)
    if Path("best.msgpack").exists():
        return command_to_paste("controller", "--genome", "best.msgpack", "--rig", rig_file)
    return command_to_paste("controller", "check", "--rig", rig_file)


@click.command(context_settings=HELP, epilog=_FAULTS_HELP)
@click.option("--machine", type=click.Choice(list(MACHINES)), default="gantry", show_default=True)
@click.option("--firmware", type=click.Choice(list(DIALECTS)), help="Default: grbl.")
@click.option("--write-rig", type=click.Path(path_type=Path), metavar="FILE", help="Write a calibrated rig file.")
@click.option("--socket", "on_socket", is_flag=True, help="Offer the board on socket://, as is always done on Windows.")
@click.option("--http-port", type=click.IntRange(0, 65535), default=0, metavar="N", help="Default: any free one.")
@click.option(
    "--set", "settings", multiple=True, callback=_parse_settings, metavar="N=VALUE", help="Change a $ setting."
)
@click.option(
    "--fault",
    "faults",
    multiple=True,
    callback=_parse_faults,
    metavar="NAME[@S]",
    help="Strike after S s of motion (1).",
)
@click.option("--fast-enough-for", "speeds", type=(SPEED, SPEED), metavar="MM/S DEG/S")
@click.option("--camera-delay", "camera_delay_s", type=NumberRange(0, 5), metavar="S")
@click.option("--boot", "boot_s", type=NumberRange(0, 120), metavar="S", help="How long the board takes to boot.")
@click.option("--lens", "lens_deg", type=NumberRange(1, 175), metavar="DEG", help="Across the frame.")
@click.option("--tilt", "tilt_deg", type=NumberRange(-45, 45), metavar="DEG", help="Upwards.")
@click.option("--travel", "travel_mm", type=(LENGTH, LENGTH), metavar="X Y")
@click.option("--eye-height", "eye_height_mm", type=LENGTH, metavar="MM")
@click.option("--target-size", "target_mm", type=(LENGTH, LENGTH), metavar="BASE HEIGHT")
@click.option("--target-x", "target_x_mm", type=(COORDINATE, COORDINATE), metavar="LEFT RIGHT")
@click.option("--target-y", "target_y_mm", type=LENGTH, metavar="MM")
@condition_options
@click.option("--seed", type=click.IntRange(0), default=0, metavar="N", help="For the lights and the noise.")
@click.option("--exit-with-input", is_flag=True, help="End when standard input closes.")
def virtual_rig(
    machine: str,
    write_rig: Path | None,
    on_socket: bool,
    http_port: int,
    settings: dict[int, float],
    speeds: tuple[float, float] | None,
    faults: dict[str, float],
    seed: int,
    exit_with_input: bool,
    **changes: Any,
) -> None:
    """Offer a simulated Grbl board on a serial port, and its camera as an MJPEG stream, until Ctrl-C."""
    # These are imported late, so that --help and a mistaken option are answered at once.
    import asyncio
    import os
    import threading
    from contextlib import suppress

    import tomlkit

    from protocol.support.outputs import check_replaceable, write_output
    from protocol.system.devices import HAS_PSEUDO_TERMINALS
    from protocol.system.loops import run_loop
    from protocol.system.signals import SERVERS_REQUESTS, hearing
    from protocol.system.terminal import take_input
    from sim.rig.board.ports import READ_BYTES, SocketEnd, TerminalEnd
    from sim.rig.rig import VirtualRig
    from sim.rig.server import serve

    if write_rig:
        check_replaceable(write_rig, FILE_KIND)
    if speeds:
        settings = _tuned_for(*speeds) | settings
    rig = VirtualRig(_build_machine(machine, settings, changes), faults, seed)

    def announce(port: str, url: str) -> None:
        if write_rig:
            text = HEADING + tomlkit.dumps(rig.rig_file(port, url))
            write_output(write_rig, text.encode(), FILE_KIND)
        next_command = _next_command(write_rig, port, url)
        print(f"Port:   {port}\nCamera: {url}/camera.mjpg\nTruth:  {url}/state")
        print(f"Swap:   curl -X PUT {url}/triangle/right\nNext:   {next_command}", flush=True)

    async def run() -> None:
        loop = asyncio.get_running_loop()
        finished = asyncio.Event()

        def finish_when_input_ends(descriptor: int) -> None:
            with suppress(OSError, RuntimeError):  # the rig may have ended first
                while os.read(descriptor, READ_BYTES):
                    pass
                loop.call_soon_threadsafe(finished.set)

        if exit_with_input:
            threading.Thread(target=finish_when_input_ends, args=[take_input()], name="input", daemon=True).start()
        port = TerminalEnd() if HAS_PSEUDO_TERMINALS and not on_socket else SocketEnd()
        with hearing(SERVERS_REQUESTS, lambda request: finished.set()):
            await serve(rig, port, http_port, announce, finished)

    run_loop(run())


def main() -> None:
    """Run the `virtual-rig` command."""
    run_command(virtual_rig, "virtual-rig")
