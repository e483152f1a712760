"""The monitor's Stop, on its built-in broker and on mosquitto with a login and TLS, over links that break."""

import asyncio
import itertools
import socket
from contextlib import ExitStack, closing
from types import SimpleNamespace

import msgpack
import pytest

from controller.telemetry import publisher
from evolver.monitor.noticeboard import MOST_SESSIONS, Noticeboard
from protocol.telemetry import link as mqtt
from protocol.telemetry.broker import parse_broker
from protocol.telemetry.messages import Status
from tests.support.brokers import OPEN_TO_ALL, BrokerProcess, EarlyRobot, Monitor, SecureBroker, publish, robot
from tests.support.live_rig import LiveRig, wait_for
from tests.support.relay import Relay

LOST = "the connection was lost"
NO_ANSWER_FROM_THE_BOARD = "stopped over MQTT. The board did not confirm the stop, but holds under 45 mm of moves."


@pytest.fixture(autouse=True)
def _quick_retries(monkeypatch):
    monkeypatch.setattr(mqtt, "RETRY_S", 0.05)


@pytest.fixture(scope="module")
def built_in(tmp_path_factory):
    with closing(Monitor(tmp_path_factory.mktemp("built-in"))) as monitor:
        yield SimpleNamespace(monitor=monitor, url=monitor.url)


@pytest.fixture(scope="module")
def secure(tmp_path_factory):
    folder = tmp_path_factory.mktemp("secure")
    with (
        closing(SecureBroker(folder)) as broker,
        closing(Relay(broker.url)) as monitor_link,
        closing(Monitor(folder, monitor_link.url)) as monitor,
    ):
        yield SimpleNamespace(monitor=monitor, url=broker.url, monitor_link=monitor_link)


@pytest.fixture(params=["built_in", "secure"])
def lab(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def relay(lab):
    with closing(Relay(lab.url)) as started:
        yield started


def view(monitor, run):
    return monitor.robot(run.name, run.session)


def press_stop(monitor, run):
    wait_for(lambda: view(monitor, run))
    monitor.stop(run.name, run.session)


def drop(relay, monitor, run):
    wait_for(lambda: view(monitor, run).get("online"))
    relay.cut()
    wait_for(lambda: view(monitor, run)["reason"] == LOST)


def let_stops_repeat(monitor, url):
    """Return once a stop has come twice. By then any other that the monitor holds has gone out too."""
    with robot("witness", url) as witness:
        press_stop(monitor, witness)
        wait_for(lambda: len(witness.stops) >= 2)


def test_a_real_controller_stops_when_its_link_comes_back(lab, relay, tmp_path):
    monitor = lab.monitor
    with LiveRig(tmp_path) as rig:
        controller = rig.start("--mqtt", relay.url, "--trials", 100)
        wait_for(lambda: monitor.robot("virtual").get("online") and rig.truth()["odometer_mm"] > 10)
        run = SimpleNamespace(name="virtual", session=monitor.robot("virtual")["session"])
        drop(relay, monitor, run)
        press_stop(monitor, run)
        let_stops_repeat(monitor, lab.url)
        assert view(monitor, run)["stop"] in ("stopping", "not confirmed")
        assert controller.poll() is None
        relay.mend()
        output, errors = controller.communicate(timeout=30)
        assert "stopped over MQTT. The gantry has stopped" in errors
        assert f"this is run {run.session} of virtual" in output
        assert not rig.truth()["moving"]
    wait_for(lambda: view(monitor, run)["stop"] == "stopped")


def test_a_stop_crosses_a_half_open_link_and_a_late_will_changes_nothing(lab, relay, monkeypatch):
    monkeypatch.setattr(mqtt, "TIMEOUT_S", 1.0)
    with robot("half open", relay.url) as run:
        wait_for(lambda: view(lab.monitor, run).get("has_geometry") and not run.link._unconfirmed)
        relay.swallow()
        press_stop(lab.monitor, run)
        wait_for(lambda: relay.swallowed)
        assert not run.stops
        run.next_trial()  # its result goes unanswered, as a heartbeat would
        wait_for(lambda: run.stops)
    wait_for(lambda: view(lab.monitor, run)["stop"] == "stopped")
    relay.cut()  # only now does the broker find the first connection gone
    let_stops_repeat(lab.monitor, lab.url)
    assert view(lab.monitor, run)["stop"] == "stopped"


def test_a_stop_waits_for_the_monitors_own_link(secure):
    monitor = secure.monitor
    with robot("patient", secure.url) as run:
        wait_for(lambda: view(monitor, run))
        secure.monitor_link.cut()
        try:
            wait_for(lambda: not monitor.state()["connected"])
            press_stop(monitor, run)
        finally:
            secure.monitor_link.mend()
        wait_for(lambda: run.stops)
    wait_for(lambda: view(monitor, run)["stop"] == "stopped")


def test_of_three_robots_of_one_name_only_the_one_meant_stops(lab):
    monitor = lab.monitor
    with (
        robot("twin", lab.url) as meant,
        robot("twin", lab.url) as other,
        closing(EarlyRobot("twin", lab.url)) as early,
    ):
        wait_for(lambda: all(view(monitor, run).get("online") for run in (meant, other, early)))
        press_stop(monitor, meant)
        wait_for(lambda: len(meant.stops) >= 2)
        assert (other.stops, early.stops) == ([], [])
        meant.close()
        wait_for(lambda: view(monitor, meant)["stop"] == "stopped")
        press_stop(monitor, early)
        wait_for(lambda: early.beat() or early.stops)
        let_stops_repeat(monitor, lab.url)
        assert not other.stops


@pytest.mark.parametrize("lab", ["built_in"], indirect=True)
def test_stops_for_lost_runs_spare_later_runs_and_reach_their_own_in_the_end(lab, relay):
    monitor = lab.monitor
    with robot("again", relay.url) as lost, closing(EarlyRobot("again", relay.url)) as lost_early:
        wait_for(lambda: view(monitor, lost_early))
        drop(relay, monitor, lost)
        wait_for(lambda: view(monitor, lost_early)["reason"] == LOST)
        with robot("again", lab.url) as later, closing(EarlyRobot("again", lab.url)) as later_early:
            wait_for(lambda: view(monitor, later) and view(monitor, later_early))
            press_stop(monitor, lost)
            press_stop(monitor, lost_early)
            let_stops_repeat(monitor, lab.url)
            assert (later.stops, later_early.stops) == ([], [])
        relay.mend()
        wait_for(lambda: lost.stops and (lost_early.beat() or lost_early.stops))
    wait_for(lambda: view(monitor, lost)["stop"] == view(monitor, lost_early)["stop"] == "stopped")


def test_a_run_whose_board_did_not_confirm_is_not_shown_as_stopped(built_in):
    monitor = built_in.monitor
    with robot("unsure", built_in.url) as run, closing(EarlyRobot("unsure early", built_in.url)) as early:
        press_stop(monitor, run)
        press_stop(monitor, early)
        early.close(NO_ANSWER_FROM_THE_BOARD)
        run.close("stopped over MQTT", at_rest=False)
    wait_for(lambda: view(monitor, run)["ended"] and view(monitor, early)["ended"])
    assert view(monitor, run)["stop"] == view(monitor, early)["stop"] == "not confirmed"


def test_quitting_says_which_stop_went_unconfirmed(tmp_path):
    with closing(Monitor(tmp_path)) as monitor, robot("deaf", monitor.url) as deaf:
        press_stop(monitor, deaf)
        monitor.close()
        assert deaf.stops
    assert f"Stop was not confirmed for 'deaf' (run {deaf.session})" in monitor.said
    assert monitor.process.returncode == 1


@pytest.mark.parametrize("kind", ["embedded", "mosquitto"])
def test_any_fresh_message_stops_and_one_retained_from_before_never_does(kind, tmp_path):
    shared = "gasnet/robot/r/stop"
    with ExitStack() as stack:
        url = stack.enter_context(closing(BrokerProcess(kind, tmp_path))).url
        relay = stack.enter_context(closing(Relay(url)))
        publish(url, shared, b"before", "-r", "-q", "1")
        run = stack.enter_context(robot("r", relay.url))

        def reconnect(meanwhile=None):
            relay.cut()
            wait_for(lambda: not run.link.connected)
            if meanwhile:
                publish(url, shared, meanwhile, "-r", "-q", "1")
            relay.mend()
            wait_for(lambda: run.link.connected and not run.link._unconfirmed)

        wait_for(lambda: run.link.connected and not run.link._unconfirmed)
        reconnect()
        assert not run.stops
        early_monitors = msgpack.packb({"version": 1, "type": "stop"})
        fresh = [(b"now", "-r"), (b"before", "-r"), (b"now",), (b"",), (b"\xc1",), (early_monitors,)]
        for count, message in enumerate(fresh, 1):
            publish(url, shared, *message)
            wait_for(lambda count=count: len(run.stops) == count)
        reconnect(meanwhile=b"while the link was down")
        wait_for(lambda: len(run.stops) > len(fresh))


def test_the_built_in_broker_delivers_all_that_a_hasty_client_sent_and_greets_it_with_nothing(built_in):
    login = b"\x10\x0d\x00\x04MQTT\x04\x02\x00\x3c\x00\x01h"
    accepted = b"\x20\x02\x00\x00"
    topic = b"gasnet/robot/hasty/stop"
    stop = bytes([0x30, 2 + len(topic), 0, len(topic)]) + topic
    goodbye = b"\xe0\x00"
    with robot("hasty", built_in.url) as run:
        wait_for(lambda: view(built_in.monitor, run))
        with socket.create_connection(("127.0.0.1", parse_broker(built_in.url).port), timeout=30) as client:
            client.sendall(login)
            assert client.recv(len(accepted), socket.MSG_WAITALL) == accepted
            client.sendall(50 * stop + goodbye)
            assert client.recv(1) == b""
        wait_for(lambda: len(run.stops) == 50)


def test_an_access_list_that_knows_only_the_names_topic_still_lets_a_stop_through(tmp_path):
    leaves = ("status", "genome", "tick", "stop")
    (tmp_path / "topics").write_text("".join(f"topic readwrite gasnet/robot/+/{leaf}\n" for leaf in leaves))
    with (
        closing(BrokerProcess("mosquitto", tmp_path, f"{OPEN_TO_ALL}\nacl_file {tmp_path / 'topics'}")) as broker,
        closing(Monitor(tmp_path, broker.url)) as monitor,
        robot("r", broker.url) as meant,
        robot("r", broker.url) as other,
    ):
        wait_for(lambda: view(monitor, other))
        press_stop(monitor, meant)
        wait_for(lambda: meant.tick() or meant.stops)
        assert not other.stops


async def test_a_monitor_that_comes_late_gets_the_genome_that_a_namesake_overwrote(secure, monkeypatch):
    monkeypatch.setattr(publisher, "HEARTBEAT_S", 0.02)
    monitor = secure.monitor
    secure.monitor_link.cut()
    with robot("late", secure.url) as first:
        wait_for(lambda: first.link.connected and not first.link._unconfirmed)
        with robot("late", secure.url) as second:
            wait_for(lambda: second.link.connected and not second.link._unconfirmed)
            secure.monitor_link.mend()
            wait_for(lambda: view(monitor, second))
            heartbeat = asyncio.create_task(first.telemetry.heartbeat())
            await asyncio.to_thread(wait_for, lambda: view(monitor, first).get("has_geometry"))
            heartbeat.cancel()


def announce(board, name, session, **fields):
    status = Status(name=name, session=session, **{"online": True} | fields)
    board.receive(status.topic, status.pack(), False)


def test_a_crowd_of_other_runs_does_not_push_out_a_stop_or_grow_without_bound():
    board = Noticeboard(lambda payload: None)
    announce(board, "meant", "a")
    board.ask_to_stop("meant", "a")
    for number in range(2 * MOST_SESSIONS):
        announce(board, f"robot {number}", "b")
    assert len(board.view()["robots"]) == MOST_SESSIONS
    assert [run["name"] for run in board.view()["robots"] if run["stop"]] == ["meant"]


def test_only_a_run_that_is_at_rest_gives_way_to_the_next():
    board = Noticeboard(lambda payload: None)
    for session, ending in (("a", {"at_rest": True}), ("b", {"at_rest": False}), ("c", {"reason": LOST})):
        announce(board, "r", session)
        announce(board, "r", session, online=False, **ending)
    announce(board, "r", "d")
    assert [run["session"] for run in board.view()["robots"]] == ["b", "c", "d"]


@pytest.fixture
def stopper(monkeypatch):
    """A stopper on a clock that `run_for` moves, with a link that only lists the topics sent to."""
    from evolver.monitor.stopper import Stopper

    rig = SimpleNamespace(now=0.0, sent=[], board=Noticeboard(lambda payload: None))
    instants = itertools.count()
    monkeypatch.setattr("protocol.system.loops.now", lambda: rig.now + 1e-9 * next(instants))
    link = SimpleNamespace(connected=True, send_now=lambda topic, payload: rig.sent.append(topic))
    sender = Stopper(rig.board, link)

    def run_for(seconds):
        for _ in range(round(seconds / 0.05)):
            rig.now += 0.05
            sender.send_due()

    rig.run_for = run_for
    return rig


def test_pressing_again_sends_no_more_and_a_confirmation_ends_the_repeats(stopper):
    announce(stopper.board, "r", "a", stop_by="session")
    for _ in range(40):
        stopper.board.ask_to_stop("r", "a")
        stopper.run_for(0.05)
    assert stopper.sent == ["gasnet/robot/r/a/stop"] * 4
    announce(stopper.board, "r", "a", online=False, at_rest=True)
    stopper.run_for(10)
    assert len(stopper.sent) == 4


def test_what_waited_while_the_monitor_hung_draws_no_stop_for_a_whole_name(stopper):
    announce(stopper.board, "r", "a")
    stopper.now += 60
    stopper.board.ask_to_stop("r", "a")
    announce(stopper.board, "r", "a")  # a minute old: another run may have the name by now
    stopper.run_for(2)
    assert "gasnet/robot/r/stop" not in stopper.sent
    announce(stopper.board, "r", "a")
    stopper.run_for(2)
    assert stopper.sent.count("gasnet/robot/r/stop") == 1
