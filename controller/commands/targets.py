"""`controller targets`: true-size outlines to print, and where to put them."""

from pathlib import Path

from controller.commands.common import genome_flags, genome_or_defaults
from controller.rig.arena import Arena
from controller.rig.readiness import target_findings
from controller.rig.rig_file import load_rig
from protocol.support.command import command_to_paste
from protocol.support.errors import UserError
from protocol.support.outputs import write_output
from protocol.support.settings import update_toml

MARK = '<!doctype html>\n<meta name="generator" content="gasnet-targets 1">\n'
PAGE_MM = 200.0, 235.0  # what fits on both A4 and Letter, under the caption
RULER_MM = 100


def _pages(name: str, corners: str, base: float, height: float) -> list[str]:
    """A target that is larger than a page is cut into tiles."""
    lefts = [left * PAGE_MM[0] for left in range(int((base - 1e-6) // PAGE_MM[0]) + 1)]
    tops = [top * PAGE_MM[1] for top in range(int((height - 1e-6) // PAGE_MM[1]) + 1)]
    tiles = [(left, top) for top in tops for left in lefts]
    width, tall = PAGE_MM[0] + 1, PAGE_MM[1] + 1
    return [
        f"<section><p>{name}, {base:.0f} × {height:.0f} mm, sheet {number} of {len(tiles)}. "
        f"Print at 100%, and cut along the line. The bar is {RULER_MM} mm long.</p><hr>"
        f'<svg width="{width}mm" height="{tall}mm" viewBox="{left - 0.5} {top - 0.5} {width} {tall}">'
        f'<polygon points="{corners}" fill="none" stroke="black" stroke-width="0.3"/></svg></section>'
        for number, (left, top) in enumerate(tiles, 1)
    ]


def sheet(base: float, height: float) -> str:
    style = (
        "@page{margin:4mm} body{margin:0;font:9pt sans-serif} section+section{break-before:page} svg{display:block}"
        f"hr{{width:{RULER_MM}mm;margin:2mm 0;border:0;border-top:1mm solid}}"
    )
    triangle = _pages("Triangle", f"0,{height} {base},{height} {base / 2},0", base, height)
    rectangle = _pages("Rectangle", f"0,0 {base},0 {base},{height} 0,{height}", base, height)
    return f'{MARK}<meta charset="utf-8"><title>Targets</title><style>{style}</style>\n' + "\n".join(
        triangle + rectangle
    )


def targets(rig_path: Path, genome_path: Path | None, out: Path) -> None:
    genome, robot, scene = genome_or_defaults(genome_path)
    arena = Arena(load_rig(rig_path), robot, scene)
    base, height = (size * arena.scale for size in scene.target_mm)
    if max(base, height) > 2000:
        raise UserError(f"targets of {base:.0f} × {height:.0f} mm are too large to print; the limit is 2000 mm")
    write_output(out, sheet(base, height).encode(), "sheet of targets")
    (left, right), y = arena.ideal_targets
    clearance = y - arena.rig.axes.travel_mm[1]
    print(
        f"Wrote {out}. Print it at 100% on matt white paper, and cut out both {base:.0f} × {height:.0f} mm targets.\n"
        "Measure from the lens when the gantry is at the near left corner of its travel:\n"
        f"  the wall: dark, matt and upright, {y:.0f} mm ahead, which is {clearance:.0f} mm past the travel\n"
        f"  the middles of the targets: {left:.0f} mm and {right:.0f} mm to the right\n"
        f"  their bases: {robot.eye_height_mm * arena.scale:.0f} mm below the middle of the lens"
    )
    if not arena.rig.targets:
        update_toml(rig_path, {"targets": {"x_mm": [round(left), round(right)], "y_mm": round(y)}})
        print(f"Noted those places in {rig_path}. If you put them elsewhere, correct its [targets].")
    elif target_findings(arena):
        print(f"{rig_path} has them elsewhere. Once they are moved, correct its [targets].")
    print(f"Next: {command_to_paste('controller', 'calibrate', '--rig', rig_path, *genome_flags(genome, genome_path))}")
