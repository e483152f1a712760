"""The simulation beside the C reference, on the same genomes: `python -m tests.benchmarks.simulation`."""

import tempfile
import time

import numpy as np

from evolver.search.methods.paper import RATE, STEP
from evolver.search.mutation import Limits, first_population, mutate
from evolver.search.population import Population
from sim.random import fresh_trials, stream
from tests.reference.oracle import Oracle
from tests.support.common import FINDERS, task_with

GENOMES, TRIALS, REPEATS = 2000, 16, 5
TASK = task_with()


def random_genomes(nodes, count):
    return first_population(count, TASK.species.layout, (nodes, nodes), None, stream(nodes))


def mutated_finders():
    layout, rng = TASK.species.layout, stream(0)
    population = Population.empty(GENOMES, layout)
    for member in range(GENOMES):
        genes = FINDERS[member % 2].array
        population.genes[member, : len(genes)], population.lengths[member] = genes, len(genes)
        with np.errstate(over="ignore"):
            mutate(population, member, Limits.of(layout), RATE, STEP, rng)
    return population


def seconds(population, workers):
    evaluate = TASK.problem(workers).evaluate
    trials = fresh_trials(stream(1), population.size * TRIALS).reshape(-1, TRIALS)
    evaluate(population, trials)
    began = time.perf_counter()
    evaluate(population, trials)
    return time.perf_counter() - began


def main():
    cases = {
        "random, 14 nodes": random_genomes(14, GENOMES),
        "finders, mutated once": mutated_finders(),
        "random, 5 nodes": random_genomes(5, GENOMES),
        "random, 64 nodes": random_genomes(64, GENOMES // 20),
    }
    print(f"Per genome: decoding and {TRIALS} trials. The median of {REPEATS} interleaved repeats.")
    print("| genomes | C reference | one core | speed-up | two cores against one |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        oracle = Oracle(folder)
        for name, population in cases.items():
            genomes = [TASK.species.with_genes(population.member(n)) for n in range(population.size)]
            times = [
                (oracle.trials(genomes, TRIALS, 1)[1], seconds(population, 1), seconds(population, 2))
                for _ in range(REPEATS)
            ]
            plain, one, two = np.median(times, axis=0) * 1e6 / population.size
            print(f"| {name} | {plain:.0f} µs | {one:.1f} µs | {plain / one:.1f}× | {one / two:.2f}× |")


if __name__ == "__main__":
    main()
