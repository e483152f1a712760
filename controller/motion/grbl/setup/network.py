"""What the delay of a network between the controller and the board means for a run."""

from controller.support.finding import Finding, Weight
from protocol.rig.arena import Arena

NOTICEABLE_S = 0.03
LONGEST_S = 0.2  # beyond this, a healthy board could pass for a silent one


def network_findings(arena: Arena, round_trip_s: float) -> list[Finding]:
    """Judge a round trip. All of it may be on the way to the board, and so delay a stop."""
    if round_trip_s < NOTICEABLE_S:
        return []
    delay = f"the board takes up to {1000 * round_trip_s:.0f} ms to answer over the network"
    if round_trip_s > LONGEST_S:
        return [Finding(f"{delay}, and the limit is {1000 * LONGEST_S:.0f}; use a cable, or a nearer access point")]
    return [Finding(f"{delay}, so a stop may take {arena.speed_mm_s * round_trip_s:.0f} mm more", Weight.NOTE)]
