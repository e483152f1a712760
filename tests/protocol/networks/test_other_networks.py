"""Each kind of network against its equations, worked by hand."""

import math

import numpy as np
import pytest

from protocol.maths import exp, log
from protocol.networks.four_gas import EXPONENTS
from protocol.networks.kind import NOISE
from protocol.networks.machinery.plain import PlainNetwork
from tests.support.common import built_genome, traces

EYE = {"vis_in": 1, "bias": 50}
ALL_ROUND = {"extent_p": 100, "extent_n": 100}


def outputs(model, nodes, rows, node):
    """One node's output at each step. The nodes given come after the four motors."""
    genome = built_genome({}, {}, {}, {}, *nodes, model=model)
    brain = PlainNetwork(genome.kind, genome.network(pruned=False))
    return [float(brain.step(row).output[node]) for row in rows]


def test_binary_units_fire_at_or_above_their_threshold():
    # Node 4 feeds node 5 with 1.6 - 0.6 = 1, and node 5 feeds itself with -0.52.
    source = EYE | ALL_ROUND | {"threshold": 50, "R_p": 30, "R_n": 30, "w_1": 90, "w_2": 35}
    target = {"x": 60, "threshold": 49, "rec": 1, "w_self": 37}
    pixels = [[0.49], [0.5], [0.9], [0.9], [0.0], [0.0]]
    assert outputs("binary", [source, target], pixels, 4) == [0, 1, 1, 1, 0, 0]
    assert outputs("binary", [source, target], pixels, 5) == [0, 0, 1, 0, 1, 0]


def test_veto_units_are_linear_and_noisy_and_can_be_silenced():
    source, target = EYE | ALL_ROUND | {"R_p": 30, "R_n": 30}, EYE | {"x": 60}

    def row(first, second, noise):
        return [first, second, 0, 0, 0, 0, 0, noise]

    rows = [row(0.6, 0.4, 0), row(0.8, 0.4, 1), row(0.0, 0.9, 0), row(0.75, 0.05, -1), row(0, 0, 0)]
    # 0.4/2; (0.4 + 0.3 + 0.1)/2; vetoed, since 0.8 > 0.75; below 0; 0.375/2, since 0.75 is no veto.
    assert outputs("veto", [source, target], rows, 5) == pytest.approx([0.2, 0.4, 0, 0, 0.1875])


def test_a_veto_nets_noise_is_uniform_and_each_nodes_own():
    noise = np.concatenate([one.inputs[:, NOISE:] for one in traces(built_genome(model="veto"), 32)])
    assert (noise.min(), noise.max(), noise.std()) == pytest.approx((-1, 1, 3**-0.5), abs=0.01)
    assert np.abs(np.corrcoef(noise.T) - np.eye(5)).max() < 0.06


def gene_for(exponent):
    return math.ceil(EXPONENTS.index(exponent) * 101 / 13)


@pytest.mark.parametrize(
    ("total", "a", "b", "expected"),
    [
        (0.36, 0.5, 2, (0.6 + 0.1296) / 2),
        (0.02, 0.1, 10, 0.02**0.1 / 2),
        (-0.5, 1, 2, (-0.5 + 0.25) / 2),
        (-0.5, 3, 4, (-0.125 + 0.0625) / 2),
        (-0.5, 0.8, 2, 0),
        (0, 0.1, 0.1, 0),
        (1, 7, 0.3, 1),
    ],
)
def test_equation_12(total, a, b, expected):
    node = {"bias": round(50 + 50 * total), "a0": gene_for(a), "b0": gene_for(b)}
    assert outputs("four_gas", [node], [[]], 4) == pytest.approx([expected], abs=1e-5)


@pytest.mark.parametrize(("gas", "a", "b"), [(0, 3, 2), (1, 0.5, 2), (2, 1, 4), (3, 1, 0.5)])
def test_each_of_the_four_gases_moves_one_exponent_one_way(gas, a, b):
    # The concentration is 1/e. From places 5 and 6: 5 + 8/e = 7.9, 5 - 5/e = 3.2, 6 + 7/e = 8.6, 6 - 6/e = 3.8.
    emitter = {"bias": 100, "TE": 1, "CE": gas, "R_e": 20}
    target = {"x": 60, "bias": 75, "a0": gene_for(1), "b0": gene_for(2)}
    assert outputs("four_gas", [emitter, target], [[], []], 5) == pytest.approx(
        [0.375, (0.5**a + 0.5**b) / 2], abs=1e-5
    )


def test_the_four_gas_input_is_the_mean_of_its_links_and_pixel():
    source, target = ALL_ROUND | {"bias": 100, "R_p": 30}, EYE | {"x": 60, "a0": gene_for(1), "b0": gene_for(1)}
    assert outputs("four_gas", [source, target], [[0.4], [0.4]], 5) == pytest.approx([0.2, 0.7], abs=1e-5)


def test_log_and_exp():
    values = np.geomspace(1e-6, 1, 500, dtype=np.float32)
    assert max(abs(log(value) - math.log(value)) for value in values) < 2e-5
    assert max(abs(exp(-40 * value) - math.exp(-40 * value)) for value in values) < 3e-6


@pytest.mark.parametrize(("x", "gain"), [(80, 0.5), (99, 0.5), (55, -0.25)])
def test_a_plexus_cloud_is_flat_and_centred_elsewhere(x, gain):
    # Inside it, 4 + 0.5 × 7 = 7.5 picks the gain 0.5.
    emitter = {"bias": 100, "TE": 1, "R_e": 20, "cloud_x": 80, "cloud_y": 50}
    target = EYE | {"x": x, "index0": 37}
    assert outputs("plexus", [emitter, target], [[1], [1]], 5) == pytest.approx(
        [math.tanh(-0.25), math.tanh(gain)], abs=2e-6
    )


@pytest.mark.parametrize(("receptors", "gain"), [(0, -4), (1, -1), (2, -0.25)])
def test_receptors_scale_how_far_the_one_gas_raises_the_gain(receptors, gain):
    # 0 + 11/e × (0, 0.5, 1) = 0, 2.02, 4.05.
    emitter, target = (
        {"bias": 100, "TE": 1, "R_e": 20, "receptors": 1},
        EYE | {"x": 60, "index0": 0, "receptors": receptors},
    )
    assert outputs("receptor", [emitter, target], [[0.5], [0.5]], 5) == pytest.approx(
        [math.tanh(-2), math.tanh(gain / 2)], abs=2e-6
    )
