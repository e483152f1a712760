"""Whether a camera can be trusted: before a run, and all through one."""

import asyncio
from contextlib import closing

from controller.arena import Arena
from controller.camera import OPEN_TIMEOUT_MS, Camera, Frame, FrameSource
from controller.fault import Fault
from controller.finding import Finding
from controller.retina import TOO_NARROW, Retina
from protocol.genome import Genome
from protocol.networks.kind import sensor_pixels

STALE_S = 0.5
WATCH_S = 1.0


async def first_frame(camera: FrameSource) -> Frame:
    """Wait for a camera that is still opening."""
    for _ in range(OPEN_TIMEOUT_MS // 10 + 100):
        if camera.trouble:
            raise Fault(camera.trouble)
        if camera.frame:
            return camera.frame
        await asyncio.sleep(0.01)
    raise Fault("the camera sends no frames")


def require_live_picture(camera: FrameSource, now: float, moving_for_s: float) -> None:
    """Raise a fault unless the newest frame shows the present. The view has been moving for `moving_for_s`."""
    if not (frame := camera.frame):
        return
    if camera.trouble:
        raise Fault(camera.trouble)
    if now - frame.arrived_at > STALE_S:
        raise Fault(f"the camera is stale: no frame for {STALE_S:g} s")
    # A still scene may give equal frames, but a moving one can't.
    if min(moving_for_s, now - frame.changed_at) > STALE_S:
        raise Fault(f"the camera is frozen: the same picture for {STALE_S:g} s of motion")


def camera_notes(camera: FrameSource) -> list[Finding]:
    """What a run should mention about a camera that has given its first frame."""
    return []


async def camera_findings(arena: Arena, genome: Genome | None) -> list[Finding]:
    """Open the camera, watch it for a moment, and print its size and rate."""
    with closing(Camera(arena.rig.camera)) as camera:
        try:
            first, arrivals = await first_frame(camera), {}
            for _ in range(round(WATCH_S / 0.002)):
                await asyncio.sleep(0.002)
                frame = await first_frame(camera)
                arrivals[frame.arrived_at] = frame.changed_at
            pixels = list(sensor_pixels(genome.network()).values()) if genome else []
            retina = Retina(arena.rig.camera, arena.robot.fov_deg, pixels, first.image)
        except Fault as fault:
            return [Finding(str(fault))]
    rate = (len(arrivals) - 1) / max(max(arrivals) - min(arrivals), WATCH_S / 2)
    print(f"Camera: {first.image.shape[1]} × {first.image.shape[0]}, {rate:.0f} frames/s")
    problems = {
        TOO_NARROW: not retina.fits,
        "the camera gives under 10 frames/s; add light, or fix camera.exposure": rate < 9.5,
        "the camera's picture never changes, not even by noise; is it frozen?": len(set(arrivals.values())) == 1,
    }
    return [Finding(problem) for problem, found in problems.items() if found]
