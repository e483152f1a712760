"""Recording, replay, export and the reality gap."""

import csv
import tomllib
from pathlib import Path

import msgpack
import pytest

from evolver.recordings.runs import load_playable_runs
from evolver.settings.layers import task_from
from evolver.tasks.gantry.rig.gap import estimate_gap
from protocol.support.errors import UserError
from protocol.telemetry.recording import read_recording
from protocol.telemetry.seals import seal
from tests.support.brokers import robot
from tests.support.common import DATA, FINDER_PATHS, FINDERS
from tests.support.live_rig import LiveRig, wait_for
from tests.support.recorded import messages_in, record
from tests.support.virtual_time import Bench


@pytest.fixture(scope="module")
def recording(tmp_path_factory):
    return Bench().record(tmp_path_factory.mktemp("recording") / "good.recording", FINDERS[1], 4)


def rewrite(source, change):
    return record("changed.recording", [item for item in messages_in(source) if change(item) is not False])


def test_replay_is_bit_exact_over_whole_trials(evolver, recording):
    code, out, _ = evolver("replay", recording)
    assert (code, out.count("ticks are bit-exact\n")) == (0, 4)


@pytest.mark.parametrize(
    ("field", "text"), [("outputs", "node 1's output"), ("gases", "node 1's gas"), ("wheels", "wheel 1")]
)
def test_replay_shows_the_first_tick_that_differs(evolver, recording, field, text):
    def nudge(item):
        if item.get("trial") == 2 and item.get("step", 0) >= 17:
            item[field][1] += 2e-7

    code, out, _ = evolver("replay", rewrite(recording, nudge))
    assert (code, out.count("bit-exact")) == (1, 3)
    assert f"trial 2: first differs at tick 17 (1.70 s): {text}" in out


def test_replay_picks_up_after_lost_ticks(evolver, recording):
    code, out, _ = evolver("replay", rewrite(recording, lambda item: item.get("seq") not in (0, 1, 20, 21, 22)))
    assert code == 0
    assert "5 more were lost" in out


def test_a_recording_of_version_1_cut_anywhere_opens_up_to_its_last_whole_message(tmp_path):
    recording = DATA / "stored" / "trial.recording"
    whole, cut = list(read_recording(recording, pytest.fail)), tmp_path / "cut"
    data, ends = recording.read_bytes(), [len(msgpack.packb({"format": "gasnet-recording", "version": 1}))]
    for message in messages_in(recording)[:5]:
        ends.append(ends[-1] + len(msgpack.packb(message)))
    for length in range(ends[0], ends[-1], 7):
        cut.write_bytes(data[:length])
        warnings = []
        assert list(read_recording(cut, warnings.append)) == whole[: sum(end <= length for end in ends[1:])]
        assert bool(warnings) == (length not in ends)
    warnings = []
    cut.write_bytes(data[: ends[3]] + bytes(500))  # as after a power cut
    assert list(read_recording(cut, warnings.append)) == whole[:3]
    assert f"damaged at byte {ends[3]:,}" in warnings[0]


def test_a_killed_controllers_recording_replays(evolver, tmp_path):
    path = tmp_path / "killed.recording"
    with LiveRig(tmp_path, "--travel", 135, 85, "--target-y", 93) as rig:
        rig.file.write_text(rig.file.read_text().partition("[targets]")[0])
        controller = rig.start("--record", path, "--side", "left", "--seed", 2)
        wait_for(lambda: path.exists() and path.stat().st_size > 5000)
        controller.kill()
    code, out, errors = evolver("replay", path)
    assert (code, "bit-exact" in out, "cut off" in errors) == (0, True, True)


def test_a_recording_is_never_overwritten(recording):
    with pytest.raises(UserError, match="already exists"):
        robot("r", record=recording)


@pytest.mark.parametrize("command", ["replay", "gap", "export"])
def test_other_files_are_refused_in_one_line(evolver, command):
    header = msgpack.packb({"format": "gasnet-recording", "version": 3})
    Path("newer").write_bytes(header)
    Path("sealed").write_bytes(seal(header, 0))
    Path("notes").write_text("notes")
    other = "notes" if command == "export" else FINDER_PATHS[0]
    causes = {other: "not a recording", "newer": "is newer", "sealed": "is newer", "absent": "No such file"}
    for path, cause in causes.items():
        code, _, errors = evolver(command, path)
        assert (code, errors.count("\n"), cause in errors) == (1, 1, True)


def test_export_names_columns_by_node_and_keeps_text_as_text(evolver):
    with robot("=1+1", record=Path("my.recording")) as pretend:
        pretend.tick(3)
        pretend.next_trial()
    assert evolver("export", "my.recording")[0] == 0
    ticks, trials = (
        list(csv.DictReader(Path("my-csv", name).read_text().splitlines())) for name in ("ticks-1.csv", "trials.csv")
    )
    assert [(row["name"], row["seq"], float(row["pixel_4"])) for row in ticks] == [
        ("'=1+1", str(n), 7 * n / 29) for n in range(3)
    ]
    assert (trials[0]["outcome"], float(trials[0]["start_y"])) == ("reached", pytest.approx(250))
    assert "not empty" in evolver("export", "my.recording")[2]


def test_a_good_rig_is_inside_every_range(evolver, recording):
    code, out, _ = evolver("gap", recording)
    assert (code, "OUTSIDE" in out, "unknown" in out) == (0, False, False)


def test_gap_finds_a_long_delay_a_slow_mirror_and_wrong_levels(evolver, tmp_path):
    bench = Bench(camera_delay_s=0.6, settings={112: 252.0})
    camera = {"delay_s": 0.6, "levels": [0, 175]}
    path = bench.record(tmp_path / "bad.recording", FINDERS[1], 4, {"camera": camera}, allow_slow=True)
    found = estimate_gap(load_playable_runs(path))
    # The mirror manages 252 units/min of 10° each, less the feed's margin. A frame waits half a period on average.
    assert found.turn_rad_s == pytest.approx(0.733 / 1.05, rel=0.05)
    assert found.speed_mm_s == pytest.approx(150, rel=0.05)
    assert found.camera_lag_s == pytest.approx(0.6 + 1 / 60, rel=0.05)
    assert 0.05 < found.motor_lag_s < 0.15
    _, out, _ = evolver("gap", path)
    assert [line.split()[0] for line in out.splitlines() if "OUTSIDE" in line] == ["delay,", "turn", "other"]
    assert out.endswith("evolver run --config gap.toml --from genome-599337ae.msgpack\n")
    settings = task_from(Path("gap.toml")).settings
    assert settings.robot.delay_ticks[0] < 6.7 < settings.robot.delay_ticks[1]
    assert settings.robot.turn_rad_s < 0.733 / 1.05
    assert tomllib.loads(Path("gap.toml").read_text())["trial"]["background"][1] > 0.87


def test_gap_says_when_there_is_too_little_to_go_on(evolver, recording):
    assert "too little motion" in evolver("gap", rewrite(recording, lambda item: item.get("seq", 0) < 10))[2]
