"""`controller init`: find the board and the camera, and write a rig file."""

import asyncio
import sys
from contextlib import closing
from pathlib import Path

from serial.tools import list_ports

from controller.commands.check import woken_board
from controller.motion.grbl.setup.limits import guess_axes
from controller.rig.rig_file import VERSION, BoardSettings, CameraSettings, RigFile
from controller.support.fault import Fault
from controller.vision.camera import Camera
from controller.vision.camera_checks import first_frame
from protocol.support.command import command_to_paste
from protocol.support.errors import UserError, address_to_show
from protocol.support.outputs import check_writable, write_new
from protocol.support.settings import to_toml, validate


def _stable_name(device: str) -> str:
    """A name that survives replugging, if there is one."""
    links = [Path("/dev/gantry"), *sorted(Path("/dev/serial/by-id").glob("*"))]
    return next((str(link) for link in links if link.resolve() == Path(device)), device)


def _find_port() -> str:
    """Opening a port resets what is on it, so with several there is no trying each."""
    ports = [port for port in list_ports.comports() if port.vid is not None]
    if len(ports) != 1:
        found = "; ".join(f"{port.device} ({port.description})" for port in ports) or "none"
        raise UserError(f"name the board's serial port with --port. USB ports found: {found}")
    return _stable_name(ports[0].device)


async def _find_camera(given: str | None) -> str:
    devices = sorted(map(str, Path("/dev").glob("video*"))) if sys.platform == "linux" else ["0"]
    for source in [given] if given else devices:
        with closing(Camera(CameraSettings(source=source))) as camera:
            try:
                height, width = (await first_frame(camera, print)).image.shape[:2]
            except Fault:
                if given:
                    raise
                continue
        print(f"Camera: {address_to_show(source)}, {width} × {height}")
        return source
    raise UserError("found no camera; plug one in, or name a device, stream or file with --camera")


async def _probe(port: str | None, camera: str | None) -> RigFile:
    board_settings = BoardSettings(port=port or _find_port())
    async with woken_board(board_settings) as (_, configuration):
        print(f"Board:  {configuration.firmware} on {board_settings.port}")
    source = await _find_camera(camera)
    found = {"board": board_settings, "axes": guess_axes(configuration), "camera": {"source": source}}
    return validate(RigFile, found, "the board's settings")


def init(path: Path, port: str | None, camera: str | None) -> None:
    taken = UserError(f"{path} already exists; edit it, or name another file with --rig")
    if path.exists():
        raise taken
    check_writable(path)
    rig = asyncio.run(_probe(port, camera))
    if not write_new(path, to_toml(rig, VERSION).encode(), private=True):  # its addresses may come to hold passwords
        raise taken
    across, deep = rig.axes.travel_mm
    print(f"Wrote {path}. Its travel, {across:g} × {deep:g} mm, is a guess from the board's settings.")
    print("Measure the real travel, and correct [axes] before anything moves.")
    print(f"Next: {command_to_paste('controller', 'check', '--rig', path)}")
