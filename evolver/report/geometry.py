"""Where everything goes in the pictures of a genome. Pages and figures only paint it."""

import math
from typing import Any

from protocol.genome import Genome
from protocol.networks.kind import Network, sensor_pixels
from protocol.networks.wiring import IMAGE
from protocol.telemetry import SIDES, Pose

NODE_RADIUS = 0.034  # on the unit plane
BEND = 0.12  # of a link's length, so that two opposite links don't cover each other
MOTOR_NAMES = ("right forward", "left forward", "right back", "left back")


def _spread(points: list[complex], fixed: int) -> list[complex]:
    """Nudge nodes that sit on top of each other just far enough apart to be read."""
    points = list(points)
    for _ in range(60):
        for first in range(fixed, len(points)):
            for second in range(len(points)):
                apart = points[first] - points[second] or complex(math.cos(first), math.sin(first)) * 1e-3
                if first != second and abs(apart) < 2.2 * NODE_RADIUS:
                    points[first] += apart / abs(apart) * (2.2 * NODE_RADIUS - abs(apart)) / 2
    return points


def _pairs(*points: complex) -> list[list[float]]:
    return [[round(point.real, 4), round(point.imag, 4)] for point in points]


def _link(start: complex, end: complex) -> dict[str, Any]:
    """A cubic curve from rim to rim, and the three corners of its arrowhead."""
    if start == end:
        outwards = (start - (0.5 + 0.5j) or 1j) / abs(start - (0.5 + 0.5j) or 1j) * NODE_RADIUS
        first, second = start + outwards * (2.8 + 1.8j), start + outwards * (2.8 - 1.8j)
    else:
        first, second = (start + (end - start) * (share + BEND * 1j) for share in (1 / 3, 2 / 3))
    leaving, arriving = (first - start) / abs(first - start), (end - second) / abs(end - second)
    tip = end - arriving * NODE_RADIUS
    return {
        "curve": _pairs(start + leaving * NODE_RADIUS, first, second, tip),
        "head": _pairs(tip, tip - arriving * (0.024 + 0.01j), tip - arriving * (0.024 - 0.01j)),
    }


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
    spread = _spread([complex(node.x, node.y) for node in network.nodes], plan.outputs)
    places = dict(zip(network.nodes["id"].tolist(), spread, strict=True))
    return {
        "radius": NODE_RADIUS,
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
            {"weight": weight, **_link(places[source], places[target])}
            for source, target, weight in wires(genome, network)
        ],
        "pixels": [{"node": node, "row": row, "column": column} for node, (row, column) in pixels.items()],
    }


def arena_geometry(genome: Genome, targets: tuple[Pose, Pose] | None) -> dict[str, Any]:
    """In the scene's millimetres. The targets are drawn lying flat behind their wall, a third as tall."""
    assert genome.robot
    assert genome.scene
    half, height = genome.scene.target_mm[0] / 2, genome.scene.target_mm[1] / 3
    layouts = {}
    for side, (triangle, rectangle) in zip(SIDES, (targets, targets[::-1]), strict=True) if targets else ():
        apex, block = complex(triangle.x, triangle.y), complex(rectangle.x, rectangle.y)
        layouts[side] = {
            "triangle": _pairs(apex - half, apex + half, apex + height * 1j),
            "rectangle": _pairs(block - half, block + half, block + half + height * 1j, block - half + height * 1j),
            "goal": [triangle.x, triangle.y, genome.robot.radius_mm + genome.scene.reach_mm],
        }
    return {
        "size": genome.scene.arena_mm,
        "headroom": height,
        "radius": genome.robot.radius_mm,
        "fov_deg": genome.robot.fov_deg,
        "layouts": layouts,
    }
