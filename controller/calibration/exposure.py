"""Whether the camera changes its own exposure."""

import numpy as np
from numpy.typing import NDArray

from controller.calibration.samples import Samples
from controller.calibration.survey import Floats

LEAST_CARD_SAMPLES = 10  # in a frame
RINGS = 8  # round the middle of the frame, each with its own vignetting
ROUNDS = 10
STRAY_PERCENT = 1
LEAST_SWING = 1.2  # the highest gain is this many times the lowest
LEAST_PERSISTENCE = 0.15  # the correlation of each change in the gain with the next


def log_gains(samples: Samples) -> Floats:
    """Return the logarithm of each frame's gain, or NaN if it shows too little of the card.

    The card's grey is the product of that gain, the light on that part of the card, and the vignetting.
    """
    is_used = samples.is_card.sum(axis=1) >= LEAST_CARD_SAMPLES
    chosen = samples.is_card & is_used[:, None]
    frames, pixels = np.nonzero(chosen)
    radii = np.abs(samples.offsets)
    rings = (radii / radii.max() * RINGS).astype(int)[pixels]
    unexplained = np.log(np.maximum(samples.grey[chosen], 1.0))
    gains = np.zeros(len(is_used))
    cells = samples.cells_of(chosen)

    def take_out(groups: NDArray[np.intp]) -> Floats:
        """Subtract each group's mean from what is unexplained, and return it for each sample."""
        means = np.bincount(groups, unexplained)[groups] / np.bincount(groups)[groups]
        unexplained[:] -= means
        return np.asarray(means)

    for _ in range(ROUNDS):
        take_out(cells)
        take_out(rings)
        gains[frames] += take_out(frames)  # the samples of a frame share one mean, which is added once
    return np.where(is_used, gains, np.nan)


def has_auto_exposure(gains: Floats) -> bool:
    """Return whether `log_gains` swing, and gradually. A light that switches changes the card's grey in jumps."""
    changes = np.diff(gains)
    products = changes[1:] * changes[:-1]
    if np.isnan(products).all():
        return False
    lowest, highest = np.nanpercentile(gains, [STRAY_PERCENT, 100 - STRAY_PERCENT])
    is_gradual = np.nanmean(products) > LEAST_PERSISTENCE * np.nanmean(changes**2)
    return bool(highest - lowest > np.log(LEAST_SWING) and is_gradual)
