"""The `virtual-rig` command line."""

import dataclasses
import itertools
import re
from pathlib import Path
from typing import Any

import click

from protocol.support.command import HELP, command_to_paste, run_command
from sim.rig.board.dialects import DIALECTS
from sim.rig.faults import FAULTS
from sim.rig.machine import MACHINES, Machine

KIND = "virtual rig's file"
HEADING = "# Written by virtual-rig, which replaces it at each start unless you have edited it.\n"
USUAL_SPEED_MM_S, USUAL_TURN_DEG_S = 150.0, 240.0  # the most that the gantry is set up for
ROOM_TO_SPARE = 1.05
LENGTH = click.FloatRange(1, 100_000)
_NUMBER = r"\d{1,7}(?:\.\d+)?"


def _faults(context: click.Context, option: click.Parameter, texts: tuple[str, ...]) -> dict[str, float]:
    found = {}
    for text in texts:
        match = re.fullmatch(rf"([a-z-]+)(?:@({_NUMBER}))?", text)
        if not match or match[1] not in FAULTS:
            raise click.BadParameter(f"{text!r} is not NAME or NAME@SECONDS, with NAME one of {', '.join(FAULTS)}")
        found[match[1]] = float(match[2] or 1)
    return found


def _settings(context: click.Context, option: click.Parameter, texts: tuple[str, ...]) -> dict[int, float]:
    found = {}
    for text in texts:
        match = re.fullmatch(rf"\$?(\d+)=({_NUMBER})", text)
        if not match or (100 <= int(match[1]) < 140 and not float(match[2])):
            raise click.BadParameter(f"{text!r} is not a Grbl setting, such as 110=5000")
        found[int(match[1])] = float(match[2])
    return found


def _tuned_for(speed_mm_s: float, turn_deg_s: float) -> dict[int, float]:
    """The gantry's speeds and accelerations, raised as far as a faster robot needs."""
    usual = MACHINES["gantry"].settings
    factors = (speed_mm_s / USUAL_SPEED_MM_S, speed_mm_s / USUAL_SPEED_MM_S, turn_deg_s / USUAL_TURN_DEG_S)
    raised = {}
    for axis, factor in enumerate(factors):
        for number in (110 + axis, 120 + axis):
            raised[number] = usual[number] * (ROOM_TO_SPARE * factor if factor > 1 else 1)
    return raised


def _build(name: str, settings: dict[int, float], changes: dict[str, Any]) -> Machine:
    machine = dataclasses.replace(MACHINES[name], **{key: value for key, value in changes.items() if value is not None})
    if machine.target_y_mm <= machine.travel_mm[1] + 5:
        raise click.UsageError("--target-y must be more than 5 mm beyond the travel")
    if unknown := settings.keys() - DIALECTS[machine.firmware].factory_settings.keys():
        raise click.UsageError(f"--set: {machine.firmware} has no setting ${min(unknown)}")
    x, y, turn = machine.start
    start = (min(x, machine.travel_mm[0]), min(y, machine.travel_mm[1]), turn)
    return dataclasses.replace(machine, start=start).with_settings(settings)


def _next_command(rig_file: Path | None, port: str, url: str) -> str:
    if not rig_file:
        names = (f"rig-{number}.toml" if number > 1 else "rig.toml" for number in itertools.count(1))
        free = next(name for name in names if not Path(name).exists())
        return command_to_paste("controller", "init", "--rig", free, "--port", port, "--camera", f"{url}/camera.mjpg")
    if Path("best.msgpack").exists():
        return command_to_paste("controller", "--genome", "best.msgpack", "--rig", rig_file)
    return command_to_paste("controller", "check", "--rig", rig_file)


@click.command(
    context_settings=HELP, epilog="\b\nFaults:\n" + "\n".join(f"  {name:14} {text}" for name, text in FAULTS.items())
)
@click.option("--machine", type=click.Choice(list(MACHINES)), default="gantry", show_default=True)
@click.option("--firmware", type=click.Choice(list(DIALECTS)), help="Default: grbl.")
@click.option("--write-rig", type=click.Path(path_type=Path), metavar="FILE", help="Write a calibrated rig file.")
@click.option("--http-port", type=click.IntRange(0, 65535), default=0, metavar="N", help="Default: any free one.")
@click.option("--set", "settings", multiple=True, callback=_settings, metavar="N=VALUE", help="Change a $ setting.")
@click.option(
    "--fault", "faults", multiple=True, callback=_faults, metavar="NAME[@S]", help="Strike after S s of motion (1)."
)
@click.option("--fast-enough-for", "speeds", type=(click.FloatRange(0, 1e6),) * 2, metavar="MM/S DEG/S")
@click.option("--camera-delay", "camera_delay_s", type=click.FloatRange(0, 5), metavar="S")
@click.option("--boot", "boot_s", type=click.FloatRange(0, 120), metavar="S", help="How long the board takes to boot.")
@click.option("--lens", "lens_deg", type=click.FloatRange(1, 175), metavar="DEG", help="Across the frame.")
@click.option("--tilt", "tilt_deg", type=click.FloatRange(-45, 45), metavar="DEG", help="Upwards.")
@click.option("--travel", "travel_mm", type=(LENGTH, LENGTH), metavar="X Y")
@click.option("--eye-height", "eye_height_mm", type=LENGTH, metavar="MM")
@click.option("--target-size", "target_mm", type=(LENGTH, LENGTH), metavar="BASE HEIGHT")
@click.option("--target-x", "target_x_mm", type=(click.FloatRange(-1e5, 1e5),) * 2, metavar="LEFT RIGHT")
@click.option("--target-y", "target_y_mm", type=LENGTH, metavar="MM")
@click.option("--seed", type=click.IntRange(0), default=0, metavar="N", help="For the lights and the noise.")
@click.option("--exit-with-input", is_flag=True, help="End when standard input closes.")
def virtual_rig(
    machine: str,
    write_rig: Path | None,
    http_port: int,
    settings: dict[int, float],
    speeds: tuple[float, float] | None,
    faults: dict[str, float],
    seed: int,
    exit_with_input: bool,
    **changes: Any,
) -> None:
    """Offer a simulated Grbl board on a serial port, and its camera as an MJPEG stream, until Ctrl-C."""
    import asyncio
    import os
    import signal

    import tomlkit

    from protocol.support.outputs import check_replaceable, write_output
    from sim.rig.rig import VirtualRig
    from sim.rig.server import serve

    if write_rig:
        check_replaceable(write_rig, KIND)
    if speeds:
        settings = _tuned_for(*speeds) | settings
    rig = VirtualRig(_build(machine, settings, changes), faults, seed)

    def announce(port: str, url: str) -> None:
        if write_rig:
            write_output(write_rig, (HEADING + tomlkit.dumps(rig.rig_file(port, url))).encode(), KIND)
        next_command = _next_command(write_rig, port, url)
        print(f"Port:   {port}\nCamera: {url}/camera.mjpg\nTruth:  {url}/state")
        print(f"Swap:   curl -X PUT {url}/triangle/right\nNext:   {next_command}", flush=True)

    async def run() -> None:
        loop, finished = asyncio.get_running_loop(), asyncio.Event()
        for number in (signal.SIGINT, signal.SIGTERM):
            loop.add_signal_handler(number, finished.set)
        if exit_with_input:
            loop.add_reader(0, lambda: None if os.read(0, 4096) else finished.set())
        await serve(rig, http_port, announce, finished)

    asyncio.run(run())


def main() -> None:
    run_command(virtual_rig, "virtual-rig")
