"""The grey levels of the paper and of everything else, and the mapping that keeps them apart."""

import cv2
import numpy as np
from cv2.typing import MatLike

from controller.calibration.fit import FittedCamera, Offsets, target_corners
from controller.calibration.survey import Survey
from protocol.networks.wiring import IMAGE, pixel_pitch
from protocol.rig.arena import Arena
from protocol.support.errors import UserError

# The simulation promises a genome these brightnesses.
DARKEST_PAPER = 14 / 15
BRIGHTEST_WALL = 13 / 15

EDGE_PIXELS = 1.5  # of the genome's; so near a target's edge, a level is neither paper nor wall
STRAY_PERCENT = 2  # of the frames


def _mask_of(outlines: Offsets, height: int, width: int) -> MatLike:
    mask = np.zeros((height, width), np.uint8)
    for outline in outlines:
        if np.isfinite(outline).all():
            points = np.column_stack([(width - 1) / 2 + outline.real, (height - 1) / 2 - outline.imag])
            cv2.fillConvexPoly(mask, np.round(points).astype(np.int32), 1)
    return mask


def measure_levels(arena: Arena, survey: Survey, camera: FittedCamera) -> tuple[float, float]:
    """Return the dimmest paper and the brightest background in the genome's view, as its pixels average them."""
    height, width = survey.shots[0].image.shape
    pitch = pixel_pitch(arena.robot.fov_deg) * camera.optics.focal
    side = max(1, round(pitch))
    edge_side = 2 * round(EDGE_PIXELS * pitch) + 1
    edge = np.ones((edge_side, edge_side), np.uint8)
    view = np.zeros((height, width), np.uint8)
    cv2.circle(view, (width // 2, height // 2), round(pitch * IMAGE / 2), 1, cv2.FILLED)
    papers = []
    walls = []
    for shot in survey.shots:
        place = survey.places([shot.arrived_at - camera.delay_s])
        targets = _mask_of(camera.project(target_corners(arena), place), height, width)
        averaged = np.asarray(cv2.blur(shot.image, (side, side)))
        is_paper = np.logical_and(view, cv2.erode(targets, edge))
        is_wall = np.logical_and(view, cv2.dilate(targets, edge) == 0)
        if is_paper.any():
            papers.append(averaged[is_paper].min())
        if is_wall.any():
            walls.append(averaged[is_wall].max())
    if not (papers and walls):
        raise UserError("the targets look too small to measure; check that they were printed at 100%")
    return float(np.percentile(papers, STRAY_PERCENT)), float(np.percentile(walls, 100 - STRAY_PERCENT))


def white_level(paper: float, wall: float) -> float:
    """Put the simulation's gap between white and the rest half-way between the two."""
    white = (paper + wall) / (DARKEST_PAPER + BRIGHTEST_WALL)
    if paper < DARKEST_PAPER * white:
        raise UserError(
            f"the dimmest paper (grey {paper:.0f}) is not clearly brighter than the brightest background ({wall:.0f}); "
            "darken or hide what is bright, even out the light, and fix camera.exposure"
        )
    return white
