"""The ways in which a maker's rig is worse than an ideal one. Lengths are in mm, and angles in degrees."""

from dataclasses import dataclass, replace

A2_MM = (594.0, 420.0)
A4_MM = (210.0, 297.0)
TABLETOP_TRAVEL_MM = 400.0  # an `OrdinaryRoom` suits a machine of up to this width

# These bearings are anticlockwise from facing the targets, as seen from the middle of the travel.
USUAL_WINDOW_DEG = 70.0
USUAL_CUPBOARD_DEG = -100.0


@dataclass(frozen=True)
class Webcam:
    """These are a camera's flaws. By default it has none."""

    distortion: float = 0.0  # k1: a ray at tangent r from the axis lands at r (1 + k1 r²), so barrel is negative
    gamma: float = 1.0
    vignetting: float = 0.0  # the light falls off as this power of the cosine of a ray's angle from the axis
    blur_s: float = 0.0  # how long each row is exposed
    rolling_shutter_s: float = 0.0  # how much later the bottom row is exposed than the top one


@dataclass(frozen=True)
class AutoExposure:
    """The camera changes its gain, to bring the mean of each frame to one grey level."""

    grey: float = 118.0  # mid grey: 18% of full scale, through a gamma of 2.2
    lag_s: float = 0.3  # the time constant
    most_gain: float = 8.0  # the least is its reciprocal


@dataclass(frozen=True)
class LooseSheet:
    """A sheet of white paper that is no target lies on the table, or hangs upright."""

    x_mm: float
    y_mm: float
    size_mm: tuple[float, float] = A4_MM
    turn_deg: float = 0.0  # anticlockwise from being parallel to the card
    hangs_at_mm: float | None = None  # how far its lower edge is above the table; None if it lies flat


@dataclass(frozen=True)
class OrdinaryRoom:
    """The machine stands on a table in a room, with a black card behind its targets."""

    card_mm: tuple[float, float] = A2_MM  # its width and height. It stands on the table
    table_drop_mm: float = 15.0  # how far the table is below where the targets' bases should be
    table_margin_mm: float = 300.0  # how far the table reaches beyond the travel
    wall_distance_mm: float = 1500.0  # from the middle of the travel
    # These are the shares of the light that surfaces reflect.
    paper: float = 0.8
    card: float = 0.06
    table: float = 0.35
    walls: float = 0.6
    # These are bearings, or None if the room has no such thing.
    window_deg: float | None = None
    cupboard_deg: float | None = None
    sheets: tuple[LooseSheet, ...] = ()

    def enlarged_for(self, travel_width_mm: float) -> "OrdinaryRoom":
        """Return the room with its card, table and walls grown in proportion, if the machine is too big for it."""
        factor = max(1.0, travel_width_mm / TABLETOP_TRAVEL_MM)
        width, height = self.card_mm
        return replace(
            self,
            card_mm=(width * factor, height * factor),
            table_drop_mm=self.table_drop_mm * factor,
            table_margin_mm=self.table_margin_mm * factor,
            wall_distance_mm=self.wall_distance_mm * factor,
        )


@dataclass(frozen=True)
class Lighting:
    """This says how the scene is lit. By default the light is even and steady, and paper is nearly saturated."""

    brightness: float = 1.32  # of all the light, which is also how a fixed exposure is made longer or shorter
    spotlights: float = 0.0  # the most that switching spotlights add, as a share of the steady light
    slope: float = 0.0  # the share by which the far right of the room is brighter, and the far left dimmer
    # These multiply the light that falls on one surface.
    on_targets: tuple[float, float] = (1.0, 1.0)  # the left one and the right one
    on_table: float = 1.0


@dataclass(frozen=True)
class Workmanship:
    """These are the builder's errors. By default there are none."""

    lens_offset_mm: tuple[float, float] = (0.0, 0.0)  # how far the lens is right of the heading's axis, and ahead
    roll_deg: float = 0.0  # how far the picture is turned anticlockwise; 180 for a camera that is upside down
    targets_raised_mm: float = 0.0
    targets_shifted_mm: tuple[float, float] = (0.0, 0.0)  # how far each is to the right of its noted place


CHEAP_WEBCAM = Webcam(distortion=-0.15, gamma=2.2, vignetting=3.0, blur_s=1 / 30, rolling_shutter_s=0.025)
SPOTLIT = Lighting(brightness=1.0, spotlights=1.0)
UNEVEN_LIGHT = Lighting(on_targets=(1.0, 0.5))
CARELESS_BUILD = Workmanship(lens_offset_mm=(15.0, 0.0), targets_raised_mm=10.0)
