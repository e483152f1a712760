"""Where everything goes in the pictures of a network. Pages and figures only paint it.

Points are complex numbers here, and pairs of numbers in the geometry that is handed on.
"""

import cmath
import math
from typing import Any, TypeAlias

import numpy as np

from protocol.genome import Genome
from protocol.motion import MOTOR_NAMES
from protocol.networks.kind import Network, sensor_pixels
from protocol.networks.machinery.parts import connections, emits_gas
from protocol.networks.wiring import IMAGE

Geometry: TypeAlias = dict[str, Any]  # plain values, which a page gets as JSON

NODE_RADIUS = 0.034  # on the unit plane
CROWDED_FROM = 33  # nodes
SPACING = 3.0  # radii between centres, which leaves room for an arrow
SPREADING_ROUNDS = 60
HEAVIEST_DRAWN = 2.0  # a link's line gets no thicker past this weight
BEND = 0.12  # of a link's length, so that two opposite links don't cover each other
MIDDLE = 0.5 + 0.5j
LOOP = 2.8 + 1.8j  # in radii: a control point of a link from a node to itself, which points away from the middle
ARROWHEAD = 0.024 + 0.01j  # its length, and half its width
LABEL_DISTANCES = (2.1, 3.4)  # in pixels
LABEL_EIGHTHS = (0, 4, 2, 6, 1, 3, 5, 7)  # of a turn, in order of preference
LABEL_CLEARANCE = 2.05


def as_pairs(*points: complex) -> list[list[float]]:
    """Return points as pairs of rounded numbers."""
    return [[round(point.real, 4), round(point.imag, 4)] for point in points]


def _direction(offset: complex) -> complex:
    return offset / abs(offset)


def _spread(places: list[complex], fixed: int, radius: float) -> list[complex]:
    """Nudge nodes that sit on top of each other just far enough apart to be read. The first `fixed` stay."""
    places = list(places)
    least_distance = SPACING * radius
    for _ in range(SPREADING_ROUNDS):
        for moving in range(fixed, len(places)):
            for other in range(len(places)):
                apart = places[moving] - places[other]
                if not apart:
                    apart = cmath.rect(1e-3, moving)  # any direction will do, if each node has its own
                if moving != other and abs(apart) < least_distance:
                    places[moving] += _direction(apart) * (least_distance - abs(apart)) / 2
    return places


def _control_points(start: complex, end: complex, radius: float) -> tuple[complex, complex]:
    if start == end:
        outwards = _direction(start - MIDDLE or 1j) * radius
        return start + outwards * LOOP, start + outwards * LOOP.conjugate()
    along = end - start
    return start + along * complex(1 / 3, BEND), start + along * complex(2 / 3, BEND)


def _link(start: complex, end: complex, radius: float) -> Geometry:
    """Return a cubic curve from rim to rim, and the three corners of its arrowhead."""
    first, second = _control_points(start, end, radius)
    leaving = _direction(first - start)
    arriving = _direction(end - second)
    tip = end - arriving * radius
    return {
        "curve": as_pairs(start + leaving * radius, first, second, tip),
        "head": as_pairs(tip, tip - arriving * ARROWHEAD, tip - arriving * ARROWHEAD.conjugate()),
    }


def _label_place(centre: complex, taken: list[complex]) -> complex:
    """Return the nearest place for a pixel's number that is clear of the others, or else the clearest."""

    def clearance(place: complex) -> float:
        return min(LABEL_CLEARANCE, *(abs(place - other) for other in taken))

    offsets = [cmath.rect(distance, eighth * math.pi / 4) for distance in LABEL_DISTANCES for eighth in LABEL_EIGHTHS]
    return max((centre + offset for offset in offsets), key=clearance)


def _labelled_pixels(network: Network) -> list[Geometry]:
    pixels = sensor_pixels(network)
    centres = {node: complex(column + 0.5, IMAGE - row - 0.5) for node, (row, column) in pixels.items()}
    taken = list(centres.values())
    labelled = []
    for node, (row, column) in pixels.items():
        label = _label_place(centres[node], taken)
        taken.append(label)
        labelled.append({"node": node, "row": row, "column": column, "label": as_pairs(label)[0]})
    return labelled


def _roles(genome: Genome, network: Network) -> dict[int, str]:
    """Return the names to write by nodes, by their ids."""
    plan = genome.plan
    if plan.camera:
        return dict(enumerate(MOTOR_NAMES))
    if not genome.kind.is_full:
        return {}
    outputs = {place: genome.output_name(place) for place in range(plan.outputs)}
    return outputs | {int(sensor.node): genome.input_name(sensor.channel) for sensor in network.sensors}


def network_geometry(genome: Genome, network: Network) -> Geometry:
    """Lay a network out on the unit plane, with y up. Nodes and pixels are in the network's order."""
    plan = genome.plan
    radius = NODE_RADIUS if len(network.nodes) < CROWDED_FROM else 0.8 * NODE_RADIUS
    spread = _spread([complex(node.x, node.y) for node in network.nodes], plan.outputs, radius)
    # Real weights may be of any size, so they are drawn beside the largest.
    heaviest = float(np.abs(network.links["weight"]).max(initial=0))
    unit = heaviest / HEAVIEST_DRAWN if genome.kind.is_full else 1.0
    places = dict(zip(network.nodes["id"].tolist(), spread, strict=True))
    roles = _roles(genome, network)
    nodes = []
    for node, emits in zip(network.nodes, emits_gas(genome.kind, network), strict=True):
        nodes.append(
            {
                "id": int(node.id),
                "at": as_pairs(places[node.id])[0],
                "role": roles.get(node.id, ""),
                "beside": bool(genome.kind.is_full and not plan.camera),
                "sees": bool(node.sees),
                "gas": int(node.gas) + 1 if emits else 0,
                "cloud": [round(float(value), 3) for value in (node.cloud_x, node.cloud_y, node.radius)],
            }
        )
    links = [
        {"weight": connection.weight / unit, **_link(places[connection.source], places[connection.target], radius)}
        for connection in connections(genome.kind, network)
    ]
    return {
        "radius": radius,
        "image": IMAGE,
        "nodes": nodes,
        "has_plane": genome.kind.has_gas or not genome.kind.is_full,  # if not, the nodes' places mean nothing
        "flat_clouds": genome.model == "plexus",
        "links": links,
        "pixels": _labelled_pixels(network),
    }
