"""A virtual rig in its own process, in real time, and controllers run against it."""

import json
import subprocess
import time
import urllib.request
from pathlib import Path

from tests.support.common import FINDER_PATHS, command

DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def wait_for(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.005)
    return result


class LiveRig:
    def __init__(self, folder, *options):
        self.file, self._children = Path(folder, "virtual.toml"), []
        arguments = command("sim.rig", "--write-rig", self.file, "--exit-with-input", "--boot", 0.1, *options)
        self._process = subprocess.Popen(arguments, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
        self.port, self.camera, self._truth = (self._process.stdout.readline().split()[1] for _ in range(3))

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for process in (*self._children, self._process):
            process.kill()
            process.wait()

    def truth(self):
        with DIRECT.open(self._truth) as response:
            return json.load(response)

    def put(self, path):
        DIRECT.open(urllib.request.Request(self._truth.replace("state", path), method="PUT")).close()

    def at_rest(self):
        """The truth once the gantry has stood still for a while."""
        last = None
        while (now := self.truth())["moving"] or not last or now["odometer_mm"] != last["odometer_mm"]:
            last = now
            time.sleep(0.25)
        return now

    def start(self, *options, genome=FINDER_PATHS[0], program=None):
        arguments = command("controller", "--genome", genome, "--rig", self.file, "--seed", 1, *options)
        if program:
            arguments[1:3] = ["-c", f"{program}\nfrom controller.cli import main\nmain()"]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        self._children.append(subprocess.Popen(arguments, text=True, **pipes))
        return self._children[-1]
