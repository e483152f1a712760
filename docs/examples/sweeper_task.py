"""A two-wheeled robot sweeps as much of a floor as it can, and must not hit a wall or a post."""

import math

import numpy as np

from evolver import uniform

INPUTS = ("left feeler", "front feeler", "right feeler")
OUTPUTS = ("left wheel", "right wheel")
STEPS = 400
STATE = ("x", "y", "heading", "swept")
GOAL_SCORE = 60  # tiles, on average
PARAMETERS = ("NOISE", "REACH")
NOISE = 0.05
REACH = 1.2  # of a feeler, in tiles
SIDE = 10
POSTS = np.array([(3.0, 3.0), (7.0, 4.0), (4.5, 7.5)])  # each has a radius of 1


def clearance(x, y):
    nearest = min(x, y, SIDE - x, SIDE - y)
    for post in range(len(POSTS)):
        nearest = min(nearest, math.hypot(x - POSTS[post, 0], y - POSTS[post, 1]) - 1)
    return nearest


def start(state):
    state.swept = np.zeros((SIDE, SIDE))
    state.x, state.y, state.heading = 8.0, 8.0, uniform(state, -math.pi, math.pi)


def sense(state, inputs):
    for feeler in range(3):
        angle = state.heading + 0.8 * (1 - feeler)
        gap = clearance(state.x + REACH * math.cos(angle), state.y + REACH * math.sin(angle))
        inputs[feeler] = max(0.0, 0.5 - gap) + uniform(state, -NOISE, NOISE)


def step(state, outputs):
    state.heading += 0.3 * (outputs[1] - outputs[0])
    state.x += 0.15 * (outputs[0] + outputs[1]) * math.cos(state.heading)
    state.y += 0.15 * (outputs[0] + outputs[1]) * math.sin(state.heading)
    state.swept[int(state.x), int(state.y)] = 1
    return clearance(state.x, state.y) < 0.3


def score(state):
    return state.swept.sum()


def draw_scene(state, pen):
    pen.cells(state.swept)
    for x, y in POSTS:
        pen.circle(x, y, 1)
    pen.circle(state.x, state.y, 0.3, "orange")
    pen.trail(state.x, state.y)
