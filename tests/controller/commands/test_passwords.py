"""A password in an address does its job, and shows up nowhere else."""

import base64
import functools
import http.server
import json
import threading
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from controller.cli import main
from evolver.monitor.broker.embedded import free_port
from protocol.support.errors import address_to_show, without_password
from tests.support.common import FINDER_PATHS, ROOT, on_posix
from tests.support.live_rig import SMALL, LiveRig

SECRET = "hunter2"


class Swapper(http.server.BaseHTTPRequestHandler):
    def do_PUT(self):
        self.server.requests.append((self.path, self.headers["Authorization"]))
        self.send_response(self.server.status)
        self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture
def swapper():
    with http.server.HTTPServer(("127.0.0.1", 0), Swapper) as server:
        server.requests = []
        server.status = 200
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def controller(cli):
    return functools.partial(cli, main)


@pytest.fixture(scope="module")
def rig(tmp_path_factory):
    with LiveRig(tmp_path_factory.mktemp("rig"), *SMALL) as started:
        yield started


def run_with(controller, rig, old, new):
    """Return the exit code, the error, and all that was printed or recorded."""
    Path("rig.toml").write_text(rig.file.read_text().replace(old, new))
    options = ("--rig", "rig.toml", "--seed", 2, "--ticks", 1, "--json", "--record", "run.recording")
    code, out, errors = controller("--genome", FINDER_PATHS[0], *options)
    return code, json.loads(out)["error"], out + errors + str(Path("run.recording").read_bytes())


@pytest.mark.parametrize(("status", "error"), [(200, None), (401, "it refused the login (HTTP 401)")])
def test_the_login_in_a_swap_address_is_sent_and_never_shown(controller, rig, swapper, status, error):
    swapper.status = status
    address = f"http://me:{SECRET}%2F@127.0.0.1:{swapper.server_port}/swap/?key={SECRET}"
    code, said, everything = run_with(controller, rig, rig.camera.replace("camera.mjpg", "triangle"), address)
    login = base64.b64encode(f"me:{SECRET}/".encode()).decode()
    assert swapper.requests == [(f"/swap/left?key={SECRET}", f"Basic {login}")]
    assert code == (1 if error else 0)
    if error:
        assert error in said
    else:
        assert said is None
    assert SECRET not in everything


@pytest.mark.parametrize("tail", [f"/user=admin_password={SECRET}_channel=1", f"/video?pwd=a b@{SECRET}"])
def test_a_cameras_password_is_never_shown(controller, rig, tail):
    code, said, everything = run_with(controller, rig, "/camera.mjpg", tail)
    assert code == 1
    assert "cannot be opened: it has no stream at that path" in said
    assert SECRET not in everything + controller("check")[1]


@pytest.mark.parametrize(
    ("address", "cause"),
    [
        ("http://me:{secret}@127.0.0.1:{port}/swap", "can't be reached: Connection refused"),
        ("http://me:{secret}/x@127.0.0.1:{port}/swap", "percent-encoded"),
        ("http://me:{secret}", "percent-encoded"),
        ("me:{secret}@127.0.0.1:{port}/swap", "should match pattern"),
    ],
)
def test_check_finds_a_bad_swap_address_without_repeating_it(controller, address, cause):
    example = (ROOT / "deploy" / "rig.toml").read_text().replace("/dev/", "absent-")
    Path("rig.toml").write_text(f'{example}swap_url = "{address.format(secret=SECRET, port=free_port(0, 0, ""))}"')
    code, out, errors = controller("check")
    assert code == 1
    assert cause in out + errors
    assert SECRET not in out + errors


@on_posix
def test_init_keeps_the_rig_file_private_and_check_notices_one_that_is_not(controller, rig):
    code, out, errors = controller("init", "--port", rig.port, "--camera", f"{rig.camera}?password={SECRET}")
    assert (code, SECRET in out + errors) == (0, False)
    assert SECRET in Path("rig.toml").read_text()
    assert Path("rig.toml").stat().st_mode & 0o777 == 0o600
    Path("rig.toml").chmod(0o644)
    assert "chmod 600 rig.toml" in controller("check")[1]


@pytest.mark.parametrize(
    ("address", "shown"),
    [
        ("rtsp://me:p@ss@cam:554/live?token=1", "rtsp://cam:554"),
        ("http://[::1]:81/stream", "http://[::1]:81"),
        ("rtsp://cam/user=me&password=p@ss", "rtsp://..."),
        ("http://me:forgot-the-host", "http://me"),
        ("me:pass@192.168.1.9/video", "192.168.1.9"),
        ("/dev/v4l/by-path/pci-0000:00:14.0-video-index0", "/dev/v4l/by-path/pci-0000:00:14.0-video-index0"),
        ("my clips/take@2.avi", "my clips/take@2.avi"),
    ],
)
def test_what_is_shown_of_an_address(address, shown):
    assert address_to_show(address) == shown


@given(
    st.text("/?#@:&= %'\")", max_size=3),
    st.text("/?#@:&= %'\")", max_size=3),
    st.sampled_from(["rtsp://me:{}@cam/live", "rtsp://cam:554/password={}/1", "http://cam/a?pwd={}&b=1"]),
)
def test_no_punctuation_in_a_password_lets_it_out(before, after, form):
    address = form.format(before + SECRET + after)
    assert SECRET not in address_to_show(address)
    if " " not in address:
        assert SECRET not in without_password(f"unexpected argument ({address})")
