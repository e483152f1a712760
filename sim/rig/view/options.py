"""The options of `virtual-rig` that give it a webcam, a room and a careless build."""

import math
from collections.abc import Callable
from dataclasses import fields, replace
from typing import Any, TypeVar

import click

from sim.rig.conditions import (
    CARELESS_BUILD,
    CHEAP_WEBCAM,
    UNEVEN_LIGHT,
    USUAL_CUPBOARD_DEG,
    USUAL_WINDOW_DEG,
    AutoExposure,
    Lighting,
    OrdinaryRoom,
    Webcam,
    Workmanship,
)
from sim.rig.machine import Machine

Command = TypeVar("Command", bound=Callable[..., None])
Group = TypeVar("Group", Webcam, OrdinaryRoom, Lighting, Workmanship)


class NumberRange(click.FloatRange):
    """This range also refuses "nan", which is neither under nor over any limit."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> float:
        """Return the option's value as a number."""
        number = float(super().convert(value, param, ctx))
        if math.isnan(number):
            self.fail(f"{value!r} is not a number.", param, ctx)
        return number


SHUTTER_TIME = NumberRange(0, 0.1)
LIGHT = NumberRange(0.05, 10)
ERROR_MM = NumberRange(-100, 100)
CARD_SIDE = NumberRange(1, 100_000)
SHARE = NumberRange(0, 1)

# An option that takes a value is named after the field that it sets.
_OPTIONS = [
    click.option("--realistic", is_flag=True, help="Short for --webcam --window --uneven-light --careless."),
    click.option("--webcam", is_flag=True, help="Give the camera the next five flaws."),
    click.option("--distortion", type=NumberRange(-0.5, 0.5), metavar="K1", help="Barrel is negative."),
    click.option("--gamma", type=NumberRange(1, 3), metavar="G"),
    click.option("--vignetting", type=NumberRange(0, 6), metavar="N", help="A power of the cosine."),
    click.option("--blur", "blur_s", type=SHUTTER_TIME, metavar="S"),
    click.option("--rolling-shutter", "rolling_shutter_s", type=SHUTTER_TIME, metavar="S"),
    click.option("--auto-exposure", is_flag=True, help="Let the camera aim for mid grey."),
    click.option("--room", is_flag=True, help="Stand on a table in a light room. The next five imply it."),
    click.option("--window", is_flag=True),
    click.option("--cupboard", is_flag=True),
    click.option("--card", "card_mm", type=(CARD_SIDE, CARD_SIDE), metavar="WIDTH HEIGHT"),
    click.option("--walls", type=SHARE, metavar="SHARE", help="Of the light that they reflect."),
    click.option("--table", type=SHARE, metavar="SHARE", help="Of the light that it reflects."),
    click.option("--uneven-light", is_flag=True, help="Make the right target half as bright."),
    click.option("--brightness", type=LIGHT, metavar="FACTOR", help="Of all the light."),
    click.option("--spotlights", type=SHARE, metavar="SHARE", help="The most that they add to the light."),
    click.option("--target-light", "on_targets", type=(LIGHT, LIGHT), metavar="LEFT RIGHT"),
    click.option("--table-light", "on_table", type=LIGHT, metavar="FACTOR"),
    click.option("--careless", is_flag=True, help="Put the lens 15 mm to the right, and the targets 10 mm high."),
    click.option("--lens-offset", "lens_offset_mm", type=(ERROR_MM, ERROR_MM), metavar="RIGHT AHEAD"),
    click.option("--roll", "roll_deg", type=NumberRange(-180, 180), metavar="DEG", help="Anticlockwise."),
    click.option("--raise-targets", "targets_raised_mm", type=ERROR_MM, metavar="MM"),
    click.option("--shift-targets", "targets_shifted_mm", type=(ERROR_MM, ERROR_MM), metavar="LEFT RIGHT"),
]


def condition_options(command: Command) -> Command:
    """Add the options to a command."""
    for option in reversed(_OPTIONS):
        command = option(command)
    return command


def _values_for(group: type[Group], options: dict[str, Any]) -> dict[str, Any]:
    """Return the options that were given and that name a field of this dataclass."""
    return {field.name: options[field.name] for field in fields(group) if options.get(field.name) is not None}


def with_conditions(machine: Machine, options: dict[str, Any]) -> Machine:
    """Return the machine under the conditions that these options ask for. A value overrides a flag."""
    is_realistic = options["realistic"]
    webcam = CHEAP_WEBCAM if options["webcam"] or is_realistic else machine.webcam
    build = CARELESS_BUILD if options["careless"] or is_realistic else machine.build

    room_changes = _values_for(OrdinaryRoom, options)
    if options["window"] or is_realistic:
        room_changes["window_deg"] = USUAL_WINDOW_DEG
    if options["cupboard"]:
        room_changes["cupboard_deg"] = USUAL_CUPBOARD_DEG
    room = machine.room
    light = machine.light
    if options["room"] or room_changes:
        room = replace(OrdinaryRoom().enlarged_for(machine.travel_mm[0]), **room_changes)
        light = Lighting()
    if options["uneven_light"] or is_realistic:
        light = replace(light, on_targets=UNEVEN_LIGHT.on_targets)

    return replace(
        machine,
        webcam=replace(webcam, **_values_for(Webcam, options)),
        auto_exposure=AutoExposure() if options["auto_exposure"] else None,
        room=room,
        light=replace(light, **_values_for(Lighting, options)),
        build=replace(build, **_values_for(Workmanship, options)),
    )
