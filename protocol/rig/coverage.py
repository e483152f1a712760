"""Whether the world that a genome was evolved for covers a rig, as calibration measured it."""

import math
from collections.abc import Iterator
from pathlib import Path

from protocol.genome import Genome
from protocol.rig.arena import Arena
from protocol.rig.rig_file import Measured
from protocol.rig.world import SEEN_WHITE_FROM, delay_in_ticks, is_dark_box
from protocol.support.command import command_to_paste
from protocol.support.settings import validate
from protocol.trial import TrialSettings

# A measurement may be this far outside a genome's range before that is worth a word. Lengths are the scene's.
HEIGHT_TOLERANCE_MM = 5.0
LENS_TOLERANCE_MM = 20.0
DELAY_TOLERANCE_TICKS = 0.25
SHARE_TOLERANCE = 0.05  # of a size or a speed


def _is_within(value: float, span: tuple[float, float], tolerance: float) -> bool:
    least, most = span
    return least - tolerance <= value <= most + tolerance


def _of_room(arena: Arena, measured: Measured, trial: TrialSettings) -> Iterator[str]:
    if is_dark_box(measured):
        return
    _, whitest_walls = trial.white_walls
    _, whitest_floor = trial.white_floor
    if not trial.room:
        yield "things other than the paper read white here"
        return
    if measured.white_walls > whitest_walls + SEEN_WHITE_FROM or measured.white_floor > whitest_floor + SEEN_WHITE_FROM:
        yield "more of the room reads white"
    width, _ = arena.scene.arena_mm
    middle, _ = arena.point(width / 2, 0)
    left, right = measured.card_x_mm
    _, top = measured.card_z_mm
    least_share = arena.scale * (1 - SHARE_TOLERANCE)
    is_too_narrow = min(middle - left, right - middle) < min(trial.card_beside_mm) * least_share
    if is_too_narrow or top < min(trial.card_above_mm) * least_share:
        yield "the dark card is smaller"


def _of_build(arena: Arena, measured: Measured, trial: TrialSettings) -> Iterator[str]:
    scale = arena.scale
    too_low_mm = measured.eye_height_mm - arena.eye_height_mm
    if abs(too_low_mm) > (trial.eye_error_mm + HEIGHT_TOLERANCE_MM) * scale:
        yield f"the targets hang {abs(too_low_mm):.0f} mm too {'low' if too_low_mm > 0 else 'high'}"
    for seen, expected in zip(measured.target_mm, arena.target_size_mm, strict=True):
        if not _is_within(seen / expected, trial.target_scale, SHARE_TOLERANCE):
            yield "the targets are of another size"
            break
    spans = (trial.lens_right_mm, trial.lens_ahead_mm) if trial.room else ((0.0, 0.0), (0.0, 0.0))
    offsets = zip(measured.lens_offset_mm, spans, strict=True)
    if not all(_is_within(offset / scale, span, LENS_TOLERANCE_MM) for offset, span in offsets):
        yield f"the lens is {math.hypot(*measured.lens_offset_mm):.0f} mm off the axis"
    clearance_mm = arena.rig.axes.clearance_mm or 0.0
    if clearance_mm > arena.robot.radius_mm * scale * (1 + SHARE_TOLERANCE):
        yield f"the carriage keeps {clearance_mm:.0f} mm from the wall"


def _of_motion(arena: Arena, measured: Measured, trial: TrialSettings) -> Iterator[str]:
    robot = arena.robot
    delay_ticks = delay_in_ticks(measured.command_to_image_s, robot, trial)
    _, longest = robot.delay_ticks
    if delay_ticks > longest + DELAY_TOLERANCE_TICKS:
        yield f"the delay of {1000 * measured.command_to_image_s:.0f} ms is longer"
    if measured.speed_mm_s < robot.speed_mm_s * arena.scale * min(trial.speed_scale):
        yield "the machine drives more slowly"
    if math.radians(measured.turn_deg_s) < robot.turn_rad_s * min(trial.turn_scale):
        yield "the machine turns more slowly"
    if arena.rig.axes.turn_limit_deg < trial.turn_limit_deg:
        yield f"the heading may turn only {arena.rig.axes.turn_limit_deg:g}° each way"


def beyond_its_world(genome: Genome, arena: Arena) -> list[str]:
    """Name each way in which the arena's rig is outside the genome's world. An uncalibrated rig has none."""
    measured = arena.rig.measured
    if not measured:
        return []
    trial = validate(TrialSettings, genome.trial or {}, f"genome {genome.id}")
    return [way for check in (_of_room, _of_build, _of_motion) for way in check(arena, measured, trial)]


def how_to_evolve_for(rig_path: Path, network_flags: list[str | Path]) -> str:
    """Return a sentence that ends with the command that evolves a genome for a calibrated rig."""
    command = command_to_paste("evolver", "run", "--rig", rig_path, *network_flags)
    return f"To evolve one for this rig, on any computer with the evolver: {command}"


def coverage_warning(genome: Genome, arena: Arena, rig_path: Path, network_flags: list[str | Path]) -> str | None:
    """Return what to tell the user if the genome's world doesn't cover the rig, and otherwise None."""
    ways = beyond_its_world(genome, arena)
    if not ways:
        return None
    finding = f"This rig is outside the world that genome {genome.id} was evolved for: {'; '.join(ways)}."
    return f"{finding}\n{how_to_evolve_for(rig_path, network_flags)}"
