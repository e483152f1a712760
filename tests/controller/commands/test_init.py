"""`controller init` asks a person who is there, and never waits for one who isn't."""

import io
import sys
from types import SimpleNamespace

import pytest

from controller.commands.init import finding, questions
from controller.vision.video import device
from protocol.support.errors import UserError


@pytest.fixture
def typing(monkeypatch):
    def type_in(text):
        monkeypatch.setattr("sys.stdin", io.StringIO(text))
        for module in (finding, questions):
            monkeypatch.setattr(module, "can_ask", lambda: True)

    return type_in


def test_enter_takes_the_default_and_a_bad_answer_is_asked_again(typing):
    typing("\n\n0\nmany\n1600\n-1\n30.5\n")
    assert (questions.ask_steps_per_turn(), questions.ask_clearance_mm()) == (3200, 45)
    assert (questions.ask_steps_per_turn(), questions.ask_clearance_mm()) == (1600, 30.5)


def test_of_two_ports_none_is_opened_on_a_guess(typing, monkeypatch):
    ports = [SimpleNamespace(device=name, description="USB", vid=1) for name in ("printer", "plotter")]
    monkeypatch.setitem(sys.modules, "serial.tools.list_ports", SimpleNamespace(comports=lambda: ports))
    with pytest.raises(UserError, match=r"--port. USB ports found: printer \(USB\); plotter"):
        finding.find_port()
    typing("3\n2\n")
    assert finding.find_port() == "plotter"


def test_each_usb_camera_is_offered_once(typing, monkeypatch, tmp_path):
    for name in ("usb-Lid-video-index0", "usb-Lid-video-index1", "usb-Webcam-video-index0"):
        (tmp_path / name).touch()
    monkeypatch.setattr(device, "USB_CAMERAS", tmp_path)
    monkeypatch.setattr(finding, "_try_camera", str)
    assert finding.find_camera(None).endswith("usb-Lid-video-index0")
    typing("2\n")
    assert finding.find_camera(None).endswith("usb-Webcam-video-index0")
