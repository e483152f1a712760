"""A virtual rig in its own process, in real time, and controllers run against it."""

import json
import subprocess
import sys
import time
import urllib.request
from pathlib import Path

from tests.support.common import FINDER_PATHS, command

DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))
# These options make a rig so small and quick that no drive takes long.
SMALL = ("--travel", 135, 85, "--target-y", 93, "--target-x", 37.5, 97.5, "--set", "112=9000", "--set", "25=30000")


def wait_for(condition, seconds=30):
    """Return the condition's first result that is true."""
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.005)
    return result


class LiveRig:
    """It writes its rig file into `folder`. `options` are those of `virtual-rig`."""

    def __init__(self, folder, *options):
        self.file = Path(folder, "virtual.toml")
        self._children = []
        arguments = command("sim.rig", "--write-rig", self.file, "--exit-with-input", "--boot", 0.1, *options)
        self._process = subprocess.Popen(arguments, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
        self.port = self._next_address()
        self.camera = self._next_address()
        self._truth = self._next_address()

    def _next_address(self):
        _label, address, *_ = self._process.stdout.readline().split()
        return address

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for process in (*self._children, self._process):
            process.kill()
            process.wait()

    def truth(self):
        """Return what someone standing beside the rig would see."""
        with DIRECT.open(self._truth) as response:
            return json.load(response)

    def put(self, path):
        """Do something to the rig, such as `press/hold-button`."""
        DIRECT.open(urllib.request.Request(self._truth.replace("state", path), method="PUT")).close()

    def at_rest(self):
        """Return the truth once the gantry has stood still for a while."""
        last = self.truth()
        while True:
            time.sleep(0.25)
            now = self.truth()
            if not now["moving"] and now["odometer_mm"] == last["odometer_mm"]:
                return now
            last = now

    def start(self, *options, genome=FINDER_PATHS[0], program=None):
        """Start a controller on this rig, and return its process. `program` is Python to run in it first."""
        arguments = ["--genome", genome, "--rig", self.file, "--seed", 1, *options]
        if program:
            script = f"{program}\nfrom controller.cli import main\nmain()"
            words = [sys.executable, "-c", script, *map(str, arguments)]
        else:
            words = command("controller", *arguments)
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        self._children.append(subprocess.Popen(words, text=True, **pipes))
        return self._children[-1]
