"""The built wheel, away from the checkout."""

import os
import subprocess
import sys
import zipfile

from tests.support.common import FINDER_PATHS, ROOT, command

# A small kernel of the evolver, which calls `sim/random.py`.
SHUFFLE = """
from evolver.search.methods.paper import _sites
from sim.engine.compile import on_first_compile
from sim.random import stream

with on_first_compile(lambda: print("Compiling")):
    print(_sites(5, stream(0)).tolist())
"""


def test_the_wheel_evolves_and_recompiles_once_after_an_edit(tmp_path):
    subprocess.run([sys.executable, "-m", "build", "-wn", "-o", tmp_path, ROOT], check=True, capture_output=True)
    site = tmp_path / "site"
    zipfile.ZipFile(next(tmp_path.glob("*.whl"))).extractall(site)

    def output(arguments):
        env = os.environ | {"PYTHONPATH": str(site)}
        done = subprocess.run(arguments, cwd=tmp_path, env=env, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout + done.stderr

    assert "Compiling" in output(command("evolver", "run", "--generations", 1))
    assert (tmp_path / "best.msgpack").exists()
    assert "Compiling" not in output(command("evolver", "evaluate", FINDER_PATHS[0], "--trials", 16))
    for page_file in (
        "drawing/draw.js",
        "report/report.html",
        "tasks/gantry/report/replay.js",
        "standalone/brain.h.jinja",
    ):
        assert (site / "evolver" / page_file).is_file()

    # Numba by itself misses an edit to a function in another file than the kernel's.
    shuffle = [sys.executable, "-c", SHUFFLE]
    before = output(shuffle).splitlines()[-1]
    callee = site / "sim" / "random.py"
    callee.write_text(callee.read_text().replace("0xBF58476D1CE4E5B9", "0xBF58476D1CE4E5BB"))
    notice, after = output(shuffle).splitlines()
    assert (notice, after != before) == ("Compiling", True)
    assert output(shuffle).splitlines() == [after]
