"""`evolver simplify`."""

from pathlib import Path

from evolver.analysis.simplify import CHECK_TRIALS, Simplifier, size
from evolver.commands.progress import compile_notice
from evolver.core.problem import build_problem
from evolver.settings.given_genome import genome_file, load_subject
from evolver.tasks.gym import environment as gym
from protocol.genome import Genome
from protocol.support.command import command_to_paste
from protocol.support.errors import UserError
from protocol.support.outputs import check_writable, write_under_free_name


def _describe(genome: Genome) -> str:
    nodes, sensors, emitters, links = size(genome)
    return (
        f"{nodes} nodes, {sensors} {'pixels' if genome.plan.camera else 'inputs'}, {emitters} emitters, {links} links"
    )


def simplify(path: Path, out: Path | None, seed: int, config: Path | None, workers: int) -> None:
    """Shrink a genome in the world that it was evolved for, and save the result as a new file."""
    path = genome_file(path)
    genome, settings, world = load_subject(path, config)
    out = out or path.with_stem(f"{path.stem}-simple")
    if genome.behaviours:
        raise UserError(f"{path}: a structure has a fixed size, so there is nothing to simplify")
    if genome.task.startswith(gym.PREFIX):
        raise UserError(f"{path}: simplifying takes millions of trials, too many for a Gymnasium environment")
    if out.exists():
        raise UserError(f"{out} exists; name another file with --out")
    check_writable(out)
    for note in world.notes:
        print(note)
    describe = build_problem(settings, workers).describe
    with compile_notice():
        simplifier = Simplifier(genome, settings, seed, workers)
        print(f"Before: {_describe(genome)}; {describe(simplifier.tally(genome, CHECK_TRIALS))}.", flush=True)
        simple = simplifier.run(lambda smaller: print(f"  {_describe(smaller)}", flush=True))
        tally = simplifier.tally(simple, CHECK_TRIALS)
    print(f"After:  {_describe(simple)}; {describe(tally)}.")
    measured = {"success": tally.success, "mean_score": tally.mean_score, "trials": tally.trials}
    origin = {"simplified_from": genome.id, "seed": seed, **measured}
    saved = write_under_free_name(out, simple.with_genes(simple.array, origin).pack())
    print(f"Saved {saved}" if saved == out else f"Saved {saved}, because {out} has been taken meanwhile.")
    print(f"Next: {command_to_paste('evolver', 'report', saved, *settings.own_flags)}")
