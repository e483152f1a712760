"""`controller --genome`."""

import asyncio
import json
import secrets
import sys
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

from controller.arena import Arena, Side
from controller.commands.common import gantry_genome
from controller.console import Console
from controller.display import Display
from controller.rig_file import load_rig
from controller.session import Session
from controller.trials import Trials
from controller.virtual import virtual_rig
from protocol.errors import UserError


def _summary(report: dict[str, Any]) -> str:
    timing = report["timing"]
    verdict = f"Reached the triangle in {report['reached']} of {report['trials']}"
    verdict += f"; the longest streak was {report['longest_streak']}."
    if report["reached"] is None:
        verdict = "The rig file doesn't say where the targets are, so no trial was judged."
    work_ms, late_ms = timing["work_ms"]["p99"], timing["lateness_ms"]["p99"]
    return (
        f"{verdict}\n{timing['ticks']:,} ticks, {timing['missed']} missed, {timing['held']} held for the board. "
        f"99% took under {work_ms:.2f} ms, and began under {late_ms:.2f} ms late."
    )


def drive(
    genome_path: Path,
    rig_path: Path | None,
    trials: int,
    seed: int | None,
    side: Side | None,
    as_json: bool,
    **options: Any,
) -> None:
    genome, robot, scene = gantry_genome(genome_path)
    seed = secrets.randbelow(10**9) if seed is None else seed
    with ExitStack() as stack:
        console = stack.enter_context(closing(Console(sys.stderr if as_json else sys.stdout)))
        if rig_path:
            rig = load_rig(rig_path)
        else:
            rig = stack.enter_context(virtual_rig(robot, scene, seed))
            console.say(f"No --rig was given, so starting the virtual one. Its camera is at {rig.camera.source}")
        arena = Arena(rig, robot, scene)
        console.say(f"Genome {genome.id} at {robot.tick_hz:g} Hz, {arena}, seed {seed}.")
        series = Trials(genome, trials, seed, side, watchers=[Display(console, arena, trials)], **options)
        error = None
        try:
            asyncio.run(Session(arena, console).run(series.run))
        except UserError as caught:
            error = caught
        report = series.report(judged=rig.targets is not None) | {"scale": arena.scale, "error": error and str(error)}
        if series.results:
            console.say(_summary(report))
    if as_json:
        print(json.dumps(report))
    if error:
        raise error
