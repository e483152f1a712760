"""`controller targets`: targets to print, and where to put them."""

import math
from pathlib import Path

from controller.commands.common import genome_flags, genome_or_defaults, rig_path_if_any
from controller.rig.readiness import target_findings
from controller.rig.sheets import hand_scale, sheet_to_cut_out, sheet_to_hold, starting_distance
from protocol.rig.arena import ROUNDING, Arena
from protocol.rig.rig_file import load_rig
from protocol.scene import Scene
from protocol.support.command import command_to_paste
from protocol.support.errors import UserError
from protocol.support.outputs import write_output
from protocol.support.settings import update_toml

FILE_KIND = "sheet of targets"
LARGEST_MM = 2000
# The least dark card that genomes are evolved for, in the scene's millimetres.
CARD_BESIDE_MM = 750.0  # to each side of the middle
CARD_ABOVE_MM = 450.0  # above the targets' bases
A2_MM = (594, 420)
USUAL_DROP_MM = 150  # at most, from the targets' bases down to the table


def _card_advice(arena: Arena) -> str:
    scene_width, _ = arena.scene.arena_mm
    beside = max(CARD_BESIDE_MM, scene_width / 2) * arena.scale
    above = math.ceil(CARD_ABOVE_MM * arena.scale)
    middle = arena.travel.high.x_mm / 2
    sheet_width, sheet_height = A2_MM
    fits_a2 = 2 * beside <= sheet_width and above + USUAL_DROP_MM <= sheet_height
    advice = (
        f"  black, matt card on it: at least {math.ceil(2 * beside)} mm wide, with its middle {middle:.0f} mm to the "
        f"right,\n    from the table up to {above} mm or more above the targets' bases"
    )
    return f"{advice} (an A2 sheet will do)" if fits_a2 else advice


def _wall_y_mm(arena: Arena) -> int:
    """Return a whole number that is never nearer than the carriage reaches."""
    _, ideal_y = arena.ideal_targets
    least_y = arena.travel.high.y_mm + (arena.rig.axes.clearance_mm or 0.0)
    return max(round(ideal_y), math.ceil(least_y - ROUNDING))


def _clearance_advice(arena: Arena, gap_mm: float) -> str:
    clearance_mm = arena.rig.axes.clearance_mm
    if clearance_mm is None:
        return f"If the carriage or the camera reaches over {gap_mm:.0f} mm from its axis, set axes.clearance_mm first."
    return f"Keep everything {clearance_mm:g} mm clear of the travel, on all four sides."


def _for_a_rig(arena: Arena, rig_path: Path, out: Path) -> None:
    base, height = arena.target_size_mm
    if max(base, height) > LARGEST_MM:
        raise UserError(f"targets of {base:.0f} × {height:.0f} mm are too large to print; the limit is {LARGEST_MM} mm")
    write_output(out, sheet_to_cut_out(base, height).encode(), FILE_KIND)
    (left, right), _ = arena.ideal_targets
    y = _wall_y_mm(arena)
    gap_mm = y - arena.travel.high.y_mm
    print(
        f"Wrote {out}. Print it at 100% on matt white paper, and cut out both {base:.0f} × {height:.0f} mm targets.\n"
        "Measure from the heading's shaft, when the gantry is at the near left corner of its travel:\n"
        f"  the wall: upright, {y} mm ahead, which is {gap_mm:.0f} mm past the travel\n"
        f"{_card_advice(arena)}\n"
        f"  the middles of the targets: {left:.0f} mm and {right:.0f} mm to the right\n"
        f"  their bases: {arena.eye_height_mm:.0f} mm below the middle of the lens\n"
        f"{_clearance_advice(arena, gap_mm)}"
    )
    if not arena.rig.targets:
        update_toml(rig_path, {"targets": {"x_mm": [round(left), round(right)], "y_mm": y}})
        print(f"Noted those places in {rig_path}. If you put them elsewhere, correct its [targets].")
    elif target_findings(arena):
        print(f"{rig_path} has them elsewhere. Once they are moved, correct its [targets].")


def _for_the_hand(scene: Scene, out: Path) -> None:
    write_output(out, sheet_to_hold(scene).encode(), FILE_KIND)
    print(
        f"There is no rig file here, so {out} has targets to hold by hand. Print it at 100%.\n"
        f"Hold a page upright, {starting_distance(scene, hand_scale(scene))} from the camera, and level with it."
    )


def targets(rig_path: Path | None, genome_path: Path | None, out: Path) -> None:
    """Write the sheet, say where the targets go, and note that in a rig file that has no `[targets]`."""
    genome, robot, scene = genome_or_defaults(genome_path)
    flags = genome_flags(genome, genome_path)
    rig_path = rig_path_if_any(rig_path)
    if rig_path:
        _for_a_rig(Arena(load_rig(rig_path), robot, scene), rig_path, out)
        flags = ["--rig", rig_path, *flags]
    else:
        _for_the_hand(scene, out)
    print(f"Next: {command_to_paste('controller', 'look', *flags)}")
