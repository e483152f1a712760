"""The controller beside an empty asyncio loop: `python -m tests.benchmarks.controller HZ [SECONDS] [mqtt]`.

With `mqtt`, it publishes to a mosquitto that is in turn absent, working, frozen, working, and killed.
"""

import asyncio
import json
import signal
import sys
import tempfile
import threading
import time
from pathlib import Path

import numpy as np

from controller.support.clock import Histogram, Ticker
from tests.support.brokers import BrokerProcess
from tests.support.common import built_genome
from tests.support.live_rig import LiveRig

# Runs inside the controller's process, and notes each tick's time and the resident memory.
PROBE = """
import atexit, json, os, sys
from controller.trials.display import Display
from controller.safety.session import Session
async def stay(self): pass
Session.park = stay  # unwinding a hundred turns would take minutes
marks = []
def ticked(self, tick):
    if tick.number % {hz} == 0:
        pages = int(open("/proc/self/statm").read().split()[1])
        marks.append((tick.time - tick.number / {hz}, pages * os.sysconf("SC_PAGE_SIZE") / 2**20))
    shown(self, tick)
shown = Display.ticked
Display.ticked = ticked
atexit.register(lambda: print(json.dumps(marks)))
"""


def busy_genome(hz):
    """Build twenty nodes that pruning can't remove. They only hold a motor off, so it spins and meets no wall."""
    wired = {"R_p": 100, "extent_p": 100, "vis_in": 1, "vis_r": 60, "TE": 1, "bias": 100, "rec": 1}
    hidden = [wired | {"x": 15 + 6 * (n % 4), "y": 15 + 6 * (n // 4), "vis_theta": 6 * n} for n in range(16)]
    genome = built_genome({"bias": 100}, {"index0": 20}, {}, {"bias": 100}, *hidden)
    assert len(genome.network().nodes) == 20
    return genome.model_copy(update={"robot": genome.robot.model_copy(update={"tick_hz": hz})})


async def empty_loop(hz, process):
    """Tick with no work until the process ends, and return how late the ticks were."""
    ticker = Ticker(1 / hz)
    lateness = Histogram()
    while process.poll() is None:
        deadline = await ticker.next()
        lateness.add(asyncio.get_running_loop().time() - deadline)
    return lateness.summary()


def seconds_to_ready(rig, genome):
    """Time a controller from its start until it begins to home."""
    began = time.perf_counter()
    process = rig.start(genome=genome)
    while "Homing" not in process.stdout.readline():
        assert process.poll() is None
    ready = time.perf_counter() - began
    process.terminate()
    process.communicate()
    return ready


def mistreat(broker, seconds):
    """Leave the broker absent, working, frozen, working, killed and working, each for a sixth of the time."""
    spell_s = seconds / 6
    broker.close()
    time.sleep(spell_s)
    broker.start()
    for signal_number in (signal.SIGSTOP, signal.SIGCONT, signal.SIGKILL):
        time.sleep(spell_s)
        broker.process.send_signal(signal_number)
    time.sleep(spell_s)
    broker.start()
    time.sleep(spell_s + 15)  # the controller also homes and drives to its start
    broker.close()


def main(hz, seconds=600, with_mqtt=False):
    """Run one long trial, and print its timing, its drift and its memory."""
    with tempfile.TemporaryDirectory() as folder, LiveRig(folder, "--boot", 0, "--set", "21=0") as rig:
        genome = Path(folder, "busy.msgpack")
        genome.write_bytes(busy_genome(hz).pack())
        rig.file.write_text(rig.file.read_text().replace("3600.0", "100000.0"))
        print(f"ready in {np.median([seconds_to_ready(rig, genome) for _ in range(3)]):.2f} s")
        options = ["--ticks", hz * seconds, "--json"]
        if with_mqtt:
            broker = BrokerProcess("mosquitto", folder)
            threading.Thread(target=mistreat, args=(broker, seconds)).start()
            options += ["--mqtt", broker.url]
        process = rig.start(*options, genome=genome, program=PROBE.format(hz=hz))
        print("empty loop, lateness in ms:", asyncio.run(empty_loop(hz, process)))
        report, marks = map(json.loads, process.stdout.read().splitlines())
    print("controller:", report["timing"], report["results"][0]["outcome"])
    offsets, megabytes = np.transpose(marks)
    tenth = max(1, len(marks) // 10)
    drift_s = np.median(offsets[-tenth:]) - np.median(offsets[:tenth])
    print(f"drift from the first tenth to the last: {1000 * drift_s:.2f} ms")
    print(f"resident: {megabytes[tenth]:.1f} MB at a tenth, {megabytes.max():.1f} at most, {megabytes[-1]:.1f} last")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:3]), with_mqtt="mqtt" in sys.argv)
