"""Paint the geometry of `geometry.py` with matplotlib, as draw.js does on a canvas."""

from collections.abc import Sequence
from typing import Any

from matplotlib.axes import Axes
from matplotlib.collections import PathCollection, PolyCollection
from matplotlib.colors import LinearSegmentedColormap, to_rgba
from matplotlib.lines import Line2D
from matplotlib.patches import Circle, Polygon, Rectangle
from matplotlib.path import Path

from evolver.drawing.canvas import BLUE, DASHES, FAINT, GASES, INK, LINE, SHADE, VERMILION
from evolver.drawing.geometry import Geometry

SIGNED = LinearSegmentedColormap.from_list("signed", [BLUE, "white", VERMILION])
MANY_LINKS = 100
WHITE_FROM = 0.9  # the value from which a pixel is marked as white
_CUBIC_CURVE = [Path.MOVETO, Path.CURVE4, Path.CURVE4, Path.CURVE4]


def _paint_links(axes: Axes, links: list[Geometry], excites_colour: str, inhibits_colour: str) -> None:
    thickness = 1.0 if len(links) < MANY_LINKS else 0.4
    exciting = [link for link in links if link["weight"] > 0]
    inhibiting = [link for link in links if link["weight"] < 0]
    for group, colour, dash in ((exciting, excites_colour, "-"), (inhibiting, inhibits_colour, "--")):
        if not group:
            continue
        widths = [thickness * min(abs(link["weight"]), 2) for link in group]
        curves = [Path(link["curve"], _CUBIC_CURVE) for link in group]
        heads = [link["head"] for link in group]
        lines = PathCollection(curves, facecolors="none", edgecolors=colour, linestyles=dash, linewidths=widths)
        axes.add_collection(lines)
        axes.add_collection(PolyCollection(heads, facecolors=colour, edgecolors="none"))


def _cloud(node: Geometry, opacity: float) -> Circle:
    x, y, reach = node["cloud"]
    colour = GASES[node["gas"] - 1]
    dash = DASHES[node["gas"] - 1]
    return Circle((x, y), reach, facecolor=to_rgba(colour, opacity), edgecolor=colour, linestyle=dash, linewidth=0.7)


def _paint_node(axes: Axes, node: Geometry, radius: float, output: float, shows_gas: bool) -> None:
    x, y = node["at"]
    style: dict[str, Any] = {"facecolor": SIGNED(0.5 + output / 2), "edgecolor": INK, "zorder": 3}
    if shows_gas and node["gas"]:
        style |= {"edgecolor": GASES[node["gas"] - 1], "linewidth": 2}
    if node["sees"]:
        axes.add_patch(Rectangle((x - radius, y - radius), 2 * radius, 2 * radius, **style))
    else:
        axes.add_patch(Circle((x, y), radius, **style))
    ink = "white" if abs(output) > 0.6 else INK
    axes.text(x, y, node["id"], ha="center", va="center_baseline", size=7.5, color=ink)
    if node["role"] and node["beside"]:
        axes.text(x, y + 1.4 * radius, node["role"], ha="left" if x < 0.5 else "right", size=7, color=INK, zorder=4)
    elif node["role"]:
        is_left = x < 0.5
        label_x = -0.05 if is_left else 1.05
        label_y = -0.11 if y < 0.5 else 1.11
        axes.text(label_x, label_y, node["role"], ha="left" if is_left else "right", va="center", size=8, color=FAINT)


def paint_network(axes: Axes, geometry: Geometry, outputs: Sequence[float] = (), gases: Sequence[float] = ()) -> None:
    """Paint one moment of a trial, given each node's output and gas. Without those, paint the wiring alone."""
    nodes = geometry["nodes"]
    is_wiring = not outputs
    plane = axes.add_patch(Rectangle((0, 0), 1, 1, fill=False, edgecolor=LINE))
    for index, node in enumerate(nodes):
        if node["gas"]:
            opacity = min(0.07, 1 / len(nodes)) if is_wiring else 0.35 * gases[index]
            axes.add_patch(_cloud(node, opacity)).set_clip_path(plane)
    if is_wiring:
        _paint_links(axes, geometry["links"], VERMILION, BLUE)
    else:
        _paint_links(axes, geometry["links"], FAINT, FAINT)
    for index, node in enumerate(nodes):
        output = 0.0 if is_wiring else outputs[index]
        _paint_node(axes, node, geometry["radius"], output, shows_gas=is_wiring)
    axes.set(xlim=(-0.15, 1.15), ylim=(-0.15, 1.15), aspect=1, xticks=[0, 0.5, 1], yticks=[0, 0.5, 1])
    axes.set(xlabel="x (plane widths)", ylabel="y (plane widths)")
    if not geometry["has_plane"]:
        axes.set_axis_off()


def network_legend(geometry: Geometry) -> list[Line2D]:
    """Return the keys to a picture of the wiring."""

    def key(label: str, marker: str, dash: Any, colour: str) -> Line2D:
        return Line2D([], [], label=label, marker=marker, linestyle=dash, color=colour, markerfacecolor="white")

    gases = sorted({node["gas"] for node in geometry["nodes"] if node["gas"]})
    return [
        key("node", "o", "", INK),
        key("node that sees", "s", "", INK),
        key("excites", "", "-", VERMILION),
        key("inhibits", "", "--", BLUE),
        *(key(f"gas {gas}: emitter, reach", "o", DASHES[gas - 1], GASES[gas - 1]) for gas in gases),
    ]


def paint_pixels(axes: Axes, geometry: Geometry, values: Sequence[float] = (), shapes: Sequence[Any] = ()) -> None:
    """Paint the pixels in use on the camera's disc, with what each reads and the white shapes in view, if given."""
    size = geometry["image"]
    disc = axes.add_patch(Circle((size / 2, size / 2), size / 2, facecolor=SHADE, edgecolor=FAINT))
    for shape in shapes:
        axes.add_patch(Polygon(shape, facecolor="white", edgecolor="none")).set_clip_path(disc)
    for index, pixel in enumerate(geometry["pixels"]):
        value = values[index] if values else 0.2
        corner = (pixel["column"], size - 1 - pixel["row"])
        square = Rectangle(corner, 1, 1, facecolor=(value, value, value), edgecolor=INK)
        if value > WHITE_FROM:
            square.set(edgecolor=VERMILION, linewidth=2)
        axes.add_patch(square)
        label_x, label_y = pixel["label"]
        axes.text(label_x, label_y, pixel["node"], ha="center", va="center_baseline", size=8, color=INK)
    places = [0, size // 4, size // 2, 3 * size // 4, size - 1]
    labels = [str(place) for place in places]
    axes.set_xticks([place + 0.5 for place in places], labels)
    axes.set_yticks([size - 0.5 - place for place in places], labels)
    axes.set(xlim=(-3, size + 3), ylim=(-3, size + 3), aspect=1, xlabel="column (pixels)", ylabel="row (pixels)")
