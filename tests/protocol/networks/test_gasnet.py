"""The network against the C reference, the paper, and decoding worked by hand."""

import hashlib
import math

import numpy as np
import pytest

from protocol.genome import Io, Species
from protocol.maths import tanh
from protocol.networks.gasnet import GAINS
from protocol.networks.machinery.plain import PlainNetwork
from tests.support.common import OSCILLATOR, built_genome, random_genome


def links(genome):
    network = genome.network(pruned=False)
    return {
        (int(link.source), int(node.id)): float(link.weight)
        for node in network.nodes
        for link in network.links[node.links_start : node.links_end]
    }


@pytest.mark.parametrize("wiring", ["segments", "points"])
def test_outputs_follow_the_reference(oracle, wiring):
    rng, worst = np.random.default_rng(1), 0.0
    for number in range(200):
        genome = random_genome(rng, int(rng.integers(5, 21)), wiring=wiring, gas=number % 10 > 0)
        pixels = rng.random((100, len(genome.genes)), np.float32)
        brain = PlainNetwork(genome.kind, genome.network(pruned=False))
        seeing = [sensor.node for sensor in brain.network.sensors]
        for row, expected in zip(pixels[:, seeing], oracle.trace(genome, pixels), strict=True):
            outputs = brain.step(row).output
            worst = max(worst, np.abs(expected - outputs[: len(expected)]).max())
            outputs[: len(expected)] = expected  # networks amplify rounding, so each step starts level
    assert worst < 1e-5


def test_tanh_is_close_bounded_and_keeps_the_sign():
    values = np.concatenate([np.linspace(-12, 12, 20_001), [1e-30, -1e-30, 1e30]]).astype(np.float32)
    results = np.array([tanh(value) for value in values])
    assert results.dtype == np.float32
    assert np.abs(results - np.tanh(values.astype(float))).max() < 1.5e-6
    assert np.abs(results).max() <= 1
    assert np.array_equal(np.sign(results), np.sign(values))


def oscillation(genome):
    brain = PlainNetwork(genome.kind, genome.network())
    return np.array([brain.step([0] * len(brain.network.sensors)).output[2] for _ in range(200)])[120:]


def test_the_papers_oscillator_spikes_once_in_eight():
    outputs = oscillation(OSCILLATOR)
    first = np.argmax(outputs > 0)
    cycle = [0.61, -1.00, -0.48, -0.48, -0.47, -0.52, -0.34, -0.79]
    assert outputs[first : first + 64] == pytest.approx(cycle * 8, abs=0.006)


def test_without_gas_the_oscillator_is_a_saw_tooth():
    signs = oscillation(OSCILLATOR.model_copy(update={"gas": False})) > 0
    assert np.all(signs[1:] != signs[:-1])


def test_gain_boundaries():
    firsts = [0, 10, 19, 28, 37, 46, 56, 65, 74, 83, 92, 101]
    for gain, first, end in zip(GAINS, firsts[:-1], firsts[1:], strict=True):
        for value in (first, end - 1):
            assert built_genome({"index0": value}).network(pruned=False).nodes[0].gain == gain


@pytest.mark.parametrize(
    ("radius", "angle", "row", "column"),
    [
        (0, 0, 19, 20),
        (100, 0, 19, 39),
        (100, 25, 0, 20),
        (100, 50, 19, 0),
        (100, 75, 39, 20),
        (50, 100, 19, 30),
    ],
)
def test_pixel_positions(radius, angle, row, column):
    genome = built_genome({"vis_in": 1}, {}, {}, {}, {"vis_in": 1, "vis_r": radius, "vis_theta": angle})
    [sensor] = genome.network(pruned=False).sensors
    assert (sensor.node, sensor.row, sensor.column) == (4, row, column)


@pytest.mark.parametrize(
    ("source", "target", "weight"),
    [
        ({"R_p": 41, "extent_p": 0, "axis_p": 0}, (70, 50), 1),
        ({"R_p": 40, "extent_p": 100}, (70, 50), None),  # the radius is excluded
        ({"R_p": 60, "extent_p": 25, "axis_p": 0}, (60, 60), 1),  # the edge is included
        ({"R_p": 60, "extent_p": 24, "axis_p": 0}, (60, 60), None),
        ({"R_n": 60, "extent_n": 10, "axis_n": 25}, (50, 60), -1),  # anticlockwise
        ({"R_p": 1}, (50, 50), 1),
        ({"R_p": 60, "extent_p": 100, "R_n": 60, "extent_n": 100}, (60, 60), None),
    ],
)
def test_segment_edges(source, target, weight):
    genome = built_genome({}, {}, {}, {}, source, dict(zip("xy", target, strict=True)))
    assert links(genome).get((4, 5)) == weight


def test_points_add_up_and_ties_go_to_the_lowest_node():
    source = {"x_p1": 30, "y_p1": 50, "x_p2": 30, "y_p2": 50, "x_n1": 45, "y_n1": 50, "x_n2": 100, "y_n2": 91}
    genome = built_genome({}, {}, {}, {}, source, {"x": 35}, {"x": 25}, wiring="points")
    assert {pair: weight for pair, weight in links(genome).items() if pair[0] == 4} == {(4, 5): 2, (4, 2): -1}


def test_a_cloud_falls_off_exponentially_and_ends_at_its_radius():
    genome = built_genome({}, {}, {}, {}, {"TE": 1, "R_e": 20}, {"x": 60}, {"x": 70})
    assert [cloud.weight for cloud in genome.network(pruned=False).clouds] == [np.float32(math.exp(-1))]


@pytest.mark.parametrize(("wiring", "digest"), [("segments", "56b09ea88c83"), ("points", "608738179aab")])
def test_decoding_never_changes(wiring, digest):
    """Decoding is part of the file format: a genome saved today must mean the same in every release."""
    kind = built_genome(wiring=wiring)
    values = np.frombuffer(hashlib.shake_128(wiring.encode()).digest(64 * kind.layout.width), np.uint8) % 101
    network = kind.with_genes(values.reshape(64, -1)).network(pruned=False)
    meaning = [
        np.rec.fromarrays(
            [
                *(network.nodes[name] for name in ("threshold", "bias", "gain", "rate", "trigger", "links_end")),
                *network.nodes["spans"].T[1:3],
            ]
        ),
        network.links,
        network.clouds,
        network.sensors[["node", "row", "column"]],
    ]
    assert hashlib.sha256(repr([part.tolist() for part in meaning]).encode()).hexdigest()[:12] == digest


def test_off_the_gantry_an_angle_picks_a_channel_and_there_is_no_threshold():
    seer = {"vis_in": 1, "vis_thr": 100, "bias": 50}
    genes = built_genome({"vis_in": 1}, seer, seer | {"vis_theta": 50}, seer | {"vis_theta": 100}).array
    other = Species(model="gasnet", wiring="segments", gas=True, task="other", io=Io(inputs=3, outputs=1))
    brain = PlainNetwork(other.kind, other.with_genes(genes).network(pruned=False))
    assert [(sensor.node, sensor.channel) for sensor in brain.network.sensors] == [(1, 0), (2, 1), (3, 2)]
    assert brain.step([-0.5, 0, 0]).output[1] == pytest.approx(math.tanh(-0.5), abs=2e-6)
