"""Real processes, a real pseudo-terminal and a real stream, with something going wrong each time."""

import re
import signal
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.common import ON_WINDOWS, on_posix
from tests.support.live_rig import SMALL, LiveRig, wait_for

SURVIVED = "The gantry has stopped, and the position survived"
LOST = "The gantry has stopped. The position is lost"
UNCONFIRMED = "The board did not confirm the stop, but holds under 75 mm of moves. The position is lost"
UNMOVED = "Nothing moved"
BROKEN_STEP = "from protocol.networks.machinery.plain import PlainNetwork\nPlainNetwork.step = lambda *_: 1 / 0"

# The rig's options, what the message must say happened, and what it must say of the position.
# What noise does to the position depends on which bytes it hits, so that is in test_stopping.py, on a virtual clock.
FAULTS = {
    "stale camera": ("--fault camera-stall@0.5", "the camera is stale", SURVIVED),
    "frozen camera": ("--socket --fault camera-freeze@0.5", "the camera is frozen", SURVIVED),
    "unplugged camera": ("--fault camera-unplug@0.5", "was unplugged", SURVIVED),
    "no camera": ("--fault camera-unplug@0", "cannot be opened", UNMOVED),
    "vanished port": ("--fault port-vanish@0.5", "vanished", UNCONFIRMED),
    "deaf port": ("--fault port-deaf@0.5", "stopped answering", UNCONFIRMED),
    "mute port": ("--fault port-mute@0.5", "stopped answering", UNCONFIRMED),
    "reset": ("--fault reset@0.5", "the board was reset", LOST),
    "bumper": ("--fault bumper@0.5", "bumper was hit (ALARM:1)", LOST),
    "failed homing": ("--fault homing", "homing failed to find a switch", LOST),
    "slow rig": ("--set 110=5000", "set $110=9500", UNMOVED),
}
SIGNALS = {"Ctrl-C": signal.SIGINT, "SIGTERM": signal.SIGTERM, "kill": getattr(signal, "SIGKILL", None)}


def suffer(name, folder):
    options = FAULTS[name][0].split() if name in FAULTS else []
    if name == "exception":  # it comes in the first tick, so a small rig saves the long drive to the start
        options = SMALL
    with LiveRig(folder, *options) as rig:
        controller = rig.start(program=BROKEN_STEP if name == "exception" else None)
        if name in SIGNALS:
            wait_for(lambda: rig.truth()["odometer_mm"] > 120)
            controller.send_signal(SIGNALS[name])
        _, errors = controller.communicate(timeout=60)
        return controller.returncode, errors, rig.at_rest()


@pytest.fixture(scope="module")
def outcomes(tmp_path_factory):
    """These mostly wait, so a few run at once."""
    with ThreadPoolExecutor(3) as pool:
        names = ["exception", *FAULTS, *([] if ON_WINDOWS else SIGNALS)]
        return {name: pool.submit(suffer, name, tmp_path_factory.mktemp("rig")) for name in names}


def assert_gives_the_true_place(errors, truth):
    x, y = re.search(rf"{SURVIVED}: x (\S+) mm, y (\S+) mm", errors).groups()
    assert (float(x), float(y)) == pytest.approx((truth["x_mm"], truth["y_mm"]), abs=0.51)


@pytest.mark.parametrize("name", FAULTS)
def test_a_fault_stops_the_gantry_and_is_explained(outcomes, name):
    code, errors, truth = outcomes[name].result()
    _, cause, position = FAULTS[name]
    assert (code, errors.count("\n")) == (1, 1), errors
    assert cause in errors
    assert position in errors
    if position == SURVIVED:
        assert_gives_the_true_place(errors, truth)
    if position == UNMOVED:
        assert truth["odometer_mm"] == 0
    else:
        assert 0 < truth["odometer_mm"] < 350  # the first start is over 900 mm away
    assert not truth["crashed"]


def test_an_exception_in_the_loop(outcomes):
    code, errors, truth = outcomes["exception"].result()
    assert (code, errors.count("\n"), truth["state"]) == (1, 1, "Idle")
    assert "ZeroDivisionError" in errors
    assert_gives_the_true_place(errors, truth)


@on_posix
@pytest.mark.parametrize("name", SIGNALS)
def test_a_signal_stops_the_gantry(outcomes, name):
    """How far it coasts is pinned on a virtual clock, in test_stopping.py."""
    code, errors, truth = outcomes[name].result()
    assert truth["state"] == "Idle"
    assert truth["odometer_mm"] < 350
    if name != "kill":
        assert code == 128 + SIGNALS[name]
        assert f"stopped by {name}. {SURVIVED}" in errors
        assert_gives_the_true_place(errors, truth)
