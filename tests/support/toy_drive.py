"""The smallest drive that fills the seam: an ideal machine with no board, no protocol and no inertia."""

import asyncio
from collections import deque

from controller.motion.drive import Drive
from controller.motion.track import Track
from controller.support.fault import Fault
from protocol.rig.arena import Place
from tests.support.virtual_time import STEP_S, Bench

HOME = Place(0.0, 0.0, 0.0)


class ToyMachine:
    """It works through its moves one by one, for as long as the event loop runs."""

    def __init__(self, place):
        self.place = place
        self.moves = deque()  # the end of each, and the seconds that it has left
        self.is_connected = True

    def run(self):
        seconds = STEP_S
        while self.moves and seconds > 0:
            end, left_s = self.moves.popleft()
            if left_s > seconds:
                self.moves.appendleft((end, left_s - seconds))
                end = self.place.towards(end, seconds / left_s)
            self.place = end
            seconds -= left_s
        asyncio.get_running_loop().call_later(STEP_S, self.run)


def shifted(place, offset, sign):
    return Place(*[value + sign * change for value, change in zip(place, offset, strict=True)])


class ToyDrive(Drive):
    coast_s = 0.4
    has_been_moved = False

    def __init__(self, machine):
        super().__init__()
        self._machine = machine
        self._track = None

    async def connect(self, say):
        return "toy"

    def findings(self, arena):
        return []

    async def prepare(self, arena):
        pass

    async def home(self):
        self.has_been_moved = True
        self._machine.moves.append((HOME, self.coast_s))
        while not await self.has_settled():
            pass
        return await self.zero(HOME)

    async def zero(self, place):
        self._corner = shifted(self._machine.place, place, -1)
        self._sent = place
        self._track = Track(place)
        return self._track

    def poll(self):
        if not self._machine.is_connected:
            self.tripwire.trip(Fault("the toy stopped answering"))
        elif self._track:
            self._track.note(shifted(self._machine.place, self._corner, -1), is_idle=not self._machine.moves)

    def send(self, seconds):
        queued_s = sum(left_s for _, left_s in self._machine.moves)
        if queued_s + seconds > self.coast_s:
            self._track.target = self._sent
            return False
        self.has_been_moved = True
        self._sent = self._track.target
        self._machine.moves.append((shifted(self._sent, self._corner, +1), seconds))
        return True

    async def has_settled(self):
        await asyncio.sleep(STEP_S)
        self.poll()
        self.tripwire.raise_if_tripped()
        return not self._machine.moves

    async def stop(self):
        if not self._machine.is_connected:
            return False
        self._machine.moves.clear()
        self.poll()
        if self._track:
            self._sent = self._track.place
        return True

    def close(self):
        pass

    @property
    def knows_place(self):
        return self._machine.is_connected


class ToyBench(Bench):
    """The virtual rig's camera and targets, carried by the toy. The rig's own board is never spoken to."""

    def __init__(self, machine="gantry", **changes):
        super().__init__(machine, **changes)
        self.toy = ToyMachine(Place(*self.rig.machine.start))

    @property
    def place(self):
        return self.toy.place

    def open_drive(self, settings):
        self.toy.run()
        self.start_camera()
        return ToyDrive(self.toy)

    def cut_the_cable(self):
        self.toy.is_connected = False
