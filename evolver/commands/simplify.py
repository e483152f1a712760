"""`evolver simplify`."""

from pathlib import Path

from evolver.analysis.simplify import Simplifier, size
from evolver.runs.folder import genome_file
from evolver.runs.genomes import load_in_world
from evolver.runs.progress import compile_notice
from protocol.genome import Genome
from protocol.support.command import command_to_paste
from protocol.support.errors import UserError
from protocol.support.outputs import check_writable, write_under_free_name


def _parts(genome: Genome) -> str:
    nodes, sensors, emitters, links = size(genome)
    senses = "pixels" if genome.plan.camera else "inputs"
    return f"{nodes} nodes, {sensors} {senses}, {emitters} emitters, {links} links"


def simplify(path: Path, out: Path | None, seed: int, config: Path | None, workers: int) -> None:
    """Shrink a genome in the world that it was evolved for, and save the result as a new file."""
    path = genome_file(path)
    genome, task, world = load_in_world(path, config)
    task.check_can_simplify(path)
    out = out or path.with_stem(f"{path.stem}-simple")
    if out.exists():
        raise UserError(f"{out} exists; name another file with --out")
    check_writable(out)
    for note in world.notes:
        print(note)
    with compile_notice():
        simplifier = Simplifier(genome, task, seed, workers)
        before = simplifier.tally(genome, simplifier.effort.check)
        print(f"Before: {_parts(genome)}; {task.describe(before)}.", flush=True)
        simple = simplifier.run(lambda smaller: print(f"  {_parts(smaller)}", flush=True))
        after = simplifier.tally(simple, simplifier.effort.check)
    print(f"After:  {_parts(simple)}; {task.describe(after)}.")
    measured = {"success": after.success, "mean_score": after.mean_score, "trials": after.trials}
    origin = {"simplified_from": genome.id, "seed": seed, **measured}
    saved = write_under_free_name(out, simple.with_genes(simple.array, origin).pack())
    print(f"Saved {saved}" if saved == out else f"Saved {saved}, because {out} has been taken meanwhile.")
    print(f"Next: {command_to_paste('evolver', 'report', saved, *task.own_flags)}")
