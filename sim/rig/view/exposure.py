"""A camera's automatic exposure."""

import math
from collections.abc import Callable

from sim.rig.conditions import AutoExposure

METERING_S = 0.09  # like a real camera, it meters only every third frame
DARKEST_MEAN = 1.0  # a blacker frame counts as this grey level


class GainControl:
    """The control meters the picture now and then. Its gain follows, with a lag, towards what would give mid grey."""

    def __init__(self, settings: AutoExposure, gamma: float) -> None:
        self.gain = 1.0
        self._settings = settings
        self._gamma = gamma
        self._goal = self.gain
        self._since_metering_s = math.inf

    def advance(self, seconds: float, mean_grey: Callable[[], float]) -> None:
        """Let time pass. `mean_grey` gives the mean of the present picture, at the present gain."""
        settings = self._settings
        self.gain *= (self._goal / self.gain) ** (1 - math.exp(-seconds / settings.lag_s))
        self._since_metering_s += seconds
        if self._since_metering_s >= METERING_S:
            self._since_metering_s = 0.0
            wanted = self.gain * (settings.grey / max(mean_grey(), DARKEST_MEAN)) ** self._gamma
            self._goal = min(max(wanted, 1 / settings.most_gain), settings.most_gain)
