"""The virtual rig in real time: its board's port, and its camera and controls on loopback."""

import asyncio
from collections.abc import Callable
from contextlib import suppress

import cv2
from aiohttp import web

from sim.rig.board.ports import BoardEnd
from sim.rig.board.real_time import STEP_S
from sim.rig.faults import INPUTS
from sim.rig.rig import LatentImage, VirtualRig

FRAME_S = 1 / 30
JPEG_QUALITY = 85
QUEUED_FRAMES = 2  # a viewer that falls further behind misses frames
SHUTDOWN_S = 0.05


async def _run_board(rig: VirtualRig, port: BoardEnd) -> None:
    """Keep the board up with the clock, and carry bytes between it and its port."""
    clock = asyncio.get_running_loop().time
    is_open = False
    last = clock()
    while "port-vanish" not in rig.faults:
        await asyncio.sleep(STEP_S / 2)
        now = clock()
        replies = rig.advance(now - last)
        last = now
        data = b"" if "port-deaf" in rig.faults else port.read()
        was_open = is_open
        is_open = data is not None
        if is_open and not was_open and port.resets_board:
            rig.firmware.port_opened()
        rig.firmware.receive(data or b"")
        if is_open and replies:
            port.write(replies)
    port.close()
    while True:  # the board runs on without its host
        await asyncio.sleep(STEP_S)
        now = clock()
        rig.advance(now - last)
        last = now


def _jpeg(latent: LatentImage | None) -> bytes:
    """Return a frame as a JPEG, or no bytes if the camera sent none."""
    if latent is None:
        return b""
    _, encoded = cv2.imencode(".jpg", latent.pixels, [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY])
    return encoded.tobytes()


class _MjpegCamera:
    """This sends the rig's frames to every viewer, as late as the machine's camera would."""

    def __init__(self, rig: VirtualRig) -> None:
        self._rig = rig
        self._viewers: set[asyncio.Queue[bytes]] = set()

    def _deliver(self, jpeg: bytes) -> None:
        for viewer in self._viewers:
            if not viewer.full():
                viewer.put_nowait(jpeg)

    async def run(self) -> None:
        """Expose frames at the camera's rate, and draw them while anyone is watching, until cancelled."""
        loop = asyncio.get_running_loop()
        last = loop.time() - FRAME_S
        while True:
            await asyncio.sleep(FRAME_S - loop.time() % FRAME_S)
            now = loop.time()
            latent = self._rig.expose(self._rig.place, now - last)
            last = now
            if self._viewers:
                due = now + self._rig.machine.camera_delay_s
                jpeg = await asyncio.to_thread(_jpeg, latent)
                loop.call_at(due, self._deliver, jpeg)

    async def stream(self, request: web.Request) -> web.StreamResponse:
        """Answer a request with frames, until the viewer leaves or the camera is unplugged."""
        response = web.StreamResponse(headers={"Content-Type": "multipart/x-mixed-replace; boundary=frame"})
        await response.prepare(request)
        frames: asyncio.Queue[bytes] = asyncio.Queue(QUEUED_FRAMES)
        self._viewers.add(frames)
        with suppress(ConnectionError):
            try:
                while "camera-unplug" not in self._rig.faults:
                    jpeg = await frames.get()
                    if jpeg:
                        head = b"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n" % len(jpeg)
                        await response.write(head + jpeg + b"\r\n")
            finally:
                self._viewers.discard(frames)
        response.force_close()
        return response


def _application(rig: VirtualRig, camera: _MjpegCamera) -> web.Application:
    async def truth(request: web.Request) -> web.Response:
        return web.json_response(rig.truth())

    async def place_triangle(request: web.Request) -> web.Response:
        rig.renderer.triangle_side = request.match_info["side"]
        return await truth(request)

    async def work_input(request: web.Request) -> web.Response:
        letter = INPUTS[request.match_info["name"]]
        if request.match_info["action"] == "press":
            rig.firmware.pressed.add(letter)
        else:
            rig.firmware.pressed.discard(letter)
        return await truth(request)

    application = web.Application()
    application.router.add_get("/camera.mjpg", camera.stream)
    application.router.add_get("/state", truth)
    # These use PUT, which a web page from elsewhere can't send without leave.
    application.router.add_put("/triangle/{side:left|right}", place_triangle)
    input_names = "|".join(INPUTS)
    application.router.add_put("/{action:press|release}/{name:" + input_names + "}", work_input)
    return application


async def serve(
    rig: VirtualRig, port: BoardEnd, http_port: int, announce: Callable[[str, str], None], finished: asyncio.Event
) -> None:
    """Call `announce(port's address, URL)` when ready, and run until `finished`."""
    cv2.setNumThreads(1)
    camera = _MjpegCamera(rig)
    runner = web.AppRunner(_application(rig, camera), shutdown_timeout=SHUTDOWN_S)
    await runner.setup()
    try:
        await web.TCPSite(runner, "127.0.0.1", http_port).start()
        _, bound_port = runner.addresses[0]
        announce(port.address, f"http://127.0.0.1:{bound_port}")
        async with asyncio.TaskGroup() as group:
            tasks = [group.create_task(_run_board(rig, port)), group.create_task(camera.run())]
            await finished.wait()
            for task in tasks:
                task.cancel()
    finally:
        await runner.cleanup()
