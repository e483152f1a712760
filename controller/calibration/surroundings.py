"""How far the dark card reaches, and how much of the room beyond it reads white."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from controller.calibration.samples import Samples

MOST_WHITE = 0.2  # of the looks at a strip of the wall, for it to count as dark
LEAST_LOOKS = 5
LONGEST_GAP = 3  # strips that were hardly seen, between two that were


class Surroundings(NamedTuple):
    """These are the keys of the same names in a rig file's `[measured]`."""

    card_x_mm: tuple[float, float]
    card_z_mm: tuple[float, float]
    white_walls: float
    white_floor: float


def _dark_reach(distances: NDArray[np.float64], is_white: NDArray[np.bool_], strip_mm: float, most_mm: float) -> float:
    """Return how far from nought the wall was seen to be dark, given the distance of each look and what it read."""
    is_counted = (distances >= 0) & (distances < most_mm)
    strips = (distances[is_counted] / strip_mm).astype(int)
    looks = np.bincount(strips)
    whites = np.bincount(strips, is_white[is_counted])
    reach = 0
    for strip in np.flatnonzero(looks >= LEAST_LOOKS):
        if strip > reach + LONGEST_GAP or whites[strip] > MOST_WHITE * looks[strip]:
            break
        reach = int(strip) + 1
    return reach * strip_mm


def _share(is_white: NDArray[np.bool_], chosen: NDArray[np.bool_]) -> float:
    return float(is_white[chosen].mean()) if chosen.any() else 0.0


def measure_surroundings(samples: Samples, threshold: float) -> Surroundings:
    """Grow the card from what calibration has found to be dark, and count what is over `threshold` beyond it."""
    arena = samples.geometry.arena
    width, depth = arena.scene.arena_mm
    wall = samples.wall
    is_white = samples.grey > threshold
    is_wall = samples.faces_wall & samples.is_clear

    def reach(distances: NDArray[np.float64], chosen: NDArray[np.bool_]) -> float:
        return _dark_reach(distances[chosen], is_white[chosen], samples.cell_mm, most_mm=depth * arena.scale)

    is_level = is_wall & (wall.z > samples.cell_mm) & (wall.z < samples.card_top)
    left = samples.card_left - reach(samples.card_left - wall.x, is_level)
    right = samples.card_right + reach(wall.x - samples.card_right, is_level)
    is_between = is_wall & (wall.x > samples.card_left) & (wall.x < samples.card_right)
    top = samples.card_top + reach(wall.z - samples.card_top, is_between)
    bottom = 0.0 - reach(-wall.z, is_between)

    is_on_card = (wall.x > left) & (wall.x < right) & (wall.z > bottom) & (wall.z < top)
    is_beyond = samples.is_in_view & samples.is_clear & ~is_on_card
    # Nothing shows where the floor is. A ray is taken to meet it if it sinks to the targets' bases within an arena.
    is_floor = samples.rays.slope * width * arena.scale < -abs(samples.geometry.eye_height_mm(samples.guess))
    return Surroundings(
        (left, right), (bottom, top), _share(is_white, is_beyond & ~is_floor), _share(is_white, is_beyond & is_floor)
    )
