"""The protocol a byte at a time, and the virtual firmware against what real Grbl 1.1h does."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from controller.motion.grbl.wire.conversation import Conversation, jog_line
from controller.motion.grbl.wire.replies import Ack, Alarm, Banner, Garbled, Remark, Setting, StatusReport, parse
from sim.rig.board.firmware import Firmware
from sim.rig.machine import MACHINES

TRANSCRIPT = (
    b"error:7\r\n\r\nGrbl 1.1h ['$' for help]\r\n[MSG:'$H'|'$X' to unlock]\r\n>G54:ok\r\n$110=500.000\r\n$300=shed\r\n"
    b"<Hold:1|MPos:-1.000,2.500,0.000,4.000|Bf:14,128|FS:0,0|Pn:XZ|WCO:0.000,0.000,0.000|FW:grblHAL>\r\nALARM:9\r\n"
)


def test_a_transcript_gives_the_same_events_whole_or_a_byte_at_a_time():
    expected = [
        Ack(7),
        Banner("Grbl 1.1h ['$' for help]"),
        Remark("[MSG:'$H'|'$X' to unlock]"),
        Remark(">G54:ok"),
        Setting("110", "500.000"),
        Setting("300", "shed"),
        StatusReport("Hold", False, (-1, 2.5, 0, 4), True, 14, "XZ"),
        Alarm(9),
    ]
    slow = Conversation()
    assert Conversation().receive(TRANSCRIPT) == expected
    assert [event for byte in TRANSCRIPT for event in slow.receive(bytes([byte]))] == expected


@pytest.mark.parametrize(
    "line",
    [
        "o",
        "okok",
        "error:",
        "error:0",
        "<Idle|MPos:1.000,2.000>",
        "<Idle|MPos:1.000,2000,3.000>",
        "<Ide|MPos:1.000,2.000,3.000>",
    ],
)
def test_damaged_lines_are_garbled(line):
    assert parse(line) == Garbled(line)


def test_answers_are_matched_in_order_and_the_buffer_is_never_overrun():
    conversation, line = Conversation(), "x" * 41
    for name in "abc":
        assert conversation.has_room(line)
        assert conversation.send(name + line[1:]).count(b"\r") == 0
    assert not conversation.has_room("$I")
    events = conversation.receive(b"ok\r\n<Idle|MPos:0.000,0.000,0.000>\r\nerror:8\r\n")
    assert [(event.error, event.line[0]) for event in events if isinstance(event, Ack)] == [(0, "a"), (8, "b")]


@given(st.lists(st.binary(max_size=600) | st.sampled_from(TRANSCRIPT.split(b"\r"))))
def test_any_bytes_are_survived_in_bounded_memory(chunks):
    conversation = Conversation()
    for chunk in chunks:
        conversation.receive(chunk)
        assert len(conversation._partial) <= 1024


def test_jog_lines_have_no_exponent_and_no_zero_feed():
    assert jog_line({"X": 1e-5, "A": -1234.56789}, 1e-9) == "$J=G21G53X0.000A-1234.568F1.0"


@pytest.fixture
def board():
    firmware = Firmware(MACHINES["gantry"].with_settings({21: 0}))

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
