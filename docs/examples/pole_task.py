"""Balance a pole on a cart for 10 s, seeing where both are but not how fast they move."""

import math

from evolver import uniform

INPUTS = 2
OUTPUTS = 1
STEPS = 500
STATE = ("x", "speed", "angle", "spin")

TRACK = 2.4  # metres from the middle to each end
TOPPLED = math.radians(12)  # the pole has fallen once it leans this far
STEP_SECONDS = 0.02
CART_MASS = 1.0  # kilograms
POLE_MASS = 0.1
TOTAL_MASS = CART_MASS + POLE_MASS
HALF_LENGTH = 0.5  # metres from the pole's hinge to its middle
PUSH = 10.0  # newtons, for an output of 1
GRAVITY = 9.8


def start(state):
    state.x = uniform(state, -0.5, 0.5)
    state.speed = uniform(state, -0.1, 0.1)
    state.angle = uniform(state, -0.05, 0.05)
    state.spin = uniform(state, -0.1, 0.1)


def sense(state, inputs):
    inputs[0] = state.x / TRACK
    inputs[1] = state.angle / TOPPLED


def step(state, outputs):
    sine = math.sin(state.angle)
    cosine = math.cos(state.angle)
    force = PUSH * outputs[0] + POLE_MASS * HALF_LENGTH * state.spin**2 * sine
    force_per_mass = force / TOTAL_MASS
    effective_length = HALF_LENGTH * (4 / 3 - POLE_MASS * cosine**2 / TOTAL_MASS)
    pole_acceleration = (GRAVITY * sine - cosine * force_per_mass) / effective_length
    cart_acceleration = force_per_mass - POLE_MASS * HALF_LENGTH * pole_acceleration * cosine / TOTAL_MASS
    state.x += STEP_SECONDS * state.speed
    state.speed += STEP_SECONDS * cart_acceleration
    state.angle += STEP_SECONDS * state.spin
    state.spin += STEP_SECONDS * pole_acceleration
    return abs(state.x) > TRACK or abs(state.angle) > TOPPLED


def score(state):
    return state.tick / STEPS
