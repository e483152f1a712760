"""Paint the geometry of `geometry.py` with matplotlib, as draw.js does on a canvas."""

import math
from collections.abc import Sequence
from typing import Any

from matplotlib.collections import PathCollection, PolyCollection
from matplotlib.colors import LinearSegmentedColormap, to_rgba
from matplotlib.lines import Line2D
from matplotlib.patches import Circle, Polygon, Rectangle
from matplotlib.path import Path

from evolver.drawing.canvas import BLUE, DASHES, FAINT, GASES, INK, LINE, VERMILION

SIGNED = LinearSegmentedColormap.from_list("signed", [BLUE, "white", VERMILION])
_CURVE = [Path.MOVETO, Path.CURVE4, Path.CURVE4, Path.CURVE4]


def _links(axes: Any, links: Sequence[dict[str, Any]], colours: tuple[str, str]) -> None:
    thickness = 1.0 if len(links) < 100 else 0.4
    for colour, dash, sign in zip(colours, ("-", "--"), (1, -1), strict=True):
        own = [link for link in links if link["weight"] * sign > 0]
        widths = [thickness * min(abs(link["weight"]), 2) for link in own]
        curves = [Path(link["curve"], _CURVE) for link in own]
        if own:
            axes.add_collection(
                PathCollection(curves, facecolors="none", edgecolors=colour, linestyles=dash, linewidths=widths)
            )
            axes.add_collection(PolyCollection([link["head"] for link in own], facecolors=colour, edgecolors="none"))


def paint_network(axes: Any, geometry: dict[str, Any], outputs: Any = None, gases: Any = None) -> None:
    """With outputs and gases, one moment of a trial; without, the wiring alone."""
    plane = axes.add_patch(Rectangle((0, 0), 1, 1, fill=False, edgecolor=LINE))
    radius, is_still, nodes = geometry["radius"], outputs is None, geometry["nodes"]
    for index, node in enumerate(nodes):
        if node["gas"]:
            colour, (x, y, reach) = GASES[node["gas"] - 1], node["cloud"]
            fill = to_rgba(colour, min(0.07, 1 / len(nodes)) if is_still else 0.35 * gases[index])
            cloud = Circle(
                (x, y), reach, facecolor=fill, edgecolor=colour, linestyle=DASHES[node["gas"] - 1], linewidth=0.7
            )
            axes.add_patch(cloud).set_clip_path(plane)
    _links(axes, geometry["links"], (VERMILION, BLUE) if is_still else (FAINT, FAINT))
    for index, node in enumerate(nodes):
        (x, y), output = node["at"], 0.0 if is_still else outputs[index]
        rim = {"edgecolor": GASES[node["gas"] - 1], "linewidth": 2} if is_still and node["gas"] else {"edgecolor": INK}
        style: Any = {"facecolor": SIGNED(0.5 + output / 2), "zorder": 3, **rim}
        square = Rectangle((x - radius, y - radius), 2 * radius, 2 * radius, **style)
        axes.add_patch(square if node["sees"] else Circle((x, y), radius, **style))
        axes.text(
            x, y, node["id"], ha="center", va="center_baseline", size=7.5, color="white" if abs(output) > 0.6 else INK
        )
        if node["role"]:
            corner = (-0.05 if x < 0.5 else 1.05), (-0.11 if y < 0.5 else 1.11)
            axes.text(*corner, node["role"], ha="left" if x < 0.5 else "right", va="center", size=8, color=FAINT)
    axes.set(xlim=(-0.15, 1.15), ylim=(-0.15, 1.15), aspect=1, xticks=[0, 0.5, 1], yticks=[0, 0.5, 1])
    axes.set(xlabel="x (plane widths)", ylabel="y (plane widths)")


def network_legend(geometry: dict[str, Any]) -> list[Line2D]:
    def key(label: str, marker: str, dash: Any, colour: str) -> Line2D:
        return Line2D([], [], label=label, marker=marker, linestyle=dash, color=colour, markerfacecolor="white")

    gases = sorted({node["gas"] for node in geometry["nodes"]} - {0})
    return [
        key("node", "o", "", INK),
        key("node that sees", "s", "", INK),
        key("excites", "", "-", VERMILION),
        key("inhibits", "", "--", BLUE),
        *(key(f"gas {gas}: emitter, reach", "o", DASHES[gas - 1], GASES[gas - 1]) for gas in gases),
    ]


def paint_pixels(axes: Any, geometry: dict[str, Any], values: Any = None, shapes: Any = ()) -> None:
    size = geometry["image"]
    disc = axes.add_patch(Circle((size / 2, size / 2), size / 2, facecolor="#d3d9e0", edgecolor=FAINT))
    for shape in shapes:
        axes.add_patch(Polygon(shape, facecolor="white", edgecolor="none")).set_clip_path(disc)
    for index, pixel in enumerate(geometry["pixels"]):
        x, y, value = pixel["column"], size - 1 - pixel["row"], 0.2 if values is None else values[index]
        rim: Any = {"edgecolor": VERMILION, "linewidth": 2} if value > 0.9 else {"edgecolor": INK}
        axes.add_patch(Rectangle((x, y), 1, 1, facecolor=(value,) * 3, **rim))
        axes.text(*pixel["label"], pixel["node"], ha="center", va="center_baseline", size=8, color=INK)
    places = [0, size // 4, size // 2, 3 * size // 4, size - 1]
    axes.set_xticks([place + 0.5 for place in places], places)
    axes.set_yticks([size - 0.5 - place for place in places], places)
    axes.set(xlim=(-3, size + 3), ylim=(-3, size + 3), aspect=1, xlabel="column (pixels)", ylabel="row (pixels)")


def paint_arena(axes: Any, geometry: dict[str, Any], layout: dict[str, Any] | None) -> None:
    width, depth = geometry["size"]
    floor = axes.add_patch(Rectangle((0, 0), width, depth, facecolor="#f7f8fa", edgecolor=FAINT))
    if layout:
        axes.add_collection(
            PolyCollection([layout["triangle"], layout["rectangle"]], facecolors="white", edgecolors=INK)
        )
        goal = Circle(layout["goal"][:2], layout["goal"][2], fill=False, edgecolor=FAINT, linestyle="--", linewidth=0.7)
        axes.add_patch(goal).set_clip_path(floor)
    margin = width / 100
    axes.set(xlim=(-margin, width + margin), ylim=(-margin, depth + geometry["headroom"] + margin), aspect=1)
    axes.set(xlabel="x (mm)", ylabel="y (mm)")


def paint_robot(axes: Any, geometry: dict[str, Any], poses: Sequence[Sequence[float]]) -> None:
    """The path so far, and the robot at its end."""
    (x, y, heading), radius = poses[-1], geometry["radius"]
    axes.plot([pose[0] for pose in poses], [pose[1] for pose in poses], color=BLUE)
    axes.add_patch(Circle((x, y), radius, facecolor=to_rgba(BLUE, 0.15), edgecolor=BLUE))
    axes.plot([x, x + radius * math.cos(heading)], [y, y + radius * math.sin(heading)], color=INK)
