"""A genome as one file of C or Python."""

import runpy
import shutil
import subprocess
import sys

import numpy as np
import pytest

import evolver as api
from evolver.recordings.runs import load_playable_runs
from protocol.genome import Io, IoNames, Species
from protocol.networks import inhibition
from protocol.networks.machinery.catalogue import KINDS
from protocol.networks.machinery.user_kind import SOURCES
from tests.support.common import DATA, FINDER_PATHS, FINDERS, ROOT, needs, random_genes, random_genome, task_with
from tests.support.exported import (
    MODELS,
    STRICT,
    arm_tools,
    check_exports,
    in_c,
    in_toolkit,
    on_avr,
    varied_genome,
)

EXAMPLES = ROOT / "docs" / "examples"

# It uses all that a step may: helpers in several forms, every operator, a table, and what `new` held before.
ODD_NET = """
from protocol import maths
from protocol.maths import exp, log, lookup, sqrt, where
from protocol.networks import nodes

STATE = ("température", "int")


def squashed(value):
    return value / (1 + abs(value))


def scaled_by(factor):
    def double(node, value):
        return factor * value
    return double


double = scaled_by(-2.0)


def step(network, inputs, last, new):
    for node in network.nodes:
        total = squashed(double(node, nodes.drive(network, node, inputs, last.output)) + last.output[node.id])
        total = total + where(last.int[node.id] > 0.9, 0.0, node.bias) * last.output[node.id]
        is_odd = ((total > 0.2) | ~(total >= -0.3)) & (last.int[node.id] <= 0.5)
        total = total + where(total > 0.0, sqrt(total), where(total < 0.0, 0.1 / total, 0.0))
        bend = lookup((0.5, -0.25, 3.0), maths.clip(total, low=0.0, high=2.0))
        new.output[node.id] = maths.tanh(value=where(is_odd, -total, bend * total) - -last.température[node.id])
        new.température[node.id] = 0.5 * new.température[node.id] + log(exp(-abs(total)) * 0.5 + 0.1) * 0.1
        new.int[node.id] = last.output[node.id]
"""


@pytest.fixture
def own_network():
    """Load a network's file, and forget it after the test."""
    names = []

    def load(path):
        names.append(api.load_network(path))
        return names[-1]

    yield load
    for name in names:
        del KINDS[name], SOURCES[name]


def compilers():
    return [[needs("gcc"), "-march=native"], [needs("clang"), "-march=native"]]


def test_every_kind_gives_the_toolkits_bits_in_c_and_in_python(tmp_path):
    rng = np.random.default_rng(0)
    check_exports(tmp_path, [varied_genome(rng, model) for model in MODELS for _ in range(2)], 100, compilers())


def test_users_kinds_give_the_toolkits_bits(tmp_path, own_network):
    (tmp_path / "odd_net.py").write_text(ODD_NET, "utf-8")
    paths = [EXAMPLES / "tiring_net.py", EXAMPLES / "smooth_gas_net.py", tmp_path / "odd_net.py"]
    rng = np.random.default_rng(1)
    genomes = [random_genome(rng, 8, model=own_network(path)) for path in paths]
    with np.errstate(all="ignore"):
        check_exports(tmp_path, genomes, 100, compilers())


def test_an_arm_that_can_fuse_gives_the_same_bits(tmp_path):
    compiler, emulator = arm_tools()
    rng = np.random.default_rng(2)
    check_exports(tmp_path, [*FINDERS, varied_genome(rng, "ctrnn")], 100, [compiler], emulator)


def test_a_header_drives_the_recorded_wheels_on_an_atmega328p(tmp_path):
    [run] = load_playable_runs(DATA / "stored" / "trial-2.recording")
    _, trace = next(run.traces())
    api.export(run.genome, tmp_path / "brain.h")
    ticks, check, _, ram = on_avr(tmp_path / "brain.h", trace.inputs[:, run.setup.sensors])
    assert ticks[:, :4].tobytes() == trace.outputs[:, :4].tobytes()
    assert ticks[:, 4:].tolist() == np.column_stack([trace.body["left"], trace.body["right"]]).tolist()
    assert check == 0
    assert ram < 1024


def test_the_headers_square_root_is_exact(tmp_path):
    api.export(random_genome(np.random.default_rng(0), 20, model="four_gas"), tmp_path / "brain.h")
    (tmp_path / "roots.c").write_text(
        '#include <stdio.h>\n#include "brain.h"\n'
        "int main(void) { float x; while (fread(&x, 4, 1, stdin)) { x = brain_sqrt(x); fwrite(&x, 4, 1, stdout); } }\n"
    )
    subprocess.run([needs("gcc"), *STRICT, "roots.c", "-o", "roots"], cwd=tmp_path, check=True)
    every_size = np.arange(0, 0x7F800001, 0x7F800000 // 255 // 1024 - 1, dtype=np.uint32).view(np.float32)
    values = np.concatenate([every_size, np.arange(4096, dtype=np.float32) ** 2, np.float32([-0.0, np.inf, 1e-45])])
    roots = subprocess.run([tmp_path / "roots"], input=values.tobytes(), capture_output=True, check=True).stdout
    assert roots == np.sqrt(values).tobytes()


def test_the_checks_notice_a_changed_brain(tmp_path):
    for name in ("brain.h", "brain.py"):
        api.export(FINDERS[0], tmp_path / name)
        (tmp_path / name).write_text((tmp_path / name).read_text().replace("6963.0854", "6963.086"))
    assert runpy.run_path(str(tmp_path / "brain.py"))["check"]() > 0
    answer = in_c([tmp_path / "brain.h"], [np.zeros((0, 5), np.float32)], [needs("gcc")])
    assert np.frombuffer(answer, np.float32)[0] > 0


def test_a_gantrys_brain_has_its_pixels_and_its_motion_law(evolver_output, tmp_path):
    evolver_output("export", FINDER_PATHS[0], "--out", "brain.py")
    exported = runpy.run_path("brain.py")
    brain, original = exported["Brain"](), api.Brain(FINDERS[0])
    for image in np.random.default_rng(0).random((30, 40, 40)):
        assert brain.step([image[pixel] for pixel in exported["PIXELS"]]) == original.step(image)
    assert exported["wheels"]([0.5, -0.5, -0.5, 0.5]) == (-1, 1)
    assert exported["velocity"]((-1, 1)) == (0, FINDERS[0].robot.turn_rad_s)
    assert exported["velocity"]((1, 1)) == (FINDERS[0].robot.speed_mm_s, 0)
    alone = subprocess.run([sys.executable, "-I", "-S", "brain.py"], capture_output=True, text=True, check=True)
    assert alone.stdout == "The difference from the toolkit is 0.0\n"


def test_a_behaviour_network_keeps_the_structures_that_its_settings_gave(tmp_path):
    given = np.full((7, 7), 0.25)
    contexts = [{"name": "given", "structure": given.tolist()}, {"name": "evolved"}]
    genome = task_with(task="crayfish", crayfish={"contexts": contexts}).species.with_genes(np.full((1, 42), 2))
    inputs = np.float32([[10, 8, 0, 0, 0, 0, 0, context] for context in (0, 0, 1)])
    first, second, third = in_toolkit(genome, inputs)
    assert first[:3].tolist() == [0, 10, 8]
    assert second[:3].tolist() == [0, 8, 5.5]
    assert third[:3] == pytest.approx([0, 10 - 5.5 * inhibition.USUAL[2], 8 - 8 * inhibition.USUAL[2]], abs=1e-5)
    check_exports(tmp_path, [genome], 50, compilers()[:1])


def test_names_follow_the_file_and_users_words_stay_comments(tmp_path):
    words = ("*/ #error", "ends in ??/", 'a """ \\', "größe /*")
    kind = Species(
        model="ctrnn", gas=False, task="x\nimport os", io=Io(inputs=4, outputs=1), names=IoNames(inputs=words)
    )
    genome = kind.with_genes(random_genes(np.random.default_rng(0), kind.layout, 3))
    check_exports(tmp_path, [genome], 5, compilers()[:1])
    assert "os" not in runpy.run_path(str(tmp_path / "brain0.py"))
    for name, prefix in [("Line Follower.h", "line_follower"), ("2nd.h", "brain_2nd"), ("мозг.h", "brain")]:
        api.export(genome, tmp_path / name)
        assert f"void {prefix}_step({prefix}_state *state" in (tmp_path / name).read_text()
        # Arduino's sketches are C++.
        sketch = [needs("clang"), "-xc++", "-Wall", "-Werror", "-fsyntax-only", "-include", tmp_path / name, "-"]
        subprocess.run(sketch, input=b"", check=True)


def test_an_environments_scaling_is_spelt_out(evolver_output, tmp_path):
    evolver_output("export", DATA / "stored" / "cartpole-run")
    header = (tmp_path / "brain.h").read_text()
    assert "divided by these to give the inputs: 4.8, 1.0, 0.41887903, 1.0." in header
    assert "The action is 1 if the output is above 0, and otherwise 0." in header
    assert "Take 2 steps on each observation" in header


def test_an_export_replaces_only_an_unedited_export(evolver, tmp_path):
    assert evolver("export", FINDER_PATHS[0])[0] == evolver("export", FINDER_PATHS[1])[0] == 0
    edited = (tmp_path / "brain.h").read_text() + "/* mine */\n"
    assert FINDERS[1].id in edited
    (tmp_path / "brain.h").write_text(edited)
    code, _, errors = evolver("export", FINDER_PATHS[0])
    assert (code, (tmp_path / "brain.h").read_text()) == (1, edited)
    assert "not an unedited exported brain" in errors


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["best.msgpack", "--out", "brain.c"], "should end in .h, for C, or in .py"),
        (["best.msgpack", "--out", "nowhere/brain.h"], "in no folder"),
        (["missing.msgpack", "--out", "brain.h"], "missing.msgpack: cannot read the genome file"),
        ([DATA / "stored" / "trial-2.recording", "--out", "brain.h"], "is a recording"),
    ],
)
def test_a_mistake_gets_one_line(evolver, tmp_path, arguments, cause):
    shutil.copy(FINDER_PATHS[0], "best.msgpack")
    code, _, errors = evolver("export", *arguments)
    assert (code, len(errors.splitlines())) == (1, 1)
    assert cause in errors
    assert [path.name for path in tmp_path.iterdir()] == ["best.msgpack"]
