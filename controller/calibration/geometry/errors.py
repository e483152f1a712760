"""How far a guess is from the sightings, and how to bring it nearer."""

import itertools
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from controller.calibration.geometry.guess import Geometry, Guess
from controller.calibration.geometry.shapes import Sighting
from controller.calibration.refusal import Offsets
from controller.calibration.survey import Floats

DEGREE = math.radians(1)
MOST_FITTED = 60  # outlines of each target
FULL_WEIGHT_WITHIN = 0.55  # focal lengths from the middle. Lenses differ more beyond it, and genomes don't look there
EVIDENCE = 30  # the errors of each target weigh as much as this many that are independent
MOST_ASTRAY = 0.15  # of the outline of a sighting that is cut off

MOST_STEPS = 8
NUDGE = 1e-4  # for measuring slopes
SETTLED_STEP = 0.05  # a step that changes the errors by this share of their scale is the last


class Errors(NamedTuple):
    """These say how far out a guess is, in radians, and how much each error counts."""

    angles: Floats
    weights: Floats


def wrap(angles: Floats) -> Floats:
    """Return the same directions as angles of at most half a turn either way."""
    return (angles + math.pi) % math.tau - math.pi


def thinned(sightings: Sequence[Sighting], most: int) -> list[Sighting]:
    """Return at most so many sightings, evenly spaced."""
    return list(sightings[:: max(1, math.ceil(len(sightings) / most))])


def _joined(parts: Sequence[Errors]) -> Errors:
    """Give each part the same weight, however many errors it has."""
    weights = [part.weights.ravel() * math.sqrt(EVIDENCE / part.weights.size) for part in parts]
    return Errors(np.concatenate([part.angles.ravel() for part in parts]), np.concatenate(weights))


def minimise(
    errors_of: Callable[[Guess], Errors], guess: Guess, start: Guess, spreads: Mapping[str, float], scale: float
) -> Guess:
    """Improve the parts of a guess that `spreads` names, by Gauss-Newton. Errors far over `scale` hardly count."""
    origin = np.array([getattr(start, name) for name in spreads])
    units = np.array(list(spreads.values()))
    values = (np.array([getattr(guess, name) for name in spreads]) - origin) / units
    identity = np.eye(len(values))

    def guess_at(values: Floats) -> Guess:
        return replace(guess, **dict(zip(spreads, (origin + values * units).tolist(), strict=True)))

    for _ in range(MOST_STEPS):
        errors, weights = errors_of(guess_at(values))
        changes = [wrap(errors_of(guess_at(values + NUDGE * part)).angles - errors) for part in identity]
        weights = weights / scale / (1 + (errors / scale / 2) ** 2)
        slopes = np.array(changes) / NUDGE * weights
        step = -np.linalg.solve(slopes @ slopes.T + identity, slopes @ (errors * weights) + values)
        values = values + step / max(1.0, np.abs(step).max())
        if np.abs(step @ np.array(changes)).mean() / NUDGE < SETTLED_STEP * scale:
            break
    return guess_at(values)


class Group:
    """Sightings that may be of one target, as arrays with a row for each."""

    def __init__(self, geometry: Geometry, shape: int, sightings: Sequence[Sighting]) -> None:
        self._geometry = geometry
        self.shape = shape
        self.sightings = sightings
        self.frames = np.array([[found.frame] for found in sightings])
        self._outlines = np.array([found.outline for found in sightings])
        self._is_edge = geometry.is_in_frame(self._outlines)  # the rest run along the frame's border

    @cached_property
    def corners(self) -> Offsets:
        """These are the corners of whole sightings."""
        return np.array([found.corners for found in self.sightings])

    def corner_errors(self, guess: Guess) -> Floats:
        """Return the errors of bearing and of elevation. Sorting both spares us knowing which corner is which."""
        geometry = self._geometry
        seen = geometry.rays(guess, self.frames, self.corners)
        expected = geometry.rays_to(guess, geometry.lens(guess, self.frames), geometry.corners(guess, self.shape))
        bearings = np.sort(seen.bearing) - np.sort(expected.bearing)
        elevations = np.arctan(np.sort(seen.slope)) - np.arctan(np.sort(expected.slope))
        return np.hstack([wrap(bearings), elevations])

    def misses(self, guess: Guess) -> Floats:
        """Return how far each sighting's corners are from the target's, as a root mean square."""
        return np.asarray(np.sqrt(np.mean(self.corner_errors(guess) ** 2, axis=1)))

    def outline_errors(self, guess: Guess) -> Errors:
        """Return how far each point of each outline lies outside the target."""
        geometry = self._geometry
        wall = geometry.on_wall(guess, geometry.rays(guess, self.frames, self._outlines))
        smear = guess.smear_s * geometry.turn_rates(guess, self.frames)
        angles = geometry.beyond_edge(guess, self.shape, wall, smear) - guess.swell
        radii = np.abs(self._outlines) / guess.focal
        return Errors(angles, self._is_edge / (1 + (radii / FULL_WEIGHT_WITHIN) ** 4))

    def along_the_edges(self, guess: Guess, within: float) -> "Group":
        """Return the sightings whose outlines follow the target's, wherever they don't follow the frame's border."""
        is_astray = self._is_edge & (np.abs(self.outline_errors(guess).angles) > within)
        near = list(itertools.compress(self.sightings, is_astray.mean(axis=1) < MOST_ASTRAY))
        return Group(self._geometry, self.shape, thinned(near, MOST_FITTED))


def corner_errors(groups: Sequence[Group], guess: Guess) -> Errors:
    """Return the errors of all the corners, with every group counting as much as another."""
    angles = [group.corner_errors(guess) for group in groups]
    return _joined([Errors(part, np.ones_like(part)) for part in angles])


def outline_errors(groups: Sequence[Group], guess: Guess) -> Errors:
    """Return the errors of all the outlines, with every group counting as much as another."""
    return _joined([group.outline_errors(guess) for group in groups])
