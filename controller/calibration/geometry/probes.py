"""Check a guess against the frames themselves, even those in which no target was found."""

import numpy as np

from controller.calibration.geometry.guess import Geometry, Guess
from controller.calibration.refusal import to_points

# Probes lie on the lines from a target's middle to its corners, and to the middles of its sides.
INNER_PROBE = 0.45
OUTER_PROBE = 1.6
PROBE_CONTRAST = 1.05
LEAST_PROBED = 3  # frames of a viewpoint


def is_confirmed(geometry: Geometry, guess: Guess, shape: int, least_share: float) -> bool:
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
