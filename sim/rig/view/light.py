"""The light in the scene, which may slope from one side to the other, and have spotlights that switch at random."""

import math

import numpy as np
from numpy.typing import NDArray

from sim.rig.machine import Machine
from sim.rig.view.lens import Coordinates
from sim.rig.view.scenery import bounds

# At their strongest, the spotlights vary the light at any point by up to 100%.
DIMMEST = 1.0
BRIGHTEST = 2.0
SPOTS_ACROSS = 4
SPOTS_ALONG = 3
SPOT_RADII_ACROSS = 5  # the arena is this many times as wide as a spot's radius
FEWEST_SWITCHES_PER_S = 0.2
MOST_SWITCHES_PER_S = 5


class Lamps:
    """The lamps light a machine's scene. Each spotlight of a grid switches at random, at a rate of its own."""

    def __init__(self, machine: Machine, rng: np.random.Generator) -> None:
        self._machine = machine
        self._rng = rng
        self._low, self._high = np.array(bounds(machine))
        self._radius = (self._high[0] - self._low[0]) / SPOT_RADII_ACROSS
        across = np.linspace(self._low[0], self._high[0], SPOTS_ACROSS)
        along = np.linspace(self._low[1], self._high[1], SPOTS_ALONG)
        self._spots = np.array([(x, y) for x in across for y in along])
        log_rates = rng.uniform(math.log(FEWEST_SWITCHES_PER_S), math.log(MOST_SWITCHES_PER_S), len(self._spots))
        self._switches_per_s = np.exp(log_rates)
        self.lit = rng.random(len(self._spots)) < 0.5  # it is replaced, and never changed, so it can be kept
        self.is_even = not machine.light.spotlights and not machine.light.slope

    def advance(self, seconds: float) -> None:
        """Let time pass, in which any spotlight may switch."""
        if self._machine.light.spotlights:
            switch_chances = 1 - np.exp(-self._switches_per_s * seconds)
            self.lit = self.lit ^ (self._rng.random(len(self._spots)) < switch_chances)

    def sloping(self, x_mm: NDArray[np.float64]) -> NDArray[np.float64]:
        """Return the steady light at each x, as a share of that in the middle."""
        half_width = self._machine.travel_mm[0] / 2
        return np.asarray(DIMMEST + self._machine.light.slope * np.tanh(x_mm / half_width - 1))

    def along(self, eye: Coordinates, rays: Coordinates, lit: NDArray[np.bool_]) -> NDArray[np.float64]:
        """Return the light where each ray from the eye ends, with these spotlights on."""
        rays = rays + 1e-9  # so that no ray is parallel to a side of the room
        sides_ahead = np.where(rays > 0, self._high, self._low)
        lengths = ((sides_ahead - eye) / rays).min(axis=1, keepdims=True)
        points = eye + lengths * rays
        dx = points[:, 0, None] - self._spots[lit, 0]
        dy = points[:, 1, None] - self._spots[lit, 1]
        from_each_spot = np.exp(-(dx * dx + dy * dy) / self._radius**2)
        from_spots = np.minimum(from_each_spot.sum(axis=1), BRIGHTEST - DIMMEST)
        return np.asarray(self.sloping(points[:, 0]) + self._machine.light.spotlights * from_spots)
