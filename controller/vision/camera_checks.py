"""Whether a camera can be trusted: before a run, and all through one."""

import asyncio
from collections.abc import Callable
from contextlib import closing

import numpy as np
from cv2.typing import MatLike

from controller.support.fault import Fault
from controller.support.finding import Finding, Weight
from controller.vision.camera import Camera, Frame, FrameSource
from controller.vision.retina import TOO_NARROW, Retina, as_grey
from controller.vision.video.backlog import CATCH_UP_S
from controller.vision.video.ffmpeg import NO_PICTURE
from controller.vision.video.reader import KEYFRAME_WAIT_S
from protocol.genome import Genome
from protocol.networks.kind import sensor_pixels
from protocol.rig.arena import Arena
from protocol.system import loops

STALE_S = 0.5
BLANK_S = 30.0  # of motion; crossing the arena and driving back to a start takes less
FIRST_FRAME_S = KEYFRAME_WAIT_S + CATCH_UP_S
PATIENCE_S = 3.0  # a longer wait for the first frame is explained
WAIT_STEP_S = 0.01
WATCH_S = 1.0
GLANCE_S = 0.002
SLOWEST_RATE = 10  # frames/s

# A picture is blank if its samples hardly ever differ from their neighbours, by an edge or by noise.
SAMPLE_PITCH = 5  # pixels
FAINTEST_STEP = 4  # grey levels; compression leaves smaller ones in a smooth wall
STRAY_STEPS = 12  # a hot pixel makes four

BLANK_ADVICE = "check the lens cap, the light and camera.exposure"


async def first_frame(camera: FrameSource, say: Callable[[str], None] | None = None) -> Frame:
    """Wait for a camera that is still opening. If that takes long, tell `say` why."""
    loop = asyncio.get_running_loop()
    began = loop.time()
    while True:
        if camera.trouble:
            raise Fault(camera.trouble)
        if camera.frame:
            return camera.frame
        if loop.time() - began > FIRST_FRAME_S:
            raise Fault(f"the camera {NO_PICTURE}")
        if say and loop.time() - began > PATIENCE_S:
            say(f"Waiting up to {FIRST_FRAME_S:g} s for the camera's first whole picture.")
            say = None
        await asyncio.sleep(WAIT_STEP_S)


def _is_blank(image: MatLike) -> bool:
    """Return whether the picture is so dark, saturated or plain that moving the camera might not change it."""
    samples = np.ascontiguousarray(image[::SAMPLE_PITCH, ::SAMPLE_PITCH])
    grey = as_grey(samples).astype(int)
    steps = sum(np.count_nonzero(np.abs(np.diff(grey, axis=axis)) > FAINTEST_STEP) for axis in (0, 1))
    return bool(steps <= STRAY_STEPS)


def require_live_picture(camera: FrameSource, now: float, moving_for_s: float) -> None:
    """Raise a fault unless the newest frame shows the present. The view has been moving for `moving_for_s`."""
    frame = camera.frame
    if not frame:
        return
    if camera.trouble:
        raise Fault(camera.trouble)
    if now - frame.arrived_at > STALE_S:
        raise Fault(f"the camera is stale: no frame for {STALE_S:g} s")
    # A still scene may give equal frames. A moving one can only if it is blank, and no robot faces a blank for ever.
    if min(moving_for_s, now - frame.changed_at) > STALE_S and not _is_blank(frame.image):
        raise Fault(f"the camera is frozen: the same picture for {STALE_S:g} s of motion")
    frame.repetition.count_motion(now, moving_for_s)
    if frame.repetition.motion_s > BLANK_S:
        raise Fault(f"the camera is frozen or blind: the same picture for {BLANK_S:g} s of motion; {BLANK_ADVICE}")


def camera_notes(camera: FrameSource) -> list[Finding]:
    """Return what a run should mention about a camera that has given its first frame."""
    return [Finding(note, Weight.NOTE) for note in camera.notes]


async def _watch(camera: FrameSource, retina: Retina) -> tuple[float, bool]:
    """Hold a camera at rest to a run's rules. Return its rate, and whether its picture ever changed."""
    first = await first_frame(camera)
    newest = first
    count = 0
    began = loops.now()
    while loops.now() - began < WATCH_S:
        await asyncio.sleep(GLANCE_S)
        require_live_picture(camera, loops.now(), moving_for_s=0.0)
        if camera.frame and camera.frame is not newest:
            newest = camera.frame
            count += 1
            retina.read(newest.image, heading=0.0)  # which refuses a change of size
    rate = count / max(newest.arrived_at - first.arrived_at, WATCH_S / 2)
    return rate, newest.changed_at != first.changed_at


def _doubts(image: MatLike, rate: float, has_changed: bool) -> list[Finding]:
    """Find what would spoil a run without stopping it, or can't be told at rest."""
    doubts = []
    if round(rate) < SLOWEST_RATE:
        doubts.append(f"the camera gives under {SLOWEST_RATE} frames/s; add light, or fix camera.exposure")
    if _is_blank(image):
        doubts.append(f"the camera's picture is blank; unless it faces a plain wall, {BLANK_ADVICE}")
    elif not has_changed:
        doubts.append("the camera's picture never changed: either compression hides its noise, or it is frozen")
    return [Finding(doubt, Weight.NOTE) for doubt in doubts]


async def camera_findings(arena: Arena, genome: Genome | None) -> list[Finding]:
    """Open the camera, watch it for a moment, and print its size and rate."""
    pixels = list(sensor_pixels(genome.network()).values()) if genome else []
    with closing(Camera(arena.rig.camera)) as camera:
        try:
            frame = await first_frame(camera, print)
            retina = Retina(arena.rig.camera, arena.robot.fov_deg, pixels, frame.image)
            rate, has_changed = await _watch(camera, retina)
        except Fault as fault:
            return [Finding(str(fault)), *camera_notes(camera)]
    height, width = frame.image.shape[:2]
    print(f"Camera: {width} × {height}, {rate:.0f} frames/s")
    findings = [] if retina.fits else [Finding(TOO_NARROW)]
    return findings + camera_notes(camera) + _doubts(frame.image, rate, has_changed)
