"""Real processes, a real pseudo-terminal and a real stream, with something going wrong each time."""

import signal
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.live_rig import LiveRig, wait_for

SURVIVED, LOST, UNMOVED = "the position survived", "The position is lost", "Nothing moved"
BROKEN_STEP = "from protocol.networks.machinery.plain import Brain\nBrain.step = lambda *_: 1 / 0"

# The rig's options, what the message must say happened, and what it must say of the position.
FAULTS = {
    "stale camera": ("--fault camera-stall@0.5", "the camera is stale", SURVIVED),
    "frozen camera": ("--fault camera-freeze@0.5", "the camera is frozen", SURVIVED),
    "unplugged camera": ("--fault camera-unplug@0.5", "was unplugged", SURVIVED),
    "no camera": ("--fault camera-unplug@0", "the camera", UNMOVED),
    "vanished port": ("--fault port-vanish@0.5", "vanished", LOST),
    "deaf port": ("--fault port-deaf@0.5", "stopped answering", LOST),
    "mute port": ("--fault port-mute@0.5", "stopped answering", LOST),
    "garbled replies": ("--fault garble@0.5", "garbled", "position"),
    "reset": ("--fault reset@0.5", "the board was reset", LOST),
    "bumper": ("--fault bumper@0.5", "bumper was hit (ALARM:1)", LOST),
    "failed homing": ("--fault homing", "homing failed to find a switch", LOST),
    "slow rig": ("--set 110=5000", "set $110=9500", UNMOVED),
}
SIGNALS = {"Ctrl-C": signal.SIGINT, "SIGTERM": signal.SIGTERM, "kill": signal.SIGKILL}


def suffer(name, folder):
    with LiveRig(folder, *(FAULTS[name][0].split() if name in FAULTS else ())) as rig:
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
        names = ["exception", *FAULTS, *SIGNALS]
        return {name: pool.submit(suffer, name, tmp_path_factory.mktemp("rig")) for name in names}


@pytest.mark.parametrize("name", FAULTS)
def test_a_fault_stops_the_gantry_and_is_explained(outcomes, name):
    code, errors, truth = outcomes[name].result()
    _, cause, position = FAULTS[name]
    assert (code, errors.count("\n")) == (1, 1), errors
    assert cause in errors
    assert position in errors
    # The first start is over 900 mm away.
    assert truth["odometer_mm"] == 0 if position == UNMOVED else 0 < truth["odometer_mm"] < 350
    assert not truth["crashed"]


def test_an_exception_in_the_loop(outcomes):
    code, errors, truth = outcomes["exception"].result()
    assert (code, errors.count("\n"), truth["state"]) == (1, 1, "Idle")
    assert "ZeroDivisionError" in errors
    assert f"{SURVIVED}: x {truth['x_mm']:.0f} mm, y {truth['y_mm']:.0f} mm" in errors


@pytest.mark.parametrize("name", SIGNALS)
def test_a_signal_stops_the_gantry(outcomes, name):
    """How far it coasts is pinned on a virtual clock, in test_controller_motion.py."""
    code, errors, truth = outcomes[name].result()
    assert truth["state"] == "Idle"
    assert truth["odometer_mm"] < 350
    if name != "kill":
        assert code == 128 + SIGNALS[name]
        assert f"stopped by {name}. The gantry has stopped, and {SURVIVED}" in errors
