"""How a gantry genome finds the triangle: by which of section 5.3's strategies, and for how long by sight."""

import itertools
import math
from typing import NamedTuple

import numpy as np

from evolver.analysis.lab import Lab
from evolver.analysis.lesions import Lesions
from evolver.core.measure import Tally
from protocol.networks.kind import sensor_pixels
from protocol.networks.wiring import pixel_pitch
from sim.worlds.gantry.view import View

TRIALS, POSES = 4096, 128
SHARES_LEFT = (0.0, 0.2, 0.3, 0.4, 0.5, 0.6, 0.75, 0.9)
BALLISTIC_FROM, KEPT, LOST = 0.75, 0.8, 0.5
LEAST_SUCCESS = 0.6  # heading for anything white gets a half
ALIGNED_COLUMNS, TELLING_PIXELS, TELLING_SHARE = 1, 1.5, 0.5
OFFSET, STACKED = "offset pair", "stacked pair"


class Blindfold(NamedTuple):
    """Success when the targets vanish with each share of the way still to go."""

    tallies: dict[float, Tally]

    @property
    def verdict(self) -> str:
        seeing, blind = self.tallies[0.0].success, self.tallies[BALLISTIC_FROM].success
        if seeing < LEAST_SUCCESS:
            return "too unreliable to tell"
        return "ballistic" if blind >= KEPT * seeing else "by sight" if blind < LOST * seeing else "partly ballistic"


def blindfold(lab: Lab, trials: int = TRIALS) -> Blindfold:
    cases = [(lab.network, lab.rules.copy()) for _ in SHARES_LEFT]
    for (_, rules), share in zip(cases, SHARES_LEFT, strict=True):
        rules["hide_within"] = share
    return Blindfold(dict(zip(SHARES_LEFT, map(Tally.of, lab.scores(cases, trials)), strict=True)))


class TellingPair(NamedTuple):
    """Two pixels of which the first is white and the second dark for longer on the triangle than on the rectangle."""

    white: int
    dark: int
    strategy: str
    starts: Tally  # the share of starts from which that holds


def telling_pairs(lab: Lab, lesions: Lesions) -> list[TellingPair]:
    """Among the pixels that matter, by sweeping them across each target from many starts."""
    robot, scene, pixels = lab.settings.robot, lab.settings.scene, sensor_pixels(lab.network)
    vital = sorted(lesion.node for lesion in lesions.that_matter("pixel") if lesion.node is not None)
    draws, step = lab.draws(lab.trials(POSES)), pixel_pitch(robot.fov_deg) / 4
    x, y, place = (draws[name][:, None] for name in ("x", "y", "triangle"))
    headings, nowhere = np.arange(0, math.pi, step), math.inf
    views = View(robot, scene, place, nowhere, scene.arena_mm[1]), View(robot, scene, nowhere, place, scene.arena_mm[1])
    white = {node: [view.sees_white(x, y, headings, *pixels[node]) for view in views] for node in vital}
    pairs = []
    for first, second in itertools.permutations(vital, 2):
        on_triangle, on_rectangle = (
            (one & ~other).sum(axis=1) / 4 for one, other in zip(white[first], white[second], strict=True)
        )
        starts = Tally.of(np.asarray(on_triangle - on_rectangle >= TELLING_PIXELS, np.float32))
        if starts.success >= TELLING_SHARE:
            is_stacked = abs(pixels[first][1] - pixels[second][1]) <= ALIGNED_COLUMNS
            pairs.append(TellingPair(first, second, STACKED if is_stacked else OFFSET, starts))
    return pairs


def strategy(pairs: list[TellingPair], success: float) -> str:
    found = {pair.strategy for pair in pairs} if success >= LEAST_SUCCESS else set()
    return "both" if len(found) > 1 else found.pop() if found else "neither"
