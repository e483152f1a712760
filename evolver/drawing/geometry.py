"""Where everything goes in the pictures of a genome. Pages and figures only paint it."""

import cmath
import math
from typing import Any

from pydantic import BaseModel

from protocol.genome import Genome
from protocol.networks.kind import Network, sensor_pixels
from protocol.networks.wiring import IMAGE, pixel_pitch
from protocol.scene import Robot, Scene
from protocol.telemetry.messages import SIDES, Pose

NODE_RADIUS = 0.034  # on the unit plane
SPACING = 3.0  # radii between centres, which leaves room for an arrow
BEND = 0.12  # of a link's length, so that two opposite links don't cover each other
SQUASH = 1 / 3
MOTOR_NAMES = ("right forward", "left forward", "right back", "left back")


class Stage(BaseModel, defer_build=True):
    """The parts of a genome that a picture of the arena needs."""

    robot: Robot
    scene: Scene


def _spread(points: list[complex], fixed: int, radius: float) -> list[complex]:
    """Nudge nodes that sit on top of each other just far enough apart to be read."""
    points = list(points)
    for _ in range(60):
        for first in range(fixed, len(points)):
            for second in range(len(points)):
                apart = points[first] - points[second] or complex(math.cos(first), math.sin(first)) * 1e-3
                if first != second and abs(apart) < SPACING * radius:
                    points[first] += apart / abs(apart) * (SPACING * radius - abs(apart)) / 2
    return points


def _pairs(*points: complex) -> list[list[float]]:
    return [[round(point.real, 4), round(point.imag, 4)] for point in points]


def _link(start: complex, end: complex, radius: float) -> dict[str, Any]:
    """A cubic curve from rim to rim, and the three corners of its arrowhead."""
    if start == end:
        outwards = (start - (0.5 + 0.5j) or 1j) / abs(start - (0.5 + 0.5j) or 1j) * radius
        first, second = start + outwards * (2.8 + 1.8j), start + outwards * (2.8 - 1.8j)
    else:
        first, second = (start + (end - start) * (share + BEND * 1j) for share in (1 / 3, 2 / 3))
    leaving, arriving = (first - start) / abs(first - start), (end - second) / abs(end - second)
    tip = end - arriving * radius
    return {
        "curve": _pairs(start + leaving * radius, first, second, tip),
        "head": _pairs(tip, tip - arriving * (0.024 + 0.01j), tip - arriving * (0.024 - 0.01j)),
    }


def _labelled(pixels: dict[int, tuple[int, int]]) -> list[dict[str, Any]]:
    """Each pixel, with the nearest place for its number that is clear of the others and their numbers."""
    centres = [complex(column + 0.5, IMAGE - row - 0.5) for row, column in pixels.values()]
    taken = list(centres)
    for centre in centres:
        places = [
            centre + cmath.rect(reach, turn * math.pi / 4) for reach in (2.1, 3.4) for turn in (0, 4, 2, 6, 1, 3, 5, 7)
        ]
        taken.append(max(places, key=lambda place: min(2.05, *(abs(place - other) for other in taken))))
    labels = _pairs(*taken[len(centres) :])
    return [
        {"node": node, "row": row, "column": column, "label": label}
        for (node, (row, column)), label in zip(pixels.items(), labels, strict=True)
    ]


def wires(genome: Genome, network: Network) -> list[tuple[int, int, float]]:
    """Each link's source, target and weight. Without gas, a network's clouds are vetoes: links that inhibit."""
    found = []
    for node in network.nodes:
        vetoes = [] if genome.kind.has_gas else network.clouds[node.spans[0] : node.spans[node.gases]]
        for sign, edges in ((1, network.links[node.links_start : node.links_end]), (-1, vetoes)):
            found += [(int(edge.source), int(node.id), sign * float(edge.weight)) for edge in edges]
    return found


def network_geometry(genome: Genome, network: Network) -> dict[str, Any]:
    """On the unit plane, with y up. Nodes and pixels are in the network's order."""
    plan, pixels = genome.plan, sensor_pixels(network)
    radius = NODE_RADIUS if len(network.nodes) <= 32 else 0.8 * NODE_RADIUS
    spread = _spread([complex(node.x, node.y) for node in network.nodes], plan.outputs, radius)
    places = dict(zip(network.nodes["id"].tolist(), spread, strict=True))
    return {
        "radius": radius,
        "image": IMAGE,
        "nodes": [
            {
                "id": int(node.id),
                "at": _pairs(places[node.id])[0],
                "role": MOTOR_NAMES[node.id] if plan.camera and node.id < plan.outputs else "",
                "sees": bool(node.sees),
                "gas": int(node.gas) + 1 if node.trigger and genome.kind.has_gas else 0,
                "cloud": [round(float(value), 3) for value in (node.cloud_x, node.cloud_y, node.radius)],
            }
            for node in network.nodes
        ],
        "flat_clouds": genome.model == "plexus",
        "links": [
            {"weight": weight, **_link(places[source], places[target], radius)}
            for source, target, weight in wires(genome, network)
        ],
        "pixels": _labelled(pixels),
    }


def _shapes(genome: Genome | Stage, triangle: Pose, rectangle: Pose) -> list[list[complex]]:
    """Each target's corners on its wall, as x + height × i."""
    assert genome.scene
    half, top = genome.scene.target_mm[0] / 2, genome.scene.target_mm[1] * 1j
    return [
        [triangle.x + corner for corner in (-half, half, top)],
        [rectangle.x + corner for corner in (-half, half, half + top, top - half)],
    ]


def target_layout(genome: Genome | Stage, triangle: Pose, rectangle: Pose) -> dict[str, Any]:
    """Seen from above, the targets are drawn lying flat behind their wall, and squashed."""
    assert genome.robot
    assert genome.scene
    flat = [
        _pairs(*(complex(corner.real, triangle.y + corner.imag * SQUASH) for corner in shape))
        for shape in _shapes(genome, triangle, rectangle)
    ]
    goal = [triangle.x, triangle.y, genome.robot.radius_mm + genome.scene.reach_mm]
    return {"triangle": flat[0], "rectangle": flat[1], "goal": goal}


def target_outlines(genome: Genome, targets: tuple[Pose, Pose], x: float, y: float, heading: float) -> list[Any]:
    """The targets in the camera's image, in pixels from its bottom left corner."""
    assert genome.robot
    outlines, pitch = [], pixel_pitch(genome.robot.fov_deg)
    for shape in _shapes(genome, *targets):
        offsets = [complex(corner.real - x, targets[0].y - y) * cmath.rect(1, -heading) for corner in shape]
        points = [
            complex(-offset.imag, corner.imag - genome.robot.eye_height_mm) / (max(offset.real, 1.0) * pitch)
            for offset, corner in zip(offsets, shape, strict=True)
        ]
        if (
            min(point.real for point in points) < IMAGE / 2
            and max(point.real for point in points) > -IMAGE / 2
            and max(offset.real for offset in offsets) > 1
        ):
            outlines.append([[round(IMAGE / 2 + part, 1) for part in (point.real, point.imag)] for point in points])
    return outlines


def arena_geometry(genome: Genome | Stage, targets: tuple[Pose, Pose] | None) -> dict[str, Any]:
    """In the scene's millimetres. Given the left and right targets, it has a layout for the triangle on each side."""
    assert genome.robot
    assert genome.scene
    orders = zip(SIDES, (targets, targets[::-1]), strict=True) if targets else ()
    return {
        "size": genome.scene.arena_mm,
        "headroom": genome.scene.target_mm[1] * SQUASH,
        "radius": genome.robot.radius_mm,
        "fov_deg": genome.robot.fov_deg,
        "layouts": {side: target_layout(genome, *order) for side, order in orders},
    }
