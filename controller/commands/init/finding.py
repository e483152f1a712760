"""Finding the board's port, the camera and an exposure for it."""

from contextlib import closing
from pathlib import Path

from controller.commands.init.questions import can_ask, choose
from controller.support.fault import Fault
from controller.vision.camera import Camera
from controller.vision.camera_checks import first_frame
from controller.vision.video.device import find_exposure, is_device, usb_cameras
from protocol.rig.rig_file import CameraSettings
from protocol.support.errors import UserError, address_to_show
from protocol.system.devices import HAS_VIDEO_FILES
from protocol.system.loops import run_loop


def _stable_name(device: str) -> str:
    """Return a name for the device that survives replugging, if it has one."""
    links = [Path("/dev/gantry"), *sorted(Path("/dev/serial/by-id").glob("*"))]
    for link in links:
        if link.resolve() == Path(device):
            return str(link)
    return device


def find_port() -> str:
    """Return the board's port. Opening a port resets what is on it, so with several there is no trying each."""
    from serial.tools.list_ports import comports  # here, because not every system can load it

    ports = [port for port in comports() if port.vid is not None]
    names = [f"{port.device} ({port.description})" for port in ports]
    if not ports or (len(ports) > 1 and not can_ask()):
        raise UserError(f"name the board's serial port with --port. USB ports found: {'; '.join(names) or 'none'}")
    return _stable_name(ports[choose("the board", names)].device)


def _try_camera(source: str) -> str:
    with closing(Camera(CameraSettings(source=source))) as camera:
        frame = run_loop(first_frame(camera, print))
    height, width = frame.image.shape[:2]
    print(f"Camera: {address_to_show(source)}, {width} × {height}")
    return source


def find_camera(given: str | None) -> str:
    """Return a source that has given a picture: the one that is named, a USB camera, or else the first that works."""
    if given:
        return _try_camera(given)
    cameras = usb_cameras()
    if cameras:
        return _try_camera(cameras[choose("the robot's camera", [Path(camera).name for camera in cameras])])
    devices = sorted(map(str, Path("/dev").glob("video*"))) if HAS_VIDEO_FILES else ["0"]
    for device in devices:
        try:
            return _try_camera(device)
        except Fault:
            continue
    raise UserError("found no camera; plug one in, or name a device, stream or file with --camera")


def exposure_for(source: str) -> float | None:
    """Return a fixed exposure for the present light, or None if this camera takes none. Say which it was."""
    if not is_device(source):
        print("A stream's exposure can't be set from here. Fix it on the camera itself, if you can.")
        return None
    exposure = find_exposure(CameraSettings(source=source))
    if exposure is None:
        print("This camera's exposure can't be fixed, so it will adjust itself. Keep the light steady.")
    else:
        print(f"An exposure of {exposure:g} suits this light. `look` will show whether it suits the targets.")
    return exposure
