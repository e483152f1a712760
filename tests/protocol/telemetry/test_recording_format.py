"""No damage to a recording gives a wrong value, or costs more than it touched."""

import threading
import tracemalloc
from itertools import accumulate
from pathlib import Path

import msgpack
import pytest

from evolver.monitor.noticeboard import Noticeboard
from protocol.telemetry import recording
from protocol.telemetry.messages import as_message
from protocol.telemetry.recording import Recorder, is_recording, read_recording
from tests.support.brokers import robot
from tests.support.common import DATA
from tests.support.recorded import deliver, messages_in, of_type, record

STORED = DATA / "stored"
MESSAGES = messages_in(STORED / "trial.recording")
TICK = of_type(MESSAGES, "tick")[0]


def read(path):
    warnings = []
    return list(read_recording(Path(path), warnings.append)), warnings


def parsed(messages):
    return [as_message(message) for message in messages]


def pieces(path):
    """The bytes of each map."""
    with Path(path).open("rb") as file:
        return [msgpack.packb(item) for item in msgpack.Unpacker(file)]


def ticks(count):
    return [TICK | {"seq": number, "step": number} for number in range(count)]


@pytest.mark.parametrize(("name", "version"), [("trial.recording", 1), ("trial-2.recording", 2)])
def test_each_stored_version_opens_whole_for_us_and_for_a_bare_decoder(evolver, name, version):
    assert msgpack.unpackb(pieces(STORED / name)[0])["version"] == version
    assert read(STORED / name) == (parsed(messages_in(STORED / name)), [])
    code, out, _ = evolver("replay", STORED / name)
    assert (code, "all 12 ticks are bit-exact" in out) == (0, True)


def test_any_flipped_bit_is_reported_and_costs_only_its_own_message(tmp_path):
    messages = [MESSAGES[0], TICK, MESSAGES[-1]]
    path = record(tmp_path / "flipped", messages)
    original, whole = path.read_bytes(), parsed(messages)
    owners = [number - 1 for number, piece in enumerate(pieces(path)) for _ in piece]
    with path.open("r+b", buffering=0) as file:
        for place, owner in enumerate(owners):
            for bit in range(8):
                file.seek(0)
                file.write(original[:place] + bytes([original[place] ^ 1 << bit]))
                found, warnings = read(path)
                assert found == [message for number, message in enumerate(whole) if number != owner], (place, bit)
                assert warnings, (place, bit)
                assert is_recording(path)


def test_a_recording_cut_anywhere_opens_up_to_its_last_whole_message_and_says_so(tmp_path):
    path = record(tmp_path / "cut", MESSAGES[:4])
    original, ends = path.read_bytes(), list(accumulate(map(len, pieces(path))))
    for length in sorted({*range(ends[0], ends[-1], 7), *ends[:-1]}):
        path.write_bytes(original[:length])
        found, [warning] = read(path)
        assert found == parsed(MESSAGES[: sum(end <= length for end in ends[1:5])])
        assert ("no end mark" if length in ends else "cut off or damaged at byte") in warning


def test_a_blank_stretch_costs_the_messages_in_it_and_they_are_counted(tmp_path):
    path = record(tmp_path / "blank", ticks(3000))
    parts = pieces(path)
    before, blank, after = (b"".join(some) for some in (parts[:11], parts[11:2511], parts[2511:]))
    path.write_bytes(before + bytes(len(blank)) + after)
    found, warnings = read(path)
    assert [tick.seq for tick in found] == [*range(10), *range(2510, 3000)]
    assert warnings == [f"{path}: damaged at byte {len(before):,}, which costs 2,500 messages"]


def test_damage_in_many_places_is_summed_up(tmp_path):
    path = record(tmp_path / "spotted", ticks(100))
    path.write_bytes(b"".join(piece[1:] if number % 4 == 2 else piece for number, piece in enumerate(pieces(path))))
    found, warnings = read(path)
    assert (len(found), len(warnings)) == (75, 11)
    assert warnings[-1].endswith("in all, damage at 25 places costs 25 messages")


def test_whole_messages_that_are_removed_or_repeated_are_noticed_and_recordings_can_be_joined(tmp_path):
    path = record(tmp_path / "edited", ticks(5))
    parts = pieces(path)
    for edited, seqs, said in (
        (parts[:2] + parts[4:], [0, 3, 4], ["lacks 2 messages"]),
        (parts[:3] + parts[2:], [0, 1, 1, 2, 3, 4], ["repeated or out of place"]),
        (parts + parts, [0, 1, 2, 3, 4] * 2, []),
    ):
        path.write_bytes(b"".join(edited))
        found, warnings = read(path)
        assert [tick.seq for tick in found] == seqs
        assert all(part in warning for part, warning in zip(said, warnings, strict=True))


def test_what_a_later_version_adds_is_named_and_costs_nothing_else(tmp_path):
    found, warnings = read(record(tmp_path / "later", [TICK | {"type": "smell"}, TICK | {"battery_v": 12}]))
    assert found == parsed([TICK])
    assert "1 message that this version can't read" in warnings[0]
    assert "'battery_v'" in warnings[1]


def test_messages_that_a_slow_disk_did_not_take_are_missed_by_the_reader(tmp_path, monkeypatch):
    monkeypatch.setattr(recording, "BACKLOG", 3)
    disk_is_ready, write_all = threading.Event(), Recorder._run
    monkeypatch.setattr(Recorder, "_run", lambda recorder: disk_is_ready.wait() and write_all(recorder))
    recorder = Recorder(tmp_path / "slow", lambda text: None)
    for tick in ticks(10):
        recorder.write(msgpack.packb(tick))
    disk_is_ready.set()
    recorder.close()
    found, [warning] = read(recorder.path)
    assert (len(found), "lacks 8 messages" in warning) == (2, True)


@pytest.mark.parametrize("writer", ["controller", "monitor"])
def test_a_damaged_genome_message_costs_no_tick(evolver, writer):
    path = Path("my.recording")
    with robot("r", record=path) as pretend:
        pretend.tick(5)
    if writer == "monitor":
        payloads = []
        deliver(Noticeboard(payloads.append), messages_in(path))
        record(path, map(msgpack.unpackb, payloads))
    path.write_bytes(path.read_bytes().replace(b"speed_mm_s", b"speed_mm_t", 1))
    code, out, errors = evolver("replay", path)
    assert (code, "all 5 ticks are bit-exact" in out, "costs 1 message" in errors) == (0, True, True)


def test_reading_through_any_amount_of_damage_takes_flat_memory(tmp_path):
    path = record(tmp_path / "long", ticks(2))
    parts = pieces(path)
    path.write_bytes(b"".join([*parts[:2], bytes(20_000_000), *parts[2:]]))
    tracemalloc.start()
    try:
        found, _ = read(path)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert (len(found), peak < 5_000_000) == (2, True)
