"""How a gantry genome finds the triangle: by which of section 5.3's strategies, and for how long by sight."""

import itertools
import math
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from evolver.analysis.lab import Case, WorldLab
from evolver.analysis.lesions import Lesions
from evolver.scoring.measure import Tally
from evolver.tasks.gantry.lab import GantryLab
from protocol.networks.kind import sensor_pixels
from protocol.networks.wiring import pixel_pitch
from sim.worlds.gantry.view import TargetView

TRIALS = 4096
SHARES_LEFT = (0.0, 0.2, 0.3, 0.4, 0.5, 0.6, 0.75, 0.9)  # of the way, when the targets vanish
BALLISTIC_FROM = 0.75  # the share that decides the verdict
KEPT = 0.8  # of its success, by a ballistic genome
LOST = 0.5  # one that steers by sight keeps less than this
LEAST_SUCCESS = 0.6  # heading for anything white gets a half

STARTS = 128  # from which pixels are swept across the targets
STEPS_PER_PIXEL = 4
TELLING_PIXELS = 1.5  # by which a pair's stretch on the triangle must be longer than that on the rectangle
TELLING_SHARE = 0.5  # of the starts
ALIGNED_COLUMNS = 1

OFFSET = "offset pair"
STACKED = "stacked pair"
BOTH = "both"
NEITHER = "neither"

Places: TypeAlias = float | NDArray[np.float32]  # of a target: one for all starts, or one for each


class Blindfold(NamedTuple):
    """Success when the targets vanish with each share of the way still to go."""

    tallies: dict[float, Tally]

    @property
    def verdict(self) -> str:
        """Whether the genome steers by sight, or aims once and goes on blind."""
        seeing = self.tallies[0.0].success
        blind = self.tallies[BALLISTIC_FROM].success
        if seeing < LEAST_SUCCESS:
            return "too unreliable to tell"
        if blind >= KEPT * seeing:
            return "ballistic"
        return "by sight" if blind < LOST * seeing else "partly ballistic"


def blindfold(lab: WorldLab, trials: int = TRIALS) -> Blindfold:
    """Make the targets vanish part of the way there, and see how the genome does."""
    cases = []
    for share in SHARES_LEFT:
        rules = lab.rules.copy()
        rules["hide_within"] = share
        cases.append(Case(lab.network, rules))
    tallies = map(Tally.of, lab.scores(cases, trials))
    return Blindfold(dict(zip(SHARES_LEFT, tallies, strict=True)))


class TellingPair(NamedTuple):
    """Two pixels of which the first is white and the second dark for longer on the triangle than on the rectangle."""

    white: int
    dark: int
    strategy: str
    starts: Tally  # the share of starts from which that holds


def _pixels_while_only_first_is_white(first: NDArray[np.bool_], second: NDArray[np.bool_]) -> NDArray[np.float64]:
    steps: NDArray[np.int64] = (first & ~second).sum(axis=1)
    return steps / STEPS_PER_PIXEL


def telling_pairs(lab: GantryLab, lesions: Lesions) -> list[TellingPair]:
    """Find such pairs among the pixels that matter, by sweeping them across each target from many starts."""
    robot = lab.settings.robot
    scene = lab.settings.scene
    pixels = sensor_pixels(lab.network)
    nodes = lesions.nodes_that_matter("pixel")
    starts = {name: values[:, None] for name, values in lab.draws(lab.trials(STARTS)).items()}
    headings = np.arange(0, math.pi, pixel_pitch(robot.fov_deg) / STEPS_PER_PIXEL)

    def sweep(triangle_x: Places, rectangle_x: Places) -> dict[int, NDArray[np.bool_]]:
        view = TargetView(robot, scene, triangle_x, rectangle_x, scene.arena_mm[1])
        return {node: view.sees_white(starts["x"], starts["y"], headings, *pixels[node]) for node in nodes}

    # Each target in turn stands alone, in the same place.
    nowhere = math.inf
    triangle = sweep(starts["triangle"], nowhere)
    rectangle = sweep(nowhere, starts["triangle"])
    pairs = []
    for white, dark in itertools.permutations(nodes, 2):
        on_triangle = _pixels_while_only_first_is_white(triangle[white], triangle[dark])
        on_rectangle = _pixels_while_only_first_is_white(rectangle[white], rectangle[dark])
        telling_starts = Tally.of(np.asarray(on_triangle - on_rectangle >= TELLING_PIXELS, np.float32))
        if telling_starts.success >= TELLING_SHARE:
            _, white_column = pixels[white]
            _, dark_column = pixels[dark]
            is_stacked = abs(white_column - dark_column) <= ALIGNED_COLUMNS
            pairs.append(TellingPair(white, dark, STACKED if is_stacked else OFFSET, telling_starts))
    return pairs


def strategy(pairs: list[TellingPair], success: float) -> str:
    """Name the strategy that a genome's telling pairs allow, given its success."""
    found = {pair.strategy for pair in pairs}
    if success < LEAST_SUCCESS or not found:
        return NEITHER
    return BOTH if len(found) > 1 else found.pop()
