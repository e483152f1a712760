"""The analyses, on genomes built by hand so that the answers are known."""

from pathlib import Path

import numpy as np
import pytest

from evolver.analysis import simplify
from evolver.analysis.lesions import Lesion, Lesions, lesion
from evolver.analysis.losses import Loss
from evolver.cli import main
from evolver.scoring.intervals import Scale
from evolver.settings.layers import task_from
from evolver.tasks.gantry import failures, steering
from evolver.tasks.gantry.sweeps import sweeps
from protocol.genome import load_genome
from tests.support.common import FINDER_PATHS, FINDERS, OSCILLATOR, built_genome, task_with

# A calm world, in which a robot that sets off straight stays straight.
CALM = {"robot": {"delay_ticks": 0, "turn_rad_s": 0.4}, "trial": {"turn_drift_rad_s": 0, "speed_drift_mm_s": 0}}
LOWER, UPPER, LATCH, IDLE, CUT_OFF = range(4, 9)


def points(*links):
    """Each link is the x, y and weight of one of a binary node's four points."""
    gene = {f"w_{number}": 50 for number in range(1, 5)}
    for number, (name, (x, y, weight)) in enumerate(zip(("p1", "p2", "n1", "n2"), links, strict=False), 1):
        gene |= {f"x_{name}": x, f"y_{name}": y, f"w_{number}": 50 + round(25 * weight)}
    return gene


def finder(self_weight=100, upper_angle=25):
    """It spins until its lower pixel is white and its upper one isn't. Then it latches, and drives straight."""
    eye = {"vis_in": 1, "vis_thr": 90, "threshold": 50}
    motors = [points() | {"threshold": threshold} for threshold in (0, 50, 100, 0)]
    return built_genome(
        *motors,
        eye | points((50, 50, 1)) | {"x": 30, "y": 30, "vis_r": 15, "vis_theta": 75},
        eye | points((50, 50, -1)) | {"x": 30, "y": 70, "vis_r": 20, "vis_theta": upper_angle},
        points((0, 0, 1), (100, 0, -1)) | {"threshold": 50, "rec": 1, "w_self": self_weight},
        eye | points((100, 100, 0.2)) | {"x": 70, "y": 70},  # too weak ever to turn its motor on
        points() | {"x": 70, "y": 30},
        model="binary",
        wiring="points",
    )


def lab_of(genome, **settings):
    return task_with(network=genome.model_dump(include={"model", "wiring", "gas"}), **settings).lab(genome, 2)


@pytest.fixture(scope="module")
def ballistic():
    lab = lab_of(finder(), **CALM)
    return lab, lesion(lab)


def test_lesions_find_the_needed_parts_and_the_idle_ones(ballistic):
    lab, lesions = ballistic
    assert {one.node for one in lesions.that_matter("node")} == {0, 1, 3, LOWER, UPPER, LATCH}
    assert {one.node for one in lesions.that_matter("pixel")} == {LOWER, UPPER}
    assert {one.name for one in lesions.that_matter("link")} == {
        f"link {ends}" for ends in ("4→6", "5→6", "6→6", "6→1", "6→3")
    }
    costs = {one.name: one.losses["success"].cost for one in lesions.each}
    assert costs[f"node {IDLE}"] == costs[f"link {IDLE}→2"] == 0
    assert costs[f"pixel of {UPPER}"] == pytest.approx(0.5, abs=0.15)  # it then takes whichever target comes first
    assert CUT_OFF not in lab.network.nodes["id"]
    assert not lesions.needs_gas


def test_a_latched_finder_is_ballistic_with_a_stacked_pair(ballistic):
    lab, lesions = ballistic
    assert steering.blindfold(lab).verdict == "ballistic"
    pairs = steering.telling_pairs(lab, lesions)
    assert [pair[:3] for pair in pairs] == [(LOWER, UPPER, steering.STACKED)]
    assert (steering.strategy(pairs, 0.9), steering.strategy(pairs, 0.3)) == (steering.STACKED, "neither")


@pytest.mark.parametrize(("angle", "expected"), [(35, steering.OFFSET), (90, "neither")])
def test_other_places_for_the_pixels(angle, expected):
    """Up and to the left; or level with the other, where no pair can tell the targets apart."""
    both = Lesions(
        1,
        [Lesion("pixel", "", node, {"score": Loss(1, 1, 1, 1)}, ("score",)) for node in (LOWER, UPPER)],
        ("score",),
        Scale(),
    )
    assert steering.strategy(steering.telling_pairs(lab_of(finder(upper_angle=angle), **CALM), both), 1) == expected


def test_an_evolved_finder_steers_by_sight():
    assert steering.blindfold(lab_of(FINDERS[1])).verdict == "by sight"


def test_the_papers_oscillator_needs_both_its_gases():
    # Mirrored, so that it drives node 0. Of four steps on and four off, its one spike gets one on step.
    genes = OSCILLATOR.array[[2, 1, 0, 3, 4]]
    genes[4, [OSCILLATOR.layout.variables.index(name) for name in ("x", "axis_n")]] = 30, 50
    lesions = lesion(lab_of(OSCILLATOR.with_genes(genes), task="pattern", pattern={"on": 4, "off": 4}))
    assert lesions.needs_gas
    assert lesions.all_gas.losses["score"].cost == pytest.approx(0.625 - 0.5, abs=0.03)
    assert {one.name for one in lesions.that_matter("gas")} == {"gas 1", "gas 2", "all gas"}


@pytest.mark.parametrize(
    ("genome", "ending"),
    [
        (built_genome({"bias": 100}, {"bias": 100}), "wall"),
        (built_genome(), "time-out"),
        (finder(upper_angle=75), "time-out"),
    ],
)
def test_how_failures_end(genome, ending):
    endings = failures.failures(lab_of(genome, **CALM)).endings
    assert max(endings, key=lambda name: endings[name].successes) == ending


def test_a_finder_that_takes_any_target_fails_at_the_rectangle_when_that_comes_first():
    genes = finder().array
    genes[UPPER, finder().layout.variables.index("vis_in")] = 0
    found = failures.failures(lab_of(finder().with_genes(genes), **CALM))
    assert found.endings["rectangle"].success > 0.8
    # Spinning anticlockwise, it meets the right-hand target first from most headings.
    sides = found.by["triangle's side"]
    assert sides["right"].success > 0.7 > 0.3 > sides["left"].success


def test_a_finder_that_cannot_correct_its_aim_holds_only_for_short_delays(ballistic):
    by_label = {sweep.label: sweep for sweep in sweeps(ballistic[0])}
    delay, speed = by_label["delay (ticks)"], by_label["speed (× usual)"]
    usual = delay.tallies[0]
    assert delay.holds(usual)[0] == 0
    assert delay.tallies[4].success < usual.success - 0.05
    assert speed.holds(usual)[1] == 2


def test_a_simplified_genome_is_smaller_and_as_reliable_in_the_reference(cli, oracle, monkeypatch):
    # Most of the usual time goes on repairs that fail.
    monkeypatch.setattr(simplify, "REPAIRS", 2)
    monkeypatch.setattr(simplify, "FAST_EFFORT", simplify.FAST_EFFORT._replace(check=60_000, repair=400_000))
    assert cli(main, "simplify", FINDER_PATHS[1], "--out", "simple.msgpack")[0] == 0
    simple = load_genome(Path("simple.msgpack"))
    assert len(simple.genes) <= 10
    assert task_from(genome=simple).settings == task_from(genome=FINDERS[1]).settings
    before, after = (result["reached"] / 20_000 for result in oracle.trials([FINDERS[1], simple], 20_000, 1)[0])
    assert np.round(before - after, 4) < 0.005
    assert "exists" in cli(main, "simplify", FINDER_PATHS[1], "--out", "simple.msgpack")[2]
