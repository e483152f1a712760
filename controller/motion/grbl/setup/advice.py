"""Findings that say how to change a setting, in a way that works on the board's own firmware."""

from controller.motion.grbl.setup.configuration import FLUIDNC_KEYS, INCHES, REPORT_FIELDS, Configuration
from controller.motion.grbl.wire.codes import FirmwareFamily
from controller.support.finding import Finding, Weight


def in_fluidnc_file(change: str) -> str:
    """Advise a change to FluidNC's file. One that is sent to it is refused, or forgotten at the next boot."""
    return f"{change} in the board's config.yaml, and restart it"


def fluidnc_advice(number: int, value: float) -> str | None:
    """Say how FluidNC changes what Grbl stores under this number. Return None if `controller set` can do it."""
    if number == REPORT_FIELDS:
        return None
    if number not in FLUIDNC_KEYS:
        return in_fluidnc_file("make that change")
    shown = str(bool(value)).lower() if number == INCHES else f"{value:g}"
    return in_fluidnc_file(f"set {FLUIDNC_KEYS[number]}: {shown}")


def needs_setting(
    configuration: Configuration, problem: str, number: int, value: float, weight: Weight = Weight.WRONG
) -> Finding:
    """Report a problem that one setting puts right."""
    advice = fluidnc_advice(number, value) if configuration.firmware is FirmwareFamily.FLUIDNC else None
    if advice:
        return Finding(f"{problem}: {advice}", weight)
    setting = f"${number}={value:g}"
    return Finding(f"{problem}: set {setting}", weight, setting)


def unchecked(what: str, weight: Weight = Weight.UNCHECKED) -> Finding:
    """Report what the board would not tell. If a move would rely on it, give it a weight that stops the run."""
    consequence = {
        Weight.WRONG: ", and nothing moves without it; update the firmware",
        Weight.SLOW: "; update the firmware, or run with --allow-slow",
    }
    return Finding(f"the board won't tell {what}, so that is unchecked{consequence.get(weight, '')}", weight)
