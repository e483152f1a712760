"""The virtual rig in real time: its serial port, and its camera and controls on loopback."""

import asyncio
import os
import pty
import time
import tty
from collections.abc import Callable
from contextlib import suppress

import cv2
from aiohttp import web

from sim.rig.board.firmware import STEP_S
from sim.rig.faults import INPUTS
from sim.rig.rig import VirtualRig

FRAME_S = 1 / 30
JPEG_QUALITY = 85


async def _run_board(rig: VirtualRig, master: int) -> None:
    is_open, last = False, time.monotonic()
    while "port-vanish" not in rig.faults:
        await asyncio.sleep(STEP_S / 2)
        now = time.monotonic()
        replies, last = rig.advance(now - last), now
        was_open, is_open, data = is_open, True, b""
        try:
            data = b"" if "port-deaf" in rig.faults else os.read(master, 4096)
        except BlockingIOError:
            pass
        except OSError:  # how a pseudo-terminal says that nobody has it open
            is_open = False
        if is_open and not was_open:
            rig.firmware.port_opened()
        rig.firmware.receive(data)
        if is_open and replies:
            with suppress(OSError):
                os.write(master, replies)
    os.close(master)
    while True:  # the board runs on without its host
        await asyncio.sleep(STEP_S)
        now = time.monotonic()
        rig.advance(now - last)
        last = now


class _Camera:
    def __init__(self, rig: VirtualRig) -> None:
        self._rig = rig
        self._viewers: set[asyncio.Queue[bytes]] = set()

    def _jpeg(self, place: tuple[float, float, float]) -> bytes:
        frame = self._rig.frame(place, FRAME_S)
        return (
            b"" if frame is None else cv2.imencode(".jpg", frame, [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY])[1].tobytes()
        )

    def _deliver(self, jpeg: bytes) -> None:
        for viewer in self._viewers:
            if not viewer.full():
                viewer.put_nowait(jpeg)

    async def run(self) -> None:
        loop = asyncio.get_running_loop()
        while True:
            await asyncio.sleep(FRAME_S - loop.time() % FRAME_S)
            if self._viewers:
                due = loop.time() + self._rig.machine.camera_delay_s
                loop.call_at(due, self._deliver, await asyncio.to_thread(self._jpeg, self._rig.place))

    async def stream(self, request: web.Request) -> web.StreamResponse:
        response = web.StreamResponse(headers={"Content-Type": "multipart/x-mixed-replace; boundary=frame"})
        await response.prepare(request)
        frames: asyncio.Queue[bytes] = asyncio.Queue(2)
        self._viewers.add(frames)
        with suppress(ConnectionError):
            try:
                while "camera-unplug" not in self._rig.faults:
                    if jpeg := await frames.get():
                        head = b"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n" % len(jpeg)
                        await response.write(head + jpeg + b"\r\n")
            finally:
                self._viewers.discard(frames)
        response.force_close()
        return response


def _application(rig: VirtualRig, camera: _Camera) -> web.Application:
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
    # PUT, which a web page from elsewhere can't send without leave.
    application.router.add_put("/triangle/{side:left|right}", place_triangle)
    application.router.add_put(f"/{{action:press|release}}/{{name:{'|'.join(INPUTS)}}}", work_input)
    return application


async def serve(rig: VirtualRig, http_port: int, announce: Callable[[str, str], None], finished: asyncio.Event) -> None:
    """Call `announce(serial port, URL)` when ready, and run until `finished`."""
    cv2.setNumThreads(1)
    master, slave = pty.openpty()
    tty.setraw(slave)
    port = os.ttyname(slave)
    os.close(slave)
    os.set_blocking(master, False)
    camera = _Camera(rig)
    runner = web.AppRunner(_application(rig, camera), shutdown_timeout=0.05)
    await runner.setup()
    try:
        await web.TCPSite(runner, "127.0.0.1", http_port).start()
        announce(port, f"http://127.0.0.1:{runner.addresses[0][1]}")
        async with asyncio.TaskGroup() as group:
            tasks = [group.create_task(_run_board(rig, master)), group.create_task(camera.run())]
            await finished.wait()
            for task in tasks:
                task.cancel()
    finally:
        await runner.cleanup()
