"""`controller targets`: true-size outlines to print, and where to put them."""

import math
from pathlib import Path

from controller.commands.common import genome_flags, genome_or_defaults
from controller.rig.readiness import target_findings
from protocol.rig.arena import Arena
from protocol.rig.rig_file import load_rig
from protocol.support.command import command_to_paste
from protocol.support.errors import UserError
from protocol.support.outputs import write_output
from protocol.support.settings import update_toml

MARK = '<!doctype html>\n<meta name="generator" content="gasnet-targets 1">\n'
# This much fits on both A4 and Letter, under the caption.
TILE_WIDTH_MM = 200.0
TILE_HEIGHT_MM = 235.0
BLEED_MM = 0.5  # round a tile, so that a line on its edge is printed whole
RULER_MM = 100
LARGEST_MM = 2000
STYLE = (
    "@page{margin:4mm} body{margin:0;font:9pt sans-serif} section+section{break-before:page} svg{display:block}"
    f"hr{{width:{RULER_MM}mm;margin:2mm 0;border:0;border-top:1mm solid}}"
)


def _tile_edges(length: float, tile: float) -> list[float]:
    count = int((length - 1e-6) // tile) + 1
    return [number * tile for number in range(count)]


def _pages(name: str, corners: str, base: float, height: float) -> list[str]:
    """A target that is larger than a page is cut into tiles."""
    tiles = [(left, top) for top in _tile_edges(height, TILE_HEIGHT_MM) for left in _tile_edges(base, TILE_WIDTH_MM)]
    wide = TILE_WIDTH_MM + 2 * BLEED_MM
    tall = TILE_HEIGHT_MM + 2 * BLEED_MM
    return [
        f"<section><p>{name}, {base:.0f} × {height:.0f} mm, sheet {number} of {len(tiles)}. "
        f"Print at 100%, and cut along the line. The bar is {RULER_MM} mm long.</p><hr>"
        f'<svg width="{wide}mm" height="{tall}mm" viewBox="{left - BLEED_MM} {top - BLEED_MM} {wide} {tall}">'
        f'<polygon points="{corners}" fill="none" stroke="black" stroke-width="0.3"/></svg></section>'
        for number, (left, top) in enumerate(tiles, 1)
    ]


def sheet(base: float, height: float) -> str:
    """Return a web page with the outlines of a triangle and a rectangle of this size, in millimetres."""
    triangle = _pages("Triangle", f"0,{height} {base},{height} {base / 2},0", base, height)
    rectangle = _pages("Rectangle", f"0,0 {base},0 {base},{height} 0,{height}", base, height)
    head = f'{MARK}<meta charset="utf-8"><title>Targets</title><style>{STYLE}</style>'
    return "\n".join([head, *triangle, *rectangle])


def targets(rig_path: Path, genome_path: Path | None, out: Path) -> None:
    """Write the sheet, say where the targets go, and note that in a rig file that has no `[targets]`."""
    genome, robot, scene = genome_or_defaults(genome_path)
    arena = Arena(load_rig(rig_path), robot, scene)
    base, height = arena.target_size_mm
    if max(base, height) > LARGEST_MM:
        raise UserError(f"targets of {base:.0f} × {height:.0f} mm are too large to print; the limit is {LARGEST_MM} mm")
    write_output(out, sheet(base, height).encode(), "sheet of targets")
    (left, right), y = arena.ideal_targets
    clearance = y - arena.travel.high.y_mm
    print(
        f"Wrote {out}. Print it at 100% on matt white paper, and cut out both {base:.0f} × {height:.0f} mm targets.\n"
        "Measure from the lens when the gantry is at the near left corner of its travel:\n"
        f"  the wall: dark, matt and upright, {y:.0f} mm ahead, which is {clearance:.0f} mm past the travel\n"
        f"  the middles of the targets: {left:.0f} mm and {right:.0f} mm to the right\n"
        f"  their bases: {arena.eye_height_mm:.0f} mm below the middle of the lens"
    )
    if not arena.rig.targets:
        least_y = arena.travel.high.y_mm + (arena.rig.axes.clearance_mm or 0.0)
        update_toml(
            rig_path, {"targets": {"x_mm": [round(left), round(right)], "y_mm": max(round(y), math.ceil(least_y))}}
        )
        print(f"Noted those places in {rig_path}. If you put them elsewhere, correct its [targets].")
    elif target_findings(arena):
        print(f"{rig_path} has them elsewhere. Once they are moved, correct its [targets].")
    command = command_to_paste("controller", "calibrate", "--rig", rig_path, *genome_flags(genome, genome_path))
    print(f"Next: {command}")
