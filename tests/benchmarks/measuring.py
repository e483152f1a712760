"""The cost of a whole command."""

import os
import subprocess
import tempfile
import time


def cost(arguments, **environment):
    """Its seconds, and the peak megabytes of its largest process."""
    with tempfile.TemporaryFile() as errors:
        began = time.perf_counter()
        process = subprocess.Popen(arguments, env=os.environ | environment, stdout=subprocess.DEVNULL, stderr=errors)
        _, status, usage = os.wait4(process.pid, 0)
        errors.seek(0)
        assert status == 0, errors.read().decode()
    return time.perf_counter() - began, usage.ru_maxrss / 1024
