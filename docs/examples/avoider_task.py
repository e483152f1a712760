"""A two-wheeled robot roams a pen, and keeps clear of its walls and of a post. Lengths are in mm."""

import math

from evolver import uniform

INPUTS = ("left", "front", "right")  # how near each sensor sees something, from 0 to 1
OUTPUTS = ("left wheel", "right wheel")
STEPS = 300
STATE = ("x", "y", "heading", "left", "right", "left_top", "right_top", "side", "post_x", "post_y", "progress")
GOAL_SCORE = 0.99
TICK_S = 0.1
RANGE, TRACK = 400.0, 110.0  # of a sensor, and between the wheels
BODY, POST = 65.0, 200.0  # their radii


def start(state):
    state.left_top, state.right_top = uniform(state, 160, 240), uniform(state, 160, 240)  # no two motors are alike
    state.side = uniform(state, 1500, 2000)
    state.post_x, state.post_y = uniform(state, 700, 900), uniform(state, 700, 900)
    state.heading = uniform(state, -math.pi, math.pi)
    while clearance(state, state.x, state.y) < 200:
        state.x, state.y = uniform(state, 0, state.side), uniform(state, 0, state.side)


def clearance(state, x, y):
    return min(x, y, state.side - x, state.side - y, math.hypot(x - state.post_x, y - state.post_y) - POST)


def sense(state, inputs):
    for sensor in range(3):
        angle = state.heading + math.radians(45) * (1 - sensor)
        distance = 0.0
        for _ in range(8):  # a ray can always go as far as the nearest thing
            distance += clearance(state, state.x + distance * math.cos(angle), state.y + distance * math.sin(angle))
        inputs[sensor] = 1 - min((distance - BODY) * uniform(state, 0.9, 1.1) / RANGE, 1.0)


def step(state, outputs):
    state.left += 0.5 * (outputs[0] * state.left_top - state.left)  # the motors take a moment
    state.right += 0.5 * (outputs[1] * state.right_top - state.right)
    speed, turn = (state.left + state.right) / 2, (state.right - state.left) / TRACK
    state.heading += turn * TICK_S
    state.x += speed * TICK_S * math.cos(state.heading)
    state.y += speed * TICK_S * math.sin(state.heading)
    state.progress += speed / 200 * max(0.0, 1 - abs(turn))  # so that circling earns nothing
    return clearance(state, state.x, state.y) < BODY + 20


def score(state):
    covered = min(max(state.progress, 0.0) / (0.4 * STEPS), 1.0)
    return covered if state.tick == STEPS else covered / 2  # a bump ends a trial early


def draw_scene(state, pen):
    pen.box(0, 0, state.side, state.side, "black", False)
    pen.circle(state.post_x, state.post_y, POST)
    pen.circle(state.x, state.y, BODY, "orange")
    pen.trail(state.x, state.y)
