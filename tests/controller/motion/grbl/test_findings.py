"""What is wrong with a board is found before anything moves, and the advice works on that board."""

import re

import pytest

from controller.motion.grbl.setup.changes import parse_change, store_changes
from controller.motion.grbl.setup.findings import board_findings
from controller.motion.grbl.setup.limits import expected_home_findings, guess_axes
from controller.support.finding import Weight
from protocol.support.errors import UserError
from tests.support.virtual_time import FORWARD, TUNED_PLOTTER, Bench, drive, jogs

FLUIDNC_FILE = "in the board's config.yaml, and restart it"


def findings(bench, **changes):
    board, configuration = bench.wake()
    arena = bench.session(FORWARD, **changes).arena
    found = board_findings(arena, configuration, board.status, board.alarm)
    return found + expected_home_findings(arena, configuration)


def store(bench, *settings):
    changes = [parse_change(setting) for setting in settings]
    bench.wake(then=lambda board, configuration: store_changes(board, configuration, changes))


def refusal(bench, **options):
    with pytest.raises(UserError, match=r"Nothing moved\.$") as caught:
        drive(bench, FORWARD, ticks=5, **options)
    assert bench.rig.firmware.carriage.odometer_mm == 0
    assert not jogs(bench)
    return str(caught.value)


def plotter(firmware, settings=None, **changes):
    return Bench("plotter", settings=TUNED_PLOTTER | (settings or {}), firmware=firmware, **changes)


def hide(bench, *names):
    """Make the board leave out these settings, however they are asked for."""
    pattern = re.compile(rb"\$(%s)=.*\r\n" % "|".join(names).encode())
    bench.corrupt = lambda replies: pattern.sub(b"", replies)


@pytest.mark.parametrize(
    ("bench", "problem", "setting"),
    [
        (lambda: plotter("grblhal", {10: 3}), "a pressed one would go unseen", "$10=19"),
        (lambda: Bench(firmware="grblhal", settings={10: 3}), "a pressed one would go unseen", "$10=4115"),
        (lambda: plotter("grblhal", {22: 5}), "won't unlock until it is homed", "$22=1"),
        (lambda: plotter("grblhal", {481: 200}), "ignores polls", "$481=0"),
        (lambda: plotter("grblhal", {39: 0}), "would miss a poll", "$39=1"),
        (lambda: plotter("grbl", {13: 1}), "inches", "$13=0"),
        (lambda: plotter("grbl", {20: 1}), "soft limits are on", "$20=0"),
        (lambda: plotter("grbl", {102: 800}), "turn 9 times as far as it should", "$102=88.889"),
        (lambda: plotter("fluidnc", {10: 1}), "lack the machine position or the queue", "$10=3"),
        (lambda: Bench(settings={21: 1}), "the heading passes its own switch", "$21=0"),
        (lambda: Bench(settings={22: 0}), "the board's homing is off", "$22=1"),
    ],
)
def test_a_wrong_setting_is_refused_and_the_advice_puts_it_right(bench, problem, setting):
    bench = bench()
    assert problem in refusal(bench)
    assert [finding.setting for finding in findings(bench)] == [setting]
    store(bench, setting)
    assert findings(bench) == []
    assert drive(bench, FORWARD, ticks=5)["trials"] == 1


@pytest.mark.parametrize("firmware", ["fluidnc", "fluidnc-3.7"])
@pytest.mark.parametrize(
    ("settings", "advice"),
    [
        ({13: 1}, "report_inches: false"),
        ({1: 25}, "stepping/idle_ms: 255"),
        ({11: 0.01}, "junction_deviation_mm: 0.5"),
        ({110: 350}, "axes/x/max_rate_mm_per_min: 2800"),
        ({121: 40}, "axes/y/acceleration_mm_per_sec2: 300"),
        ({102: 800}, "axes/z/steps_per_mm: 88.889"),
        ({20: 1}, "axes/z/soft_limits: false"),
    ],
)
def test_fluidnc_is_asked_by_name_and_advised_in_its_own_terms(firmware, settings, advice):
    bench = plotter(firmware, settings)
    assert f"{advice} {FLUIDNC_FILE}" in refusal(bench)
    assert [finding.setting for finding in findings(bench)] == [None]


def test_set_changes_nothing_on_fluidnc_unless_it_can_store_all():
    bench = plotter("fluidnc", {10: 1})
    with pytest.raises(UserError, match=f"set axes/x/max_rate_mm_per_min: 9000 {FLUIDNC_FILE}"):
        store(bench, "$10=3", "$110=9000")
    assert bench.rig.firmware.settings[10] == 1


@pytest.mark.parametrize("firmware", ["grbl", "grblhal", "fluidnc", "fluidnc-3.7"])
def test_check_foresees_a_travel_that_runs_past_a_switch(firmware):
    bench = Bench(firmware=firmware)
    x, y = bench.file["axes"]["corner"]
    changes = {"axes": {"corner": [x, y + 10]}}
    [finding] = findings(bench, **changes)
    assert "past the Y switch" in finding.problem
    with pytest.raises(UserError, match=finding.problem):
        drive(bench, FORWARD, changes=changes)
    assert not jogs(bench)


@pytest.mark.parametrize("firmware", ["grbl", "fluidnc"])
def test_soft_limits_that_are_wide_enough_but_in_the_wrong_place_are_found(firmware):
    bench = Bench(firmware=firmware, settings={20: 1, 132: 1000})
    assert "the Z axis's soft limits are -1000 to 0, but the rig file needs" in refusal(bench)


@pytest.mark.parametrize("firmware", ["grbl", "grblhal", "fluidnc", "fluidnc-3.7"])
@pytest.mark.parametrize("settings", [{}, {20: 1}])
def test_the_axes_that_init_guesses_are_good_enough_to_run(firmware, settings):
    bench = Bench(firmware=firmware, settings=settings)
    bench.file["axes"] = guess_axes(bench.wake()[1])
    assert findings(bench) == []
    assert drive(bench, FORWARD, seed=2, ticks=5)["trials"] == 1
    assert not bench.rig.firmware.crashed


def test_an_axis_that_grblhal_leaves_out_of_homing_is_found():
    assert "doesn't home its Y axis" in refusal(Bench(firmware="grblhal", settings={45: 1}))


@pytest.mark.parametrize(
    ("firmware", "hidden", "what"),
    [
        ("grbl", ["13"], "inches or millimetres"),
        ("fluidnc", ["/report_inches"], "inches or millimetres"),
        ("grbl", ["23"], "which end its X axis homes to"),
        ("fluidnc", ["/axes/y/homing/positive_direction"], "which end its Y axis homes to"),
        ("fluidnc-3.7", ["/axes/x/max_rate_mm_per_min"], "the X axis's top speed"),
    ],
)
def test_no_move_relies_on_what_could_not_be_read(firmware, hidden, what):
    bench = Bench(firmware=firmware)
    hide(bench, *hidden)
    assert f"{what}, so that is unchecked" in refusal(bench)


def test_what_no_move_relies_on_is_reported_as_unchecked_and_the_run_goes_on():
    bench = Bench()
    hide(bench, "1", "11", "N0", "N1")
    assert [finding.weight for finding in findings(bench)] == [Weight.UNCHECKED] * 3
    drive(bench, FORWARD, ticks=5)
    assert sum(line.startswith("Unchecked: ") for line in bench.said) == 3


def test_a_grblhal_that_poses_as_grbl_cannot_hide_its_buttons():
    bench = plotter("grblhal", {10: 3})
    firmware = bench.rig.firmware
    firmware.banner = "Grbl 1.1f ['$' for help]"
    obey = firmware._command

    def pose_as_grbl(line):
        if line != "$I":
            return obey(line)
        firmware._say("[VER:1.1f.2026:]")
        return 0

    firmware._command = pose_as_grbl
    assert "would go unseen" in refusal(bench)


@pytest.mark.parametrize(
    ("firmware", "settings", "inversions"),
    [("grblhal", {14: 75, 5: 7}, ["$14=0", "$5=0"]), ("grblhal", {14: 2}, ["$14=0"]), ("grbl", {5: 1}, ["$5=0"])],
)
def test_unwired_inputs_are_named_and_the_inversion_is_never_offered_for_pasting(firmware, settings, inversions):
    bench = plotter(firmware, settings)
    assert "as active" in refusal(bench)
    found = findings(bench)
    assert not any(finding.setting for finding in found)
    assert [re.search(r"controller set '(.*)'", finding.problem)[1] for finding in found] == inversions
    store(bench, *inversions)
    assert findings(bench) == []


@pytest.mark.parametrize("firmware", ["grbl", "grblhal", "fluidnc"])
@pytest.mark.parametrize(("fault", "name"), [("hold-button", "hold"), ("e-stop", "stop|reset"), ("limit-switch", "X")])
def test_an_input_that_is_active_from_the_start_is_named(firmware, fault, name):
    assert re.search(f"({name}).* reads as active", refusal(plotter(firmware, faults={fault: 0})))


def test_an_arduino_is_never_advised_or_asked_to_step_faster_than_it_can():
    bench = Bench(settings={100: 400})
    [finding] = findings(bench)
    assert "63,333 steps a second, and this board makes at most 30,000" in finding.problem
    assert (finding.weight, finding.setting) == (Weight.SLOW, None)
    assert findings(Bench(firmware="grblhal", settings={100: 400})) == []


@pytest.mark.parametrize(("steps", "is_refused"), [(88.889, False), (177.778, False), (56.889, False), (800, True)])
def test_without_the_true_steps_only_an_ungeared_heading_passes(steps, is_refused):
    bench = plotter("grbl", {102: steps})
    del bench.file["axes"]["steps_per_turn"]
    assert ["axes.steps_per_turn" in finding.problem for finding in findings(bench)] == ([True] if is_refused else [])
    assert findings(bench, axes={"steps_per_turn": 36 * steps}) == []


@pytest.mark.parametrize("firmware", ["grbl", "fluidnc"])
@pytest.mark.parametrize(
    ("line", "moves"),
    [("G0X10", True), ("G28", True), ("$H", True), ("G21&G1 y-5 F100", True), ("G21G90", False), ("G92X0Y0", False)],
)
def test_start_up_lines_that_could_move_the_machine_are_refused(firmware, line, moves):
    bench = Bench(firmware=firmware)  # which starts locked
    bench.rig.firmware.startup_lines[1] = line
    assert ["could move the machine" in finding.problem for finding in findings(bench)] == ([True] if moves else [])
    if moves and firmware == "grbl":
        store(bench, findings(bench)[0].setting)
        assert findings(bench) == []


def test_a_mistake_in_fluidncs_file_is_quoted():
    bench = plotter("fluidnc")
    bench.rig.firmware.boot_log = ("[MSG:INFO: Board: None]", "[MSG:ERR: Skipping key motor0 indent 4 this indent 2]")
    assert "said 'Skipping key motor0 indent 4 this indent 2' as it started" in refusal(bench)
