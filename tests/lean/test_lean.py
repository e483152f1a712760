"""What the lean install must do on any processor. With only that, run `pytest --noconftest -o addopts= tests/lean`."""

import json
import subprocess
import sys
import zlib
from pathlib import Path

import numpy as np
import pytest

from controller.vision.retina import Retina
from protocol.brain import brain_of
from protocol.genome import Io, Species, as_genome
from protocol.motion import wheels
from protocol.networks.machinery.catalogue import KINDS
from protocol.rig.rig_file import CameraSettings
from protocol.telemetry.messages import OwnTick, Setup, Tick
from protocol.telemetry.recording import read_recording

STORED = Path(__file__).parents[1] / "data" / "stored"

# Checksums of 200 steps of five random genomes, from Linux on x86-64.
CHECKSUMS = {
    "gasnet": 0x98C62246,
    "plexus": 0x21376CA9,
    "receptor": 0x49C423B9,
    "four_gas": 0x9D9EEE77,
    "binary": 0x8B35A3B2,
    "veto": 0x89184038,
    "ctrnn": 0xB7E2F4F0,
    "full_gasnet": 0x1DF31BAC,
}


def checksum_of(model):
    rng = np.random.default_rng(0)
    checksum = 0
    for wiring in ("segments", "points", "segments", "points", "segments"):
        species = Species(model=model, wiring=wiring, gas=True, task="own", io=Io(inputs=3, outputs=4))
        genes = rng.integers(0, 101, (14, species.layout.width_at(14)))
        brain = brain_of(species.with_genes(np.float32(genes / 25 - 2) if species.layout.is_real else genes))
        for inputs in np.repeat(rng.random((40, 3)) * 2 - 1, 5, axis=0):
            brain.think(inputs)
            checksum = zlib.crc32(np.float32(brain.node_values()).tobytes(), checksum)
    return checksum


@pytest.mark.parametrize("model", [name for name, kind in KINDS.items() if kind.is_built_in])
def test_every_kind_gives_the_same_bits_everywhere(model):
    assert checksum_of(model) == CHECKSUMS[model]


def test_a_recorded_trial_gives_the_recorded_outputs_and_wheels():
    messages = list(read_recording(STORED / "trial-2.recording", pytest.fail))
    setup = next(message for message in messages if isinstance(message, Setup))
    ticks = [message for message in messages if isinstance(message, Tick) and message.trial == 1]
    brain = brain_of(as_genome(setup.genome, "the recording"))
    assert ticks
    for tick in ticks:
        assert wheels(brain.think(tick.pixels)) == tick.wheels
        assert brain.node_values() == (tick.outputs, tick.gases)


def test_a_retina_reads_what_its_pixels_look_at():
    image = np.zeros((240, 320), np.uint8)
    image[:, 160:] = 255
    retina = Retina(CameraSettings(source="0", fov_deg=90), 39.0, [(20, 5), (20, 35)], image)
    assert retina.read(image, np.pi / 2) == pytest.approx([0, 29 / 30])


def test_the_controller_drives_and_records_a_robot(tmp_path):
    lines = ["TICK_HZ = 5", "def read(): return [0.5]", "def apply(outputs): return True", "def stop(): pass"]
    (tmp_path / "robot.py").write_text("\n".join(lines))
    options = ["--genome", STORED / "thermostat-run-2" / "best.msgpack", "--robot", tmp_path / "robot.py", "--json"]
    done = subprocess.run(
        [sys.executable, "-m", "controller", *options, "--record", tmp_path / "run"], capture_output=True, text=True
    )
    assert json.loads(done.stdout)["error"] is None, done.stderr
    assert sum(isinstance(message, OwnTick) for message in read_recording(tmp_path / "run", pytest.fail)) == 1
