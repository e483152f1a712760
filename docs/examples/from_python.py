"""Use the Python API from end to end, and try a search of your own."""

from pathlib import Path

import numpy as np

import evolver
from evolver.search.mutation import first_population, mutate_all
from evolver.search.seam import SearchState
from sim.random import fresh_trials

MEMBERS = 200
SURVIVORS = 20
FIRST_NODES = (8, 12)  # the least and the most in a first genome


class Truncation:
    """A search that keeps the best tenth of its members, and replaces the rest with their mutants."""

    state_type = SearchState

    def __init__(self, settings, layout, ancestor):
        self.settings = settings
        self.layout = layout
        self.ancestor = ancestor

    def scored(self, population, evaluate, rng):
        """Give every member the same fresh trials, and return the search's new state."""
        trials = fresh_trials(rng, self.settings.trials)
        scores = evaluate(population, trials[np.newaxis])  # one row of trials serves all members
        fitness = scores.mean(axis=1)
        leader = int(fitness.argmax())
        return SearchState(population.genes, population.lengths, fitness, leader)

    def start(self, evaluate, rng):
        """Make and score the first population."""
        population = first_population(MEMBERS, self.layout, FIRST_NODES, self.ancestor, rng)
        return self.scored(population, evaluate, rng)

    def advance(self, state, evaluate, rng):
        """Breed and score the next generation."""
        best_first = np.argsort(-state.fitness)
        parents = np.tile(best_first[:SURVIVORS], MEMBERS // SURVIVORS)
        children = state.population.take(parents)
        mutants = np.arange(SURVIVORS, MEMBERS)  # the first copy of each parent stays as it is
        mutate_all(children, self.layout, mutants, rate=0.04, step=10, rng=rng)
        return self.scored(children, evaluate, rng)


# Evolve a genome for the pole, save it, and measure it.
task = evolver.load_task(Path(__file__).with_name("pole_task.py"))
run = evolver.evolve(task, seed=1)
evolver.save(run.genome, "pole.msgpack")
print(evolver.evaluate("pole.msgpack", trials=2000))

# Step its network by hand, and draw it.
genome = evolver.load("pole.msgpack")
brain = evolver.Brain(genome)
leaning_right = [0.0, 0.2]
pushes = [brain.step(leaning_right)[0] for _ in range(5)]
print("The push for a pole that leans right:", pushes)
figures = evolver.figures(run.genome)
figures["network"].save("pole.png")

# Try the search above on the gantry.
mine = evolver.evolve("gantry", search=Truncation, seed=1, config={"stop": {"generations": 100}})
first_score = mine.history[0].validated_score
last_score = mine.tally.mean_score
print(f"Truncation selection went from {first_score:.2f} to {last_score:.2f}")
