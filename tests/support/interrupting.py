"""Commands that a test can press Ctrl-C on, whatever the system."""

import signal
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.support.common import ON_WINDOWS, command

# Windows can't send Ctrl-C to one process alone. So there the command raises its own, once a file has appeared.
_OBLIGING = """
import os, runpy, signal, sys, threading, time

def watch(flag):
    while not os.path.exists(flag):
        time.sleep(0.005)
    os.remove(flag)
    signal.raise_signal(signal.SIGINT)

threading.Thread(target=watch, args=[sys.argv.pop(1)], daemon=True).start()
runpy.run_module(sys.argv.pop(1), run_name="__main__")
"""


class Interruptible(subprocess.Popen):
    """`words` are a command's module and its arguments."""

    def __init__(self, *words, **options):
        arguments = command(*words)
        if ON_WINDOWS:
            self._flag = Path(tempfile.mkdtemp(), "ctrl-c")
            arguments = [sys.executable, "-c", _OBLIGING, self._flag, *map(str, words)]
        super().__init__(arguments, text=True, **options)

    def interrupt(self):
        if ON_WINDOWS:
            self._flag.touch()
        else:
            self.send_signal(signal.SIGINT)
