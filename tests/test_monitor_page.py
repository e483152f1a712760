"""The monitor with its own broker, in real Chromium."""

import http.server
import threading
import urllib.error
import urllib.request
from contextlib import closing

import psutil
import pytest
from playwright.sync_api import expect

from tests.brokers import Monitor, robot
from tests.browser import PHONE, chromium, colours, watched_page
from tests.live_rig import DIRECT, wait_for

SCRIPT = "<script>alert(1)</script><img src=x onerror=alert(2)>"


@pytest.fixture(scope="module")
def monitor(tmp_path_factory):
    with closing(Monitor(tmp_path_factory.mktemp("monitor"))) as started:
        yield started
    assert f"controller --genome best.msgpack --mqtt {started.url}" in started.said
    assert started.process.returncode == 0


@pytest.fixture(scope="module")
def browser():
    with chromium() as started:
        yield started


def test_it_listens_on_loopback_only(monitor):
    sockets = psutil.Process(monitor.process.pid).net_connections()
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
        expect(page.locator("#robots h2")).to_have_text([SCRIPT, "a/#"])
        card = page.locator("#robots section").first
        expect(card.locator(".gap")).to_contain_text("7 ticks never arrived")
        expect(card.locator("td")).to_have_text(["1", "left", "reached", "3.0"])
        expect(card.locator(".facts")).to_contain_text("genome 599337ae · trial 2, 3.9 s")
        assert all(colours(canvas) > 20 for canvas in card.locator("canvas").all())
        page.set_viewport_size(PHONE)
        assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]
        page.get_by_role("button", name="Stop").nth(1).click()
        wait_for(lambda: second.stops)
        assert not first.stops
    expect(page.locator("#robots .badge")).to_have_text(["offline"] * 2)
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
            ("stop?name=victim", {"method": "POST", "mode": "no-cors"}),
        ):
            assert page.evaluate(attempt, [monitor.page + path, options]) == ""
        page.set_content(f'<iframe src="{monitor.page}"></iframe>')
        assert not page.frames[1].query_selector("#robots")
        other.shutdown()
        # A stop that got through would arrive before this one.
        monitor.stop("victim")
        wait_for(lambda: victim.stops)
    assert len(victim.stops) == 1
    with pytest.raises(urllib.error.HTTPError, match="403"):
        DIRECT.open(urllib.request.Request(f"{monitor.page}state", headers={"Host": "rebound.example"}))
