"""What other systems are told, as far as that can be tried on this one."""

import platform
import sys

import pytest

import evolver as api
from protocol.system import processor


def test_an_intel_mac_without_numba_gets_one_line(evolver, monkeypatch):
    monkeypatch.setattr(sys, "platform", "darwin")
    monkeypatch.setattr(platform, "machine", lambda: "x86_64")
    assert processor.why_no_compiler() is None  # one that has an older numba may try it
    monkeypatch.setattr(processor, "find_spec", lambda name: None)
    code, _, errors = evolver("run")
    assert (code, errors.count("\n"), "Intel Macs; the controller works here" in errors) == (1, 1, True)
    with pytest.raises(ImportError, match="Intel Macs"):
        api.__getattr__("evolve")
