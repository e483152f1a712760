"""Fit the rig as its file describes it. If that fails, find the mistake that would explain what was seen."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from controller.calibration.geometry.fit import LEAST_SIGHTINGS, Fit, Fitter
from controller.calibration.geometry.guess import Geometry, Guess
from controller.calibration.geometry.shapes import NAMES, RECTANGLE, SHAPES, TRIANGLE, Sighting
from controller.calibration.refusal import Mark, Refusal

# A rig may differ from its file by this much. The lengths are in targets' bases.
TOLERANCES = {"wide": 0.1, "tall": 0.1, "turn_gain": 0.01, "x_per_x": 0.05, "y_per_y": 0.05}
LENGTH_TOLERANCES = {"shift_x": 0.25, "shift_y": 0.25, "spread": 0.2, "rectangle_rise": 0.25}
FURTHEST_LENS = 1.5
LEAST_GAIN = 0.1  # anything far away would fit a machine that hardly moves
CONVINCING = 0.85  # no other mistake is tried once one explains this share of the triangles
MOSTLY = 0.6  # a fit to the triangle alone is weak evidence, unless it explains this share of them
TURN_GAINS = (2.0, 0.5, 0.7, 1.4, 0.25, 4.0)  # each is tried as a start
SIGNS = (1.0, -1.0)
LEAST_CUT_OFF = 12  # sightings. A triangle that merely leaves the frame by its side gives fewer in each turn
AIM_ADVICE = "level the camera, check the targets' height and camera.crop, or use a wider lens"
MISSING_ADVICE = "check that it is up, that nothing hides it, and that it has dark card all round it"


class _Mistake(NamedTuple):
    supposed: Guess
    loose: dict[str, float]  # the parts of it that are in doubt, and by how much
    explain: Callable[[Guess], str]


def _saying(words: str) -> Callable[[Guess], str]:
    return lambda guess: words


def _reversed(axis: str) -> str:
    return axis.removeprefix("-") if axis.startswith("-") else f"-{axis}"


def _signed(axis: str, sign: float) -> str:
    return axis if sign > 0 else _reversed(axis)


def _explain_strays(geometry: Geometry, guess: Guess) -> str:
    """Say what is wrong with a rig whose axes all run the right way."""
    strays = _strays(geometry, guess, Guess())
    base, height = geometry.arena.target_size_mm
    left, right = geometry.targets.x_mm
    if "turn_gain" in strays:
        return (
            f"the heading turns {guess.turn_gain:.3g} times as far as it should; check axes.degrees_per_unit and "
            "axes.steps_per_turn against the motor's microsteps and gearing, and that nothing slips"
        )
    # Moves that are all too short make everything look too large, and too far apart by the same factor.
    apart = 1 + 2 * guess.spread / (right - left)
    is_all_to_scale = abs(apart - 1) > TOLERANCES["tall"] and abs(guess.tall / apart - 1) < TOLERANCES["tall"] / 2
    if is_all_to_scale or strays & {"x_per_x", "y_per_y"}:
        return (
            f"x moves {guess.x_per_x / apart:.2f} times as far as it should, and y {guess.y_per_y / apart:.2f} times; "
            "correct the board's steps per millimetre"
        )
    if strays & {"wide", "tall"}:
        return (
            f"the targets measure about {guess.wide * base:.0f} × {guess.tall * height:.0f} mm, "
            f"not {base:.0f} × {height:.0f}; print them at 100%, from `controller targets` for this genome"
        )
    if "rectangle_rise" in strays:
        return f"the targets are not level: their bases are {abs(guess.rectangle_rise):.0f} mm apart in height"
    places = f"[{left + guess.shift_x - guess.spread:.0f}, {right + guess.shift_x + guess.spread:.0f}]"
    return (
        f"the targets are not where [targets] says, but near x_mm = {places} and y_mm = "
        f"{geometry.wall_y(guess):.0f}; move them, or zero the gantry at the corner that you measured from"
    )


def _mistakes(geometry: Geometry) -> Iterator[_Mistake]:
    """Yield what people get wrong, the likeliest first."""
    axes = geometry.arena.rig.axes
    base, _ = geometry.arena.target_size_mm
    explain = partial(_explain_strays, geometry)
    # An axis that moves wrongly may also have been zeroed anywhere.
    anywhere = {"shift_x": max(axes.travel_mm), "shift_y": max(axes.travel_mm)}

    yield _Mistake(Guess(is_swapped=True), {}, _saying("the targets are swapped; put the triangle on the left"))
    words = f'the heading turns clockwise; set axes.heading = "{_reversed(axes.heading)}"'
    yield _Mistake(Guess(turn_gain=-1.0), {}, _saying(words))
    yield _Mistake(Guess(), anywhere | {"spread": base, "rectangle_rise": base, "wide": 0.3, "tall": 0.3}, explain)
    yield _Mistake(Guess(x_per_x=-1.0), anywhere, _saying(f'x runs the wrong way; set axes.x = "{_reversed(axes.x)}"'))
    yield _Mistake(Guess(y_per_y=-1.0), anywhere, _saying(f'y runs the wrong way; set axes.y = "{_reversed(axes.y)}"'))
    words = f'x and y both run the wrong way; set axes.x = "{_reversed(axes.x)}" and axes.y = "{_reversed(axes.y)}"'
    yield _Mistake(Guess(x_per_x=-1.0, y_per_y=-1.0), anywhere, _saying(words))
    yield _Mistake(Guess(), {"turn_gain": 0.2}, explain)
    yield _Mistake(Guess(), anywhere | {"x_per_x": 0.5, "y_per_y": 0.5}, explain)
    for x_sign in SIGNS:
        for y_sign in SIGNS:
            supposed = Guess(x_per_x=0.0, x_per_y=x_sign, y_per_x=y_sign, y_per_y=0.0)
            keys = f'axes.x = "{_signed(axes.y, x_sign)}" and axes.y = "{_signed(axes.x, y_sign)}"'
            yield _Mistake(supposed, anywhere, _saying(f"x and y are swapped; set {keys}"))
    # Each motor of a CoreXY moves the carriage along a diagonal, by half of its belt's travel in x and in y.
    words = "the carriage moves diagonally, as a CoreXY does under firmware that was not built for one"
    for x_sign in SIGNS:
        for y_sign in SIGNS:
            for hand in SIGNS:
                supposed = Guess(x_per_x=x_sign / 2, y_per_x=y_sign / 2)
                supposed = replace(supposed, x_per_y=hand * y_sign / 2, y_per_y=-hand * x_sign / 2)
                yield _Mistake(supposed, anywhere, _saying(words))
    for gain in TURN_GAINS:
        yield _Mistake(Guess(turn_gain=gain), {"turn_gain": 0.2 * gain}, explain)


def _strays(geometry: Geometry, guess: Guess, supposed: Guess) -> set[str]:
    """Return the names of the parts of a guess that are too far from what was supposed."""
    base, _ = geometry.arena.target_size_mm
    lengths = LENGTH_TOLERANCES | {"lens_right": FURTHEST_LENS, "lens_ahead": FURTHEST_LENS}
    tolerances = TOLERANCES | {name: share * base for name, share in lengths.items()}
    return {name for name, most in tolerances.items() if abs(getattr(guess, name) - getattr(supposed, name)) > most}


def best_frame(geometry: Geometry, fit: Fit) -> int:
    """Return a frame that shows the triangle whole, near its middle, and sharp if there is such a frame."""
    triangles = [found for found in fit.matches if found.shape == TRIANGLE]
    rates = geometry.turn_rates(fit.guess, [found.frame for found in triangles])
    angles_aside = np.array([abs(found.centre) for found in triangles]) / fit.guess.focal
    return triangles[int(np.argmin(angles_aside + 0.2 * rates))].frame


def target_marks(geometry: Geometry, guess: Guess, frame: int, label: str, is_wrong: bool) -> list[Mark]:
    """Return the outlines that a guess gives the targets in a frame. `label` has a gap for the target's name."""
    outlines = [geometry.project(guess, frame, geometry.corners(guess, shape)) for shape in SHAPES]
    return [Mark(outline, label.format(name), is_wrong) for outline, name in zip(outlines, NAMES, strict=True)]


def _refusal_for(geometry: Geometry, mistake: _Mistake, fit: Fit) -> Refusal:
    """Mark where the targets were seen, and where this camera would have seen them but for the mistake."""
    names = ("is_swapped", "wide", "tall", *LENGTH_TOLERANCES, "x_per_x", "x_per_y", "y_per_x", "y_per_y")
    as_noted = replace(fit.guess, **{name: getattr(Guess(), name) for name in names})
    frame = best_frame(geometry, fit)
    marks = target_marks(geometry, fit.guess, frame, "{}", is_wrong=False)
    if fit.guess.turn_gain > 0 and not _strays(geometry, fit.guess, Guess()) & {"turn_gain"}:
        marks += target_marks(geometry, as_noted, frame, "{} expected", is_wrong=True)
    return Refusal(mistake.explain(fit.guess), frame, marks)


def _seen_marks(sightings: Sequence[Sighting], frame: int) -> list[Mark]:
    marks = []
    for found in sightings:
        if found.frame == frame:
            label = f"{NAMES[found.shape]}?" if found.is_whole else "cut off"
            marks.append(Mark(found.corners, label, is_wrong=not found.is_whole))
    return marks


def _without_triangle(geometry: Geometry, sightings: Sequence[Sighting]) -> Refusal:
    cut_off = [found for found in sightings if found.shape == TRIANGLE and not found.is_whole]
    if len(cut_off) >= LEAST_CUT_OFF:
        message = f"the triangle is cut off by the edge of the frame; {AIM_ADVICE}"
        shown = cut_off
    else:
        message = f"the camera never saw the triangle; {MISSING_ADVICE}"
        shown = [found for found in sightings if found.is_whole]
    frame = min(shown, key=lambda found: abs(found.centre)).frame if shown else 0
    return Refusal(message, frame, _seen_marks(sightings, frame))


def _without_rectangle(geometry: Geometry, guess: Guess) -> Refusal:
    corners = geometry.project(guess, geometry.frames[:, None], geometry.corners(guess, RECTANGLE))
    frame = int(np.argmin(np.nan_to_num(np.abs(corners.mean(axis=1)), nan=math.inf)))
    message = f"the camera never saw the rectangle where [targets] puts it; {MISSING_ADVICE}"
    return Refusal(message, frame, [Mark(corners[frame], "rectangle expected")])


def _plain_fits(fitter: Fitter) -> Iterator[Fit]:
    """Yield fits of the rig as its file describes it, from many starts."""
    yield from fitter.fits(Guess(), {}, cameras=2, facings=4)
    if other := fitter.without_commonest():
        yield from other.fits(Guess(), {}, cameras=1, facings=4)


def _explanations(fitter: Fitter) -> Iterator[tuple[Fit, _Mistake]]:
    """Yield each mistake that would, by itself, explain the survey."""
    for mistake in _mistakes(fitter.geometry):
        for fit in fitter.fits(mistake.supposed, mistake.loose, cameras=1, facings=1):
            guess = fit.guess
            area_gain = abs(guess.x_per_x * guess.y_per_y - guess.x_per_y * guess.y_per_x)
            if _strays(fitter.geometry, guess, mistake.supposed) <= set(mistake.loose) and area_gain > LEAST_GAIN**2:
                yield fit, mistake


def fit_rig(geometry: Geometry, sightings: Sequence[Sighting]) -> Fit:
    """Return a verified fit of the rig as its file describes it, or raise a `Refusal` that says what is wrong."""
    triangles = [found for found in sightings if found.shape == TRIANGLE and found.is_whole]
    if len(triangles) < LEAST_SIGHTINGS:
        raise _without_triangle(geometry, sightings)
    fitter = Fitter(geometry, sightings)
    for fit in _plain_fits(fitter):
        if not _strays(geometry, fit.guess, Guess()):
            return fit
        if fit.explained > CONVINCING:
            break
    explanations = []
    for fit, mistake in _explanations(fitter):
        if mistake.supposed == Guess() and not _strays(geometry, fit.guess, Guess()):
            return fit  # nothing is wrong after all
        explanations.append((fit, mistake))
        if fit.explained > CONVINCING:
            break
    if explanations:
        fit, mistake = max(explanations, key=lambda pair: round(pair[0].explained, 1))
        raise _refusal_for(geometry, mistake, fit)
    for fit in fitter.fits(Guess(), {}, shapes=[TRIANGLE], cameras=1, facings=4):
        if fit.explained > MOSTLY and not _strays(geometry, fit.guess, Guess()):
            raise _without_rectangle(geometry, fit.guess)
    if len({geometry.viewpoint_of[found.frame] for found in triangles}) < 2:
        raise _without_triangle(geometry, sightings)
    frame = min(triangles, key=lambda found: abs(found.centre)).frame
    raise Refusal(
        "no one mistake explains where the targets were seen; check that nothing slips or wobbles, "
        "and then [targets] and the direction of each axis",
        frame,
        _seen_marks(sightings, frame),
    )
