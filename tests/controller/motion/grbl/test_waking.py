"""Waking each kind of board, and what is said when it can't be woken. These run on a virtual clock."""

import re

import pytest

from controller.motion.grbl.wire.codes import FirmwareFamily, describe_alarm, describe_error
from protocol.support.errors import UserError
from sim.rig.board.dialects import DIALECTS
from tests.support.virtual_time import FORWARD, Bench, drive, jogs


def runs_a_trial(bench):
    return drive(bench, FORWARD, seed=2, ticks=5)["trials"] == 1


def refusal(bench):
    with pytest.raises(UserError) as caught:
        runs_a_trial(bench)
    assert not jogs(bench)
    assert str(caught.value).endswith("Nothing moved.")
    return str(caught.value)


@pytest.mark.parametrize("firmware", sorted(DIALECTS.keys() - {"grbl-0.9"}))
def test_every_firmware_that_can_jog_wakes_with_nothing_to_complain_of(firmware):
    bench = Bench(firmware=firmware)
    assert runs_a_trial(bench)
    assert not [line for line in bench.said if line.startswith(("Note", "Unchecked"))]


def test_a_boot_that_takes_40_s_is_waited_for_and_mentioned():
    bench = Bench(firmware="fluidnc-wifi", boot_s=32)
    assert runs_a_trial(bench)
    assert sum("still starting" in line for line in bench.said) == 1


def test_a_boot_that_never_ends_is_given_up_with_the_boards_last_words():
    said = refusal(Bench(firmware="fluidnc-wifi", boot_s=100))
    assert "in 60 s: it last said 'ets Jul" in said
    assert "'[MSG:INFO: Connecting..]'" in said


@pytest.mark.parametrize("banner", ["Grbl 3.9 [FluidNC]", "Plotter ready", ""])
@pytest.mark.parametrize("lag_s", [0.05, 0.3, 0.9, 1.1, 1.6])
def test_a_reset_that_is_handled_late_swallows_nothing_that_matters(monkeypatch, banner, lag_s):
    monkeypatch.setattr("sim.rig.board.fluidnc.RESET_LAG_S", lag_s)
    bench = Bench(firmware="fluidnc")
    bench.rig.firmware.banner = banner
    bench.rig.advance(0.1)
    assert runs_a_trial(bench)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (b"$0=10\r\n", b"$N1=\r\n$N0=\r\n$0=10\r\n"),
        (b"$110=12000.000", b"$110=12000.000 (x max rate, mm/min)"),
        (b"[OPT:", b"Target buffer size found\r\n[OPT:"),
        (b">\r\n", b"|SP1:0,,,100|$C:1|A:>\r\n"),
        (b">\r\n", b">\r\nE (5123) wifi: sta is connecting, return error\r\n"),
    ],
    ids=["start-up lines", "comments", "a maker's own line", "odd fields", "a library's log"],
)
def test_the_oddities_of_real_boards_stop_nothing(old, new):
    bench = Bench()
    bench.corrupt = lambda replies: replies.replace(old, new)
    assert runs_a_trial(bench)


def test_old_firmware_is_named():
    assert "too old to jog (it said \"Grbl 0.9j ['$' for help]\"); flash Grbl 1.1" in refusal(
        Bench(firmware="grbl-0.9")
    )


@pytest.mark.parametrize("firmware", ["grbl", "grblhal", "fluidnc"])
def test_an_open_door_is_named(firmware):
    bench = Bench(firmware=firmware, faults={"door": 0}, settings={22: 0})
    assert re.search("door (is open|switch reads as active)", refusal(bench))


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (b"", "it sent nothing; check board.port"),
        (b"\xf0\x80\x1b[2J\x00\xfe\r\n", "check board.baud"),
        (b"\xf0\x80\x00\xfe", "check board.baud"),
        (b"echo:Marlin 2.1.2\r\n", "it last said 'echo:Marlin 2.1.2'"),
    ],
    ids=["silence", "wrong baud", "wrong baud with no line end", "another firmware"],
)
def test_giving_up_says_what_the_board_said(reply, cause):
    bench = Bench()
    bench.corrupt = lambda replies: reply
    said = refusal(bench)
    assert cause in said
    assert "\x1b" not in said


# The numbers that each firmware's source defines.
ERRORS = {
    FirmwareFamily.GRBL: [*range(1, 18), *range(20, 39)],
    FirmwareFamily.GRBLHAL: [*range(1, 59), *range(60, 67), *range(70, 93), 253],
    FirmwareFamily.FLUIDNC: [
        *(*range(1, 41), *range(60, 71), *range(80, 84), 90, 100, 101, *range(110, 115)),
        *(120, 130, 150, 151, 152, 160, 161, 162, *range(170, 182)),
    ],
}
LAST_ALARM = {FirmwareFamily.GRBL: 10, FirmwareFamily.GRBLHAL: 22, FirmwareFamily.FLUIDNC: 18}


@pytest.mark.parametrize("firmware", FirmwareFamily)
def test_every_error_and_alarm_is_explained(firmware):
    said = [describe_error(firmware, code, "$X") for code in ERRORS[firmware]]
    said += [describe_alarm(firmware, code) for code in range(1, LAST_ALARM[firmware] + 1)]
    assert not [text for text in said if "doesn't define" in text]
    assert "doesn't define" in describe_error(firmware, 222, "$X")


def test_the_same_number_means_what_each_firmware_means_by_it():
    assert "emergency stop" in describe_alarm(FirmwareFamily.GRBLHAL, 10)
    assert "spindle" in describe_alarm(FirmwareFamily.FLUIDNC, 10)
