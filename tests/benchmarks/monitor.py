"""Ten robots at 100 Hz through mosquitto into the monitor: `python -m tests.benchmarks.monitor [SECONDS]`."""

import sys
import tempfile
import time
from contextlib import ExitStack, closing

import psutil

from protocol.telemetry.recording import read_recording
from tests.support.brokers import BrokerProcess, Monitor, robot
from tests.support.live_rig import wait_for

ROBOTS, HZ, TICKS_PER_TRIAL = 10, 100, 1000


def main(seconds=120):
    with tempfile.TemporaryDirectory() as folder, closing(BrokerProcess("mosquitto", folder)) as broker:
        with closing(Monitor(folder, broker.url)) as monitor, ExitStack() as stack:
            robots = [stack.enter_context(robot(f"robot {number}", broker.url)) for number in range(ROBOTS)]
            wait_for(lambda: len(monitor.state()["robots"]) == ROBOTS)
            process, megabytes, began = psutil.Process(monitor.process.pid), [], time.monotonic()
            process.cpu_percent()
            for tick in range(1, seconds * HZ + 1):
                time.sleep(max(0, began + tick / HZ - time.monotonic()))
                for one in robots:
                    one.tick()
                    if tick % TICKS_PER_TRIAL == 0:
                        one.next_trial()
                if tick % HZ == 0:
                    monitor.state()
                    megabytes.append(process.memory_info().rss / 2**20)
            print(f"sent for {time.monotonic() - began:.1f} s; the monitor used {process.cpu_percent():.0f}% of a core")
            stack.close()
            wait_for(lambda: not any(one["online"] for one in monitor.state()["robots"]))
        ticks = sum(message.type == "tick" for message in read_recording(monitor.recording, print))
    print(f"recorded {ticks:,} of {ROBOTS * seconds * HZ:,} ticks")
    print(f"resident: {megabytes[len(megabytes) // 10]:.1f} MB after a tenth, {megabytes[-1]:.1f} MB at the end")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
