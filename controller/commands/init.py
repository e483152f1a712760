"""`controller init`: find the board and the camera, and write a rig file."""

import asyncio
import sys
from contextlib import closing
from pathlib import Path
from typing import Any

from serial.tools import list_ports

from controller.camera import Camera
from controller.camera_checks import first_frame
from controller.commands.bench import woken_board
from controller.fault import Fault
from controller.readiness import TRAVEL
from controller.rig_file import VERSION, Axes, BoardSettings, CameraSettings, Rig
from protocol.command import to_type
from protocol.errors import UserError, without_password
from protocol.files import write_atomically
from protocol.settings import to_toml, validate

END_MARGIN_MM = 5.0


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
                height, width = (await first_frame(camera)).image.shape[:2]
            except Fault:
                if given:
                    raise
                continue
        print(f"Camera: {without_password(source)}, {width} × {height}")
        return source
    raise UserError("found no camera; plug one in, or name a device, stream or file with --camera")


def _axes(settings: dict[int, float]) -> dict[str, Any]:
    """A first guess, from the board's own idea of its travel. Homed, Grbl's coordinates span -travel to 0."""
    lengths = [settings.get(TRAVEL + axis, 200.0) for axis in range(2)]
    axes: dict[str, Any] = {"travel_mm": [length - 2 * END_MARGIN_MM for length in lengths]}
    if settings.get(22):
        axes |= {"homing": True, "corner": [END_MARGIN_MM - length for length in lengths]}
    if settings.get(20):
        usual = Axes(travel_mm=(1, 1))
        axes["heading_zero"] = -usual.turn_limit_deg / usual.degrees_per_unit - 1
    return axes


async def _probe(port: str | None, camera: str | None) -> Rig:
    board_settings = BoardSettings(port=port or _find_port())
    async with woken_board(board_settings) as board:
        print(f"Board:  {board.firmware} on {board_settings.port}")
    found = {"board": board_settings, "axes": _axes(board.settings), "camera": {"source": await _find_camera(camera)}}
    return validate(Rig, found, "the board's settings")


def init(path: Path, port: str | None, camera: str | None) -> None:
    if path.exists():
        raise UserError(f"{path} already exists; edit it, or name another file with --rig")
    rig = asyncio.run(_probe(port, camera))
    write_atomically(path, to_toml(rig, VERSION).encode())
    print("Wrote {}. Its travel, {:g} × {:g} mm, is what the board claims.".format(path, *rig.axes.travel_mm))
    print("Measure the real travel, and correct [axes] before anything moves.")
    print(f"Next: {to_type('controller', 'check', '--rig', path)}")
