"""As much of a robot's pictures as its genome message allows."""

from typing import NamedTuple

from evolver.catalogue import DEFAULT_TASK, rig_analyses_for
from evolver.drawing.geometry import Geometry, network_geometry
from evolver.recordings.sessions import Shape, genome_of
from protocol.support.errors import UserError
from protocol.telemetry.messages import AnySetup, OwnSetup, Setup


class Drawing(NamedTuple):
    """What a card needs for its pictures."""

    geometry: Geometry  # its `genome`, `network` and `arena` are each None if unknown; an own robot has `names`
    shape: Shape | None  # of the ticks that the network can show
    trouble: str  # why there is no network, if so


def _arena(setup: Setup) -> Geometry | None:
    try:
        analyses = rig_analyses_for(setup.genome.get("task", DEFAULT_TASK))
    except UserError:
        return None
    return analyses.arena(setup)


def _without_network(setup: AnySetup) -> Geometry:
    if isinstance(setup, OwnSetup):
        return {"arena": None, "names": {"inputs": setup.inputs, "actions": setup.actions}}
    return {"arena": _arena(setup)}


def drawing_of(setup: AnySetup) -> Drawing:
    """Work out a run's pictures. No genome and no network's file can make this fail."""
    geometry: Geometry = {"genome": None, "network": None} | _without_network(setup)
    try:
        genome = genome_of(setup)
        network = None if genome.behaviours else network_geometry(genome, genome.network())
    except UserError as error:
        return Drawing(geometry, None, str(error))
    except Exception as error:  # a user's `decode` may return anything, and the link's thread has to live on
        return Drawing(geometry, None, f"its network has a shape that can't be drawn ({type(error).__name__})")
    return Drawing(geometry | {"genome": genome.id, "network": network}, Shape.of_run(setup, genome), "")
