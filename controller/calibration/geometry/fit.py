"""Find the guess that best explains the sightings, and check it against the frames.

The work goes from rough to fine. A search finds how the image is turned and mirrored, from triangles alone, since
they have a top and little else in a room is a triangle. Then their corners are fitted, then those of the rectangles
too, and last the outlines of whichever sightings turned out to be the targets.
"""

import itertools
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from controller.calibration.geometry.guess import DRIVING, Geometry, Guess
from controller.calibration.geometry.shapes import SHAPES, TRIANGLE, Sighting
from controller.calibration.refusal import to_points
from controller.calibration.survey import Floats
from controller.vision.optics import SPINS

DEGREE = math.radians(1)

# These say how far each part of a guess is likely to be from its start. The lengths are in targets' bases.
ROUGH = {"focal": 100.0, "rotation": 0.5, "tilt": 0.2, "distortion": 0.15, "facing": 1.0, "delay_s": 0.3}
ROUGH_LENGTHS = {"lens_right": 0.3, "lens_ahead": 0.3, "lens_rise": 0.5}
FINE = {"readout_s": 0.03, "swell": 0.01, "smear_s": 0.02, "wide": 0.05, "tall": 0.05, "turn_gain": 0.01}
FINE |= {"triangle_lean": 2 * DEGREE, "rectangle_lean": 2 * DEGREE}
FINE_LENGTHS = {"shift_x": 0.08, "shift_y": 0.08, "spread": 0.08, "rectangle_rise": 0.08}

FIRST_LENSES_DEG = (25, 35, 45, 57, 70, 85, 105)
FIRST_DELAYS_S = (0.05, 0.2, 0.4, 0.7)
SEEDS = 6  # so many triangles each suggest which way is up
MOST_CAMERAS = 5
MOST_SEARCHED = 90  # triangles
MOST_FITTED = 60  # outlines of each target
STILL_WITHIN = 0.2  # of a triangle's height
SAME_ROTATION = 30 * DEGREE
SAME_FACING = 12 * DEGREE
# Each stage of the fit is made at these scales of error in turn.
TRIANGLE_SCALES = (10 * DEGREE, 3 * DEGREE)
CORNER_SCALES = (4 * DEGREE, 1.5 * DEGREE)
OUTLINE_SCALES = (1 * DEGREE, 0.3 * DEGREE)
FULL_WEIGHT_WITHIN = 0.55  # focal lengths from the middle. Lenses differ more beyond it, and genomes don't look there
EVIDENCE = 30  # the errors of each target weigh as much as this many that are independent

MOST_STEPS = 8
NUDGE = 1e-4  # for measuring slopes
SETTLED_STEP = 0.02

MATCH_WITHIN = 3 * DEGREE  # a sighting whose corners are further out is of something else
LEAST_SIGHTINGS = 4  # of each target
LEAST_VIEWPOINTS = 2
WORST_ERROR = 0.5 * DEGREE

# Probes lie on the lines from a target's middle to its corners, and to the middles of its sides.
INNER_PROBE = 0.45
OUTER_PROBE = 1.6
PROBE_CONTRAST = 1.05
LEAST_PROBED = 3  # frames of a viewpoint
CONFIRMED = 0.6  # of the frames of each viewpoint
ROUGHLY_CONFIRMED = 0.25  # with fewer, a fit of the corners is not worth refining


class Fit(NamedTuple):
    """A guess, the sightings that it takes for the targets, and the median error of their outlines in radians."""

    guess: Guess
    matches: list[Sighting]
    error: float
    explained: float  # the share of all the triangles that it takes for the target


class _Errors(NamedTuple):
    angles: Floats
    weights: Floats


def _wrap(angles: Floats) -> Floats:
    return (angles + math.pi) % math.tau - math.pi


def _thinned(sightings: Sequence[Sighting], most: int) -> list[Sighting]:
    return list(sightings[:: max(1, math.ceil(len(sightings) / most))])


def _joined(parts: Sequence[_Errors]) -> _Errors:
    """Give each part the same weight, however many errors it has."""
    weights = [part.weights.ravel() * math.sqrt(EVIDENCE / part.weights.size) for part in parts]
    return _Errors(np.concatenate([part.angles.ravel() for part in parts]), np.concatenate(weights))


def _minimise(
    errors_of: Callable[[Guess], _Errors], guess: Guess, start: Guess, spreads: Mapping[str, float], scale: float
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
        changes = [_wrap(errors_of(guess_at(values + NUDGE * part)).angles - errors) for part in identity]
        weights = weights / scale / (1 + (errors / scale / 2) ** 2)
        slopes = np.array(changes) / NUDGE * weights
        step = -np.linalg.solve(slopes @ slopes.T + identity, slopes @ (errors * weights) + values)
        length = np.abs(step).max()
        values = values + step / max(1.0, length)
        if length < SETTLED_STEP:
            break
    return guess_at(values)


class _Group:
    """Sightings of one shape, as arrays with a row for each."""

    def __init__(self, geometry: Geometry, shape: int, sightings: Sequence[Sighting]) -> None:
        self._geometry = geometry
        self.shape = shape
        self.sightings = sightings
        self.frames = np.array([[found.frame] for found in sightings])
        self.corners = np.array([found.corners for found in sightings])
        self._outlines = np.array([found.outline for found in sightings])

    def corner_errors(self, guess: Guess) -> Floats:
        """Return the errors of bearing and of elevation. Sorting both spares us knowing which corner is which."""
        geometry = self._geometry
        seen = geometry.rays(guess, self.frames, self.corners)
        expected = geometry.rays_to(guess, geometry.lens(guess, self.frames), geometry.corners(guess, self.shape))
        bearings = np.sort(seen.bearing) - np.sort(expected.bearing)
        elevations = np.arctan(np.sort(seen.slope)) - np.arctan(np.sort(expected.slope))
        return np.hstack([_wrap(bearings), elevations])

    def misses(self, guess: Guess) -> Floats:
        """Return how far each sighting's corners are from the target's, as a root mean square."""
        return np.asarray(np.sqrt(np.mean(self.corner_errors(guess) ** 2, axis=1)))

    def outline_errors(self, guess: Guess) -> _Errors:
        """Return how far each point of each outline lies outside the target."""
        geometry = self._geometry
        wall = geometry.on_wall(guess, geometry.rays(guess, self.frames, self._outlines))
        smear = guess.smear_s * geometry.turn_rates(guess, self.frames)
        angles = geometry.beyond_edge(guess, self.shape, wall, smear) - guess.swell
        return _Errors(angles, 1 / (1 + (np.abs(self._outlines) / guess.focal / FULL_WEIGHT_WITHIN) ** 4))


def _corner_errors(groups: Sequence[_Group], guess: Guess) -> _Errors:
    angles = [group.corner_errors(guess) for group in groups]
    return _joined([_Errors(part, np.ones_like(part)) for part in angles])


def _outline_errors(groups: Sequence[_Group], guess: Guess) -> _Errors:
    return _joined([group.outline_errors(guess) for group in groups])


def _is_confirmed(geometry: Geometry, guess: Guess, shape: int, least_share: float) -> bool:
    """Return whether, from every viewpoint, the frames are bright where the guess puts a target and darker round it."""
    corners = geometry.corners(guess, shape)
    middle = corners.mean()
    sides = (corners + np.roll(corners, -1))[1:] / 2  # but for the base, under which there may be a table
    probes = middle + np.concatenate([INNER_PROBE * (corners - middle), OUTER_PROBE * (sides - middle)])
    offsets = geometry.project(guess, geometry.frames[:, None], probes)
    verdicts: dict[int, list[bool]] = {}
    for frame in np.flatnonzero(geometry.is_in_frame(offsets).all(axis=1)):
        columns, rows = np.round(to_points(offsets[frame], geometry.shape)).astype(int).T
        inner, outer = np.split(np.asarray(geometry.images[frame])[rows, columns], [len(corners)])
        verdicts.setdefault(geometry.viewpoint_of[frame], []).append(inner.min() > PROBE_CONTRAST * outer.min())
    shares = [np.mean(some) for some in verdicts.values() if len(some) >= LEAST_PROBED]
    return bool(shares and min(shares) >= least_share)


class Fitter:
    """It fits guesses to the whole sightings of one survey, which must include a triangle."""

    def __init__(self, geometry: Geometry, sightings: Sequence[Sighting]) -> None:
        self.geometry = geometry
        whole = [found for found in sightings if found.is_whole]
        self._whole = [_Group(geometry, shape, [found for found in whole if found.shape == shape]) for shape in SHAPES]
        self._triangles = _Group(geometry, TRIANGLE, _thinned(self._whole[TRIANGLE].sightings, MOST_SEARCHED))
        self._cameras: dict[float, list[Guess]] = {}  # by the gain of the turn

    def _wandering(self, guess: Guess) -> float:
        """Return how much the triangle seems to move while the camera turns on the spot, and to lean."""
        triangles = self._triangles
        rays = self.geometry.rays(guess, triangles.frames, triangles.corners)
        bearings = rays.bearing.mean(axis=1)
        lowest, second, top = np.arctan(np.sort(rays.slope)).T
        viewpoints = self.geometry.viewpoint_of[triangles.frames]
        distances = np.hypot(_wrap(bearings - bearings[:, None]), top - top[:, None])
        # Dividing by the triangle's height keeps a long lens, which shrinks every angle, from seeming better.
        height = top - lowest
        closeness = 1 / (1 + (distances / height / STILL_WITHIN) ** 2)
        uprightness = 1 - (second - lowest) / height
        return -float(np.sum(closeness * uprightness * (viewpoints == viewpoints.T)))

    def _ways_up(self, plain: Guess) -> list[Guess]:
        """Return the two best rotations for a camera, from among those that put a corner of some triangle on top.

        The second is kept because the commonest triangle in the room may be something else, on its head.
        """
        central = sorted(self._triangles.sightings, key=lambda found: abs(found.centre))
        seeds = _thinned(central[: max(SEEDS, len(central) // 2)], SEEDS)
        guesses = []
        # Only an image that spins has a rotation that depends on when it was exposed.
        for seed, delay_s in itertools.product(seeds, FIRST_DELAYS_S[: 2 if plain.spin else 1]):
            guess = replace(plain, delay_s=delay_s)
            spun = plain.spin * (self.geometry.lens(guess, seed.frame).heading - math.pi / 2)
            ups = np.angle(seed.corners - seed.centre) - math.pi / 2 - spun
            guesses += [replace(guess, rotation=up) for up in ups.tolist()]
        guesses.sort(key=self._wandering)
        turned = np.abs(_wrap(np.array([guess.rotation for guess in guesses]) - guesses[0].rotation))
        others = list(itertools.compress(guesses, turned > SAME_ROTATION))
        return [guesses[0], *others[:1]]

    def _rough_cameras(self, turn_gain: float) -> list[Guess]:
        """Return cameras through which triangles stand still, the best first. Where they stand doesn't matter."""
        _, width = self.geometry.shape
        focals = [width / 2 / math.tan(math.radians(lens_deg / 2)) for lens_deg in FIRST_LENSES_DEG]
        usual = Guess(focal=focals[len(focals) // 2], turn_gain=turn_gain)
        upright = []
        for spin, flip in itertools.product(SPINS.values(), (False, True)):
            upright += self._ways_up(replace(usual, spin=spin, flip=flip))
        cameras = []
        for guess in sorted(upright, key=self._wandering)[:MOST_CAMERAS]:
            lenses = itertools.product(focals, FIRST_DELAYS_S)
            guesses = [replace(guess, focal=focal, delay_s=delay_s) for focal, delay_s in lenses]
            cameras.append(min(guesses, key=self._wandering))
        return sorted(cameras, key=self._wandering)

    def _starts(self, supposed: Guess, cameras: int, facings: int) -> Iterator[Guess]:
        """Add each of the best rough cameras to a guess at the rig, facing each way that many triangles suggest."""
        if supposed.turn_gain not in self._cameras:
            self._cameras[supposed.turn_gain] = self._rough_cameras(supposed.turn_gain)
        for camera in self._cameras[supposed.turn_gain][:cameras]:
            parts = {name: getattr(camera, name) for name in ("focal", "flip", "spin", "rotation", "delay_s")}
            guess = replace(supposed, **parts)
            suggested = self._triangles.corner_errors(guess)[:, 1]
            is_alike = np.abs(_wrap(suggested - suggested[:, None])) < SAME_FACING
            is_left = np.ones(len(suggested), bool)
            for _ in range(facings):
                if is_left.any():
                    best = np.argmax((is_alike & is_left).sum(axis=1) * is_left)
                    yield replace(guess, facing=float(suggested[best]))
                    is_left &= ~is_alike[best]

    def _matching(self, guess: Guess, shapes: Sequence[int], within: float) -> list[_Group]:
        """Return the sightings that are near each of these targets, or nothing at all if one has too few."""
        groups = []
        for shape in shapes:
            whole = self._whole[shape]
            near = list(itertools.compress(whole.sightings, whole.misses(guess) < within)) if whole.sightings else []
            viewpoints = {self.geometry.viewpoint_of[found.frame] for found in near} - {DRIVING}
            if len(near) < LEAST_SIGHTINGS or len(viewpoints) < LEAST_VIEWPOINTS:
                return []
            groups.append(_Group(self.geometry, shape, _thinned(near, MOST_FITTED)))
        return groups

    def _spreads(self, others: Mapping[str, float], lengths: Mapping[str, float]) -> dict[str, float]:
        base, _ = self.geometry.arena.target_size_mm
        return {**others, **{name: share * base for name, share in lengths.items()}}

    def _fit_corners(self, start: Guess, spreads: Mapping[str, float], shapes: Sequence[int]) -> Guess | None:
        guess = start
        for scale in TRIANGLE_SCALES:
            guess = _minimise(partial(_corner_errors, [self._triangles]), guess, start, spreads, scale)
        if not _is_confirmed(self.geometry, guess, TRIANGLE, ROUGHLY_CONFIRMED):
            return None
        for scale in CORNER_SCALES:
            groups = self._matching(guess, shapes, MATCH_WITHIN + scale)
            if not groups:
                return None
            guess = _minimise(partial(_corner_errors, groups), guess, start, spreads, scale)
        return guess

    def _fit_from(self, start: Guess, loose: Mapping[str, float], shapes: Sequence[int]) -> Fit | None:
        rough = self._spreads(ROUGH, ROUGH_LENGTHS) | dict(loose)
        guess = self._fit_corners(start, rough, shapes)
        if not guess:
            return None
        groups = self._matching(guess, shapes, MATCH_WITHIN)
        if not groups:
            return None
        fine = self._spreads(FINE, FINE_LENGTHS) | rough
        for scale in OUTLINE_SCALES:
            guess = _minimise(partial(_outline_errors, groups), guess, start, fine, scale)
        error = max(float(np.median(np.abs(group.outline_errors(guess).angles))) for group in groups)
        if error > WORST_ERROR or not all(_is_confirmed(self.geometry, guess, shape, CONFIRMED) for shape in shapes):
            return None
        matches = [found for group in groups for found in group.sightings]
        return Fit(guess, matches, error, float(np.mean(self._triangles.misses(guess) < MATCH_WITHIN)))

    def fits(
        self, supposed: Guess, loose: Mapping[str, float], shapes: Sequence[int] = SHAPES, *, cameras: int, facings: int
    ) -> Iterator[Fit]:
        """Yield the fits near `supposed` that the sightings and the frames both bear out, from so many starts.

        `loose` names the parts of it that are in doubt, and says by how much.
        """
        for start in self._starts(supposed, cameras, facings):
            if fit := self._fit_from(start, loose, shapes):
                yield fit
