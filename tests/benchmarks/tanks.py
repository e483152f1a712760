"""Hold the level of the second of two leaking tanks, by pumping into the first."""

import math

import gymnasium
import numpy as np
from gymnasium.spaces import Box

NAME = "Tanks-v0"
STEPS = 150
FULL_MM = 300.0


class Tanks(gymnasium.Env):
    """It shows both levels and the one that is wanted, in mm. The return is the mean error in mm, below zero."""

    observation_space = Box(0.0, FULL_MM, (3,), np.float64)
    action_space = Box(-1.0, 1.0, (1,), np.float64)

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        self.first, self.second, self.wanted = self.np_random.uniform(80, 160, 3).tolist()
        self.leak = self.np_random.uniform(0.15, 0.3)
        return np.array([self.first, self.second, self.wanted]), {}

    def step(self, action):
        head = self.first - self.second
        between = 0.5 * math.copysign(math.sqrt(abs(head)), head)
        pumped = 5 * (float(action[0]) + 1)
        self.first = min(max(self.first + pumped - between, 0.0), FULL_MM)
        self.second = min(max(self.second + between - self.leak * math.sqrt(self.second), 0.0), FULL_MM)
        reward = -abs(self.wanted - self.second) / STEPS
        return np.array([self.first, self.second, self.wanted]), reward, False, False, {}


gymnasium.register(NAME, Tanks, max_episode_steps=STEPS)
