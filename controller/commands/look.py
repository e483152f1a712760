"""`controller look`: show the camera in a browser, and what a genome makes of it. The board is never opened."""

import asyncio
import getpass
import socket
import threading
from contextlib import closing
from pathlib import Path
from typing import Any, NamedTuple

from controller.commands.common import DEFAULT_GENOME, genome_flags, genome_or_defaults, rig_path_if_any
from controller.look.server import LOOPBACK, LookServer, open_server
from controller.look.viewer import Viewer
from controller.rig.sheets import hand_scale, starting_distance
from controller.support.clock import Ticker
from controller.vision.camera import Camera
from controller.vision.camera_checks import first_frame
from controller.vision.video.device import usb_cameras
from protocol.genome import Genome
from protocol.rig.arena import Arena
from protocol.rig.rig_file import CameraSettings, RigFile, load_rig
from protocol.scene import Robot, Scene
from protocol.support.command import command_to_paste
from protocol.support.errors import address_to_show
from protocol.support.settings import validate
from protocol.system.loops import run_loop
from protocol.system.signals import USUAL_REQUESTS, hearing

FIRST_CAMERA = "0"
SHUTDOWN_S = 0.05


class LookOptions(NamedTuple):
    """These are the options of the command line."""

    rig: Path | None
    genome: Path | None
    camera: str | None
    fov: float | None
    exposure: float | None
    http_port: int | None


def _camera_settings(options: LookOptions, rig: RigFile | None) -> CameraSettings:
    """A rig's calibration holds only for its own camera, and its levels only for its own exposure."""
    values: dict[str, Any]
    if rig and options.camera in (None, rig.camera.source):
        values = rig.camera.model_dump()
    else:
        values = {"source": options.camera or next(iter(usb_cameras()), FIRST_CAMERA)}
    if options.fov is not None:
        values["fov_deg"] = options.fov
    if options.exposure not in (None, values.get("exposure")):
        values["exposure"] = options.exposure
        values.pop("levels", None)
    return validate(CameraSettings, values, "the camera")


def _what_to_show_it(rig: RigFile | None, robot: Robot, scene: Scene, flags: list[str | Path]) -> str:
    scale = Arena(rig, robot, scene).scale if rig else hand_scale(scene)
    return (
        f"`{command_to_paste('controller', 'targets', *flags)}` writes targets to print. Show them from "
        f"{starting_distance(scene, scale)} away, with the lens {robot.eye_height_mm * scale:.0f} mm above their bases."
    )


def _genome_line(genome: Genome | None, robot: Robot) -> str:
    if genome:
        return f"Genome {genome.id}, at {robot.tick_hz:g} Hz."
    return f"There is no {DEFAULT_GENOME} here. `evolver run --preset room` makes one."


def _ssh_hint(port: int) -> str:
    try:
        user = getpass.getuser()
    except (KeyError, OSError):
        user = "USER"
    return f"From another computer, first run: ssh -L {port}:{LOOPBACK}:{port} {user}@{socket.gethostname()}"


async def _tick_for_ever(viewer: Viewer, tick_hz: float) -> None:
    ticker = Ticker(1 / tick_hz)
    loop = asyncio.get_running_loop()
    while True:
        await ticker.next()
        trouble_before = viewer.trouble
        viewer.tick(loop.time())
        if viewer.trouble != trouble_before:
            print(f"Note: {viewer.trouble or 'the camera is live again'}.")


async def _serve_until_signalled(server: LookServer, tick_hz: float) -> None:
    ticking = asyncio.create_task(_tick_for_ever(server.viewer, tick_hz))
    threading.Thread(target=server.serve_forever, args=[SHUTDOWN_S], name="page", daemon=True).start()
    try:
        with hearing(USUAL_REQUESTS, lambda request: ticking.cancel()):
            print(_ssh_hint(server.port))
            print(f"Open http://{LOOPBACK}:{server.port}/ in a browser. Nothing moves, and Ctrl-C ends this.")
            await asyncio.wait([ticking])
    finally:
        server.shutdown()
    if not ticking.cancelled():
        ticking.result()  # which raises what went wrong


def look(options: LookOptions) -> None:
    """Serve the page until Ctrl-C."""
    genome, robot, scene = genome_or_defaults(options.genome)
    rig_path = rig_path_if_any(options.rig)
    rig = load_rig(rig_path) if rig_path else None
    flags = genome_flags(genome, options.genome)
    if rig_path:
        flags = ["--rig", rig_path, *flags]
    settings = _camera_settings(options, rig)
    about = {
        "camera": f"Camera {address_to_show(settings.source)}, taken to be {settings.fov_deg:g}° wide.",
        "genome": _genome_line(genome, robot),
        "targets": _what_to_show_it(rig, robot, scene, flags),
    }
    with closing(Camera(settings)) as camera:
        run_loop(first_frame(camera, print))
        viewer = Viewer(camera, settings, genome, robot)
        with open_server(options.http_port, viewer, about) as server:
            print("\n".join(about.values()))
            run_loop(_serve_until_signalled(server, robot.tick_hz))
    print()  # after the terminal's ^C
    if rig and options.exposure not in (None, rig.camera.exposure):
        print(f"To keep this exposure, put `exposure = {options.exposure:g}` under [camera] in {rig_path}.")
    if rig:
        print(f"Next: {command_to_paste('controller', 'calibrate' if rig.targets else 'check', *flags)}")
