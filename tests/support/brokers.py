"""Brokers, monitors and pretend robots, each on loopback."""

import asyncio
import getpass
import json
import socket
import subprocess
import sys
import time
import urllib.request
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import msgpack
import psutil

from controller.trials.telemetry import Telemetry
from controller.trials.watcher import FinishedTrial, LiveTick, Start
from evolver.monitor.broker.embedded import embedded_broker, free_port
from protocol.motion import wheels
from protocol.networks.machinery.plain import PlainNetwork
from protocol.rig.arena import Arena, Place
from protocol.rig.rig_file import load_rig
from protocol.telemetry.broker import parse_broker
from protocol.telemetry.link import Link
from protocol.telemetry.messages import new_sender, topic
from tests.support.common import FINDERS, ROOT, command, needs
from tests.support.interrupting import Interruptible
from tests.support.live_rig import DIRECT, wait_for

SECRET = "hunter2"
OPEN_TO_ALL = "listener {port} 127.0.0.1\nallow_anonymous true"


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def family(process):
    """On Windows, a virtual environment's Python only starts the real one."""
    parent = psutil.Process(process.pid)
    return [parent, *parent.children(recursive=True)]


def freeze(process):
    for member in family(process):
        member.suspend()


def thaw(process):
    for member in family(process):
        member.resume()


class BrokerProcess:
    """It can be frozen, killed and started again on the same port."""

    def __init__(self, kind, folder, config=OPEN_TO_ALL):
        self.port = free_port(0, 0, "")
        self.url = f"mqtt://127.0.0.1:{self.port}"
        self._command = command("tests.support.brokers", self.port)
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


class SecureBroker(BrokerProcess):
    """mosquitto with the deployed settings, a login, and certificates made as mosquitto-tls(7) says."""

    def __init__(self, folder):
        needs("mosquitto")
        for step in (
            "req -new -x509 -days 2 -extensions v3_ca -keyout ca.key -out ca.crt -nodes -subj /CN=authority",
            "genrsa -out server.key 2048",
            "req -out server.csr -key server.key -new -subj /CN=localhost",
            "x509 -req -in server.csr -CA ca.crt -CAkey ca.key -CAcreateserial -out server.crt -days 2",
        ):
            subprocess.run([needs("openssl"), *step.split()], cwd=folder, check=True, capture_output=True)
        login = [needs("mosquitto_passwd"), "-c", "-b", "gasnet.passwords", "me", f"{SECRET}/@"]
        subprocess.run(login, cwd=folder, check=True)
        config = (ROOT / "deploy" / "mosquitto.conf").read_text()
        for deployed, here in (
            ("\nlistener 1883", ""),
            ("#listener 8883", "listener {port} 127.0.0.1"),
            ("#certfile", "certfile"),
            ("#keyfile", "keyfile"),
            ("/etc/mosquitto/certs", str(folder)),
            ("/etc/mosquitto", str(folder)),
        ):
            config = config.replace(deployed, here)
        super().__init__("mosquitto", folder, config)
        self.trust = f"?ca={Path(folder, 'ca.crt')}"
        self.url = f"mqtts://me:{SECRET}%2F%40@localhost:{self.port}{self.trust}"


def publish(url, to, payload, *options):
    """Send one message with mosquitto_pub, which leaves as soon as it has."""
    arguments = [needs("mosquitto_pub"), "-h", "127.0.0.1", "-p", str(parse_broker(url).port), "-t", to, *options]
    subprocess.run([*arguments, "-s" if payload else "-n"], input=payload, check=True)


class Monitor:
    def __init__(self, folder, url=None, port=0, options=()):
        broker = ("--mqtt", url) if url else ("--broker-port", 0)
        words = ("evolver", "monitor", "--port", port, *broker, *options)
        self.process = Interruptible(*words, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
        self.page, self.url, recording = (self.process.stdout.readline().split()[1] for _ in range(3))
        self.recording = Path(folder, recording)
        wait_for(lambda: self.state()["connected"])

    def state(self):
        with DIRECT.open(f"{self.page}state") as response:
            return json.load(response)

    def robot(self, name, session=None):
        """The view of one run, or else of the name's latest."""
        named = [robot for robot in self.state()["robots"] if robot["name"] == name]
        return next((robot for robot in reversed(named) if session in (None, robot["session"])), {})

    def stop(self, name, session=None):
        query = urllib.parse.urlencode({"name": name, "session": session or self.robot(name)["session"]})
        origin = {"Origin": self.page.rstrip("/")}
        DIRECT.open(urllib.request.Request(f"{self.page}stop?{query}", method="POST", headers=origin)).close()

    def close(self):
        if self.process.returncode is None:
            thaw(self.process)
            self.process.interrupt()
            self.process.wait(timeout=30)
            self.said = self.process.stdout.read()


class PretendRobot:
    """The controller's own telemetry, fed with made-up ticks as fast as a test likes."""

    def __init__(self, name, url=None, record=None, genome=FINDERS[1]):
        self.said, self.stops, self.trial, self.step = [], [], 0, 0
        example = load_rig(ROOT / "deploy" / "rig.toml")
        axes = example.axes.model_copy(update={"clearance_mm": None})  # which would shift the scene
        self._arena = Arena(example.model_copy(update={"axes": axes}), genome.robot, genome.scene)
        self._brain = PlainNetwork(genome.kind, genome.network())
        self.telemetry = Telemetry(name, genome, self._arena, self.said.append)
        if record:
            self.telemetry.record(record)
        if url:
            self.telemetry.publish(parse_broker(url), lambda: self.stops.append(True))
        self.link = self.telemetry._link
        self.name = name
        self.session = self.telemetry._sender["session"]
        self._is_closed = False
        self.telemetry.begin()
        self.next_trial()

    @property
    def link_news(self):
        return [line for line in self.said if "this is run" not in line]

    def next_trial(self):
        if self.trial:
            self.telemetry.ended(FinishedTrial(self._start, "reached", Place(111, 380, 0), self.step / 10))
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
            tick = LiveTick(
                self.step, 0, pixels, [], state, tuple(map(float, wheels(state.output))), pose, False, 0.02, 1e-3, 3e-4
            )
            self.telemetry.ticked(tick)
            self.step += 1

    def close(self, reason="finished", **options):
        if not self._is_closed:
            self._is_closed = True
            self.telemetry.close(reason, **options)


class EarlyRobot:
    """What version 0.1.0 of the controller does: its status has fewer fields, and any stop for its name stops it."""

    def __init__(self, name, url):
        self.name = name
        self.session = new_sender(name)["session"]
        self.stops = []
        will = SimpleNamespace(
            topic=topic("robot", name, "status"), pack=lambda: self._status(False, "the connection was lost")
        )
        self.link = Link(parse_broker(url), lambda text: None, will, [topic("robot", name, "stop")], self._receive)
        self.beat()

    def _status(self, online, reason=""):
        sender = {"version": 1, "type": "status", "name": self.name, "session": self.session, "timestamp": time.time()}
        return msgpack.packb(sender | {"online": online, "reason": reason, "ticks": 0})

    def _receive(self, sent_to, payload, retained):
        if sent_to.endswith("/stop") and not retained:
            self.stops.append(True)

    def beat(self):
        self.link.keep(topic("robot", self.name, "status"), self._status(True))

    def close(self, reason="finished"):
        self.link.keep(topic("robot", self.name, "status"), self._status(False, reason))
        self.link.close()


def robot(*arguments, **options):
    return closing(PretendRobot(*arguments, **options))


async def _serve(port):
    async with embedded_broker(port):
        await asyncio.Event().wait()


if __name__ == "__main__":
    asyncio.run(_serve(int(sys.argv[1])))
