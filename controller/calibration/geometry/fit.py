"""Find the guess that best explains the sightings, and check it against the frames.

The work goes from rough to fine. From each start that the search gives, the corners of the triangles are fitted, then
those of the rectangles too, and last the outlines of whichever sightings turned out to be the targets.
"""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from controller.calibration.geometry.errors import (
    DEGREE,
    MOST_FITTED,
    Group,
    corner_errors,
    minimise,
    outline_errors,
    thinned,
)
from controller.calibration.geometry.guess import DRIVING, Geometry, Guess
from controller.calibration.geometry.probes import is_confirmed
from controller.calibration.geometry.search import StartSearch
from controller.calibration.geometry.shapes import RECTANGLE, SHAPES, TRIANGLE, Sighting

# These say how far each part of a guess is likely to be from its start. The lengths are in targets' bases.
ROUGH = {"focal": 100.0, "rotation": 0.5, "tilt": 0.2, "distortion": 0.15, "facing": 1.0, "delay_s": 0.3}
ROUGH_LENGTHS = {"lens_right": 0.3, "lens_ahead": 0.3, "lens_rise": 0.5}
FINE = {"readout_s": 0.03, "swell": 0.01, "smear_s": 0.02, "wide": 0.05, "tall": 0.05, "turn_gain": 0.01}
FINE |= {"triangle_lean": 2 * DEGREE, "rectangle_lean": 2 * DEGREE}
FINE_LENGTHS = {"shift_x": 0.08, "shift_y": 0.08, "spread": 0.08, "rectangle_rise": 0.08}

# Each stage of the fit is made at these scales of error in turn.
TRIANGLE_SCALES = (10 * DEGREE, 3 * DEGREE)
SURE_TRIANGLE_SCALES = (
    2.5 * DEGREE,
    1.5 * DEGREE,
)  # with nothing in doubt, the start is near, and false ones pull less
CORNER_SCALES = (4 * DEGREE, 1.5 * DEGREE)
OUTLINE_SCALES = (1.2 * DEGREE, 0.6 * DEGREE, 0.3 * DEGREE)

MATCH_WITHIN = 3 * DEGREE  # a sighting whose corners are further out is of something else
ON_EDGE_WITHIN = 1.5 * DEGREE
LEAST_SIGHTINGS = 4  # of each target
LEAST_VIEWPOINTS = 2
WORST_ERROR = 0.5 * DEGREE

CONFIRMED = 0.6  # of the frames of each viewpoint
ROUGHLY_CONFIRMED = 0.25  # with fewer, a fit of the corners is not worth refining


class Fit(NamedTuple):
    """A guess, the sightings that it takes for the targets, and the median error of their outlines in radians."""

    guess: Guess
    matches: list[Sighting]
    error: float
    explained: float  # the share of all the triangles that it takes for the target


class Fitter:
    """It fits guesses to the whole sightings of one survey, which must include a triangle."""

    def __init__(self, geometry: Geometry, sightings: Sequence[Sighting]) -> None:
        self.geometry = geometry
        whole = [found for found in sightings if found.is_whole]
        self._cut_off = [found for found in sightings if not found.is_whole]
        self._whole = [Group(geometry, shape, [found for found in whole if found.shape == shape]) for shape in SHAPES]
        self._search = StartSearch(geometry, self._whole[TRIANGLE].sightings)

    def without_commonest(self) -> "Fitter | None":
        """Return a fitter for the triangles that don't stand the way most do, if there are enough of them.

        The commonest triangle in a room may be something else, such as bunting.
        """
        triangles = self._whole[TRIANGLE]
        others = list(itertools.compress(triangles.sightings, ~self._search.is_upright(triangles)))
        if len(others) < LEAST_SIGHTINGS:
            return None
        return Fitter(self.geometry, [*others, *self._whole[RECTANGLE].sightings, *self._cut_off])

    def _matching(self, guess: Guess, shapes: Sequence[int], within: float) -> list[Group]:
        """Return the sightings that are near each of these targets, or nothing at all if one has too few."""
        groups = []
        for shape in shapes:
            whole = self._whole[shape]
            near = list(itertools.compress(whole.sightings, whole.misses(guess) < within)) if whole.sightings else []
            viewpoints = {self.geometry.viewpoint_of[found.frame] for found in near} - {DRIVING}
            if len(near) < LEAST_SIGHTINGS or len(viewpoints) < LEAST_VIEWPOINTS:
                return []
            groups.append(Group(self.geometry, shape, thinned(near, MOST_FITTED)))
        return groups

    def _spreads(self, others: Mapping[str, float], lengths: Mapping[str, float]) -> dict[str, float]:
        base, _ = self.geometry.arena.target_size_mm
        return {**others, **{name: share * base for name, share in lengths.items()}}

    def _fit_corners(self, start: Guess, loose: Mapping[str, float], shapes: Sequence[int]) -> Guess | None:
        spreads = self._spreads(ROUGH, ROUGH_LENGTHS) | dict(loose)
        guess = start
        for scale in TRIANGLE_SCALES if loose else SURE_TRIANGLE_SCALES:
            guess = minimise(partial(corner_errors, [self._search.triangles]), guess, start, spreads, scale)
        if not is_confirmed(self.geometry, guess, TRIANGLE, ROUGHLY_CONFIRMED):
            return None
        for scale in CORNER_SCALES:
            groups = self._matching(guess, shapes, MATCH_WITHIN + scale)
            if not groups:
                return None
            guess = minimise(partial(corner_errors, groups), guess, start, spreads, scale)
        return guess

    def _fit_from(self, start: Guess, loose: Mapping[str, float], shapes: Sequence[int]) -> Fit | None:
        guess = self._fit_corners(start, loose, shapes)
        if not guess:
            return None
        spreads = self._spreads(ROUGH | FINE, ROUGH_LENGTHS | FINE_LENGTHS) | dict(loose)
        # A near target is cut off by the frame, but it tells the most about where the lens is.
        cut_off = [Group(self.geometry, shape, self._cut_off) for shape in shapes if self._cut_off]
        for scale in OUTLINE_SCALES:
            groups = self._matching(guess, shapes, MATCH_WITHIN + scale)
            if not groups:
                return None
            parts = [group.along_the_edges(guess, ON_EDGE_WITHIN + 2 * scale) for group in cut_off]
            parts = [part for part in parts if len(part.sightings) >= LEAST_SIGHTINGS]
            guess = minimise(partial(outline_errors, groups + parts), guess, start, spreads, scale)
        error = max(float(np.median(np.abs(group.outline_errors(guess).angles))) for group in groups)
        if error > WORST_ERROR or not all(is_confirmed(self.geometry, guess, shape, CONFIRMED) for shape in shapes):
            return None
        matches = [found for group in groups for found in group.sightings]
        return Fit(guess, matches, error, float(np.mean(self._search.triangles.misses(guess) < MATCH_WITHIN)))

    def fits(
        self, supposed: Guess, loose: Mapping[str, float], shapes: Sequence[int] = SHAPES, *, cameras: int, facings: int
    ) -> Iterator[Fit]:
        """Yield the fits near `supposed` that the sightings and the frames both bear out, from so many starts.

        `loose` names the parts of it that are in doubt, and says by how much.
        """
        for start in self._search.starts(supposed, cameras, facings):
            if fit := self._fit_from(start, loose, shapes):
                yield fit
