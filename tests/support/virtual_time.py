"""The controller wired straight to the virtual rig, on a clock that jumps. Fast, and the same every time."""

import asyncio
import selectors
from collections import deque
from dataclasses import replace

import numpy as np

from controller.motion.grbl.drive import GrblDrive
from controller.motion.grbl.setup.waking import wake
from controller.motion.grbl.wire.board import Board
from controller.safety.session import Devices, Session
from controller.support.tripwire import Tripwire
from controller.trials.series import TrialSeries
from controller.trials.telemetry import Telemetry
from controller.vision.camera import Frame, Repetition, following
from protocol.rig.arena import Arena
from protocol.rig.rig_file import RigFile
from protocol.support.errors import UserError
from protocol.support.settings import overlay
from sim.rig.machine import MACHINES
from sim.rig.rig import VirtualRig
from sim.rig.server import FRAME_S
from tests.support.common import built_genome

STEP_S = 0.004
FORWARD = built_genome({"bias": 100}, {"bias": 100})
SPIN = built_genome({"bias": 100}, {}, {}, {"bias": 100})
TUNED_PLOTTER = {1: 255, 10: 19, 11: 0.5, 122: 120.0}
FIRMWARES = ["grbl", "grblhal", "fluidnc"]
LOST = "The position is lost"


class JumpingLoop(asyncio.SelectorEventLoop):
    """Whenever this loop would wait, its clock jumps ahead instead."""

    def __init__(self):
        self.now = 0.0
        loop = self

        class Selector(selectors.DefaultSelector):
            def select(self, timeout=None):
                loop.now += timeout or 0
                return []

        super().__init__(Selector())
        self._clock_resolution = 1e-9  # Windows' 16 ms would run timers early, and the clock would never move

    def time(self):
        return self.now


def run(coroutine):
    """Run a coroutine on the virtual clock."""
    with asyncio.Runner(loop_factory=JumpingLoop) as runner:
        return runner.run(coroutine)


class LazyFrame(Frame):
    """This frame holds a function in place of its image, so that only the frames that are looked at get drawn."""

    @property
    def image(self):
        draw = self[0]
        return draw()


def _is_mostly_clipped(image):
    samples = image[::16, ::16]
    return np.count_nonzero((samples == 0) | (samples == 255)) > samples.size / 2


class Bench:
    """It stands in for the port, the camera and the operator."""

    is_terminal = False
    is_remote = False
    answers = None  # the operator's, in order; without them, the operator does the right thing
    rig_path = None  # set it to have the gantry's place remembered

    def __init__(self, machine="gantry", faults=None, settings=None, seed=0, **changes):
        """`machine` is a `Machine`, or the name of one."""
        chosen = MACHINES[machine] if isinstance(machine, str) else machine
        built = replace(chosen, **changes).with_settings(settings or {})
        self.rig = VirtualRig(built, faults or {}, seed)
        self.file = self.rig.rig_file("port", "http://rig")
        del self.file["version"], self.file["targets"]["swap_url"]
        self.frame = None
        self.trouble = None
        self._is_blind = True
        self._frames_may_repeat = True
        self.notes = []
        self.said = []  # to the operator
        self.written = []  # to the board
        self.corrupt = lambda replies: replies  # replace it to change what the board says

    @property
    def place(self):
        """This is where the gantry truly is."""
        return self.rig.place

    def cut_the_cable(self):
        """Let nothing more from the board reach the controller."""
        self.rig.faults.add("port-mute")

    def session(self, genome, **changes):
        """Make a session on this bench. `changes` are sections to lay over the rig file."""
        self._is_blind = not genome.network().sensors.size
        arena = Arena(RigFile(**overlay(self.file, changes)), genome.robot, genome.scene)
        return Session(arena, self, self.rig_path, Devices(self.open_drive, lambda settings: self))

    def open_drive(self, settings):
        """Make a drive, with this bench for its port."""
        return GrblDrive(self)

    def wake(self, then=None):
        """Return the board and its configuration. `then` is awaited with both, while it is still connected."""

        async def connect():
            board = Board(self, Tripwire())
            configuration = await wake(board, self.say)
            if then:
                await then(board, configuration)
            return board, configuration

        return run(connect())

    def record(self, path, genome, count, changes=None, **options):
        """Run trials into a recording, and return its path."""
        session = self.session(genome, **(changes or {}))
        telemetry = Telemetry("rig", genome, session.arena, self.say)
        telemetry.record(path)
        telemetry.begin()
        run(session.run(TrialSeries(genome, count, 1, watchers=[telemetry], **options).run))
        telemetry.close("finished")
        return path

    def listen(self, on_data, on_fault):
        loop = asyncio.get_running_loop()

        def step():
            if replies := self.rig.advance(STEP_S):
                on_data(self.corrupt(replies))
            loop.call_later(STEP_S, step)

        self.rig.firmware.port_opened()
        step()
        self.start_camera()

    def start_camera(self):
        """Take a frame at regular times, from wherever the gantry is."""
        loop = asyncio.get_running_loop()

        def expose():
            if self._is_blind:
                # For a genome with no pixels, any changing picture will do.
                image = np.full((120, 160), round(loop.time() / FRAME_S) % 256, np.uint8)
                loop.call_later(self.rig.machine.camera_delay_s, self._deliver, image)
            elif latent := self.rig.expose(self.place, FRAME_S):
                loop.call_later(self.rig.machine.camera_delay_s, self._deliver_undrawn, latent)
            loop.call_later(FRAME_S, expose)

        self.frame = None
        expose()

    def _deliver(self, image):
        self.frame = following(self.frame, image, asyncio.get_running_loop().time())

    def _deliver_undrawn(self, latent):
        """Noise makes each frame differ from the last, so only a frozen or clipped one is drawn to be compared."""

        def draw():
            self._frames_may_repeat = _is_mostly_clipped(latent.pixels)
            return latent.pixels

        if self._frames_may_repeat or "camera-freeze" in self.rig.faults:
            self._deliver(draw())
        else:
            now = asyncio.get_running_loop().time()
            self.frame = LazyFrame(draw, now, now, Repetition(now))

    def write(self, data):
        self.written.append(data)
        self.rig.firmware.receive(data)

    def close(self):
        pass

    def say(self, text):
        self.said.append(text)

    show = say

    async def ask(self, question):
        self.said.append(question)
        if self.answers is not None:
            if not self.answers:
                raise UserError("the input has ended")
            return self.answers.pop(0)
        if "Put the triangle" in question:
            self.rig.renderer.triangle_side = "left" if "left" in question else "right"
            return ""
        for name, value in zip(("x", "y", "turn"), self.place, strict=True):
            if abs(value) > 0.5:
                return f"{name} {-round(value)}"
        return "zero"


class RemoteBench(Bench):
    """A bench whose board is on a network. Bytes take `delays_s` to get there, and to come back."""

    is_remote = True

    def __init__(self, delays_s, **options):
        super().__init__(**options)
        self.delays_s = delays_s

    def _delayed(self, deliver, delay_s):
        """Timers that are due at once may run in any order, so each delivers the oldest bytes."""
        waiting = deque()

        def send(data):
            waiting.append(data)
            asyncio.get_running_loop().call_later(delay_s, lambda: deliver(waiting.popleft()))

        return send

    def listen(self, on_data, on_fault):
        self.write = self._delayed(super().write, self.delays_s[0])
        super().listen(self._delayed(on_data, self.delays_s[1]), on_fault)


def drive(bench, genome, count=1, seed=1, changes=None, **options):
    """Run trials on the bench, and return their report."""
    trials = TrialSeries(genome, count, seed, **options)
    run(bench.session(genome, **(changes or {})).run(trials.run))
    return trials.report(judged=True)


def jogs(bench):
    """Return every jog that was written to the board."""
    return [data.decode() for data in bench.written if data.startswith(b"$J")]


def survived_at(place):
    """Return the words with which a stop must give this place."""
    x, y, _ = place
    return f"The gantry has stopped, and the position survived: x {x:.0f} mm, y {y:.0f} mm"


def at_rate(genome, hz):
    """Return the genome with another tick rate."""
    return genome.model_copy(update={"robot": genome.robot.model_copy(update={"tick_hz": hz})})


def interrupted(bench, genome, after_mm, act):
    """Call `act(session)` once the gantry has gone so far. Return the error, and the distance from then on."""
    session = bench.session(genome)

    def odometer_mm():
        return bench.rig.firmware.carriage.odometer_mm

    async def scenario():
        running = asyncio.create_task(session.run(TrialSeries(genome, 1, 2).run))
        while odometer_mm() < after_mm:
            assert not running.done()
            await asyncio.sleep(0.001)
        acted_at_mm = odometer_mm()
        act(session)
        [error] = await asyncio.gather(running, return_exceptions=True)
        await asyncio.sleep(3)
        return error, odometer_mm() - acted_at_mm

    return run(scenario())
