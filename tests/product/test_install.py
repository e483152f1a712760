"""The built wheel, away from the checkout."""

import os
import subprocess
import sys
import zipfile

from tests.support.common import FINDER_PATHS, ROOT, command


def test_the_wheel_evolves_and_recompiles_once_after_an_edit(tmp_path):
    subprocess.run([sys.executable, "-m", "build", "-wn", "-o", tmp_path, ROOT], check=True, capture_output=True)
    site = tmp_path / "site"
    zipfile.ZipFile(next(tmp_path.glob("*.whl"))).extractall(site)

    def evolver(*arguments):
        env = os.environ | {"PYTHONPATH": str(site)}
        done = subprocess.run(command("evolver", *arguments), cwd=tmp_path, env=env, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout, "Compiling" in done.stderr

    assert evolver("run", "--generations", 1)[1]
    assert (tmp_path / "best.msgpack").exists()
    before, compiled = evolver("evaluate", FINDER_PATHS[0])
    assert not compiled

    # Numba by itself misses an edit to a function in another file than the kernel's.
    law = site / "protocol" / "motion.py"
    law.write_text(law.read_text().replace("(right - left)", "(left - right)"))
    after, compiled = evolver("evaluate", FINDER_PATHS[0])
    assert compiled
    assert after != before
    assert evolver("evaluate", FINDER_PATHS[0]) == (after, False)
