"""Whether the things round the gantry are ready: the targets, the telemetry and the rig file itself."""

import re
import shlex
from pathlib import Path

from controller.support.finding import Finding, Weight
from protocol.rig.arena import ROUNDING, Arena
from protocol.rig.rig_file import RigFile
from protocol.support.errors import UserError
from protocol.system.devices import is_readable_by_all
from protocol.telemetry.broker import parse_broker
from protocol.telemetry.messages import new_sender

TARGET_SLACK = 0.25  # as a share of the distance that counts as reaching a target

_SECRET = re.compile(r":[^/]*@|pass|pwd|token|key|auth|secret", re.IGNORECASE)


def target_findings(arena: Arena) -> list[Finding]:
    """Check that the targets stand where the genome expects them."""
    targets = arena.rig.targets
    scene = arena.scene
    if not targets:
        return []
    if targets.y_mm <= arena.travel.high.y_mm:
        return [Finding("targets.y_mm is inside the travel, so the gantry could run into them")]
    clearance_mm = arena.rig.axes.clearance_mm or 0.0
    gap_mm = targets.y_mm - arena.travel.high.y_mm
    if gap_mm < clearance_mm - ROUNDING:
        problem = f"the targets are {gap_mm:g} mm past the travel, but the carriage reaches {clearance_mm:g} mm"
        return [Finding(f"{problem}; `controller targets` says where they go")]
    spans = [[arena.point(x, 0)[0] for x in span] for span in scene.target_x_mm]
    slack = TARGET_SLACK * scene.reach_mm * arena.scale
    in_range = all(low - slack <= x <= high + slack for x, (low, high) in zip(targets.x_mm, spans, strict=True))
    _, ideal_y = arena.ideal_targets
    if in_range and abs(targets.y_mm - ideal_y) <= slack:
        return []
    return [Finding("the targets are not where this genome expects them; `controller targets` says where")]


def telemetry_findings(rig: RigFile) -> list[Finding]:
    """Find an address or a name that can never work. The broker itself may come up later."""
    try:
        if rig.telemetry.mqtt:
            parse_broker(rig.telemetry.mqtt)
        if rig.telemetry.name:
            new_sender(rig.telemetry.name)
    except UserError as error:
        return [Finding(f"[telemetry]: {error}")]
    return []


def privacy_findings(rig: RigFile, path: Path) -> list[Finding]:
    """Check that other users of this computer can't read a password in the rig file."""
    addresses = [rig.camera.source, rig.telemetry.mqtt, rig.swap_url]
    has_secret = any(_SECRET.search(address.partition("://")[2]) for address in addresses if address)
    if has_secret and is_readable_by_all(path):
        command = shlex.join(["chmod", "600", str(path)])
        return [Finding(f"{path} seems to hold a password, and anyone can read it: type `{command}`", Weight.NOTE)]
    return []
