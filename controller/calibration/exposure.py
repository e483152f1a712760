"""Whether the camera changes its own exposure."""

import numpy as np

from controller.calibration.samples import Samples

LEAST_CARD_SAMPLES = 10  # in a frame
RINGS = 8  # round the middle of the frame, each with its own vignetting
ROUNDS = 10
STRAY_PERCENT = 1
LEAST_SWING = 1.2  # the highest gain is this many times the lowest
LEAST_PERSISTENCE = 0.15  # the correlation of each change in the gain with the next


def _log_gains(samples: Samples) -> np.typing.NDArray[np.float64]:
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
    for _ in range(ROUNDS):
        for groups in (samples.cells_of(chosen), rings, frames):
            means = np.bincount(groups, unexplained, len(gains)) / np.maximum(np.bincount(groups, None, len(gains)), 1)
            unexplained -= means[groups]
            if groups is frames:
                gains += means
    return np.where(is_used, gains, np.nan)


def has_auto_exposure(samples: Samples) -> bool:
    """Return whether the gain swings, and does so gradually. A light that switches changes the card's grey in jumps."""
    gains = _log_gains(samples)
    changes = np.diff(gains)
    products = changes[1:] * changes[:-1]
    if np.isnan(products).all():
        return False
    lowest, highest = np.nanpercentile(gains, [STRAY_PERCENT, 100 - STRAY_PERCENT])
    is_gradual = np.nanmean(products) > LEAST_PERSISTENCE * np.nanmean(changes**2)
    return bool(highest - lowest > np.log(LEAST_SWING) and is_gradual)
