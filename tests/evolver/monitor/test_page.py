"""The monitor with its own broker, in real Chromium."""

import http.server
import re
import subprocess
import threading
import time
import urllib.error
import urllib.request
from contextlib import ExitStack, closing

import pytest
from playwright.sync_api import expect

from protocol.networks.machinery.catalogue import KINDS
from tests.support.brokers import BrokerProcess, Monitor, family, freeze, robot, thaw
from tests.support.browser import LAPTOP, PHONE, chromium, colours, watched_page
from tests.support.common import FINDERS, command, off_wine
from tests.support.live_rig import DIRECT, wait_for
from tests.support.relay import Relay
from tests.support.robot_files import called, write_robot

expect.set_options(timeout=30_000)

SCRIPT = "<script>alert(1)</script><img src=x onerror=alert(2)>"


@pytest.fixture(scope="module")
def monitor(tmp_path_factory):
    with closing(Monitor(tmp_path_factory.mktemp("monitor"))) as started:
        yield started
    assert f"controller --genome best.msgpack --mqtt {started.url}" in started.said


@pytest.fixture(scope="module")
def browser():
    with chromium() as started:
        yield started


def card_of(page, run):
    return page.locator("#robots section", has_text=f"run {run.session}")


def stop_state(page, run):
    return card_of(page, run).locator(".stop-state")


def buttons(page):
    """Where each Stop button is on the screen."""
    return page.locator("button.stop").evaluate_all("all => all.map(one => one.getBoundingClientRect().toJSON())")


@off_wine
def test_it_listens_on_loopback_only(monitor):
    sockets = [one for member in family(monitor.process) for one in member.net_connections()]
    assert [one.laddr.ip for one in sockets if one.status == "LISTEN"] == ["127.0.0.1"] * 2


def test_the_page_draws_each_robot_keeps_names_as_text_and_stops_the_right_one(monitor, browser):
    page, problems = watched_page(browser)
    page.goto(monitor.page)
    with robot(SCRIPT, monitor.url) as first, robot("a/#", monitor.url) as second:
        first.tick(30)
        first.next_trial()
        first.tick(20)
        first.telemetry._seq += 7
        first.tick(20)
        card = card_of(page, first)
        expect(card.locator("h2")).to_have_text(SCRIPT)
        expect(card.locator(".gap")).to_contain_text("7 ticks never arrived")
        expect(card.locator("td")).to_have_text(["1", "left", "reached", "3.0"])
        expect(card.locator(".facts")).to_contain_text("genome 599337ae · trial 2, 3.9 s")
        assert all(colours(canvas) > 20 for canvas in card.locator("canvas:visible").all())
        page.set_viewport_size(PHONE)
        assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]
        card_of(page, second).get_by_role("button", name="Stop").click()
        wait_for(lambda: second.stops)
        assert not first.stops
    expect(page.locator("#robots .badge")).to_have_text(["offline"] * 2)
    assert not problems


def test_a_robot_with_an_unknown_network_gets_all_of_its_card_but_the_network(monitor, browser, monkeypatch):
    monkeypatch.setitem(KINDS, SCRIPT, KINDS["gasnet"])
    genome = FINDERS[1].model_copy(update={"model": SCRIPT})
    page, problems = watched_page(browser)
    with page, robot("own", monitor.url, genome=genome) as own, robot("bare", monitor.url) as bare:
        page.goto(monitor.page)
        bare.telemetry._sender["session"] = bare.session = "ba4e"  # a run whose genome message never comes
        bare.telemetry._send(bare.telemetry._status(online=True))
        for run, cause in ((own, f"needs --network '{SCRIPT}.py'"), (bare, "its genome message has not arrived")):
            run.next_trial()
            run.tick(40)
            card = card_of(page, run)
            expect(card.locator(".facts")).to_contain_text("1 of 1 reached · 40 ticks")
            expect(card.locator(".undrawn")).to_contain_text(cause)
            assert all(colours(card.locator(canvas)) > 20 for canvas in (".arena", ".chart"))
        card_of(page, own).get_by_role("button", name="Stop").click()
        wait_for(lambda: own.stops)
    assert not problems


class Blank(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.send_header("Content-Type", "text/html")
        self.end_headers()

    def log_message(self, *_):
        pass


def test_a_page_from_another_origin_can_neither_read_nor_stop(monitor, browser):
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Blank) as other, robot("victim", monitor.url) as victim:
        threading.Thread(target=other.serve_forever, daemon=True).start()
        wait_for(lambda: monitor.robot("victim"))
        page = browser.new_page()
        page.goto(f"http://127.0.0.1:{other.server_port}/")
        attempt = "([url, options]) => fetch(url, options).then(reply => reply.text(), () => '')"
        for path, options in (
            ("state", {}),
            ("state", {"mode": "no-cors"}),
            (f"stop?name=victim&session={victim.session}", {"method": "POST", "mode": "no-cors"}),
        ):
            assert page.evaluate(attempt, [monitor.page + path, options]) == ""
        page.set_content(f'<iframe src="{monitor.page}"></iframe>')
        assert not page.frames[1].query_selector("#robots")
        other.shutdown()
        assert monitor.robot("victim")["stop"] is None
        monitor.stop("victim")
        wait_for(lambda: victim.stops)
    with pytest.raises(urllib.error.HTTPError, match="403"):
        DIRECT.open(urllib.request.Request(f"{monitor.page}state", headers={"Host": "rebound.example"}))


def test_no_stop_button_moves_whatever_comes_goes_or_grows(browser, tmp_path):
    with ExitStack() as stack:
        broker = stack.enter_context(closing(BrokerProcess("mosquitto", tmp_path)))
        monitor = stack.enter_context(closing(Monitor(tmp_path, broker.url)))
        above, meant = (stack.enter_context(robot(name, broker.url)) for name in ("W" * 64, "x"))
        wait_for(lambda: len(monitor.state()["robots"]) == 2)
        pages = [stack.enter_context(watched_page(browser, size)[0]) for size in (LAPTOP, PHONE)]
        for page in pages:
            page.goto(monitor.page)
            expect(page.locator("button.stop")).to_have_count(2)
            page.locator("button.stop").last.hover()
        before = [buttons(page) for page in pages]

        def expect_unmoved(selector, text):
            for page, places in zip(pages, before, strict=True):
                expect(page.locator(selector, has_text=text).first).to_be_attached()
                assert buttons(page)[:2] == places

        newcomer = stack.enter_context(robot("A", broker.url))
        expect_unmoved("h2", "A")
        for _ in range(9):
            above.telemetry._seq += 1
            above.tick()
            above.next_trial()
        expect_unmoved(".facts", "9 of 9 reached")
        above.close("a long story " * 100)
        expect_unmoved(".reason", "a long story")
        successor = stack.enter_context(robot(above.name, broker.url))
        expect_unmoved(".run", successor.session)
        place = before[0][1]
        pages[0].mouse.click(place["x"] + 5, place["y"] + 5)
        wait_for(lambda: meant.stops)
        assert (newcomer.stops, successor.stops) == ([], [])
        expect_unmoved(".stop-state", "not confirmed")
        broker.close()
        expect_unmoved("#trouble", "can't use the broker")


def test_a_stop_shows_as_unconfirmed_while_the_monitor_hangs_and_then_arrives(monitor, browser):
    with watched_page(browser)[0] as page, robot("hung", monitor.url) as run:
        page.goto(monitor.page)
        button = page.locator("#robots section", has_text="hung").locator("button")
        expect(button).to_be_enabled()
        freeze(monitor.process)
        try:
            shown = button.evaluate("button => { button.click(); return button.parentElement.textContent; }")
            assert "stopping" in shown
            expect(stop_state(page, run)).to_have_text("not confirmed")
            expect(card_of(page, run)).to_contain_text("The monitor is not answering")
            expect(card_of(page, run).locator(".badge")).to_have_text("unknown")
            expect(page).to_have_title("Stop not confirmed · GasNet monitor")
            time.sleep(3)  # which takes it past the time after which the broker gives up on its clients
        finally:
            thaw(monitor.process)
        wait_for(lambda: run.stops)
        run.close("stopped over MQTT")
        expect(stop_state(page, run)).to_have_text("stopped")


def test_the_page_hands_its_stop_to_a_monitor_that_was_started_again(browser, tmp_path):
    with (
        closing(BrokerProcess("mosquitto", tmp_path)) as broker,
        closing(Monitor(tmp_path, broker.url)) as first,
        robot("r", broker.url) as run,
        watched_page(browser)[0] as page,
    ):
        page.goto(first.page)
        expect(page.locator("button.stop")).to_be_enabled()
        first.close()
        assert first.process.returncode == 0
        page.locator("button.stop").click()
        with closing(Monitor(tmp_path, broker.url, port=urllib.parse.urlsplit(first.page).port)):
            wait_for(lambda: run.stops)
            run.close()
            expect(stop_state(page, run)).to_have_text("stopped")


def test_namesakes_are_told_apart_and_neither_a_will_nor_a_silent_board_shows_as_stopped(monitor, browser):
    with (
        watched_page(browser)[0] as page,
        closing(Relay(monitor.url)) as relay,
        robot("twin", relay.url) as meant,
        robot("twin", monitor.url) as other,
    ):
        page.goto(monitor.page)
        expect(page.locator("h2", has_text="twin")).to_have_count(2)
        expect(card_of(page, meant)).to_contain_text("Another robot has this name")
        relay.cut()
        expect(card_of(page, meant)).to_contain_text("the connection was lost")
        card_of(page, meant).locator("button").click()
        wait_for(lambda: monitor.robot("twin", meant.session)["stop"])
        with watched_page(browser)[0] as second_page:
            second_page.goto(monitor.page)
            expect(stop_state(second_page, meant)).to_have_text(re.compile("stopping|not confirmed"))
        relay.mend()
        wait_for(lambda: meant.stops)
        meant.close("stopped over MQTT", at_rest=False)
        expect(card_of(page, meant)).to_contain_text("The stop was not confirmed")
        expect(stop_state(page, meant)).to_have_text("not confirmed")
        expect(stop_state(page, other)).to_be_hidden()
        assert not other.stops


def test_a_new_run_takes_a_finished_runs_place_unless_that_is_under_the_pointer(monitor, browser):
    with watched_page(browser)[0] as page:
        for name in ("pointed at", "replaced"):
            with robot(name, monitor.url) as finished:
                pass
        wait_for(lambda: monitor.robot(finished.name).get("ended"))
        page.goto(monitor.page)
        page.locator("#robots section", has_text="pointed at").locator("button").hover()
        count = page.locator("#robots section").count()
        with robot("replaced", monitor.url) as run:
            expect(card_of(page, run)).to_be_attached()
            assert page.locator("#robots section").count() == count
        with robot("pointed at", monitor.url) as run:
            expect(card_of(page, run)).to_be_attached()
            assert page.locator("#robots section").count() == count + 1


def test_a_users_own_robot_has_a_card_with_its_values_and_its_stop(monitor, browser, tmp_path):
    write_robot(tmp_path, "TICK_HZ = 10")
    page, problems = watched_page(browser)
    page.goto(monitor.page)
    options = ["--genome", "best.msgpack", "--robot", "my_robot.py", "--mqtt", monitor.url, "--name", "rover"]
    with subprocess.Popen(command("controller", *options), cwd=tmp_path) as process:
        try:
            card = page.locator("#robots section.own", has_text="rover")
            expect(card.locator(".facts")).to_contain_text(re.compile(r"genome \w+ · trial 1, [\d.]+ s · \d\d+ ticks"))
            expect(card.locator("canvas:visible")).to_have_count(4)
            assert all(colours(canvas) > 20 for canvas in card.locator("canvas:visible").all())
            card.locator("button.stop").click()
            expect(card.locator(".stop-state")).to_have_text("stopped")
            assert (process.wait(30), called(tmp_path)[-1], problems) == (1, "stop", [])
        finally:
            process.kill()
