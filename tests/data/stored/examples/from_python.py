"""The API from end to end, with a search of one's own."""

from pathlib import Path

import numpy as np

import evolver
from evolver.search.mutation import first_population, mutate_all
from evolver.search.seam import SearchState
from sim.random import fresh_trials


class Truncation:
    """The best tenth stay, and the rest are their mutants."""

    state_type = SearchState

    def __init__(self, settings, layout, ancestor):
        self.settings, self.layout, self.ancestor = settings, layout, ancestor

    def scored(self, population, evaluate, rng):
        fitness = evaluate(population, fresh_trials(rng, self.settings.trials)[None]).mean(axis=1)
        return SearchState(*population, fitness, leader=int(fitness.argmax()))

    def start(self, evaluate, rng):
        return self.scored(first_population(200, self.layout, (8, 12), self.ancestor, rng), evaluate, rng)

    def advance(self, state, evaluate, rng):
        children = state.population.take(np.tile(np.argsort(-state.fitness)[:20], 10))
        mutate_all(children, self.layout, np.arange(20, 200), rate=0.04, step=10, rng=rng)
        return self.scored(children, evaluate, rng)


task = evolver.load_task(Path(__file__).with_name("pole_task.py"))
run = evolver.evolve(task, seed=1)
evolver.save(run.genome, "pole.msgpack")
print(evolver.evaluate("pole.msgpack", trials=2000))

brain = evolver.Brain(evolver.load("pole.msgpack"))
print("The push for a pole that leans right:", [brain.step([0.0, 0.2])[0] for _ in range(5)])
evolver.figures(run.genome)["network"].save("pole.png")

mine = evolver.evolve("gantry", search=Truncation, seed=1, config={"stop": {"generations": 100}})
print(f"Truncation selection went from {mine.history[0].validated_score:.2f} to {mine.tally.mean_score:.2f}")
