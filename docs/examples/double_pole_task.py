"""Balance two poles on one cart for 100,000 steps, without seeing any speed (Wieland 1991; Gomez et al. 2008)."""

import math

INPUTS = ("cart", "long pole", "short pole")
OUTPUTS = ("push",)
STEPS = 100_000
STATE = ("x", "speed", "long", "long_spin", "short", "short_spin")
TICK = 0.01  # seconds; a step takes two


def pole(mass, half_length, angle, spin):
    """Return the pole's force on the cart, its share of the cart's inertia, its own lean, and its cosine."""
    sine, cosine = math.sin(angle), math.cos(angle)
    lean = 2e-6 * spin / (mass * half_length) - 9.8 * sine  # from the hinge's friction, and from gravity
    force = mass * (half_length * spin**2 * sine + 0.75 * cosine * lean)
    return force, mass * (1 - 0.75 * cosine**2), lean, cosine


def rates(push, now):
    _, speed, long, long_spin, short, short_spin = now
    force_1, mass_1, lean_1, cosine_1 = pole(0.1, 0.5, long, long_spin)
    force_2, mass_2, lean_2, cosine_2 = pole(0.01, 0.05, short, short_spin)
    friction = math.copysign(5e-4, speed) if speed else 0.0
    cart = (push - friction + force_1 + force_2) / (1 + mass_1 + mass_2)
    return speed, cart, long_spin, -1.5 * (cart * cosine_1 + lean_1), short_spin, -15 * (cart * cosine_2 + lean_2)


def moved(now, rate, seconds):
    a, b, c, d, e, f = now
    u, v, w, x, y, z = rate
    return a + seconds * u, b + seconds * v, c + seconds * w, d + seconds * x, e + seconds * y, f + seconds * z


def start(state):
    state.long = math.radians(4.5)


def sense(state, inputs):
    inputs[0], inputs[1], inputs[2] = state.x / 4.8, state.long / 0.52, state.short / 0.52


def step(state, outputs):
    push = 10 * outputs[0]
    now = state.x, state.speed, state.long, state.long_spin, state.short, state.short_spin
    for _ in range(2):  # Runge and Kutta's method
        first = rates(push, now)
        second = rates(push, moved(now, first, TICK / 2))
        third = rates(push, moved(now, second, TICK / 2))
        fourth = rates(push, moved(now, third, TICK))
        now = moved(moved(moved(moved(now, first, TICK / 6), second, TICK / 3), third, TICK / 3), fourth, TICK / 6)
    state.x, state.speed, state.long, state.long_spin, state.short, state.short_spin = now
    return abs(state.x) > 2.4 or max(abs(state.long), abs(state.short)) > math.radians(36)


def score(state):
    return state.tick / STEPS
