"""The gantry world against the C reference, and against each row of the table in docs/gantry.md."""

import math

import numpy as np
import pytest
from scipy import stats

from protocol.maths import portable
from sim.engine.probing import trace
from sim.random import fresh_trials, stream
from sim.vector_maths import to_floats
from sim.worlds.gantry.draws import Draws
from sim.worlds.gantry.settings import gantry_rules
from sim.worlds.gantry.world import GANTRY, act
from sim.worlds.rules import as_rules
from tests.support.common import FINDERS, built_genome, random_genome, scores, task_with, traces

ON = {"bias": 100}
SEER = {"vis_in": 1}
FORWARD, SPIN, STILL = built_genome(ON, ON), built_genome(ON, {}, {}, ON), built_genome()
WHITE, DARK = np.float32(14 / 15), np.float32(13 / 15)


@portable
def given_draws(rules, keys):
    zero, given = to_floats(keys & 0), rules.given
    return Draws(
        zero + given[0], zero + given[1], zero + given[2], zero + given[3], zero + given[4],
        zero + given[5], zero + given[6], zero + given[7], zero + given[8], zero + given[9],
        zero + given[10], zero + given[11], zero + given[12], zero + given[13], zero + given[14],
        zero + given[15], zero + given[16], zero + given[17], zero + given[18],
    )  # fmt: skip


@portable
def given_wheels(rules, draws, body, tick, outputs, memory):
    outputs[0], outputs[2] = rules.right[tick], -rules.right[tick]
    outputs[1], outputs[3] = rules.left[tick], -rules.left[tick]
    return act(rules, draws, body, tick, outputs, memory)


SCRIPTED = GANTRY._replace(name="scripted", draw=given_draws, act=given_wheels)


def replay(genome, draws, rows):
    settings = task_with().settings
    usual = gantry_rules(settings.robot, settings.scene, settings.trial)
    left, right = np.pad(rows[:, :2], ((0, 300 - len(rows)), (0, 0))).T
    rules = as_rules(
        **{name: usual[name][0].tolist() for name in usual.dtype.names},
        given=[draws[name] for name in Draws._fields],
        left=left,
        right=right,
    )
    return next(trace(genome.kind, genome.network(pruned=False), SCRIPTED, rules, fresh_trials(stream(0), 1)))


def test_poses_and_white_pixels_match_the_reference_tick_by_tick(oracle):
    rng, whites, wrong, endings = np.random.default_rng(0), 0, 0, set()
    for seed in range(200):
        genome = FINDERS[seed % 2] if seed < 100 else random_genome(rng, 24)
        draws, rows = oracle.path(genome, seed)
        ours = replay(genome, draws, rows)
        assert len(ours.outputs) == len(rows)
        assert np.abs(np.stack([ours.body["x"], ours.body["y"]], 1) - rows[:, 2:4]).max() < 0.1
        assert np.abs(ours.body["heading"] - rows[:, 4]).max() < 2e-4
        seen = ours.inputs[:, genome.network(pruned=False).sensors["node"]] > 0.9
        whites += seen.sum()
        wrong += (seen != (rows[:, 5:] > 0.9)).sum()
        [theirs], _ = oracle.trials([genome], 1, seed)
        assert ours.score == pytest.approx(theirs["mean_score"], abs=3e-4)
        endings |= {name for name in ("reached", "wall", "timeout") if theirs[name]}
    assert endings == {"reached", "wall", "timeout"}
    # The reference prints its draws to six digits, which can move a ray that grazes an edge.
    assert whites > 10_000
    assert wrong <= 3


@pytest.mark.parametrize("delay", [(0.5, 2.0), (0.0, 0.0), (3.0, 5.5)])
def test_success_agrees_with_the_reference(oracle, delay):
    genomes, count = [*FINDERS, FORWARD], 6000
    theirs, _ = oracle.trials(genomes, count, 1, delay)
    for ours, reference in zip(scores(genomes, 50_000, robot={"delay_ticks": delay}), theirs, strict=True):
        success = np.mean(ours >= 1)
        assert stats.binomtest(int(reference["reached"]), count, success).pvalue > 1e-3
        assert ours.mean() == pytest.approx(reference["mean_score"], abs=4 * float(ours.std()) / math.sqrt(count))


def test_blind_genomes_stay_under_15_percent():
    rng = np.random.default_rng(1)
    genomes = [random_genome(rng) for _ in range(1500)] + FINDERS
    vis_in = genomes[0].layout.variables.index("vis_in")
    blind = [genome.with_genes(genome.array * (np.arange(19) != vis_in)) for genome in genomes]
    best = np.argsort(-np.mean(scores(blind, 256) >= 1, axis=1))[:30]
    assert 0.05 < np.mean(scores([blind[place] for place in best], 10_000, seed=1) >= 1, axis=1).max() < 0.15


@pytest.fixture(scope="module")
def drawn():
    everything = [one.draws for one in traces(STILL, 6000, trial={"ticks": 1})]
    return {name: np.array([draws[name] for draws in everything]) for name in Draws._fields}


def assert_uniform(values, low, high):
    assert low - 1e-4 <= values.min()
    assert values.max() <= high + 1e-4
    assert stats.kstest(values, stats.uniform(low, high - low).cdf).pvalue > 1e-3


@pytest.mark.parametrize(
    ("name", "low", "high"),
    [
        ("half_base", 95, 105),
        ("height", 213.75, 236.25),
        ("x", 450, 1050),
        ("y", 250, 500),
        ("heading", 0, 2 * math.pi),
        ("speed", 13.5, 16.5),
        ("turn", 0.09, 0.11),
        ("speed_drift", -0.5, 0.5),
        ("turn_drift", -0.01, 0.01),
        ("delay", 0.5, 2),
        ("momentum", 1, 2),
        ("eye", 100, 120),
        ("yaw", -0.0175, 0.0175),
        ("pitch", -0.0175, 0.0175),
    ],
)
def test_each_draw_is_uniform_over_its_range(drawn, name, low, high):
    assert_uniform(drawn[name], low, high)


def test_draws_are_independent(drawn):
    columns = [values for name, values in drawn.items() if name not in ("rectangle", "low")]
    assert np.abs(np.corrcoef(columns) - np.eye(len(columns))).max() < 0.06


def test_the_triangle_takes_each_side_in_turn(drawn):
    assert_uniform(np.concatenate([drawn["triangle"][::2], drawn["rectangle"][1::2]]), 350, 550)
    assert_uniform(np.concatenate([drawn["triangle"][1::2], drawn["rectangle"][::2]]), 950, 1150)


def test_the_background_is_narrowed_in_half_the_trials_at_each_end(drawn):
    low, high = drawn["low"], drawn["high"]
    assert np.mean(high == DARK) == pytest.approx(0.5, abs=0.03)
    assert np.mean(low == 0) == pytest.approx(0.5, abs=0.03)
    assert_uniform(high[high != DARK], 0, DARK)
    assert_uniform((low / high)[low != 0], 0, 1)


def test_each_flicker_takes_a_third_of_the_trials(drawn):
    values, counts = np.unique(drawn["flicker"], return_counts=True)
    assert values == pytest.approx([0, 0.05, 0.3])
    assert stats.chisquare(counts).pvalue > 1e-3


@pytest.fixture(scope="module")
def sights():
    """Two nodes on the same central pixel of a spinning robot."""
    return traces(built_genome(ON, {}, {}, ON, SEER, SEER), 1200)


def test_white_and_background_are_uniform_over_their_ranges(sights):
    assert_uniform(
        np.array([pixels[pixels > 0.9][-1] for one in sights if (pixels := one.inputs[:, 4]).max() > 0.9]),
        WHITE,
        1,
    )
    shares = [
        (one.inputs[:, 4][one.inputs[:, 4] < 0.9][-1] - one.draws["low"]) / (one.draws["high"] - one.draws["low"])
        for one in sights
    ]
    assert_uniform(np.array(shares), 0, 1)


@pytest.mark.parametrize("white", [False, True])
@pytest.mark.parametrize("flicker", [0, 0.05, 0.3])
def test_each_node_redraws_its_lights_at_the_trials_rate(sights, flicker, white):
    changes = []
    for one in sights:
        if one.draws["flicker"] == np.float32(flicker):
            is_kind = (one.inputs[:, 4] > 0.9) == white
            changes.append((np.diff(one.inputs[:, 4:6], axis=0) != 0)[is_kind[1:] & is_kind[:-1]])
    changes = np.concatenate(changes)
    assert changes.mean() == pytest.approx(flicker, rel=0.12)
    assert changes.all(axis=1).mean() == pytest.approx(flicker**2, rel=0.8)


def test_a_trial_lasts_at_most_300_ticks_and_a_robot_at_rest_drifts():
    everything = traces(STILL, 64)
    assert max(len(one.outputs) for one in everything) == 300
    for one in everything:
        assert one.body["speed"][-1] == pytest.approx(one.draws["speed_drift"], abs=1e-5)
        assert one.body["turn"][-1] == pytest.approx(one.draws["turn_drift"], abs=1e-6)


def test_settings_in_physical_units_reach_the_world():
    exact = {
        "speed_scale": 1,
        "turn_scale": 1,
        "speed_drift_mm_s": 0,
        "turn_drift_rad_s": 0,
        "momentum_ticks": 1,
    }
    robot = {"tick_hz": 20, "speed_mm_s": 100, "turn_rad_s": 3, "delay_ticks": 59.5}
    [forward], [spin] = (traces(genome, 1, robot=robot, trial=exact) for genome in (FORWARD, SPIN))
    assert forward.body["speed"][:62] == pytest.approx([0] * 59 + [2.5, 5, 5])
    assert spin.body["turn"][:62] == pytest.approx([0] * 59 + [0.075, 0.15, 0.15])


def test_shrinking_every_length_and_the_speed_changes_nothing():
    usual = task_with().settings.model_dump(include={"robot", "scene", "trial"})
    small = {
        section: {key: (np.array(value) / 4).tolist() if "_mm" in key else value for key, value in values.items()}
        for section, values in usual.items()
    }
    assert np.array_equal(scores(FINDERS, 500, **small), scores(FINDERS, 500))


def test_a_wide_lens_spoils_a_good_genome():
    assert np.mean(scores(FINDERS, 2000, robot={"fov_deg": 70}) >= 1, axis=1).max() < 0.6


def test_with_glare_the_floor_and_ceiling_may_read_white_but_the_walls_never():
    down, up = SEER | {"vis_r": 100, "vis_theta": 75}, SEER | {"vis_r": 100, "vis_theta": 25}
    genome = built_genome({}, {}, {}, {}, down, up, SEER)
    for glare, share in ((False, 0), (True, 1 / 15)):
        first = [one for one in traces(genome, 3000, trial={"ticks": 1, "glare": glare}) if one.draws["y"] > 400]
        # Facing a side wall, which is over 600 mm away for these.
        pixels = np.array(
            [
                one.inputs[0, 4:]
                for one in first
                if abs(math.sin(one.draws["heading"])) < 0.4 and 700 < one.draws["x"] < 800
            ]
        )
        assert np.mean(pixels[:, :2] > DARK) == pytest.approx(2 * share, abs=share * 1.2)
        assert pixels[:, 2].max() <= DARK
