"""Whatever is well formed is recorded, exported and shown as far as it can be, and the rest is named."""

import csv
import os
import random
import subprocess
import sysconfig
from contextlib import closing
from pathlib import Path
from unittest.mock import patch

import msgpack
import numpy as np
import psutil
import pytest

from evolver.monitor.noticeboard import MOST_SESSIONS, Noticeboard
from evolver.recordings import export
from evolver.recordings.runs import load_playable_runs
from protocol.genome import as_genome, load_genome
from protocol.networks.machinery.catalogue import KINDS
from protocol.networks.machinery.user_kind import SOURCES, load_network
from protocol.support.errors import in_command
from protocol.system import loops
from protocol.telemetry.broker import parse_broker
from protocol.telemetry.link import Link
from protocol.telemetry.messages import Progress, Status, as_message
from protocol.telemetry.recording import read_recording
from protocol.user_code.loading import Source
from tests.support.brokers import Monitor, robot
from tests.support.common import FINDERS, ROOT, in_this_shell, random_genome, words_of
from tests.support.live_rig import wait_for
from tests.support.recorded import changed, deliver, messages_in, of_type, record, with_genome
from tests.support.virtual_time import Bench

NOISY_NETWORK = "from protocol.networks.veto import decode, layout, step\nNOISY = True\nHAS_GAS = False\n"


@pytest.fixture(autouse=True)
def _only_built_in_networks():
    with patch.dict(KINDS), patch.dict(SOURCES):
        for name in SOURCES:
            KINDS.pop(name, None)
        SOURCES.clear()
        yield


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    """Two whole trials of the robot 'rig'."""
    return messages_in(Bench().record(tmp_path_factory.mktemp("plain") / "recording", FINDERS[1], 2))


@pytest.fixture(scope="module")
def network_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("network") / "my noisy.py"
    path.write_text(NOISY_NETWORK)
    return path


@pytest.fixture(scope="module")
def own(network_file):
    """Twelve ticks of the robot 'own', which runs a user's noisy network."""
    with patch.dict(KINDS), patch.dict(SOURCES):
        genome = random_genome(np.random.default_rng(6), 10, model=load_network(Source.read(network_file)))
        path = Bench().record(network_file.with_name("recording"), genome, 1, ticks=12)
    return changed(messages_in(path), name="own")


class Board(Noticeboard):
    def __init__(self):
        self.log = []
        super().__init__(lambda payload: self.log.append(msgpack.unpackb(payload)))

    def card(self, name):
        return next((card for card in self.view()["robots"] if card["name"] == name), None)


def announce(board, count, **fields):
    deliver(board, [Status(name=f"other {number}", session="b", **fields).model_dump() for number in range(count)])


def rows(path):
    return list(csv.DictReader(Path(path).read_text().splitlines()))


def without(messages, kind):
    return [message for message in messages if message["type"] != kind]


# How a run can be unusable, and the words that must say why.
TROUBLES = {
    "own network": (lambda run: with_genome(run, model="my net"), in_this_shell("needs --network 'my net.py'")),
    "newer genome": (lambda run: with_genome(run, version=99), "version 99 is newer"),
    "damaged genome": (lambda run: with_genome(run, genes=FINDERS[0].genes), "damaged"),
    "other pruning": (lambda run: changed(run, "genome", sensors=[1]), "other nodes"),
    "no genome": (lambda run: without(run, "genome"), "genome message"),
    "ticks of another shape": (lambda run: changed(run, "tick", gases=[0.5]), "don't fit its network"),
}
each_trouble = pytest.mark.parametrize(("spoil", "cause"), TROUBLES.values(), ids=TROUBLES)


@each_trouble
@in_command("evolver")
def test_a_robot_that_cannot_be_drawn_is_recorded_whole_and_its_card_says_why(plain, spoil, cause):
    board, sent = Board(), spoil(plain)
    deliver(board, sent)
    assert without(board.log, "genome") == without(sent, "genome")
    assert of_type(board.log, "genome")[:1] == of_type(sent, "genome")[:1]
    card = board.card("rig")
    assert (card["received"], card["lost"], card["trials"], board.junk) == (len(of_type(sent, "tick")), 0, 2, 0)
    assert all(card[part] for part in ("paths", "timing", "results"))
    assert cause in card["undrawn"]


def test_a_network_whose_decoding_fails_costs_only_its_picture(own, network_file):
    kind = KINDS[load_network(Source.read(network_file))]
    KINDS[kind.name] = kind._replace(decode=lambda genes, plan: None)
    board = Board()
    deliver(board, own)
    assert (board.card("own")["received"], "can't be drawn" in board.card("own")["undrawn"]) == (12, True)


def test_a_network_that_was_edited_since_is_neither_drawn_nor_replayed(evolver, own, network_file):
    load_network(Source.read(network_file))
    genome = as_genome(of_type(own, "genome")[0]["genome"], "own")
    earlier = changed(own, "genome", genome=genome.model_copy(update={"code": {"network": "0" * 12}}).fields())
    board = Board()
    deliver(board, earlier)
    assert (board.card("own")["received"], "has been edited" in board.card("own")["undrawn"]) == (12, True)
    code, _, errors = evolver("replay", record("earlier", earlier), "--network", network_file)
    assert (code, "has been edited" in errors) == (1, True)


def test_messages_in_any_order_are_all_recorded_counted_and_replayed(evolver, plain):
    board, ticks = Board(), of_type(plain, "tick")
    shuffled = random.Random(1).sample(ticks, len(ticks))
    deliver(board, shuffled + without(plain, "tick"))
    assert of_type(board.log, "tick") == shuffled
    card = board.card("rig")
    assert (card["received"], card["lost"], card["tick"]["seq"], card["undrawn"]) == (len(ticks), 0, len(ticks) - 1, "")
    in_order = evolver("replay", record("in-order", plain))[1]
    code, out, errors = evolver("replay", record("shuffled", board.log + ticks[:3]))
    assert (code, out, "has 3 repeated ticks" in errors) == (0, in_order, True)


def test_copies_from_a_broker_are_recorded_and_counted_once(plain):
    board = Board()
    for retained in (False, True):
        deliver(board, without(plain, "tick"), retained)
    assert [message["type"] for message in board.log] == ["status", "genome", "trial", "trial", "status"]
    assert board.card("rig")["trials"] == 2


def test_results_are_recorded_and_counted_however_many_there_are(plain):
    board, result = Board(), of_type(plain, "trial")[0] | {"outcome": "reached"}
    deliver(board, plain[:2] + [result | {"trial": number} for number in range(1, 10_011)])
    card = board.card("rig")
    assert (len(of_type(board.log, "trial")), card["trials"], card["reached"]) == (10_010,) * 3
    assert [shown["trial"] for shown in card["results"]] == list(range(10_003, 10_011))


@pytest.mark.parametrize("online", [False, True])
def test_a_crowd_costs_a_live_robot_neither_its_ticks_nor_its_card(plain, online):
    board = Board()
    deliver(board, plain[:10])
    announce(board, MOST_SESSIONS + 10, online=online)
    deliver(board, plain[10:])
    assert of_type(board.log, "tick", "trial") == of_type(plain, "tick", "trial")
    assert (board.card("rig")["lost"], board.card("rig")["undrawn"]) == (0, "")
    assert len(of_type(board.log, "status")) == MOST_SESSIONS + 12
    assert (len(board.robots()), board.view()["is_crowded"]) == ((MOST_SESSIONS, True) if online else (129, False))


def test_a_crowd_pushes_out_a_run_at_rest_but_none_whose_stop_is_unconfirmed(plain, monkeypatch):
    board = Board()
    for name, ending in (("silent", None), ("moving", {"at_rest": False}), ("at rest", {"at_rest": True})):
        deliver(board, changed(plain[:1], name=name))
        board.ask_to_stop(name, plain[0]["session"])
        deliver(board, changed(plain[-1:], name=name, **ending) if ending else [])
    later = loops.now() + 3600
    monkeypatch.setattr("protocol.system.loops.now", lambda: later)
    announce(board, 200, online=False)
    assert [run.name for run in board.robots() if run.stop] == ["silent", "moving"]


def test_a_crowd_of_finished_evolutions_does_not_push_out_one_that_runs():
    board = Board()
    states = {"live": "running"} | {f"done {number}": "solved" for number in range(200)}
    deliver(board, [Progress(name=name, session="a", state=state).model_dump() for name, state in states.items()])
    shown = [run["name"] for run in board.view()["evolutions"]]
    assert (len(board.log), len(shown), "live" in shown) == (201, 128, True)


@each_trouble
def test_an_unusable_robot_is_named_and_the_others_still_replay(evolver, plain, spoil, cause):
    alone = evolver("replay", record("alone", plain))[1]
    path = record("both", changed(spoil(plain), name="odd") + plain)
    code, out, errors = evolver("replay", path)
    assert (code, out, "robot 'odd'" in errors, cause in errors) == (0, alone, True, True)
    assert evolver("replay", path, "--name", "rig") == (0, alone, "")
    code, _, errors = evolver("replay", path, "--name", "odd")
    assert (code, errors.count("\n"), cause in errors) == (1, 1, True)


def test_gap_and_report_work_beside_an_unknown_network_and_name_its_flag(evolver, plain, own):
    path = record("both.recording", plain + changed(own, name="<own>"))
    for command in ("gap", "report"):
        code, _, errors = evolver(command, path)
        assert (code, "robot '<own>'" in errors, in_this_shell("--network 'my noisy.py'") in errors) == (0, True, True)
    page = Path("both.html").read_text()
    assert ("<own>" in page, page.count("&lt;own&gt;"), "needs --network" in page) == (False, 2, True)


def test_ticks_that_are_lost_or_do_not_fit_are_counted(plain, tmp_path, capsys):
    first_trial = [message for message in plain if message.get("trial") != 2]
    first_trial[2] = first_trial[2] | {"outputs": []}
    [playable_run] = load_playable_runs(record(tmp_path / "partial", first_trial))
    kept, sent = len(of_type(first_trial, "tick")), len(of_type(plain, "tick"))
    assert [len(trace.outputs) for _, trace in playable_run.traces()] == [kept - 1]
    errors = capsys.readouterr().err
    assert "left out 1 tick that" in errors
    assert f"lacks {sent - kept} of its {sent} ticks" in errors


def test_a_network_that_overflows_costs_those_ticks_and_not_the_run(evolver):
    def overflow(network, inputs, last, new):
        new.output[0] = np.float32("inf")

    with robot("r", record=Path("my.recording")) as pretend:
        pretend.tick(2)
        with patch.object(pretend._brain, "_step", overflow):
            pretend.tick(3)
    assert pretend.said == ["Telemetry leaves out ticks whose outputs are NaN or beyond ±1e12, from tick 2."]
    assert "lacks 3 of its 5 ticks" in evolver("export", "my.recording")[2]


def test_export_has_every_value_of_a_users_noisy_network_without_its_file(evolver, own, network_file):
    assert evolver("export", record("own.recording", own))[::2] == (0, "")
    nodes, table = of_type(own, "genome")[0]["nodes"], rows("own-csv/ticks-1.csv")
    for column, key in (("noise", "noise"), ("output", "outputs")):
        exported = [[float(row[f"{column}_{node}"]) for node in nodes] for row in table]
        assert exported == [tick[key] for tick in of_type(own, "tick")]
    [session] = rows("own-csv/sessions.csv")
    assert (session["number"], session["name"], session["nodes"].split()) == ("1", "own", list(map(str, nodes)))
    load_network(Source.read(network_file))
    assert load_genome(Path("own-csv/genome-1.msgpack")).genes == of_type(own, "genome")[0]["genome"]["genes"]


def test_export_names_early_ticks_by_node_and_those_with_no_genome_by_place(evolver, plain):
    ticks, setup = of_type(plain, "tick")[:5], of_type(plain, "genome")[0]
    odd = ticks[4] | {"seq": 5, "gases": [0.5]}
    results = of_type(plain, "trial") * 2
    code, _, errors = evolver(
        "export", record("my.recording", [*ticks, odd, setup, *changed(ticks, name="b"), *results])
    )
    pixels = [tick["pixels"][0] for tick in ticks]
    assert [float(row[f"pixel_{setup['sensors'][0]}"]) for row in rows("my-csv/ticks-1.csv")] == pixels
    assert [float(row["pixel_at_0"]) for row in rows("my-csv/ticks-2.csv")] == pixels
    assert [row["gas_at_0"] for row in rows("my-csv/ticks-1-2.csv")] == ["0.5"]
    assert (code, errors.count("by place"), len(rows("my-csv/trials.csv"))) == (0, 2, 2)


def test_export_takes_more_sessions_than_files_can_be_open(evolver, plain):
    resource = pytest.importorskip("resource")
    count = psutil.Process().num_fds() + 100
    path = record("many.recording", [one | {"session": f"{run:x}"} for one in plain[1:3] for run in range(count)])
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (count, limits[1]))
    try:
        assert evolver("export", path)[0] == 0
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, limits)
    assert [len(rows(table)) for table in Path("many-csv").glob("ticks-*.csv")] == [1] * count


def test_export_spares_a_file_that_appears_while_it_works(evolver, plain, monkeypatch):
    def read_and_interfere(path, warn):
        yield from read_recording(path, warn)
        Path("my-csv/trials.csv").write_text("mine")

    monkeypatch.setattr(export, "read_recording", read_and_interfere)
    assert evolver("export", record("my.recording", plain))[0] == 1
    assert {path.name: path.read_text() for path in Path("my-csv").iterdir()} == {"trials.csv": "mine"}


@pytest.fixture
def suggest(evolver):
    """Paste the monitor's suggestion for some messages, and return its words."""
    from evolver.monitor.next_step import next_command

    def paste(messages, path="my run.recording"):
        program, *words = words_of(next_command(record(path, messages), lambda text: None))
        with patch.dict(KINDS), patch.dict(SOURCES):
            for name in SOURCES:
                del KINDS[name]
            code, _, errors = evolver(*words)
        assert (program, code) == ("evolver", 0), errors
        return words

    return paste


def test_the_next_command_suits_what_was_recorded(suggest, plain, own):
    assert suggest(plain) == ["gap", "my run.recording"]
    assert suggest(plain[:8], "-short") == ["replay", "./-short"]
    assert suggest(without(plain, "tick")) == ["export", "my run.recording"]
    assert suggest(own) == ["export", "my run.recording", "--out", "my run-csv-2"]
    Path("gap.toml").write_text("mine")
    several = changed(plain, name="-it's $me") + changed(plain[:8], name="brief") + own
    assert suggest(several)[2:] == ["--name", "-it's $me", "--out", "gap-2.toml"]
    assert Path("gap.toml").read_text() == "mine"


def test_a_monitor_that_heard_nothing_suggests_nothing(tmp_path):
    with closing(Monitor(tmp_path)) as monitor:
        pass
    assert (monitor.process.returncode, "Next:" in monitor.said) == (0, False)


def test_a_monitors_last_line_works_in_a_shell_for_one_of_two_robots_with_its_own_network(plain, tmp_path):
    network = tmp_path / "my net.py"
    network.write_text((ROOT / "docs" / "examples" / "smooth_gas_net.py").read_text())
    model = load_network(Source.read(network))
    genome = FINDERS[1].model_copy(update={"model": model})
    sent = plain[:8] + changed(messages_in(Bench().record(tmp_path / "own", genome, 2, ticks=60)), name="it's own")
    with closing(Monitor(tmp_path, options=["--network", network])) as monitor:
        with closing(Link(parse_broker(monitor.url), pytest.fail)) as link:
            for message in sent:
                link.stream(as_message(message).topic, msgpack.packb(message))
        wait_for(lambda: monitor.robot("it's own").get("reason") == "finished")
    line = monitor.said.splitlines()[-1].removeprefix("Next: ")
    path = f"{sysconfig.get_path('scripts')}{os.pathsep}{os.environ['PATH']}"
    pasted = subprocess.run(
        line, shell=True, cwd=tmp_path, env=os.environ | {"PATH": path}, capture_output=True, text=True
    )
    assert pasted.returncode == 0, pasted.stderr
    assert pasted.stdout.startswith('Robot "it\'s own"')
    assert (tmp_path / "gap.toml").exists()
