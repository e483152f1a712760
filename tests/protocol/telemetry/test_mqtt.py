"""Telemetry through real brokers. Every test with a `broker` runs on the embedded one and on mosquitto."""

import subprocess
from contextlib import closing
from pathlib import Path

import msgpack
import pytest

from evolver.cli import main
from protocol.support.errors import UserError
from protocol.telemetry import link as mqtt
from protocol.telemetry.broker import parse_broker
from protocol.telemetry.recording import read_recording
from tests.support.brokers import SECRET, BrokerProcess, Monitor, SecureBroker, freeze, publish, robot, thaw
from tests.support.common import needs, off_wine
from tests.support.live_rig import LiveRig, wait_for


@pytest.fixture(params=["embedded", "mosquitto"])
def broker(request, tmp_path):
    with closing(BrokerProcess(request.param, tmp_path)) as started:
        yield started


@pytest.fixture
def monitor(broker, tmp_path):
    with closing(Monitor(tmp_path, broker.url)) as started:
        yield started


def recorded(monitor, kind):
    warnings = []
    messages = [message for message in read_recording(monitor.recording, warnings.append) if message.type == kind]
    assert all("no end mark" in warning for warning in warnings)
    return messages


def test_mosquitto_sub_and_a_bare_decoder_read_every_topic(broker, cli):
    Path("small.toml").write_text("search = {side = 3, islands = 1}")
    assert cli(main, "run", "--config", "small.toml", "--generations", 1, "--out", "one", "--mqtt", broker.url)[0] == 0
    arguments = [
        needs("mosquitto_sub"),
        "-h",
        "127.0.0.1",
        "-p",
        str(broker.port),
        "-t",
        "#",
        "-F",
        "%t %x",
        "-W",
        "30",
    ]
    heard = {}
    with (
        subprocess.Popen(arguments, stdout=subprocess.PIPE, text=True) as listener,
        robot("a/#", broker.url) as pretend,
    ):
        pretend.next_trial()
        while len(heard) < 5:
            pretend.tick()
            topic, payload = listener.stdout.readline().split()
            heard[topic] = msgpack.unpackb(bytes.fromhex(payload))
        listener.kill()
    leaves = ("status", "genome", "tick", "trial/1")
    assert heard.keys() == {"gasnet/evolution/one/progress", *(f"gasnet/robot/a%2F%23/{leaf}" for leaf in leaves)}
    assert all(message["version"] == 1 and message["timestamp"] > 1e9 for message in heard.values())
    assert heard["gasnet/evolution/one/progress"]["state"] == "generations"


@off_wine
def test_a_killed_broker_costs_the_oldest_ticks_and_no_result(broker, monitor, monkeypatch):
    monkeypatch.setattr(mqtt, "BACKLOG", 50)
    with robot("r", broker.url) as pretend:
        pretend.tick(10)
        wait_for(lambda: monitor.robot("r").get("received") == 10)
        broker.close()
        wait_for(lambda: not pretend.link.connected and not monitor.state()["connected"])
        for _ in range(3):
            pretend.tick(100)
            pretend.next_trial()
        assert len(pretend.link._stream) == 50
        # The worst order: the robot has sent everything before the monitor is back.
        freeze(monitor.process)
        broker.start()
        wait_for(lambda: pretend.link.connected and not pretend.link._stream)
        pretend.next_trial()
        wait_for(lambda: not pretend.link._unconfirmed)
        thaw(monitor.process)
        wait_for(lambda: monitor.robot("r")["trials"] == 4)
        pretend.tick(5)
        wait_for(lambda: monitor.robot("r")["received"] == 15)
        assert monitor.robot("r")["lost"] == 300
    assert "the connection was lost" in pretend.link_news[0]
    assert pretend.link_news[-1].endswith("connected.")
    assert len(set(pretend.link_news)) == len(pretend.link_news)
    assert sorted(result.trial for result in recorded(monitor, "trial")) == [1, 2, 3, 4]


def test_an_absent_broker_gets_the_newest_ticks_when_it_comes(broker, monitor, monkeypatch):
    monkeypatch.setattr(mqtt, "BACKLOG", 50)
    monkeypatch.setattr(mqtt, "RETRY_S", 0.05)
    connect, allowed = mqtt.Link._connect, []

    async def when_allowed(link):
        if not allowed:
            raise ConnectionRefusedError
        await connect(link)

    monkeypatch.setattr(mqtt.Link, "_connect", when_allowed)
    with robot("r", broker.url) as pretend:
        pretend.tick(200)
        allowed.append(True)
        wait_for(lambda: len(recorded(monitor, "tick")) == 50)
    assert [tick.seq for tick in recorded(monitor, "tick")] == list(range(150, 200))


def test_a_frozen_broker_blocks_nobody_and_loses_no_result(broker, monitor, monkeypatch):
    monkeypatch.setattr(mqtt, "TIMEOUT_S", 0.5)
    monkeypatch.setattr(mqtt, "BACKLOG", 50)
    with robot("r", broker.url) as pretend:
        wait_for(lambda: monitor.robot("r").get("has_geometry"))
        freeze(broker.process)
        pretend.next_trial()
        pretend.tick(1000)  # this would never return if a tick waited for the broker
        pretend.next_trial()
        assert len(pretend.link._stream) <= 50
        wait_for(lambda: pretend.link_news)
        thaw(broker.process)
        wait_for(lambda: monitor.robot("r")["trials"] == 2)


def test_junk_is_counted_and_skipped_and_only_a_fresh_stop_stops(broker, monitor):
    publish(broker.url, "gasnet/robot/a%2F%23/stop", b"old", "-r", "-q", "1")
    with robot("a/#", broker.url) as pretend, robot("a", broker.url) as other:
        wait_for(lambda: monitor.robot("a/#").get("has_geometry") and monitor.robot("a"))
        forged = next(status for status in recorded(monitor, "status") if status.name == "a").model_dump()
        for payload in (b"\xc1", msgpack.packb([1]), msgpack.packb(forged), msgpack.packb(forged | {"version": 3})):
            publish(broker.url, "gasnet/robot/a%2F%23/status", payload)
        publish(broker.url, "gasnet/robot/a%2F%23/go", b"1")
        publish(broker.url, "gasnet/robot/a/tick", bytes(70_000))
        wait_for(lambda: (monitor.state()["junk"], monitor.state()["oversized"]) == (5, 1))
        assert not pretend.stops
        monitor.stop("a/#")
        wait_for(lambda: pretend.stops)
        pretend.tick()
        wait_for(lambda: monitor.robot("a/#")["received"] == 1)
        assert not other.stops


def test_a_real_controller_is_stopped_and_a_killed_one_shows_as_offline(broker, monitor, tmp_path):
    with LiveRig(tmp_path) as rig:
        rig.file.write_text(rig.file.read_text().replace("[telemetry]", f'[telemetry]\nmqtt = "{broker.url}"'))
        controller = rig.start()
        wait_for(lambda: monitor.robot("virtual").get("online") and rig.truth()["odometer_mm"] > 40)
        monitor.stop("virtual")
        assert "stopped over MQTT. The gantry has stopped" in controller.communicate()[1]
        assert (controller.returncode, rig.truth()["moving"]) == (1, False)
        wait_for(lambda: "stopped over MQTT" in monitor.robot("virtual")["reason"])
        controller = rig.start()
        wait_for(lambda: monitor.robot("virtual")["online"])
        controller.kill()
        wait_for(lambda: monitor.robot("virtual")["reason"] == "the connection was lost")
        assert not monitor.robot("virtual")["online"]


def test_the_deployed_configuration_with_passwords_and_tls(tmp_path, cli, monkeypatch):
    with closing(SecureBroker(tmp_path)) as broker:
        url = broker.url
        with closing(Monitor(tmp_path, url)) as monitor:
            Path("small.toml").write_text("search = {side = 3, islands = 1}")
            said = cli(main, "run", "--config", "small.toml", "--generations", 1, "--mqtt", url)
            monkeypatch.setenv("GASNET_MQTT_PASSWORD", f"{SECRET}/@")
            with robot("r", f"mqtts://me@localhost:{broker.port}{broker.trust}"):
                wait_for(lambda: monitor.robot("r") and monitor.state()["evolutions"])
            said += (monitor.state(),)
    assert SECRET not in repr(said) + monitor.said
    assert not [path for path in tmp_path.rglob("*") if path.is_file() and SECRET.encode() in path.read_bytes()]


@pytest.mark.parametrize(
    "url", ["localhost", "http://host", "mqtt://", "mqtt://me:hunter2", "mqtt://me:a/hunter2@host", "mqtt://h?ca=x"]
)
def test_a_bad_address_is_refused_without_being_repeated(url):
    with pytest.raises(UserError, match="should be mqtt://") as refusal:
        parse_broker(url)
    assert SECRET not in str(refusal.value)


def test_a_misplaced_address_is_not_repeated_either(cli):
    code, _, errors = cli(main, "run", f"mqtt://me:{SECRET}@127.0.0.1")
    assert (code, SECRET in errors) == (2, False)
