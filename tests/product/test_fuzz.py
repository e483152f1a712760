"""Every reader, fed damaged and twisted input: it works, or says why not in one line.

A reader that refused everything would do that too. So each test also shows that clean input is accepted, that a
harmless twist changes nothing, and that the other twists lead both ways.
"""

import json
import shutil
import tomllib
import zlib
from pathlib import Path
from typing import NamedTuple

import msgpack
import numpy as np
import pytest
import tomlkit

from controller.motion.grbl.setup.findings import board_findings
from controller.motion.grbl.setup.limits import expected_home_findings
from controller.motion.grbl.wire.conversation import Conversation
from controller.motion.grbl.wire.replies import Garbled
from controller.rig.readiness import target_findings
from controller.support.fault import Fault
from controller.trials.series import TrialSeries
from evolver import api
from evolver.monitor.noticeboard import Noticeboard
from evolver.runs import checkpoint
from protocol.genome import unpack_genome
from protocol.rig.arena import Arena
from protocol.rig.rig_file import load_rig
from protocol.support.errors import UserError
from protocol.telemetry.messages import as_message
from protocol.telemetry.recording import read_recording
from tests.support.common import DATA, FINDERS
from tests.support.fuzzing import ODD_IN_TEXT, capped, damaged, fuzz, reordered, respaced, rounds, twisted
from tests.support.recorded import messages_in, of_type, record
from tests.support.virtual_time import Bench, jogs, run

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

STORED = DATA / "stored"
GENOMES = {
    "gantry": FINDERS[0],
    "pattern": api.load(STORED / "experiment" / "runs" / "gas-2fe840-1.msgpack"),
    "crayfish": api.load(STORED / "crayfish-run" / "best.msgpack"),
}
RECORDING = "robot.recording"

ACCEPTED = 0  # these two are a command's exit codes
REFUSED = 1


class Answer(NamedTuple):
    code: int
    output: str
    warnings: list[str]  # of what was left out of a recording


@pytest.fixture
def survives(evolver):
    """Run a command, which must work, or else be refused in one line."""

    def call(*arguments):
        with capped():
            code, output, errors = evolver(*arguments)
        lines = [line for line in errors.splitlines() if "Compiling" not in line]
        warnings = [line for line in lines if line.startswith(f"{RECORDING}: ")]
        assert code in (ACCEPTED, REFUSED), errors
        assert len(lines) - len(warnings) <= (1 if code == REFUSED else 0), errors
        assert "out of memory" not in errors
        return Answer(code, output, warnings)

    return call


def fresh_copy(name):
    shutil.rmtree(name, ignore_errors=True)
    return Path(shutil.copytree(STORED / name, name))


@pytest.mark.parametrize("task", GENOMES)
def test_damage_to_a_genome_never_gives_another_genome(task):
    genome = GENOMES[task]
    original = genome.pack()
    assert unpack_genome(original, "file") == genome
    refusals = 0
    for rng in rounds(500, "bytes"):
        try:
            assert unpack_genome(damaged(original, rng), "file") == genome
        except UserError:
            refusals += 1
    assert refusals > 0


@pytest.mark.parametrize("task", GENOMES)
def test_genomes(survives, task):
    def evaluated(fields):
        if isinstance(fields, dict):  # with a true checksum, so that the values themselves are put to the test
            fields = {**fields, "checksum": zlib.crc32(msgpack.packb(fields))}
        Path("genome").write_bytes(msgpack.packb(fields))
        return survives("evaluate", "genome", "--trials", 16)

    fields = msgpack.unpackb(GENOMES[task].pack())
    del fields["checksum"]
    clean = evaluated(fields)
    assert clean.code == ACCEPTED
    for rng in rounds(2, "harmless"):
        assert evaluated(reordered(fields, rng)) == clean
    fuzz(50, "values", lambda rng: evaluated(twisted(fields, rng)).code == ACCEPTED)


@pytest.mark.parametrize("name", ["gantry-run-checkpoint-2", "crayfish-run"])
def test_checkpoints(survives, name):
    original = (STORED / name / "checkpoint.msgpack").read_bytes()
    outer = msgpack.unpackb(original)
    fields = msgpack.unpackb(outer["content"], ext_hook=checkpoint.unpack_array)

    def resumed(data):
        (fresh_copy(name) / "checkpoint.msgpack").write_bytes(data)
        return survives("run", "--resume", name, "--generations", 3, "--workers", 1).code

    def with_true_checksum(fields):
        content = msgpack.packb(fields, default=checkpoint.pack_array)
        return msgpack.packb(outer | {"content": content, "crc32": zlib.crc32(content)})

    assert resumed(original) == ACCEPTED
    clean = api.load(name)
    for rng in rounds(1, "harmless"):
        assert resumed(with_true_checksum(reordered(fields, rng))) == ACCEPTED
        assert api.load(name) == clean
    for rng in rounds(10, "bytes"):
        data = damaged(original, rng)
        assert data == original or resumed(data) == REFUSED

    def is_accepted(rng):
        if rng.random() < 0.75:  # mostly aim at the snapshot, which is what compiled code gets
            changed = fields | {"snapshot": twisted(fields["snapshot"], rng)}
        else:
            changed = twisted(fields, rng)
        return resumed(with_true_checksum(changed)) == ACCEPTED

    fuzz(25, "values", is_accepted)


def read_back(path, data):
    """Return the messages in a recording and the warnings about it, which end with the reason if it is refused."""
    path.write_bytes(data)
    messages = []
    warnings = []
    with capped():
        try:
            for message in read_recording(path, warnings.append):
                messages.append(message)
        except UserError as error:
            warnings.append(str(error))
    return messages, warnings


def test_damage_to_a_recording_never_gives_a_wrong_value_or_goes_unannounced(tmp_path):
    path = tmp_path / "damaged"
    original = (STORED / "trial-2.recording").read_bytes()
    maps = messages_in(STORED / "trial-2.recording")
    whole = [as_message(fields) for fields in maps]
    assert read_back(path, original) == (whole, [])
    for rng in rounds(2, "harmless"):
        assert read_back(path, record(path, reordered(maps, rng)).read_bytes()) == (whole, [])
    counts = []
    for rng in rounds(300, "sealed"):
        data = damaged(original, rng)
        messages, warnings = read_back(path, data)
        assert all(message in whole for message in messages)
        assert bool(warnings) == (data != original)
        counts.append(len(messages))
    assert len(whole) - 1 in counts  # damage to one message costs no other
    assert min(counts) < len(whole) - 1


def test_damage_to_a_recording_of_version_1_never_loses_messages_unannounced(tmp_path):
    path = tmp_path / "damaged"
    original = (STORED / "trial.recording").read_bytes()
    with (STORED / "trial.recording").open("rb") as file:
        header, *maps = msgpack.Unpacker(file)
    whole = [as_message(fields) for fields in maps]
    assert read_back(path, original) == (whole, [])
    for rng in rounds(2, "harmless"):
        data = b"".join(map(msgpack.packb, reordered([header, *maps], rng)))
        assert read_back(path, data) == (whole, [])

    def is_accepted(rng):
        data = damaged(original, rng)
        messages, warnings = read_back(path, data)
        assert warnings or len(messages) >= len(whole) or len(data) < len(original)
        return not warnings

    fuzz(300, "bytes", is_accepted)


@pytest.fixture(scope="module")
def trial_messages(tmp_path_factory):
    return messages_in(Bench().record(tmp_path_factory.mktemp("trial") / "good", FINDERS[1], 1))


def with_one_twisted(messages, rng):
    """Twist one message. The genome message, the first tick and the result are the likeliest to be chosen."""
    [setup, *_] = of_type(messages, "genome")
    [first_tick, *_] = of_type(messages, "tick")
    chosen = rng.choice([setup, setup, first_tick, rng.choice(messages), messages[-2]])
    # Few twists leave a message that gets past the reader.
    twists = (twisted(chosen, rng) for _ in range(10))
    twist = next(filter(as_message, twists), {})
    return [twist if message == chosen else message for message in messages]


@pytest.mark.parametrize(("command", "count"), [("replay", 40), ("export", 20), ("gap", 20)])
def test_recordings(survives, trial_messages, command, count):
    def answer_to(messages):
        record(RECORDING, messages)
        shutil.rmtree("robot-csv", ignore_errors=True)
        return survives(command, RECORDING)

    def exported():
        return {path.name: path.read_bytes() for path in Path().glob("robot-csv/*.csv")}

    clean = answer_to(trial_messages)
    clean_tables = exported()
    assert (clean.code, clean.warnings) == (ACCEPTED, [])
    assert bool(clean_tables) == (command == "export")
    for rng in rounds(1, "harmless"):
        # A genome's checksum covers the order of its keys.
        assert answer_to(reordered(trial_messages, rng, keeping=["genome"])) == clean
        assert exported() == clean_tables

    def is_accepted(rng):
        answer = answer_to(with_one_twisted(trial_messages, rng))
        return answer.code == ACCEPTED and not answer.warnings  # an export refuses no message, and only warns

    fuzz(count, command, is_accepted)


@pytest.mark.parametrize("command", ["replay", "export"])
def test_recordings_of_a_users_own_robot(survives, command):
    messages = messages_in(STORED / "own-robot-2.recording")

    def is_accepted(rng):
        shutil.rmtree("robot-csv", ignore_errors=True)
        answer = survives(command, record(RECORDING, with_one_twisted(messages, rng)))
        return answer.code == ACCEPTED and not answer.warnings

    fuzz(20, command, is_accepted)


def test_reports_of_recordings(survives, trial_messages):
    """A report is slow to draw, so this has few rounds, and one refusal that is sure."""

    def answer_to(messages):
        return survives("report", record(RECORDING, messages))

    for rng in rounds(1, "harmless"):
        answer = answer_to(reordered(trial_messages, rng, keeping=["genome"]))
        assert (answer.code, answer.warnings) == (ACCEPTED, [])
    assert answer_to(of_type(trial_messages, "status", "tick")).code == REFUSED
    for rng in rounds(1, "report"):
        answer_to(with_one_twisted(trial_messages, rng))


@pytest.mark.parametrize("name", ["trial.recording", "own-robot-2.recording"])
def test_telemetry(name):
    stored = messages_in(STORED / name)
    maps = [fields for place, fields in enumerate(stored) if fields not in stored[:place]]  # without spare genomes
    topics = [as_message(fields).topic for fields in maps]
    payloads = [msgpack.packb(fields) for fields in maps]

    def view_of(payloads):
        board = Noticeboard(lambda payload: None)
        for topic, payload in zip(topics, payloads, strict=True):
            board.receive(topic, payload, retained=False)
        return board.view()

    clean = view_of(payloads)
    [robot] = clean["robots"]
    assert (clean["junk"], robot["received"]) == (0, len(of_type(maps, "tick")))
    for rng in rounds(2, "harmless"):
        assert view_of([msgpack.packb(fields) for fields in reordered(maps, rng, keeping=["genome"])]) == clean

    junk = 0
    twists_recorded = 0
    for rng in rounds(40, "telemetry"):
        recorded = []
        board = Noticeboard(recorded.append)
        with capped():
            for topic, fields, payload in zip(topics, maps, payloads, strict=True):
                for sent in (damaged(payload, rng), msgpack.packb(twisted(fields, rng)), payload):
                    board.receive(topic, sent, retained=rng.random() < 0.1)
                json.dumps(board.view(), allow_nan=False)
        assert set(payloads) <= set(recorded)
        junk += board.junk
        twists_recorded += len(set(recorded) - set(payloads))
    assert junk > 0
    assert twists_recorded > 0


def test_grbl_replies_read_the_same_however_they_are_split():
    original = (
        b"ok\r\n<Jog|MPos:-1.000,2.000,3.000|Bf:15,128|Pn:X>\r\n$110=500.000\r\nerror:8\r\nALARM:1\r\n[VER:1.1h]\r\n"
    )

    def has_garbled(replies):
        return any(isinstance(reply, Garbled) for reply in replies)

    clean = Conversation().receive(original)
    assert len(clean) == len(original.splitlines())
    assert not has_garbled(clean)
    for rng in rounds(10, "harmless"):
        assert Conversation().receive(respaced(original, rng)) == clean

    def is_accepted(rng):
        data = damaged(original, rng)[:1000]
        cut = rng.randrange(len(data) + 1)
        at_once = Conversation().receive(data)
        in_parts = Conversation()
        assert in_parts.receive(data[:cut]) + in_parts.receive(data[cut:]) == at_once
        return not has_garbled(at_once)

    fuzz(1000, "replies", is_accepted)


def test_a_board_that_sends_noise_is_left_at_rest():
    def short_trial(corrupt):
        """Return the bench, and whether the trial ended in a fault."""
        bench = Bench()
        bench.corrupt = corrupt
        with capped():
            try:
                run(bench.session(FINDERS[0]).run(TrialSeries(FINDERS[0], 1, 1, ticks=20).run))
            except Fault:
                return bench, True
        return bench, False

    def noise(rng):
        chance = rng.choice([0.003, 0.03])
        return lambda replies: damaged(replies, rng) if rng.random() < chance else replies

    clean, has_failed = short_trial(lambda replies: replies)
    assert not has_failed
    assert jogs(clean)
    with_blank_lines, has_failed = short_trial(lambda replies: replies.replace(b"\r\n", b" \r\n\r\n"))
    assert not has_failed
    assert jogs(with_blank_lines) == jogs(clean)

    def is_accepted(rng):
        bench, has_failed = short_trial(noise(rng))
        if bench.rig.firmware.state != "Home":  # nothing but a reset stops homing
            bench.rig.advance(0.5)
            place = bench.rig.place
            bench.rig.advance(0.5)
            assert bench.rig.place == place
        return not has_failed

    fuzz(6, "board", is_accepted)


@pytest.mark.parametrize("task", GENOMES)
def test_settings(survives, task):
    def evaluated(data):
        Path("my.toml").write_bytes(data)
        return survives("evaluate", "genome", "--config", "my.toml", "--trials", 16)

    api.save(GENOMES[task], "genome")
    text = survives("defaults", "--task", task).output
    values = tomllib.loads(text)
    del values["search"]  # which `evaluate` has no use for
    clean = evaluated(text.encode())
    assert clean.code == ACCEPTED
    for rng in rounds(2, "harmless"):
        assert evaluated(respaced(tomlkit.dumps(reordered(values, rng)).encode(), rng)) == clean

    def is_accepted(rng):
        if rng.random() < 0.3:
            data = damaged(text.encode(), rng)
        else:
            data = tomlkit.dumps(twisted(values, rng, ODD_IN_TEXT)).encode()
        return evaluated(data).code == ACCEPTED

    fuzz(30, task, is_accepted)


def test_rig_files(tmp_path):
    path = tmp_path / "rig.toml"
    board, configuration = Bench().wake()

    def check_use_of(rig):
        arena = Arena(rig, FINDERS[0].robot, FINDERS[0].scene)
        findings = board_findings(arena, configuration, board.status, None) + target_findings(arena)
        assert all(finding.problem for finding in findings + expected_home_findings(arena, configuration))
        assert np.isfinite([*arena.walls.low, *arena.walls.high]).all()

    values = tomllib.loads((STORED / "rig.toml").read_text())
    clean = load_rig(STORED / "rig.toml")
    check_use_of(clean)
    for rng in rounds(2, "harmless"):
        path.write_bytes(respaced(tomlkit.dumps(reordered(values, rng)).encode(), rng))
        assert load_rig(path) == clean

    def is_accepted(rng):
        path.write_text(tomlkit.dumps(twisted(values, rng, ODD_IN_TEXT)))
        try:
            check_use_of(load_rig(path))
        except UserError:
            return False
        return True

    fuzz(200, "rig", is_accepted)


def test_structures(survives):
    def evaluated(data):
        Path("table.csv").write_bytes(data)
        return survives("evaluate", "table.csv", "--trials", 1)

    original = (Path(api.__file__).parents[1] / "tasks" / "crayfish" / "study" / "thesis" / "table1_A.csv").read_bytes()
    clean = evaluated(original)
    assert clean.code == ACCEPTED
    for rng in rounds(2, "harmless"):
        assert evaluated(respaced(original, rng)) == clean
    fuzz(30, "structure", lambda rng: evaluated(damaged(original, rng)).code == ACCEPTED)


def test_experiment_folders(survives):
    def reopened():
        return survives("experiment", "experiment.toml", "--out", "experiment")

    def fresh_files():
        """Return the manifest and one run's file, in a fresh copy of the folder."""
        folder = fresh_copy("experiment")
        return [folder / "experiment.json", min(folder.glob("runs/*.json"))]

    shutil.copy(STORED / "experiment.toml", ".")
    fresh_copy("experiment")
    clean = reopened()
    assert clean.code == ACCEPTED
    for rng in rounds(1, "harmless"):
        for path in fresh_files():
            path.write_text(json.dumps(reordered(json.loads(path.read_text()), rng), indent=2))
        assert reopened() == clean

    def is_accepted(rng):
        path = rng.choice(fresh_files())
        path.write_text(json.dumps(twisted(json.loads(path.read_text()), rng, ODD_IN_TEXT)))
        return reopened().code == ACCEPTED

    fuzz(25, "experiment", is_accepted)
