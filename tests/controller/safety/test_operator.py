"""An operator's slips, on a real terminal, with real processes."""

import json
import signal
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.common import FINDER_PATHS
from tests.support.live_rig import SMALL, LiveRig, wait_for
from tests.support.terminal import CTRL_C, CTRL_Q, CTRL_S, Terminal

TUNING = ("--set", "1=255", "--set", "10=3", "--set", "11=0.5", "--set", "122=500")
SMALL_PLOTTER = ("--machine", "plotter", *SMALL, *TUNING)


def run_on(rig, *options, **terminal):
    return Terminal("--genome", FINDER_PATHS[0], "--rig", rig.file, "--seed", 2, *options, **terminal)


def without_swapping(rig):
    rig.file.write_text(rig.file.read_text().replace("swap_url", "# swap_url"))


def an_early_enter_answers_no_prompt(folder):
    with LiveRig(folder, *SMALL) as rig:
        without_swapping(rig)
        with run_on(rig, "--trials", 2, "--ticks", 10) as terminal:
            terminal.answer("on the left as you face", "")
            terminal.answer("Trial 1 of 2", "")
            terminal.expect("on the right as you face")
            terminal.watch(1.5)
            assert "Trial 2" not in terminal.screen
            terminal.type("\n")
            assert terminal.finish() == 0


def an_enter_on_a_paused_terminal_answers_no_unseen_prompt(folder):
    with LiveRig(folder, *SMALL) as rig:
        without_swapping(rig)
        with run_on(rig, "--ticks", 10) as terminal:
            terminal.expect("Homing")
            terminal.type(CTRL_S)
            wait_for(lambda: rig.truth()["odometer_mm"] > 50)
            before = rig.at_rest()
            terminal.type("\n")
            time.sleep(1)
            terminal.type(CTRL_Q)
            terminal.expect("press Enter")
            terminal.watch(1)
            assert "Trial 1" not in terminal.screen
            assert rig.truth() == before


def a_prompt_is_seen_even_if_the_output_goes_to_a_file(folder):
    with LiveRig(folder, *SMALL_PLOTTER) as rig, (folder / "log").open("w") as log, run_on(rig, stdout=log) as terminal:
        terminal.answer("type `zero`", "what?")
        terminal.expect("and a number")


def zero_after_ctrl_c_is_challenged_and_back_finds_the_corner(folder):
    with LiveRig(folder, *SMALL_PLOTTER) as rig:
        with run_on(rig) as terminal:
            terminal.answer("type `zero`", "x -60")
            terminal.answer("Next jog", "y -40")
            terminal.answer("Next jog", "turn -24")
            terminal.answer("Next jog", "zero")
            wait_for(lambda: rig.truth()["x_mm"] > 15)
            terminal.type(CTRL_C)
            assert terminal.finish() == 130
        left = rig.at_rest()
        with run_on(rig) as terminal:
            terminal.answer("NOT parked", "zero")
            terminal.expect("can't be the corner")
            assert rig.truth() == left
            terminal.type("back\n")
            terminal.expect("should be at the corner now")
        truth = rig.truth()
    assert (truth["x_mm"], truth["y_mm"], truth["turn_deg"]) == pytest.approx((0, 0, 0), abs=0.1)


def a_controller_that_was_stopped_and_continued_moves_no_more(folder):
    with LiveRig(folder) as rig, run_on(rig) as terminal:
        wait_for(lambda: rig.truth()["odometer_mm"] > 120)
        terminal.process.send_signal(signal.SIGSTOP)
        time.sleep(0.6)
        before = rig.at_rest()
        terminal.process.send_signal(signal.SIGCONT)
        assert terminal.finish() == 1
        assert "the controller was paused" in terminal.screen
        assert "the position survived" in terminal.screen
        assert rig.at_rest()["odometer_mm"] == before["odometer_mm"]


def the_hold_button_stops_grblhal_on_usb(folder):
    with LiveRig(folder, "--firmware", "grblhal-usb") as rig, run_on(rig) as terminal:
        wait_for(lambda: rig.truth()["odometer_mm"] > 120)
        rig.put("press/hold-button")
        assert terminal.finish() == 1
        assert "the hold button was triggered. The gantry has stopped, and the position survived" in terminal.screen
        assert rig.at_rest()["odometer_mm"] < 350


def a_paused_terminal_gets_the_results_when_it_is_resumed(folder):
    with LiveRig(folder, *SMALL) as rig, run_on(rig, "--ticks", 10, "--record", folder / "run.recording") as terminal:
        terminal.expect("Homing")
        terminal.type(CTRL_S)
        wait_for(lambda: b"finished" in (folder / "run.recording").read_bytes(), 60)
        time.sleep(2)
        terminal.type(CTRL_Q)
        assert terminal.finish() == 0
        assert "Trial 1 of 1, triangle on the left" in terminal.screen
        assert "Reached the triangle in 0 of 1" in terminal.screen


def closing_the_terminal_while_moving_exits_with_129_and_keeps_the_results(folder):
    with LiveRig(folder) as rig, (folder / "json").open("w") as out, run_on(rig, "--json", stdout=out) as terminal:
        wait_for(lambda: rig.truth()["odometer_mm"] > 120)
        terminal.hang_up()
        assert terminal.process.wait(timeout=30) == 129
        assert rig.at_rest()["odometer_mm"] < 350
    assert "the position survived" in json.loads((folder / "json").read_text())["error"]


def closing_the_terminal_at_a_prompt_exits_with_129(folder):
    with LiveRig(folder, *SMALL_PLOTTER) as rig, run_on(rig) as terminal:
        terminal.expect("type `zero`")
        terminal.hang_up()
        assert terminal.process.wait(timeout=30) == 129


def side_right_moves_the_virtual_triangle(folder):
    with LiveRig(folder, *SMALL) as rig, run_on(rig, "--side", "right", "--ticks", 2) as terminal:
        assert terminal.finish() == 0
        assert rig.truth()["triangle"] == "right"


SCENES = [
    zero_after_ctrl_c_is_challenged_and_back_finds_the_corner,
    an_early_enter_answers_no_prompt,
    an_enter_on_a_paused_terminal_answers_no_unseen_prompt,
    a_prompt_is_seen_even_if_the_output_goes_to_a_file,
    a_controller_that_was_stopped_and_continued_moves_no_more,
    the_hold_button_stops_grblhal_on_usb,
    a_paused_terminal_gets_the_results_when_it_is_resumed,
    closing_the_terminal_while_moving_exits_with_129_and_keeps_the_results,
    closing_the_terminal_at_a_prompt_exits_with_129,
    side_right_moves_the_virtual_triangle,
]


@pytest.fixture(scope="module")
def outcomes(tmp_path_factory):
    """These mostly wait, so two run at once."""
    with ThreadPoolExecutor(2) as pool:
        return {scene: pool.submit(scene, tmp_path_factory.mktemp("rig")) for scene in SCENES}


@pytest.mark.parametrize("scene", SCENES)
def test_that(outcomes, scene):
    outcomes[scene].result()
