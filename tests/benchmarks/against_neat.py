"""neat-python's recurrent networks beside ours, on two cores.

    python -m tests.benchmarks.against_neat [SECONDS] [SEEDS]

NEAT gets each world as plain Python, 16 fresh trials a genome, and a fixed time. Its best generation's
champion is then measured on fresh trials, off the clock. Ours runs until it is as good.
"""

import math
import random
import sys
import tempfile
import time
from functools import partial
from multiprocessing import Pool
from pathlib import Path
from types import SimpleNamespace

import neat

import evolver
from evolver.core.evolution import Evolution
from evolver.settings.layers import task_from
from evolver.tasks.user_file.task_file import TASKS
from protocol.networks.wiring import CENTRE, pixel_pitch
from tests.support.common import ROOT

MAZE = TASKS[evolver.load_task(ROOT / "docs" / "examples" / "t_maze_task.py")].module
# NEAT can't choose pixels, so it is given three stacked pairs, the layout that evolved GasNets find.
PIXELS = [
    ((column - CENTRE) * pixel_pitch(39), (CENTRE - row) * pixel_pitch(39))
    for row in (13, 24)
    for column in (10, 20, 30)
]
MUTABLE = "init_mean 0 init_stdev 1 max_value 30 min_value -30 mutate_power 0.5 replace_rate 0.1"
FIXED = "init_stdev 0 init_mean 1 max_value 30 min_value -30 mutate_power 0 mutate_rate 0 replace_rate 0"


def configuration(inputs, outputs, seed):
    """The usual settings of neat-python's examples, with recurrence allowed and tanh units."""

    def lines(text, prefix=""):
        words = text.split()
        return "".join(f"{prefix}{key} = {value}\n" for key, value in zip(words[::2], words[1::2], strict=True))

    sections = {
        "NEAT": lines(
            f"pop_size 150 fitness_criterion max fitness_threshold 9 "
            f"reset_on_extinction True no_fitness_termination True seed {seed}"
        ),
        "DefaultGenome": lines(
            f"num_inputs {inputs} num_outputs {outputs} num_hidden 1 feed_forward False initial_connection full_direct "
            "activation_default tanh activation_options tanh activation_mutate_rate 0 aggregation_default sum "
            "aggregation_options sum aggregation_mutate_rate 0 compatibility_disjoint_coefficient 1 "
            "compatibility_weight_coefficient 0.5 conn_add_prob 0.3 conn_delete_prob 0.2 node_add_prob 0.1 "
            "node_delete_prob 0.05 enabled_default True enabled_mutate_rate 0.01 "
            "bias_mutate_rate 0.7 weight_mutate_rate 0.8"
        )
        + lines(MUTABLE, "bias_")
        + lines(MUTABLE, "weight_")
        + lines(FIXED, "response_"),
        "DefaultSpeciesSet": lines("compatibility_threshold 3"),
        "DefaultStagnation": lines("species_fitness_func max max_stagnation 20 species_elitism 2"),
        "DefaultReproduction": lines("elitism 2 survival_threshold 0.2 min_species_size 2"),
    }
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "neat").write_text("".join(f"[{name}]\n{text}" for name, text in sections.items()))
        return neat.Config(
            neat.DefaultGenome,
            neat.DefaultReproduction,
            neat.DefaultSpeciesSet,
            neat.DefaultStagnation,
            f"{folder}/neat",
        )


def maze_trial(network, seed):
    state = SimpleNamespace(**dict.fromkeys(MAZE.STATE, 0.0), dice=seed)
    MAZE.start(state)
    for _ in range(MAZE.STEPS):
        inputs = [0.0] * MAZE.INPUTS
        MAZE.sense(state, inputs)
        if MAZE.step(state, network.activate(inputs)):
            break
    return MAZE.score(state)


def gantry_trial(network, seed):
    """The default world of docs/gantry.md."""
    rng = random.Random(seed)
    draw, chance = rng.uniform, rng.random
    triangle, rectangle = (draw(350, 550), draw(950, 1150))[:: 1 if seed % 2 else -1]
    half, height, eye, yaw, pitch = (
        draw(95, 105),
        225 * draw(0.95, 1.05),
        draw(100, 120),
        draw(-0.0175, 0.0175),
        draw(-0.0175, 0.0175),
    )
    top_speed, top_turn, speed_drift, turn_drift = (
        15 * draw(0.9, 1.1),
        draw(0.09, 0.11),
        draw(-0.5, 0.5),
        draw(-0.01, 0.01),
    )
    momentum, (late, part), flicker = draw(1, 2), divmod(draw(0.5, 2), 1), rng.choice((0, 0.05, 0.3))
    high = 13 / 15 * (1 if chance() < 0.5 else chance())
    low, x, y, heading = (
        high * (0 if chance() < 0.5 else chance()),
        draw(450, 1050),
        draw(250, 500),
        draw(0, 2 * math.pi),
    )
    first, speed, turn, past, lights = math.hypot(x - triangle, 1000 - y), 0, 0, [(0, 0)] * 3, {}
    for tick in range(300):
        cosine, sine, inputs = math.cos(heading), math.sin(heading), []
        for right, up in PIXELS:
            if not tick or chance() < flicker:
                lights[right, up] = draw(low, high), draw(14 / 15, 1)
            dy, is_white = sine - cosine * (right + yaw), False
            if dy > 0:
                length = (1000 - y) / dy
                hit, z = x + length * (cosine + sine * (right + yaw)), eye + length * (up + pitch)
                is_white = 0 < z < height and (
                    abs(hit - rectangle) < half or abs(hit - triangle) < half * (1 - z / height)
                )
            inputs.append(
                max(0.0, 15 * lights[right, up][is_white] - 13.5)
            )  # the threshold that GasNets have to evolve
        on = [output > 0 for output in network.activate(inputs)]
        past.append((on[1] - on[3], on[0] - on[2]))
        left, right = (
            (1 - part) * new + part * old for new, old in zip(past[-1 - int(late)], past[-2 - int(late)], strict=True)
        )
        speed += (top_speed * (left + right) / 2 + speed_drift - speed) / momentum
        turn += (top_turn * (right - left) / 2 + turn_drift - turn) / momentum
        heading += turn
        x, y = x + speed * math.cos(heading), y + speed * math.sin(heading)
        if (distance := math.hypot(x - triangle, 1000 - y)) < 175:
            return 1.0
        if not (75 < x < 1425 and 75 < y < 925):
            break
    return max(0.0, 1 - distance / first)


def scores(trial, config, seeds, genome):
    network = neat.nn.RecurrentNetwork.create(genome, config)
    return [network.reset() or trial(network, seed) for seed in seeds]


def run_neat(trial, config, seconds):
    """The success that it reached, and when its best champion first appeared."""
    population, began, champions = neat.Population(config), time.perf_counter(), []
    with Pool(2) as pool:

        def judge(genomes, config):
            members, first = [genome for _, genome in genomes], random.randrange(10**9)
            for genome, own in zip(
                members, pool.map(partial(scores, trial, config, range(first, first + 16)), members, 5), strict=True
            ):
                genome.fitness = sum(score + (score >= 1) for score in own) / 32
            champions.append((time.perf_counter() - began, max(members, key=lambda genome: genome.fitness)))

        def successes(genomes, seeds):
            return [
                sum(score >= 1 for score in own) / len(own)
                for own in pool.map(partial(scores, trial, config, seeds), genomes)
            ]

        while time.perf_counter() - began < seconds:
            population.run(judge, 1)
        champions = champions[:: -max(1, len(champions) // 30)]
        validated = successes([genome for _, genome in champions], range(-200, 0))
        when, best = max(zip(validated, champions, strict=True), key=lambda pair: (pair[0], -pair[1][0]))[1]
        return successes([best], range(-2200, -200))[0], when


def run_ours(task, seed, level):
    """The seconds until its validated success passed this level, and its final success and seconds."""
    began, matched = time.perf_counter(), None
    evolution = Evolution(task_from(flags={"task": task, "seed": seed}), None, 2)
    for now in evolution.generations():
        if matched is None and now.champion.tally.success >= min(level, 0.99):
            matched = time.perf_counter() - began
    return matched or math.nan, time.perf_counter() - began, evolution.result(now)[1].success


def main(seconds=60, seeds=3):
    print("| task | seed | NEAT's success | found after | ours equals it after | ratio | ours ends with |")
    print("|---" * 7 + "|")
    for task, trial, inputs, outputs in (("t_maze_task", maze_trial, 5, 2), ("gantry", gantry_trial, len(PIXELS), 4)):
        evolver.evolve(task, seed=0, config={"stop": {"generations": 1}})  # compile
        for seed in range(1, seeds + 1):
            level, when = run_neat(trial, configuration(inputs, outputs, seed), seconds)
            matched, total, success = run_ours(task, seed, level)
            cells = f"{level:.1%} | {when:.0f} s | {matched:.2f} s | {when / matched:.0f}×"
            print(f"| {task} | {seed} | {cells} | {success:.1%} after {total:.0f} s |", flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
