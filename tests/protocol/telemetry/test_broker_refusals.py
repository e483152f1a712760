"""Brokers that are strict, or that refuse: the product gets in where it should, and else says what to try."""

import asyncio
import re
import socket
import socketserver
import ssl
import threading
from contextlib import closing, contextmanager

import pytest

from controller.telemetry import publisher
from evolver.monitor.broker.embedded import free_port
from protocol.telemetry import link as mqtt
from tests.support.brokers import SECRET, BrokerProcess, Monitor, SecureBroker, robot
from tests.support.live_rig import wait_for

CONNECT, PUBLISH, SUBSCRIBE, DISCONNECT = 1, 3, 8, 14


@pytest.fixture(autouse=True)
def _quick_retries(monkeypatch):
    monkeypatch.setattr(mqtt, "RETRY_S", 0.05)
    monkeypatch.delenv("GASNET_MQTT_PASSWORD", raising=False)


class FussyClientHandler(socketserver.StreamRequestHandler):
    """Just enough of a broker to refuse a login with the server's `code`, and every subscription."""

    def handle(self):
        while (first := self.rfile.read(1)) and first[0] >> 4 != DISCONNECT:
            self._answer(first[0], self.rfile.read(self._length()))

    def _length(self):
        [byte] = self.rfile.read(1)
        return byte if byte < 128 else byte - 128 + 128 * self._length()

    def _answer(self, first, body):
        if first >> 4 == CONNECT:
            self.server.ids.append(body[12 : 12 + body[11]])
            self.wfile.write(bytes([0x20, 2, 0, self.server.code]))
        elif first >> 4 == SUBSCRIBE:
            self.wfile.write(b"\x90\x03" + body[:2] + b"\x80")
        elif first >> 4 == PUBLISH and first & 2:
            self.server.published.append(body)
            self.wfile.write(b"\x40\x02" + body[2 + body[1] :][:2])


@contextmanager
def fussy_broker(code=0):
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), FussyClientHandler) as server:
        server.daemon_threads = True
        server.code = code
        server.ids = []
        server.published = []
        server.url = f"mqtt://127.0.0.1:{server.server_address[1]}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


@pytest.fixture(scope="module")
def secure(tmp_path_factory):
    with closing(SecureBroker(tmp_path_factory.mktemp("secure"))) as broker:
        yield broker


@pytest.fixture
def _strict_python(monkeypatch):
    """Give any Python the defaults of 3.13."""
    lenient = ssl.create_default_context

    def strict(**options):
        context = lenient(**options)
        context.verify_flags |= ssl.VERIFY_X509_STRICT | ssl.VERIFY_X509_PARTIAL_CHAIN
        return context

    monkeypatch.setattr(ssl, "create_default_context", strict)


def complaint(url):
    with robot("r", url) as refused:
        return wait_for(lambda: refused.link_news)[0]


def test_each_connection_has_an_id_of_its_own_that_every_broker_must_accept():
    with fussy_broker(code=3) as broker, robot("twin é" * 10, broker.url), robot("twin é" * 10, broker.url):
        wait_for(lambda: len(broker.ids) >= 4)
    assert all(re.fullmatch(rb"[0-9a-zA-Z]{1,23}", one) for one in broker.ids)
    assert len(set(broker.ids)) == len(broker.ids)


@pytest.mark.usefixtures("_strict_python")
def test_certificates_from_mosquittos_recipe_are_accepted(secure):
    with robot("r", secure.url) as run:
        wait_for(lambda: run.link.connected or run.link_news)
        assert not run.link_news


@pytest.mark.usefixtures("_strict_python")
@pytest.mark.parametrize(
    ("address", "advice"),
    [
        ("mqtts://me:{secret}@127.0.0.1:{port}{trust}", "certificate is not for 127.0.0.1"),
        ("mqtts://me:{secret}@localhost:{port}", "add ?ca=FILE"),
        ("mqtts://me:{secret}@localhost:{port}{trust}", "check the user, the password"),
        ("mqtts://me@localhost:{port}{trust}", "set GASNET_MQTT_PASSWORD"),
        ("mqtts://localhost:{port}{trust}", "put USER@ before the host"),
        ("mqtt://me:{secret}@localhost:{port}", "use mqtts://"),
    ],
)
def test_a_wrong_address_for_a_secure_broker_is_refused_with_advice(secure, address, advice):
    said = complaint(address.format(secret=SECRET, port=secure.port, trust=secure.trust))
    assert advice in said
    assert SECRET not in said


def test_a_plain_port_and_a_closed_one_are_named_as_such(tmp_path):
    with closing(BrokerProcess("mosquitto", tmp_path)) as broker:
        assert "use mqtt://" in complaint(broker.url.replace("mqtt:", "mqtts:"))
    assert "nothing is listening" in complaint(f"mqtt://127.0.0.1:{free_port(0, 0, '')}")


def test_a_frozen_broker_is_not_taken_for_a_wrong_port(monkeypatch):
    monkeypatch.setattr(mqtt, "KEEPALIVE_S", 1)
    with (
        socket.create_server(("127.0.0.1", 0)) as silent,
        robot("r", f"mqtt://127.0.0.1:{silent.getsockname()[1]}") as run,
    ):
        assert "does not answer" in wait_for(lambda: run.link_news)[0]
        silent.close()


def test_each_new_cause_is_told_once():
    with fussy_broker(code=3) as broker, robot("r", broker.url) as run:
        for code, cause in ((3, "is unavailable"), (2, "refuses the client id"), (1, "3.1.1"), (4, "wants a login")):
            broker.code = code
            broker.ids.clear()
            wait_for(lambda: len(broker.ids) >= 4)
            assert sum(cause in line for line in run.link_news) == 1


async def test_a_refused_subscription_is_told_at_both_ends(tmp_path, monkeypatch):
    monkeypatch.setattr(publisher, "HEARTBEAT_S", 0.02)
    with fussy_broker() as broker:
        with robot("r", broker.url) as run:
            wait_for(lambda: run.link.connected)
            assert "won't let this user read gasnet/robot/r/stop" in "".join(run.link_news)
            heartbeat = asyncio.create_task(run.telemetry.heartbeat())
            await asyncio.to_thread(wait_for, lambda: any(b"nothing" in body for body in broker.published))
            heartbeat.cancel()
        with closing(Monitor(tmp_path, broker.url)) as monitor:
            assert "won't let this user read gasnet/#" in monitor.state()["trouble"]
    assert "won't let this user read gasnet/#" in monitor.said
