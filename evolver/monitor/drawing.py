"""As much of a robot's pictures as its genome message allows."""

from typing import NamedTuple

from evolver.catalogue import DEFAULT_TASK, rig_analyses_for
from evolver.drawing.geometry import Geometry, network_geometry
from evolver.recordings.sessions import Shape, genome_of
from protocol.support.errors import UserError
from protocol.telemetry.messages import Setup


class Drawing(NamedTuple):
    """What a card needs for its pictures."""

    geometry: Geometry  # its `genome`, `network` and `arena` are each None if unknown
    shape: Shape | None  # of the ticks that the network can show
    trouble: str  # why there is no network, if so


def _arena(setup: Setup) -> Geometry | None:
    try:
        analyses = rig_analyses_for(setup.genome.get("task", DEFAULT_TASK))
    except UserError:
        return None
    return analyses.arena(setup)


def drawing_of(setup: Setup) -> Drawing:
    """Work out a run's pictures. No genome and no network's file can make this fail."""
    geometry: Geometry = {"genome": None, "network": None, "arena": _arena(setup)}
    try:
        genome = genome_of(setup)
        network = network_geometry(genome, genome.network())
    except UserError as error:
        return Drawing(geometry, None, str(error))
    except Exception as error:  # a user's `decode` may return anything, and the link's thread has to live on
        return Drawing(geometry, None, f"its network has a shape that can't be drawn ({type(error).__name__})")
    shape = Shape.promised_by(setup, noisy=genome.kind.noisy)
    return Drawing(geometry | {"genome": genome.id, "network": network}, shape, "")
