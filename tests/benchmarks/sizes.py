"""Each command and API call on a usual job and a large one: `python -m tests.benchmarks.sizes [WORD]`."""

import contextlib
import itertools
import multiprocessing
import sys
import tempfile
from pathlib import Path

from tests.benchmarks.measuring import cost

EVOLVER, PYTHON = f"{sys.executable} -m evolver", f"{sys.executable} call.py"
OWN = f"--task {Path(__file__).parents[2] / 'docs' / 'examples' / 'sweeper_task.py'}"
# What is timed, the unit of its size, the two sizes, and the command for a size.
CASES = [
    ("`evaluate`", "trials", 10**5, 10**6, f"{EVOLVER} evaluate 14.msgpack --trials {{}}"),
    ("`evaluate`", "nodes", 14, 64, f"{EVOLVER} evaluate {{}}.msgpack"),
    ("`evaluate`, crayfish", "lives", 10**5, 10**6, f"{EVOLVER} evaluate pond.msgpack --trials {{}}"),
    ("`run`, 20 generations", "cells a side", 8, 32, f"{EVOLVER} run --config side-{{}}.toml --generations 20"),
    ("`run`, 20 generations", "nodes", 14, 64, f"{EVOLVER} run --config nodes-{{}}.toml --generations 20"),
    ("`run`, paper's GA", "cells a side", 10, 32, f"{EVOLVER} run --config paper-{{}}.toml --generations 200"),
    (
        "`run`, paper's GA",
        "generations",
        500,
        5000,
        f"{EVOLVER} run --config long.toml --out run-{{0}} --generations {{0}}",
    ),
    ("`report` on that run", "generations", 500, 5000, f"{EVOLVER} report run-{{}}"),
    ("`report`", "nodes", 14, 64, f"{EVOLVER} report {{}}.msgpack"),
    ("`report`", "ticks a trial", 300, 3000, f"{EVOLVER} report 14.msgpack --config ticks-{{}}.toml"),
    ("`report --gif`", "nodes", 14, 64, f"{EVOLVER} report {{0}}.msgpack --gif {{0}}.gif"),
    ("`simplify`", "nodes", 14, 64, f"{EVOLVER} simplify {{}}.msgpack"),
    *(
        (f"`{name}`, recording", "minutes", 6, 60, f"{EVOLVER} {name} {{}}.recording")
        for name in ("replay", "gap", "export", "report")
    ),
    ("`experiment`, short runs", "runs", 40, 400, f"{EVOLVER} experiment plan-{{}}.toml"),
    ("`experiment`, all done", "runs", 40, 400, f"{EVOLVER} experiment plan-{{}}.toml"),
    ("`report` on it", "runs", 40, 400, f"{EVOLVER} report experiments/plan-{{}}"),
    ("`evolver.evaluate`", "calls", 100, 1000, f"{PYTHON} evaluate {{}}"),
    ("`evolver.evolve`", "calls", 10, 100, f"{PYTHON} evolve {{}}"),
    ("`evolver.load` and `save`", "calls", 100, 1000, f"{PYTHON} load {{}}"),
    ("`evolver.Brain.step`", "steps", 10**4, 10**5, f"{PYTHON} step {{}}"),
    ("`evolver.figures`", "nodes", 14, 64, f"{PYTHON} figures {{}}"),
    (
        "own task: `run`, 100 generations",
        "hidden nodes",
        4,
        60,
        f"{EVOLVER} run --config hidden-{{0}}.toml --out own-{{0}} {OWN}",
    ),
    ("own task: `report` on that", "hidden nodes", 4, 60, f"{EVOLVER} report own-{{}} {OWN}"),
    ("own task: `evolve`, a function", "generations", 50, 500, f"{PYTHON} function {{}}"),
]
CALLS = """
import sys, evolver, numpy
name, size, genome = sys.argv[1], int(sys.argv[2]), evolver.load("14.msgpack")
brain, image, brief = evolver.Brain(genome), numpy.ones((40, 40)), {"stop": {"generations": 1}}
for _ in range(1 if name in ("figures", "function") else size):
    match name:
        case "evaluate": evolver.evaluate(genome, trials=1000)
        case "evolve": evolver.evolve(config=brief)
        case "load": evolver.save(evolver.load("14.msgpack"), "copy.msgpack")
        case "step": brain.step(image)
        case "figures": evolver.figures(f"{size}.msgpack")
        case "function":
            episode = lambda brain: sum(brain.step([brain.seed % 3, step])[0] for step in range(200))
            evolver.evolve(episode, inputs=2, outputs=1, seed=1, config={"stop": {"generations": size}})
"""
PLAN = """repeats = {}
settings = {{ preset = "paper", stop = {{ success = 0.3, generations = 20, rule = "confidence" }} }}
conditions = {{ gas = {{}}, "no gas" = {{ network.gas = false }} }}
"""


def grown(genome, nodes):
    """With random genes added, each kept if the genome still finds the triangle."""
    import numpy as np

    from tests.support.common import scores

    rng = np.random.default_rng(0)
    while len(genome.genes) < nodes:
        larger = genome.with_genes(np.vstack([genome.array, rng.integers(0, 101, genome.layout.width)]))
        genome = larger if (scores([larger], 2048) >= 1).mean() > 0.985 else genome
    return genome


def write_recordings(genome):
    """Ten real trials on the virtual rig, over and over."""
    import msgpack

    from protocol.telemetry.seals import seal
    from tests.support.recorded import messages_in
    from tests.support.virtual_time import Bench

    status, setup, *body, last = messages_in(Bench().record(Path("ten.recording"), genome, 10))
    steps = {"trial": 10, "seq": last["ticks"]}
    for minutes in (6, 60):
        again = (
            item | {key: item[key] + step * lap for key, step in steps.items() if key in item}
            for lap in itertools.count()
            for item in body
        )
        head = [{"format": "gasnet-recording", "version": 2}, status, setup]
        chosen = itertools.chain(head, itertools.islice(again, minutes * 600), [{"type": "end"}])
        sealed = (seal(msgpack.packb(item), number) for number, item in enumerate(chosen))
        Path(f"{minutes}.recording").write_bytes(b"".join(sealed))


def write_inputs():
    import evolver
    from tests.support.common import DATA, FINDERS

    for nodes in (14, 64):
        evolver.save(grown(FINDERS[0], nodes), f"{nodes}.msgpack")
    evolver.save(evolver.load(DATA / "stored" / "crayfish-run" / "best.msgpack"), "pond.msgpack")
    write_recordings(FINDERS[1])
    files = {"call.py": CALLS, "long.toml": 'seed = 1\npreset = "paper"\nstop.success = 0.999\nsearch.side = 4'}
    files |= {f"side-{side}.toml": f"seed = 1\nsearch.side = {side}" for side in (8, 32)}
    files |= {f"paper-{side}.toml": f'seed = 1\npreset = "paper"\nsearch.side = {side}' for side in (10, 32)}
    files |= {f"nodes-{nodes}.toml": f"seed = 1\nsearch.first_nodes = {nodes}" for nodes in (14, 64)}
    files |= {f"ticks-{ticks}.toml": f"trial.ticks = {ticks}" for ticks in (300, 3000)}
    files |= {f"plan-{runs}.toml": PLAN.format(runs // 2) for runs in (40, 400)}
    own = "seed = 1\nstop.generations = 100\nstop.goal = 1000\nsearch.hidden = {}"
    files |= {f"hidden-{hidden}.toml": own.format(hidden) for hidden in (4, 60)}
    for name, text in files.items():
        Path(name).write_text(text)


def main(word=""):
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        # Elsewhere, since a child's peak memory starts from its parent's.
        writer = multiprocessing.get_context("fork").Process(target=write_inputs)
        writer.start()
        writer.join()
        print("| what | size | seconds | MB |\n|---|---|---|---|")
        for what, unit, usual, large, command in (case for case in CASES if word in case[0]):
            seconds, megabytes = zip(*(cost(command.format(size).split()) for size in (usual, large)), strict=True)
            sizes = f"{usual:,} → {large:,} {unit}"
            print(
                "| {} | {} | {:.1f} → {:.1f} | {:.0f} → {:.0f} |".format(what, sizes, *seconds, *megabytes), flush=True
            )


if __name__ == "__main__":
    main(*sys.argv[1:])
