"""The virtual firmware, which the other tests lean on, against what real Grbl 1.1h does."""

import pytest

from sim.rig.board.firmware import VirtualGrbl
from sim.rig.machine import MACHINES


@pytest.fixture
def board():
    firmware = VirtualGrbl(MACHINES["gantry"].with_settings({21: 0}))

    def talk(data=b"", seconds=0.05):
        firmware.receive(data)
        firmware.advance(seconds)
        said = firmware.output.decode().split()
        firmware.output.clear()
        return " ".join(said)

    talk.firmware = firmware
    assert "to unlock" in talk()
    assert talk(b"$J=X1F100\n") == "error:8"
    talk(b"$X\n")
    return talk


def test_streaming_lags_and_stops_as_the_real_firmware_does(board):
    for tick in range(1, 31):
        assert board(f"$J=G53X{-15 * tick}F9450\n".encode(), 0.1) == "ok"
    position = board.firmware.planner.position[0]
    assert (position + 450) / 150 == pytest.approx(0.11, abs=0.01)
    board(b"\x85", 0.4)
    assert 15 < position - board.firmware.planner.position[0] < 21


def test_a_cancel_behind_an_unread_jog_restarts_motion(board):
    board(b"$J=X-100F9000\n", 0.3)
    board(b"\x85$J=X-200F9000\n", 3)
    assert board.firmware.planner.position[0] == -200


def test_a_jog_that_lands_as_the_last_one_ends_can_start_a_run(board):
    states = set()
    for gap_ms in range(70, 100):
        board(b"$J=G91X-2F2520\n", gap_ms / 1000)
        board(b"$J=G91X-20F2520\n")
        states.add(board.firmware.state)
        if board.firmware.state == "Run":
            assert board(b"\x85$J=X0F100\n", 0.1) == "error:8"
            assert board.firmware.planner.moving
            board(b"!", 0.2)
            assert board(b"?").startswith("<Hold:0")
            assert "ALARM" not in board(b"\x18")
        board(seconds=1)
    assert states == {"Jog", "Run"}


def test_a_hold_while_idle_keeps_the_next_jog_until_resumed(board):
    assert board(b"!$J=X-5F1000\n", 1) == ""
    assert board(b"~", 1) == "ok"
    assert board.firmware.planner.position[0] == -5


def test_other_traps(board):
    assert board(b"$I\r\n").endswith("ok ok")
    assert [board(line) for line in (b"$J=X1e-05F10\n", b"$J=XnanF10\n", b"$J=X1F0\n")] == [
        "error:20",
        "error:2",
        "error:22",
    ]
    assert board(b"$J=X" + b"0" * 80 + b"F1\n") == "error:11"
    assert board(b"$20=1\n$J=X5F100\n") == "ok error:15"
    board(b"$J=X-100F9000\n", 0.2)
    assert board(b"\x18", 1).startswith("ALARM:3 Grbl 1.1h")
    board.firmware.homing_fails = True
    assert board(b"$H\n", 5).startswith("ALARM:9 ok")
