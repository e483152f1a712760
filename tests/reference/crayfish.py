"""The crayfish as a plain scalar loop in float64: an oracle and a speed baseline."""

import math

import numpy as np
from numba import njit

SPEEDS = np.array([50.0, 2, 0, 0, 0, 2, 25])
COSTS = np.array([-0.02, -0.004, -0.002, -0.002, 0.05, -0.004, -0.01])


@njit(cache=True)
def unit(x, y):
    length = math.sqrt(x * x + y * y)
    return (x / length, y / length) if length else (0.0, 0.0)


@njit(cache=True)
def urge(x, y, px, py):
    (sx, sy), (fx, fy) = unit(120 - x, 120 - y), unit(px - x, py - y)
    fear = math.exp(-math.sqrt((px - x) ** 2 + (py - y) ** 2) / 450)
    return sx - fear * fx, sy - fear * fy


@njit(cache=True)
def sheltered(x, y):
    return abs(x - 120) < 25 and abs(y - 120) < 25


@njit(cache=True)
def live(table, fx, fy, gain, cost, random_food, horizon):
    """The total, and the steps survived."""
    x, y, px, py = np.random.random() * 400, np.random.random() * 400, 120.0, 120.0
    while sheltered(px, py):
        px, py = np.random.random() * 400, np.random.random() * 400
    heading, course = np.random.random() * 2 * math.pi, np.random.random() * 2 * math.pi
    hx, hy, cx, cy = math.cos(heading), math.sin(heading), math.cos(course), math.sin(course)
    if random_food:
        fx, fy = np.random.random() * 400, np.random.random() * 400
    energy, memory, food, total = 1.0, 0.0, 5.0, 0.0
    excitation, last, active = np.zeros(7), np.zeros(7), np.zeros(7)
    for step in range(horizon):
        dp, df = math.sqrt((px - x) ** 2 + (py - y) ** 2), math.sqrt((fx - x) ** 2 + (fy - y) ** 2)
        ds, hidden = math.sqrt((120 - x) ** 2 + (120 - y) ** 2), sheltered(x, y)
        memory *= math.exp(-1 / 3)
        hunger = 100 * math.exp(-4 * energy)
        drive = food / (df + 1) * hunger / (hunger + 4)
        excitation[0] = 0 if hidden else 45 * math.exp(-dp / 15)
        excitation[1] = 15 * math.exp(-dp / 45) + 3 + 5 * math.exp(-ds / 200) - 3 * math.exp(-ds / 50)
        excitation[2], excitation[3] = 8 * math.exp(-dp / 135), 6 * hidden
        excitation[4], excitation[5], excitation[6] = 500 * drive if df <= 10 else 0, gain * drive, memory
        choice, best = -1, 4.0
        for j in range(7):
            left = min(excitation[j], 20)
            for i in range(7):
                if i != j and last[i] >= 1:
                    left -= table[j, i] * last[i]
            active[j] = max(left, 0)
            if left >= best:
                choice, best = j, left
        last, active = active, last
        speed = SPEEDS[choice] if choice >= 0 else 0.0
        if choice == 0:
            memory = last[0]
            if hx * (px - x) + hy * (py - y) > 0:
                hx, hy = -hx, -hy
        elif choice == 1:
            vx, vy = urge(x, y, px, py)
            ux, uy = unit(vx, vy)
            wx, wy = urge(x + 2 * ux, y + 2 * uy, px, py)
            if vx * vx + vy * vy < 0.01 or vx * wx + vy * wy < 0:
                speed = 0.0
            else:
                hx, hy = ux, uy
        elif choice == 2:
            hx, hy = unit(px - x, py - y)
        elif choice == 4 and random_food:
            food -= 0.25
            if food < 0.5:
                fx, fy, food = np.random.random() * 400, np.random.random() * 400, 5.0
        elif choice == 5:
            if df < 1:
                speed = 0.0
            else:
                hx, hy = unit(fx - x, fy - y)
        x, y = (x + speed * hx) % 400, (y + speed * hy) % 400
        energy += -0.002 if choice < 0 else -cost if choice == 5 else COSTS[choice]
        hidden, speed = sheltered(x, y), 2.0
        if (px - x) ** 2 + (py - y) ** 2 < 100**2 and not hidden:
            (cx, cy), speed = unit(x - px, y - py), 4.0
        elif np.random.random() < 0.02:
            course = np.random.random() * 2 * math.pi
            cx, cy = math.cos(course), math.sin(course)
        px, py = (px + speed * cx) % 400, (py + speed * cy) % 400
        dp = math.sqrt((px - x) ** 2 + (py - y) ** 2)
        if energy < 0 or (dp < 6 and not hidden):
            return total, step
        total += energy + 1 - math.exp(-dp / 20)
    return total, horizon


@njit(cache=True)
def _lives(table, count, seed, fx, fy, gain, cost, random_food):
    np.random.seed(seed)
    results = np.empty((count, 2))
    for life in range(count):
        results[life, 0], results[life, 1] = live(table, fx, fy, gain, cost, random_food, 2500)
    return results


def lives(table, environment, count, seed=0):
    food = 350.0 if environment == "corner" else 200.0
    gain, cost = (1600.0, 0.002) if environment in ("new centre", "random") else (800.0, 0.004)
    return _lives(np.asarray(table, float), count, seed, food, food, gain, cost, environment == "random")
