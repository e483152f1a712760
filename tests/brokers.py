"""Brokers, monitors and pretend robots, each on loopback."""

import asyncio
import getpass
import json
import signal
import socket
import subprocess
import sys
import urllib.request
from contextlib import closing
from pathlib import Path

from controller.arena import Arena, Place
from controller.rig_file import load_rig
from controller.telemetry import Telemetry
from controller.watcher import Result, Start, Tick
from evolver.monitor.embedded import embedded_broker, free_port
from protocol.broker import parse_broker
from protocol.motion import wheels
from protocol.networks.brain import Brain
from tests.live_rig import DIRECT, wait_for
from tests.support import FINDERS, ROOT, command, needs


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


class BrokerProcess:
    """It can be frozen, killed and started again on the same port."""

    def __init__(self, kind, folder, config="listener {port} 127.0.0.1\nallow_anonymous true"):
        self.port = free_port(0, 0, "")
        self.url = f"mqtt://127.0.0.1:{self.port}"
        self._command = command("tests.brokers", self.port)
        if kind == "mosquitto":
            Path(folder, "mosquitto.conf").write_text(f"user {getpass.getuser()}\n{config.format(port=self.port)}\n")
            self._command = [needs("mosquitto"), "-c", Path(folder, "mosquitto.conf")]
        self.start()

    def start(self):
        self.process = subprocess.Popen(self._command, cwd=ROOT, stderr=subprocess.DEVNULL)
        wait_for(lambda: is_listening(self.port))

    def close(self):
        self.process.kill()
        self.process.wait()


class Monitor:
    def __init__(self, folder, url=None):
        broker = ("--mqtt", url) if url else ("--broker-port", 0)
        arguments = command("evolver", "monitor", "--port", 0, *broker)
        self.process = subprocess.Popen(
            arguments, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
        )
        self.page, self.url, recording = (self.process.stdout.readline().split()[1] for _ in range(3))
        self.recording = Path(folder, recording)
        wait_for(lambda: self.state()["connected"])

    def state(self):
        with DIRECT.open(f"{self.page}state") as response:
            return json.load(response)

    def robot(self, name):
        return next((robot for robot in self.state()["robots"] if robot["name"] == name), {})

    def stop(self, name):
        address = f"{self.page}stop?name={urllib.parse.quote(name, safe='')}"
        DIRECT.open(urllib.request.Request(address, method="POST", headers={"Origin": self.page.rstrip("/")})).close()

    def close(self):
        self.process.send_signal(signal.SIGINT)
        self.process.wait(timeout=30)
        self.said = self.process.stdout.read()


class PretendRobot:
    """The controller's own telemetry, fed with made-up ticks as fast as a test likes."""

    def __init__(self, name, url=None, record=None, genome=FINDERS[1]):
        self.said, self.stops, self.trial, self.step = [], [], 0, 0
        self._arena = Arena(load_rig(ROOT / "deploy" / "rig.toml"), genome.robot, genome.scene)
        self._brain = Brain(genome.kind, genome.network())
        self.telemetry = Telemetry(name, genome, self._arena, self.said.append)
        if record:
            self.telemetry.record(record)
        if url:
            self.telemetry.publish(parse_broker(url), lambda: self.stops.append(True))
        self.link = self.telemetry._link
        self.telemetry.begin()
        self.next_trial()

    def next_trial(self):
        if self.trial:
            self.telemetry.ended(Result(self._start, "reached", Place(111, 380, 0), self.step / 10))
        self.trial, self.step = self.trial + 1, 0
        self._start = Start(self.trial, "left", Place(200, 200, 0))
        self._brain.reset()
        self.telemetry.started(self._start)

    def tick(self, count=1):
        for _ in range(count):
            pixels = [(self.step * 7 + 13 * place) % 29 / 29 for place in range(len(self._brain.network.sensors))]
            state, pose = (
                self._brain.step(pixels),
                self._arena.pose(Place(200 - self.step % 99, 200 + self.step % 99, 30)),
            )
            tick = Tick(
                self.step, 0, pixels, [], state, tuple(map(float, wheels(state.output))), pose, False, 0.02, 1e-3, 3e-4
            )
            self.telemetry.ticked(tick)
            self.step += 1

    def close(self):
        self.telemetry.close("finished")


def robot(*arguments, **options):
    return closing(PretendRobot(*arguments, **options))


async def _serve(port):
    async with embedded_broker(port):
        await asyncio.Event().wait()


if __name__ == "__main__":
    asyncio.run(_serve(int(sys.argv[1])))
