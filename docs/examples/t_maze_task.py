"""A two-wheeled robot passes a light, and must later take the arm of a T on that side."""

import math

from evolver import uniform

INPUTS = 5  # the left and right lights, and three feelers for walls
OUTPUTS = 2  # the left and right wheels
STEPS = 100
STATE = ("x", "y", "heading", "side", "nudged")
LIGHT_ENDS = 1.0  # the light is seen until this far up the stem
NUDGE_AT = 2.5  # the robot is moved at random here, or else hugging a wall would do in place of a memory
JUNCTION = 4.0  # the arms begin here; every corridor is 1 wide
GOAL = 1.5  # the trial ends this far along an arm


def is_wall(x, y):
    return y < 0 or y > JUNCTION + 1 or (abs(x) > 0.5 and y < JUNCTION)


def scatter(state):
    state.x = uniform(state, -0.2, 0.2)
    state.heading = uniform(state, -0.2, 0.2)


def start(state):
    state.y = 0.2
    state.side = -1.0 if uniform(state, 0, 1) < 0.5 else 1.0  # left or right
    scatter(state)


def sense(state, inputs):
    if state.y < LIGHT_ENDS and not state.nudged:
        inputs[0 if state.side < 0 else 1] = uniform(state, 0.8, 1.0)
    for feeler in range(3):  # to the left, ahead, and to the right
        angle = state.heading + 0.7 * (feeler - 1)
        inputs[2 + feeler] = is_wall(state.x + 0.5 * math.sin(angle), state.y + 0.5 * math.cos(angle))


def step(state, outputs):
    left = outputs[0] + uniform(state, -0.1, 0.1)
    right = outputs[1] + uniform(state, -0.1, 0.1)
    state.heading += 0.25 * (left - right)
    x = state.x + 0.1 * (left + right) * math.sin(state.heading)
    y = state.y + 0.1 * (left + right) * math.cos(state.heading)
    if is_wall(x, y):
        return True
    state.x = x
    state.y = y
    if y > NUDGE_AT and not state.nudged:
        state.nudged = 1.0
        scatter(state)
    return abs(x) > GOAL


def score(state):
    if state.x * state.side > GOAL:
        return 1.0
    return 0.4 * min(state.y / JUNCTION, 1.0) + 0.3 * max(state.x * state.side, 0.0) * state.nudged  # partial credit
