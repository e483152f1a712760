"""The protocol a byte at a time."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from controller.motion.grbl.wire.conversation import Conversation, jog_line
from controller.motion.grbl.wire.replies import Ack, Alarm, Banner, Garbled, Remark, Setting, StatusReport, parse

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
    conversation = Conversation()
    line = "x" * 41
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
