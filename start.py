#!/usr/bin/env python3
"""Run a command of this project, setting up `.venv` first if need be.

python3 start.py evolver run
python3 start.py pytest
"""

import os
import shlex
import shutil
import signal
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
BIN = VENV / ("Scripts" if os.name == "nt" else "bin")
USER_COMMANDS = ("evolver", "controller", "virtual-rig")
NEVER_COMPILED = "opencv-python-headless,numba,llvmlite"  # each would take hours, or fail


def install(extras: str) -> None:
    """Install the project with these extras, unless that is done and pyproject.toml is unchanged."""
    stamp, wanted = VENV / f"installed{extras}", f"{ROOT}\n{(ROOT / 'pyproject.toml').read_text('utf-8')}"
    if stamp.exists() and stamp.read_text("utf-8") == wanted:
        return
    print(f"Installing into {VENV}. That takes a minute, the first time only.", file=sys.stderr)
    try:
        if not shutil.which("pip", path=BIN):
            venv.create(VENV, with_pip=True, symlinks=os.name != "nt")
        pip = [str(BIN / "python"), "-m", "pip", "install", "--quiet", "--disable-pip-version-check"]
        pip += ["--prefer-binary", "--only-binary", NEVER_COMPILED]
        subprocess.run([*pip, "--editable", f".{extras}"], cwd=ROOT, stdout=sys.stderr, check=True)
    except (subprocess.CalledProcessError, OSError):
        sys.exit("start.py: the install failed. It needs the network, macOS 13 on a Mac, and python3-venv on Debian.")
    stamp.write_text(wanted, "utf-8")


def main(arguments: list[str]) -> None:
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit("start.py: Python 3.11 or newer is needed")
    if not arguments or arguments[0].startswith("-"):
        sys.exit(__doc__)
    needs_compiler = os.name != "nt" and not shutil.which("cc")
    install("" if arguments[0] in USER_COMMANDS else "[dev,compiler]" if needs_compiler else "[dev]")
    program = shutil.which(arguments[0], path=BIN)
    if not program:
        sys.exit(f"start.py: no command named {arguments[0]!r}; try {', '.join(USER_COMMANDS)}")
    if os.name == "nt":
        os.environ["GASNET_LAUNCHER"] = subprocess.list2cmdline(["python", sys.argv[0]])
        # Windows has no exec, and tells both programs of Ctrl-C. This one only waits for the other.
        for number in (signal.SIGINT, signal.Signals["SIGBREAK"]):
            signal.signal(number, lambda number, frame: None)
        sys.exit(subprocess.call([program, *arguments[1:]]))
    os.environ["GASNET_LAUNCHER"] = shlex.join(["python3", sys.argv[0]])
    os.execv(program, [program, *arguments[1:]])


if __name__ == "__main__":
    main(sys.argv[1:])
