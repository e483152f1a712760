"""`controller init`: find the board and the camera, and write a rig file."""

import asyncio
import sys
from contextlib import closing
from pathlib import Path

from serial.tools import list_ports

from controller.motion.catalogue import drive_wording, open_drive
from controller.support.fault import Fault
from controller.vision.camera import Camera
from controller.vision.camera_checks import first_frame
from protocol.rig.rig_file import BoardSettings, CameraSettings, RigFile, rig_file_text
from protocol.support.command import command_to_paste
from protocol.support.errors import UserError, address_to_show
from protocol.support.outputs import check_writable, write_new
from protocol.support.settings import validate


def _stable_name(device: str) -> str:
    """Return a name for the device that survives replugging, if it has one."""
    links = [Path("/dev/gantry"), *sorted(Path("/dev/serial/by-id").glob("*"))]
    for link in links:
        if link.resolve() == Path(device):
            return str(link)
    return device


def _find_port() -> str:
    """Opening a port resets what is on it, so with several there is no trying each."""
    ports = [port for port in list_ports.comports() if port.vid is not None]
    if len(ports) != 1:
        found = "; ".join(f"{port.device} ({port.description})" for port in ports) or "none"
        raise UserError(f"name the board's serial port with --port. USB ports found: {found}")
    return _stable_name(ports[0].device)


async def _find_camera(given: str | None) -> str:
    devices = sorted(map(str, Path("/dev").glob("video*"))) if sys.platform == "linux" else ["0"]
    sources = [given] if given else devices
    for source in sources:
        with closing(Camera(CameraSettings(source=source))) as camera:
            try:
                frame = await first_frame(camera, print)
            except Fault:
                if given:
                    raise
                continue
        height, width = frame.image.shape[:2]
        print(f"Camera: {address_to_show(source)}, {width} × {height}")
        return source
    raise UserError("found no camera; plug one in, or name a device, stream or file with --camera")


async def _probe(port: str | None, camera: str | None) -> RigFile:
    board_settings = BoardSettings(port=port or _find_port())
    with closing(open_drive(board_settings)) as drive:
        name = await drive.connect(print)
        print(f"Board:  {name} on {board_settings.port}")
        axes = drive.guess_axes()
    source = await _find_camera(camera)
    found = {"board": board_settings, "axes": axes, "camera": {"source": source}}
    return validate(RigFile, found, "the board's settings")


def init(path: Path, port: str | None, camera: str | None) -> None:
    """Write a new rig file. A port or a camera that isn't named is looked for."""
    taken = UserError(f"{path} already exists; edit it, or name another file with --rig")
    if path.exists():
        raise taken
    check_writable(path)
    rig = asyncio.run(_probe(port, camera))
    text = rig_file_text(rig, drive_wording())
    if not write_new(path, text.encode(), private=True):  # its addresses may come to hold passwords
        raise taken
    across, deep = rig.axes.travel_mm
    print(f"Wrote {path}. Its travel, {across:g} × {deep:g} mm, is a guess from the board's settings.")
    print("Measure the real travel, and correct [axes] before anything moves.")
    print(f"Next: {command_to_paste('controller', 'check', '--rig', path)}")
