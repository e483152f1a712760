"""Evolve a brain for a simulator in plain Python: a boat must reach a buoy, across a current that it can't feel."""

import math
import random

import evolver


def voyage(brain):
    """Play one episode, and return its score. `random` and `np.random` have been seeded for it."""
    x, y, heading = random.uniform(-50, 50), -100.0, random.uniform(-math.pi, math.pi)
    current = random.uniform(-1, 1)
    for second in range(150):
        distance = math.hypot(x, y)
        if distance < 3:
            return -second
        off_course = math.remainder(math.atan2(-y, -x) - heading, math.tau)
        [rudder] = brain.step([off_course, distance])
        heading += 0.3 * rudder
        x += 2 * math.cos(heading) + current
        y += 2 * math.sin(heading)
    return -150 - distance


def after_three(generation):
    print(f"generation {generation.number}: {len(generation.population)} members, best {generation.scores.max():.0f}")
    return generation.number == 3


task = {"inputs": ("off course", "distance"), "outputs": ("rudder",), "goal": -62}
begun = evolver.evolve(voyage, **task, seed=1, on_generation=after_three)
run = evolver.evolve(voyage, **task, resume=begun)
print(evolver.evaluate(run.genome, task=voyage))
