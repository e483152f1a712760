"""A two-wheeled robot in a pen, which speaks as two_wheeler.ino does. It shares no code with the example's task.

Unlike that sketch, it drives on for ever without orders, so that a missing stop shows.
"""

import cmath
import math
import threading
import time

from protocol.system.devices import HAS_PSEUDO_TERMINALS
from sim.rig.board.ports import SocketEnd, TerminalEnd

PEN = (1700, 1600)
POST, POST_RADIUS = 850 + 750j, 200
BODY, TRACK = 65, 110
TOP_SPEEDS = (190, 210)
LAG_S = 0.12


def along_ray(start, direction):
    """The distance to whatever a ray meets first."""
    found = []
    for place, step, size in zip((start.real, start.imag), (direction.real, direction.imag), PEN, strict=True):
        if step:
            found.append(((size if step > 0 else 0) - place) / step)
    post = (POST - start) / direction
    if post.real > 0 and abs(post.imag) < POST_RADIUS:
        found.append(post.real - math.sqrt(POST_RADIUS**2 - post.imag**2))
    return min(found)


class TwoWheeler:
    def __init__(self, place=400 + 400j, heading=math.pi):
        self._port = TerminalEnd() if HAS_PSEUDO_TERMINALS else SocketEnd()
        self.address = self._port.address
        self.place, self.heading = place, heading
        self.power, self.speeds = [0, 0], [0.0, 0.0]
        self.odometer_mm, self.least_gap_mm = 0.0, math.inf
        self._is_on = True
        self._thread = threading.Thread(target=self._run)

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._is_on = False
        self._thread.join()
        self._port.close()

    def _move(self, seconds):
        for wheel, top in enumerate(TOP_SPEEDS):
            self.speeds[wheel] += (top * self.power[wheel] / 100 - self.speeds[wheel]) * min(seconds / LAG_S, 1)
        left, right = self.speeds
        self.heading += (right - left) / TRACK * seconds
        self.place += cmath.rect((left + right) / 2 * seconds, self.heading)
        self.odometer_mm += (left + right) / 2 * seconds
        x, y = self.place.real, self.place.imag
        gap = min(x, y, PEN[0] - x, PEN[1] - y, abs(self.place - POST) - POST_RADIUS) - BODY
        self.least_gap_mm = min(self.least_gap_mm, gap)

    def _obey(self, line):
        if line == b"?":
            rays = [cmath.rect(1, self.heading + math.radians(degrees)) for degrees in (45, 0, -45)]
            self._port.write(b"%d %d %d\n" % tuple(along_ray(self.place, ray) - BODY for ray in rays))
        else:
            self.power = list(map(int, line.split()))

    def _run(self):
        unread, last = b"", time.perf_counter()
        while self._is_on:
            time.sleep(0.002)
            now = time.perf_counter()
            self._move(now - last)
            last = now
            *lines, unread = (unread + (self._port.read() or b"")).split(b"\n")
            for line in lines:
                self._obey(line)
