"""From a survey to new settings, advice and a picture."""

import math
from typing import Any, NamedTuple

import numpy as np

from controller.calibration.geometry.fit import Fit
from controller.calibration.geometry.guess import Geometry, Guess
from controller.calibration.geometry.mistakes import best_frame, fit_rig, target_marks
from controller.calibration.geometry.shapes import find_shapes
from controller.calibration.levels import Levels, choose_levels
from controller.calibration.picture import draw_refusal, draw_view
from controller.calibration.refusal import Mark, Refusal
from controller.calibration.samples import Samples
from controller.calibration.surroundings import measure_surroundings
from controller.calibration.survey import Survey
from controller.calibration.visibility import check_visibility
from controller.vision.optics import SPINS
from controller.vision.retina import Retina
from protocol.genome import Genome
from protocol.networks.kind import sensor_pixels
from protocol.networks.wiring import CENTRE, IMAGE, pixel_pitch
from protocol.rig.arena import Arena, wrap_deg
from protocol.rig.rig_file import CameraSettings, Measured
from protocol.support.errors import UserError
from protocol.support.settings import validate

EYE_TOLERANCE = 0.1  # as a share of the eye's height
CIRCLE_POINTS = 60
# A genome's pixels lie within the circle that fits its view.
ANY_PIXELS = [
    (row, column)
    for row in range(IMAGE)
    for column in range(IMAGE)
    if math.hypot(row - CENTRE, column - CENTRE) <= CENTRE
]
AUTO_EXPOSURE = (
    "The camera changes its own exposure, which can make the card read white and the paper dark. To turn that off, "
    "set camera.exposure in the rig file, or fix a stream's exposure on the camera itself. Then calibrate again."
)


class Calibration(NamedTuple):
    """This is all that calibration found."""

    changes: dict[str, dict[str, Any]]  # to the rig file
    notes: list[str]
    picture: bytes


class NotCalibrated(UserError):
    """The message names the cause. `notes` say what was learnt all the same, and `picture` shows both."""

    def __init__(self, refusal: Refusal, survey: Survey, notes: list[str]) -> None:
        super().__init__(str(refusal))
        self.notes = notes
        images = [shot.image for shot in survey.shots]
        self.picture = draw_refusal(images, refusal.frame, refusal.marks, str(refusal), notes)


def _lens_settings(guess: Guess, width: int) -> dict[str, Any]:
    optics = guess.optics
    return {
        "fov_deg": round(2 * math.degrees(math.atan(width / 2 / optics.focal)), 2),
        "distortion": round(optics.distortion, 3),
        "tilt_deg": round(math.degrees(optics.tilt), 2),
        "flip": optics.flip,
        "rotation_deg": round(wrap_deg(math.degrees(optics.rotation)), 2),
        "rotates": next(name for name, spin in SPINS.items() if spin == optics.spin),
        "delay_s": round(max(guess.delay_s, 0.0), 3),
    }


def _fit_notes(geometry: Geometry, fit: Fit, camera: CameraSettings) -> list[str]:
    guess = fit.guess
    return [
        f"{len(fit.matches)} sightings of the targets fit to within {math.degrees(fit.error):.2f}°.",
        f"The lens is {camera.fov_deg:.1f}° wide, with a distortion of {camera.distortion:.2f} and a tilt of "
        f"{camera.tilt_deg:.1f}°. It is {guess.lens_right:z.0f} mm right of the axis, {guess.lens_ahead:z.0f} mm ahead "
        f"of it, and {geometry.eye_height_mm(guess):.0f} mm above the targets' bases.",
    ]


def _level_notes(levels: Levels) -> list[str]:
    notes = [
        f"The dimmest paper is grey {levels.paper:.0f}, the brightest card {levels.card:.0f}, and the brightest of all "
        f"else {levels.others:.0f}. What is over {levels.threshold:.0f} reads white."
    ]
    if levels.auto_exposure:
        notes.append(AUTO_EXPOSURE)
    if levels.misread:
        notes.append(f"No level always tells paper from card: this one may fail in {levels.misread:.0%} of the frames.")
    return notes


def _height_advice(arena: Arena, eye_height_mm: float) -> list[str]:
    too_low_mm = eye_height_mm - arena.eye_height_mm
    if abs(too_low_mm) <= EYE_TOLERANCE * arena.eye_height_mm:
        return []
    verb = "raised" if too_low_mm > 0 else "lowered"
    return [f"The targets would be best {verb} by {abs(too_low_mm):.0f} mm. If you move them, calibrate again."]


def _require_wide_lens(geometry: Geometry, fit: Fit, camera: CameraSettings, pixels: list[tuple[int, int]]) -> None:
    fov_deg = geometry.arena.robot.fov_deg
    if Retina(camera, fov_deg, pixels, geometry.images[0]).fits:
        return
    frame = best_frame(geometry, fit)
    optics = fit.guess.optics
    rim = pixel_pitch(fov_deg) * IMAGE / 2 * np.exp(1j * np.linspace(0, math.tau, CIRCLE_POINTS))
    angle = optics.angle(geometry.lens(fit.guess, frame).heading)
    height, _ = geometry.shape
    high_deg = 2 * math.degrees(math.atan(height / 2 / optics.focal))
    raise Refusal(
        f"the lens is too narrow for the genome's view of {fov_deg:g}°: it sees {camera.fov_deg:.0f}° × "
        f"{high_deg:.0f}°, with a tilt of {camera.tilt_deg:z.0f}°; level it, widen camera.crop, or use a wider lens",
        frame,
        [Mark(optics.upright(rim.real, rim.imag) * np.exp(1j * angle), "the genome's view")],
    )


def _measured(survey: Survey, samples: Samples, levels: Levels, delay_s: float) -> dict[str, Any]:
    guess = samples.guess
    base, height = samples.geometry.arena.target_size_mm
    found = measure_surroundings(samples, levels.threshold)

    def lengths(*values: float) -> list[float]:
        return [round(value, 1) for value in values]

    return {
        "target_mm": lengths(guess.wide * base, guess.tall * height),
        "eye_height_mm": round(samples.geometry.eye_height_mm(guess), 1),
        "lens_offset_mm": lengths(guess.lens_right, guess.lens_ahead),
        "speed_mm_s": round(survey.speed_mm_s, 2),
        "turn_deg_s": round(survey.turn_deg_s, 2),
        "command_to_image_s": round(delay_s, 3),
        "card_x_mm": lengths(*found.card_x_mm),
        "card_z_mm": lengths(*found.card_z_mm),
        "white_walls": round(found.white_walls, 3),
        "white_floor": round(found.white_floor, 3),
        "auto_exposure": levels.auto_exposure,
    }


def _calibrate(arena: Arena, genome: Genome | None, survey: Survey, notes: list[str]) -> Calibration:
    """Add to `notes` as each thing is learnt, since the next may raise a `Refusal`."""
    geometry = Geometry(arena, survey)
    edge_width = check_visibility(geometry.images)
    sightings = find_shapes(geometry.images)
    notes.append(f"{len(survey.shots)} frames show {len(sightings)} bright triangles and rectangles.")

    fit = fit_rig(geometry, sightings)
    _, width = geometry.shape
    settings = _lens_settings(fit.guess, width)
    # The survey's frames are cropped already.
    camera = arena.rig.camera.model_copy(update=settings | {"crop": None})
    notes += _fit_notes(geometry, fit, camera)
    pixels = sensor_pixels(genome.network()) if genome else {}
    _require_wide_lens(geometry, fit, camera, list(pixels.values()) if genome else ANY_PIXELS)

    samples = Samples(geometry, fit.guess, edge_width)
    levels = choose_levels(samples)
    settings["levels"] = [0.0, round(levels.white, 1)]
    delay_s = max(float(np.median(survey.lags_s or [0.0]) + camera.delay_s + np.mean(survey.frame_ages_s)), 0.0)
    measured = _measured(survey, samples, levels, delay_s)
    notes += _level_notes(levels)
    notes.append(f"From command to image takes {1000 * delay_s:.0f} ms, or {delay_s * arena.robot.tick_hz:.1f} ticks.")
    notes += _height_advice(arena, measured["eye_height_mm"])

    frame = best_frame(geometry, fit)
    try:
        camera = validate(CameraSettings, camera.model_dump() | settings, "the camera that was found")
        validate(Measured, measured, "what was measured")
    except UserError as error:
        raise Refusal(str(error), frame) from error
    heading = float(geometry.lens(fit.guess, frame).heading)
    marks = target_marks(geometry, fit.guess, frame, "{}", is_wrong=False)
    picture = draw_view(camera, arena.robot.fov_deg, pixels, geometry.images[frame], heading, marks, notes)
    axes = {"facing_deg": round(wrap_deg(math.degrees(fit.guess.facing)), 2)}
    return Calibration({"camera": settings, "axes": axes, "measured": measured}, notes, picture)


def work_out(arena: Arena, genome: Genome | None, survey: Survey) -> Calibration:
    """Fit a camera and its grey levels to a whole survey. Raise `NotCalibrated` unless they can be verified."""
    notes: list[str] = []
    try:
        return _calibrate(arena, genome, survey, notes)
    except Refusal as refusal:
        raise NotCalibrated(refusal, survey, notes) from refusal


def cut_short(survey: Survey, fault: UserError) -> NotCalibrated:
    """Return what there is to show for a survey that a fault ended after its first frame."""
    seconds = survey.shots[-1].arrived_at - survey.shots[0].arrived_at
    notes = [f"The survey was cut short after {seconds:.0f} s and {len(survey.shots)} frames."]
    return NotCalibrated(Refusal(str(fault), frame=len(survey.shots) - 1), survey, notes)
