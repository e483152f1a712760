"""Every reader, fed damaged and twisted input: it works, or says why not in one line."""

import json
import shutil
import tomllib
import zlib
from contextlib import suppress
from pathlib import Path

import msgpack
import numpy as np
import pytest
import tomlkit

from controller.motion.grbl.setup.findings import board_findings
from controller.motion.grbl.setup.limits import expected_home_findings
from controller.motion.grbl.wire.conversation import Conversation
from controller.rig.arena import Arena
from controller.rig.readiness import target_findings
from controller.rig.rig_file import load_rig
from controller.support.fault import Fault
from controller.trials.series import TrialSeries
from evolver import api
from evolver.core.settings import Settings
from evolver.monitor.noticeboard import Noticeboard
from evolver.runs import checkpoint
from protocol.genome import unpack_genome
from protocol.support.errors import UserError
from protocol.telemetry.messages import as_message
from protocol.telemetry.recording import read_recording
from tests.support.common import DATA, FINDERS, OSCILLATOR
from tests.support.fuzzing import ODD, capped, damaged, rounds, twisted
from tests.support.recorded import messages_in, record
from tests.support.virtual_time import Bench, run

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

STORED = DATA / "stored"
RECORDED = list(msgpack.Unpacker((STORED / "trial.recording").open("rb")))
ODD_IN_TEXT = [value for value in ODD[:-1] if not isinstance(value, bytes) and value not in (None, [None] * 3)]


@pytest.fixture
def survives(evolver):
    def call(*arguments):
        with capped():
            code, _, errors = evolver(*arguments)
        warning = "twisted.recording: "  # of what a reader left out
        lines = [line for line in errors.splitlines() if not line.startswith(warning) and "Compiling" not in line]
        assert len(lines) <= bool(code), errors
        assert "out of memory" not in errors
        return code

    return call


def fresh_copy(name):
    shutil.rmtree(name, ignore_errors=True)
    return Path(shutil.copytree(STORED / name, name))


@pytest.mark.parametrize(
    "genome", [FINDERS[0], OSCILLATOR, api.load(STORED / "crayfish-run" / "best.msgpack")], ids=str
)
def test_genomes(survives, genome):
    for rng in rounds(500, "bytes"):
        with suppress(UserError):
            assert unpack_genome(damaged(genome.pack(), rng), "file") == genome
    codes = set()
    for rng in rounds(50, "values"):
        fields = msgpack.unpackb(genome.pack())
        del fields["checksum"]
        fields = twisted(fields, rng)
        if isinstance(fields, dict):  # with a true checksum, so that the values themselves are put to the test
            fields = {**fields, "checksum": zlib.crc32(msgpack.packb(fields))}
        Path("genome").write_bytes(msgpack.packb(fields))
        codes.add(survives("evaluate", "genome", "--trials", 16))
    assert codes == {0, 1}


@pytest.mark.parametrize("name", ["gantry-run-checkpoint-2", "crayfish-run"])
def test_checkpoints(survives, name):
    def resumed(data):
        (fresh_copy(name) / "checkpoint.msgpack").write_bytes(data)
        return survives("run", "--resume", name, "--generations", 3, "--workers", 1)

    assert resumed((STORED / name / "checkpoint.msgpack").read_bytes()) == 0
    original = (STORED / name / "checkpoint.msgpack").read_bytes()
    for rng in rounds(10, "bytes"):
        assert (data := damaged(original, rng)) == original or resumed(data) == 1
    outer = msgpack.unpackb(original)
    fields = msgpack.unpackb(outer["content"], ext_hook=checkpoint.unpack_array)
    for rng in rounds(25, "values"):
        part = rng.choice([None, "snapshot", "snapshot", "snapshot"])
        changed = fields | {part: twisted(fields[part], rng)} if part else twisted(fields, rng)
        content = msgpack.packb(changed, default=checkpoint.pack_array)
        resumed(msgpack.packb(outer | {"content": content, "crc32": zlib.crc32(content)}))


def test_damage_to_a_recording_never_gives_a_wrong_value_or_goes_unannounced(tmp_path):
    path, original = tmp_path / "damaged", (STORED / "trial-2.recording").read_bytes()
    whole = list(read_recording(STORED / "trial-2.recording", pytest.fail))
    for rng in rounds(300, "sealed"):
        path.write_bytes(data := damaged(original, rng))
        warnings = []
        with capped(), suppress(UserError):
            assert all(message in whole for message in read_recording(path, warnings.append))
            assert bool(warnings) == (data != original)


def test_damage_to_a_recording_of_version_1_never_loses_messages_unannounced(tmp_path):
    path, original = tmp_path / "damaged", (STORED / "trial.recording").read_bytes()
    for rng in rounds(300, "bytes"):
        path.write_bytes(data := damaged(original, rng))
        warnings = []
        with capped(), suppress(UserError):
            count = len(list(read_recording(path, warnings.append)))
            assert warnings or count >= len(RECORDED) - 1 or len(data) < len(original)


@pytest.mark.parametrize(("command", "count"), [("replay", 40), ("export", 20), ("gap", 20), ("report", 1)])
def test_recordings(survives, tmp_path, command, count):
    good = messages_in(Bench().record(tmp_path / "good", FINDERS[1], 1))
    assert survives(command, "good") == 0
    for number, rng in enumerate(rounds(count, command)):
        chosen = good[rng.choice([1, 1, 2, rng.randrange(len(good)), -2])]
        # Few twists leave a message that gets past the reader.
        twists = (twisted(chosen, rng) for _ in range(10))
        twist = next(filter(as_message, twists), {})
        record("twisted.recording", [twist if item == chosen else item for item in good])
        survives(command, "twisted.recording", *(["--out", f"out-{number}"] if command == "export" else []))


def test_telemetry():
    topics = [message.topic for message in read_recording(STORED / "trial.recording", pytest.fail)]
    junk = 0
    for rng in rounds(40, "telemetry"):
        recorded = []
        board = Noticeboard(recorded.append)
        with capped():
            for topic, message in zip(topics, RECORDED[1:], strict=True):
                payload = msgpack.packb(message)
                for sent in (damaged(payload, rng), msgpack.packb(twisted(message, rng)), payload):
                    board.receive(topic, sent, rng.random() < 0.1)
                json.dumps(board.view(), allow_nan=False)
        assert set(map(msgpack.packb, RECORDED[1:])) <= set(recorded)
        junk += board.junk
    assert junk


def test_grbl_replies_read_the_same_however_they_are_split():
    replies = (
        b"ok\r\n<Jog|MPos:-1.000,2.000,3.000|Bf:15,128|Pn:X>\r\n$110=500.000\r\nerror:8\r\nALARM:1\r\n[VER:1.1h]\r\n"
    )
    for rng in rounds(1000, "replies"):
        data, whole, split = damaged(replies, rng)[:1000], Conversation(), Conversation()
        cut = rng.randrange(len(data) + 1)
        assert whole.receive(data) == split.receive(data[:cut]) + split.receive(data[cut:])


def test_a_board_that_sends_noise_is_left_at_rest():
    for rng in rounds(6, "board"):
        bench, chance = Bench(), rng.choice([0.003, 0.03])
        bench.corrupt = lambda replies, rng=rng, chance=chance: (
            damaged(replies, rng) if rng.random() < chance else replies
        )
        with capped(), suppress(Fault):
            run(bench.session(FINDERS[0]).run(TrialSeries(FINDERS[0], 1, 1, ticks=20).run))
        if bench.rig.firmware.state != "Home":
            bench.rig.advance(0.5)
            place = bench.rig.place
            bench.rig.advance(0.5)
            assert bench.rig.place == place


@pytest.mark.parametrize("task", ["gantry", "pattern", "crayfish"])
def test_settings(survives, task):
    genome = {"gantry": FINDERS[0], "pattern": OSCILLATOR}.get(task) or api.load(STORED / "crayfish-run/best.msgpack")
    api.save(genome, "genome")
    text = Settings(task=task).as_toml()
    values = {key: value for key, value in tomllib.loads(text).items() if key != "search"}
    for rng in rounds(30, task):
        changed = tomlkit.dumps(twisted(values, rng, ODD_IN_TEXT)).encode()
        Path("my.toml").write_bytes(damaged(text.encode(), rng) if rng.random() < 0.3 else changed)
        survives("evaluate", "genome", "--config", "my.toml", "--trials", 16)


def test_rig_files(tmp_path):
    path, values = tmp_path / "rig.toml", tomllib.loads((STORED / "rig.toml").read_text())
    board, configuration = Bench().wake()
    for rng in rounds(200, "rig"):
        path.write_text(tomlkit.dumps(twisted(values, rng, ODD_IN_TEXT)))
        with suppress(UserError):
            arena = Arena(load_rig(path), FINDERS[0].robot, FINDERS[0].scene)
            findings = board_findings(arena, configuration, board.status, None) + target_findings(arena)
            assert all(finding.problem for finding in findings + expected_home_findings(arena, configuration))
            assert np.isfinite([*arena.walls.low, *arena.walls.high]).all()


def test_structures(survives):
    original = (Path(api.__file__).parent / "tasks" / "crayfish" / "thesis" / "table1_A.csv").read_bytes()
    for rng in rounds(30, "structure"):
        Path("table.csv").write_bytes(damaged(original, rng))
        survives("evaluate", "table.csv", "--trials", 1)


def test_experiment_folders(survives):
    shutil.copy(STORED / "experiment.toml", ".")
    for rng in rounds(25, "experiment"):
        folder = fresh_copy("experiment")
        path = rng.choice([folder / "experiment.json", min(folder.glob("runs/*.json"))])
        path.write_text(json.dumps(twisted(json.loads(path.read_text()), rng, ODD_IN_TEXT)))
        survives("experiment", "experiment.toml", "--out", "experiment")
