"""`evolver simplify`."""

import os
from pathlib import Path

from evolver.analysis.simplify import CHECK_TRIALS, Simplifier, size
from evolver.gathering import gather
from evolver.problem import build_problem
from evolver.progress import compile_notice
from evolver.tasks import gym
from protocol.command import to_type
from protocol.errors import UserError
from protocol.files import write_atomically
from protocol.genome import Genome, load_genome


def _describe(genome: Genome) -> str:
    return "{} nodes, {} pixels, {} emitters, {} links".format(*size(genome))


def simplify(path: Path, out: Path | None, seed: int, config: Path | None, workers: int) -> None:
    genome, out = load_genome(path), out or path.with_stem(f"{path.stem}-simple")
    settings = gather(config, genome=genome)
    if genome.behaviours:
        raise UserError(f"{path}: a structure has a fixed size, so there is nothing to simplify")
    if genome.task.startswith(gym.PREFIX):
        raise UserError(f"{path}: simplifying takes millions of trials, too many for a Gymnasium environment")
    if out.exists() or not (out.parent.is_dir() and os.access(out.parent, os.W_OK)):
        cause = "exists" if out.exists() else "is in no folder that can be written to"
        raise UserError(f"{out} {cause}; name another file with --out")
    describe = build_problem(settings, workers).describe
    with compile_notice():
        simplifier = Simplifier(genome, settings, seed, workers)
        print(f"Before: {_describe(genome)}; {describe(simplifier.tally(genome, CHECK_TRIALS))}.", flush=True)
        simple = simplifier.run(lambda smaller: print(f"  {_describe(smaller)}", flush=True))
        tally = simplifier.tally(simple, CHECK_TRIALS)
    print(f"After:  {_describe(simple)}; {describe(tally)}.")
    origin = {"simplified_from": genome.id, "seed": seed, "success": tally.success, "trials": tally.trials}
    write_atomically(out, simple.with_genes(simple.array, origin).pack())
    print(f"Saved {out}\nNext: {to_type('evolver', 'report', out)}")
