"""The fully connected networks, and the genes and state that a user's network declares."""

from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import evolver as api
from evolver.tasks.in_python.brains import NetworkBrain
from protocol.genome import Io, Species, as_genome
from protocol.networks.wiring import CENTRE, IMAGE
from tests.support.common import ROOT, random_genes, random_genome

TIRING = (ROOT / "docs" / "examples" / "tiring_net.py").read_text()


def genome_of(model, seed, nodes=4, inputs=3, gas=True):
    species = Species(model=model, wiring="segments", gas=gas, task="any", io=Io(inputs=inputs, outputs=2))
    return species.with_genes(random_genes(np.random.default_rng(seed), species.layout, nodes))


def outputs_of(brain, steps=30, inputs=3):
    return [brain.step(row) for row in np.random.default_rng(0).uniform(-1, 1, (steps, inputs))]


@settings(max_examples=20)
@given(seed=st.integers(0, 2**32), nodes=st.integers(2, 6))
def test_a_ctrnn_follows_the_manuals_equation(seed, nodes):
    genome = genome_of("ctrnn", seed, nodes)
    bias, slowness, from_inputs, from_nodes = np.split(genome.array.astype(float), [1, 2, 5], axis=1)
    y, output, expected = np.zeros(nodes), np.zeros(nodes), []
    for inputs in np.random.default_rng(0).uniform(-1, 1, (8, 3)):
        for node in reversed(range(nodes)):
            total = from_inputs[node] @ inputs + from_nodes[node] @ output
            y[node] += (total - y[node]) / (1 + max(slowness[node, 0], 0) ** 2)
            output[node] = np.tanh(y[node] + bias[node, 0])
        expected.append(output[:2].copy())
    assert outputs_of(api.Brain(genome), 8) == pytest.approx(np.array(expected), abs=1e-3)


@pytest.mark.parametrize("model", ["ctrnn", "full_gasnet"])
def test_the_largest_network_gives_the_same_bits_compiled(model):
    genome = genome_of(model, 1, nodes=64, inputs=101)
    assert outputs_of(NetworkBrain(genome, genome.network(), 1), 3, 101) == outputs_of(api.Brain(genome), 3, 101)


def test_gas_changes_a_full_gasnet_and_can_be_switched_off():
    with_gas, without = (genome_of("full_gasnet", 1, nodes=12, gas=gas) for gas in (True, False))
    assert (with_gas.network().nodes["trigger"].any(), without.network().nodes["trigger"].any()) == (True, False)
    assert outputs_of(api.Brain(with_gas)) != outputs_of(api.Brain(without))


@given(scale=st.sampled_from([0.1, 1, 10, 1e15]), seed=st.integers(0, 99))
def test_pixels_stay_on_the_cameras_disc(scale, seed):
    genome = random_genome(np.random.default_rng(seed), model="ctrnn")
    sensors = genome.with_genes(genome.array * np.float32(scale)).network().sensors
    assert np.hypot(sensors["row"] - CENTRE, sensors["column"] - CENTRE).max() <= IMAGE / 2


@pytest.mark.parametrize("value", [float("nan"), float("inf"), 1e19])
def test_a_wild_weight_in_a_file_is_refused(value):
    fields = genome_of("ctrnn", 0).fields() | {"version": 1}
    del fields["checksum"]
    fields["genes"][1][2] = value
    with pytest.raises(api.UserError, match="gene 1: expected numbers from"):
        as_genome(fields, "file")


@pytest.fixture
def load(tmp_path):
    def load_text(text):
        (path := Path(tmp_path, "declared_net.py")).write_text(text)
        return api.load_network(path)

    return load_text


def test_declared_genes_span_their_ranges_and_the_state_is_remembered(load):
    genome = genome_of(load(TIRING), 3)
    genes = genome.array
    genes[:, 0] = [-1e6, 0, 1e6, 0]
    assert genome.with_genes(genes).network().nodes["tiring"][[0, 1, 2, -1]] == pytest.approx([0, 1, 2, 1])
    assert outputs_of(NetworkBrain(genome, genome.network(), 1)) == outputs_of(api.Brain(genome))
    unlinked = genome.array
    unlinked[:, 4:] = 0
    first, second = np.array(outputs_of(api.Brain(genome.with_genes(unlinked)), 2))
    assert (abs(second) < abs(first)).all()  # only fatigue can change an output that has no link


def test_a_gasnet_may_have_genes_of_its_own_too(load):
    genome = genome_of(load(TIRING.replace('LIKE = "ctrnn"', "")), 3, nodes=9)
    assert genome.layout.variables[:3] == ("tiring", "recovery", "x")
    assert genome.network().nodes["tiring"] == pytest.approx(genome.array[:, 0] / 50)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('"ctrnn"', '"lstm"', "LIKE should be one of"),
        ("(0.0, 2.0)", "2.0", "GENES should give each name its least and its most"),
        ('"tiring":', '"bias":', "every node already has `bias`"),
        ('("fatigue",)', '"fatigue"', "STATE should name"),
        ("last.fatigue", "last.fatige", "line 14: AttributeError"),
    ],
)
def test_a_wrong_declaration_says_how_to_write_it(load, old, new, cause):
    with pytest.raises(api.UserError, match=cause):
        load(TIRING.replace(old, new))
