"""A real controller process on a real pseudo-terminal, with a test at the keyboard."""

import os
import select
import subprocess
import sys
import time

import pytest

from tests.support.common import ROOT

CTRL_C = "\x03"
CTRL_S = "\x13"
CTRL_Q = "\x11"
# Makes the terminal the process's own, as a shell does, so that Ctrl-C and a hang-up reach it as signals.
_LOGIN = "import os; os.close(os.open(os.ttyname(0), os.O_RDWR)); from controller.cli import main; main()"


class Terminal:
    """`arguments` are the controller's. All that it has written is in `screen`."""

    def __init__(self, *arguments, stdout=None, cwd=ROOT):
        self._master, slave = pytest.importorskip("pty").openpty()
        self.screen = ""
        self._read_to = 0
        self.process = subprocess.Popen(
            [sys.executable, "-c", _LOGIN, *map(str, arguments)],
            stdin=slave,
            stdout=stdout or slave,
            stderr=slave,
            cwd=cwd,
            start_new_session=True,
        )
        os.close(slave)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()
        self.hang_up()

    def type(self, keys):
        """Press these keys."""
        os.write(self._master, keys.encode())

    def _read(self):
        """Add what has come to the screen. Return False once the process has gone."""
        try:
            if select.select([self._master], [], [], 0.05)[0]:
                self.screen += os.read(self._master, 65536).decode(errors="replace")
        except OSError:
            return False
        return True

    def expect(self, text, seconds=90):
        """Wait for this text to appear, after the last that was expected."""
        deadline = time.monotonic() + seconds
        while (found := self.screen.find(text, self._read_to)) < 0:
            assert self._read(), f"it ended without {text!r}: {self.screen[-1500:]}"
            assert time.monotonic() < deadline, f"no {text!r} in: {self.screen[-1500:]}"
        self._read_to = found + len(text)

    def answer(self, question, line):
        """Wait for a question, and type a line."""
        self.expect(question)
        self.type(f"{line}\n")

    def watch(self, seconds):
        """Read for this long, or until the process has gone."""
        deadline = time.monotonic() + seconds
        while time.monotonic() < deadline and self._read():
            pass

    def finish(self):
        """Read to the end, and return the exit code."""
        self.watch(90)
        return self.process.wait(timeout=10)

    def hang_up(self):
        """Close the terminal, as closing its window does."""
        if self._master is not None:
            os.close(self._master)
        self._master = None
