"""A two-wheeled robot passes a light, and must later take the arm of a T on that side."""

import math

from evolver import uniform

INPUTS, OUTPUTS, STEPS = 5, 2, 100
STATE = ("x", "y", "heading", "side", "nudged")

LIGHT_ENDS, NUDGE_AT, JUNCTION, GOAL = 1.0, 2.5, 4.0, 1.5  # the corridors are 1 wide


def is_wall(x, y):
    return y < 0 or y > JUNCTION + 1 or (abs(x) > 0.5 and y < JUNCTION)


def scatter(state):
    state.x, state.heading = uniform(state, -0.2, 0.2), uniform(state, -0.2, 0.2)


def start(state):
    state.y, state.side = 0.2, -1.0 if uniform(state, 0, 1) < 0.5 else 1.0
    scatter(state)


def sense(state, inputs):
    if state.y < LIGHT_ENDS and not state.nudged:
        inputs[0 if state.side < 0 else 1] = uniform(state, 0.8, 1.0)
    for feeler in range(3):  # to the left, ahead, and to the right
        angle = state.heading + 0.7 * (feeler - 1)
        inputs[2 + feeler] = is_wall(state.x + 0.5 * math.sin(angle), state.y + 0.5 * math.cos(angle))


def step(state, outputs):
    left, right = outputs[0] + uniform(state, -0.1, 0.1), outputs[1] + uniform(state, -0.1, 0.1)
    state.heading += 0.25 * (left - right)
    x = state.x + 0.1 * (left + right) * math.sin(state.heading)
    y = state.y + 0.1 * (left + right) * math.cos(state.heading)
    if is_wall(x, y):
        return True
    state.x, state.y = x, y
    if y > NUDGE_AT and not state.nudged:  # or else hugging a wall would do in place of a memory
        state.nudged = 1.0
        scatter(state)
    return abs(x) > GOAL


def score(state):
    if state.x * state.side > GOAL:
        return 1.0
    return 0.4 * min(state.y / JUNCTION, 1.0) + 0.3 * max(state.x * state.side, 0.0) * state.nudged
