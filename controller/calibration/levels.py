"""The grey levels of the paper and of everything else, and the mapping that keeps them apart."""

from typing import Any

import cv2
import numpy as np

from controller.calibration.fit import FittedCamera, target_corners
from controller.calibration.survey import Survey
from controller.rig.arena import Arena
from protocol.networks.wiring import IMAGE, pixel_pitch
from protocol.support.errors import UserError

DARKEST_PAPER, BRIGHTEST_WALL = 14 / 15, 13 / 15  # what the simulation promises a genome


def measure_levels(arena: Arena, survey: Survey, model: FittedCamera) -> tuple[float, float]:
    """The dimmest paper and the brightest background, within the genome's view and as its pixels average them."""
    height, width = survey.frames[0][1].shape
    pitch = pixel_pitch(arena.robot.fov_deg) * model.optics.focal
    side, margin = max(1, round(pitch)), np.ones((2 * round(1.5 * pitch) + 1,) * 2, np.uint8)
    view = cv2.circle(np.zeros((height, width), np.uint8), (width // 2, height // 2), round(pitch * IMAGE / 2), 1, -1)
    papers, walls = [], []
    for arrived_at, image in survey.frames:
        targets = np.zeros_like(view)
        for outline in model.project(target_corners(arena), survey.places([arrived_at - model.delay_s])):
            if np.isfinite(outline).all():
                points = np.column_stack([(width - 1) / 2 + outline.real, (height - 1) / 2 - outline.imag])
                cv2.fillConvexPoly(targets, np.round(points).astype(np.int32), 1)
        averaged: Any = cv2.blur(image, (side, side))
        inside, outside = np.logical_and(view, cv2.erode(targets, margin)), view > cv2.dilate(targets, margin)
        papers += [averaged[inside].min()] if inside.any() else []
        walls += [averaged[outside].max()] if outside.any() else []
    if not (papers and walls):
        raise UserError("the targets look too small to measure; check that they were printed at 100%")
    return float(np.percentile(papers, 2)), float(np.percentile(walls, 98))


def white_level(paper: float, wall: float) -> float:
    """Put the simulation's gap between white and the rest half-way between the two."""
    white = (paper + wall) / (DARKEST_PAPER + BRIGHTEST_WALL)
    if paper < DARKEST_PAPER * white:
        raise UserError(
            f"the dimmest paper (grey {paper:.0f}) is not clearly brighter than the brightest background ({wall:.0f}); "
            "darken or hide what is bright, even out the light, and fix camera.exposure"
        )
    return white
