"""Balance a pole on a cart for 10 s, seeing where both are but not how fast they move."""

import math

from evolver import uniform

INPUTS, OUTPUTS, STEPS = 2, 1, 500
STATE = ("x", "speed", "angle", "spin")

TRACK, TOPPLED, SECONDS = 2.4, math.radians(12), 0.02
CART, POLE, HALF_LENGTH, PUSH, GRAVITY = 1.0, 0.1, 0.5, 10.0, 9.8


def start(state):
    state.x, state.speed = uniform(state, -0.5, 0.5), uniform(state, -0.1, 0.1)
    state.angle, state.spin = uniform(state, -0.05, 0.05), uniform(state, -0.1, 0.1)


def sense(state, inputs):
    inputs[0] = state.x / TRACK
    inputs[1] = state.angle / TOPPLED


def step(state, outputs):
    sine, cosine = math.sin(state.angle), math.cos(state.angle)
    shove = (PUSH * outputs[0] + POLE * HALF_LENGTH * state.spin**2 * sine) / (CART + POLE)
    tipping = (GRAVITY * sine - cosine * shove) / (HALF_LENGTH * (4 / 3 - POLE * cosine**2 / (CART + POLE)))
    state.x += SECONDS * state.speed
    state.speed += SECONDS * (shove - POLE * HALF_LENGTH * tipping * cosine / (CART + POLE))
    state.angle += SECONDS * state.spin
    state.spin += SECONDS * tipping
    return abs(state.x) > TRACK or abs(state.angle) > TOPPLED


def score(state):
    return state.tick / STEPS
