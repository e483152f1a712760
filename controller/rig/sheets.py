"""Targets as web pages, to print at their true size."""

from protocol.scene import Scene

MARK = '<!doctype html>\n<meta name="generator" content="gasnet-targets 1">\n'
# This much fits on both A4 and Letter, under the caption.
TILE_WIDTH_MM = 200.0
TILE_HEIGHT_MM = 235.0
BLEED_MM = 0.5  # round a tile, so that a line on its edge is printed whole
RULER_MM = 100
HAND_TARGET_MM = 90.0  # the longer side of a target that is held by hand, which leaves it a wide black surround
STYLE = (
    "@page{margin:4mm} body{margin:0;font:9pt sans-serif} section+section{break-before:page} svg{display:block}"
    f"hr{{width:{RULER_MM}mm;margin:2mm 0;border:0;border-top:1mm solid}}"
)


def _outlines(base: float, height: float) -> dict[str, str]:
    return {
        "Triangle": f"0,{height} {base},{height} {base / 2},0",
        "Rectangle": f"0,0 {base},0 {base},{height} 0,{height}",
    }


def _document(pages: list[str]) -> str:
    head = f'{MARK}<meta charset="utf-8"><title>Targets</title><style>{STYLE}</style>'
    return "\n".join([head, *pages])


def _tile_edges(length: float, tile: float) -> list[float]:
    count = int((length - 1e-6) // tile) + 1
    return [number * tile for number in range(count)]


def _pages(name: str, corners: str, base: float, height: float) -> list[str]:
    """A target that is larger than a page is cut into tiles."""
    tiles = [(left, top) for top in _tile_edges(height, TILE_HEIGHT_MM) for left in _tile_edges(base, TILE_WIDTH_MM)]
    wide = TILE_WIDTH_MM + 2 * BLEED_MM
    tall = TILE_HEIGHT_MM + 2 * BLEED_MM
    return [
        f"<section><p>{name}, {base:.0f} × {height:.0f} mm, sheet {number} of {len(tiles)}. "
        f"Print at 100%, and cut along the line. The bar is {RULER_MM} mm long.</p><hr>"
        f'<svg width="{wide}mm" height="{tall}mm" viewBox="{left - BLEED_MM} {top - BLEED_MM} {wide} {tall}">'
        f'<polygon points="{corners}" fill="none" stroke="black" stroke-width="0.3"/></svg></section>'
        for number, (left, top) in enumerate(tiles, 1)
    ]


def sheet_to_cut_out(base: float, height: float) -> str:
    """Return the outlines of a triangle and a rectangle of this size, in millimetres."""
    pages = []
    for name, corners in _outlines(base, height).items():
        pages += _pages(name, corners, base, height)
    return _document(pages)


def hand_scale(scene: Scene) -> float:
    """Return the share of their size in the scene at which `sheet_to_hold` shows the targets."""
    return HAND_TARGET_MM / max(scene.target_mm)


def sheet_to_hold(scene: Scene) -> str:
    """Return a page for each target, white on black, which needs neither scissors nor card."""
    base, height = [length * hand_scale(scene) for length in scene.target_mm]
    left = (base - TILE_WIDTH_MM) / 2
    top = (height - TILE_HEIGHT_MM) / 2
    box = f"{left} {top} {TILE_WIDTH_MM} {TILE_HEIGHT_MM}"
    return _document(
        [
            f"<section><p>{name}. Print at 100%, and hold it {starting_distance(scene, hand_scale(scene))} "
            f"from the camera. The bar is {RULER_MM} mm long.</p><hr>"
            f'<svg width="{TILE_WIDTH_MM}mm" height="{TILE_HEIGHT_MM}mm" viewBox="{box}">'
            f'<rect x="{left}" y="{top}" width="{TILE_WIDTH_MM}" height="{TILE_HEIGHT_MM}"/>'
            f'<polygon points="{corners}" fill="white"/></svg></section>'
            for name, corners in _outlines(base, height).items()
        ]
    )


def starting_distance(scene: Scene, scale: float) -> str:
    """Say how far from the targets' wall the robot starts, when the scene is shrunk to this scale."""
    _, depth = scene.arena_mm
    furthest, nearest = [(depth - y) * scale for y in scene.start_y_mm]
    return f"{nearest:.0f} to {furthest:.0f} mm"
