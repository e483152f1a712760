"""Move under a falling disc if it is small, and away if it is large. The defaults were never tuned on this kind."""

import math

from evolver import uniform

INPUTS = tuple(f"ray {number}" for number in range(7))
OUTPUTS = ("speed",)
STEPS = 60
STATE = ("x", "disc_x", "height", "radius")
GOAL_SCORE = 85  # a catcher that can't tell the sizes apart gets 50
SMALL = 1.0
LARGE = 2.5
FAN = 0.1  # radians between rays
SIGHT = 25.0
FAR = 5.0  # a miss by this much is as good as any


def start(state):
    state.disc_x = uniform(state, -4, 4)
    state.height = 22.0
    state.radius = SMALL if uniform(state, 0, 1) < 0.5 else LARGE


def sense(state, inputs):
    across = state.disc_x - state.x
    for ray in range(7):
        angle = FAN * (ray - 3)
        along = across * math.sin(angle) + state.height * math.cos(angle)
        inside = state.radius**2 - (across**2 + state.height**2 - along**2)
        if inside > 0:
            inputs[ray] = 1 - max(along - math.sqrt(inside), 0.0) / SIGHT


def step(state, outputs):
    state.x += 0.5 * outputs[0]
    state.height -= 0.35
    return False


def score(state):
    miss = min(abs(state.disc_x - state.x) / FAR, 1.0)
    return 100 * (1 - miss if state.radius == SMALL else miss)
