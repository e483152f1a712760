"""The toolkit from Python. Every function here, and `Brain`, is also `evolver.NAME`. The commands use the same code.

They all raise `UserError`, with one line that names the cause, for anything that the caller can put right.
"""

from evolver.api.brain import Brain
from evolver.api.evolving import Generation, Run, evolve
from evolver.api.experimenting import Experiment, experiment
from evolver.api.exporting import export
from evolver.api.files import load, load_network, load_task, save
from evolver.api.measuring import Evaluation, evaluate, figures
from protocol.support.errors import UserError

__all__ = [
    "Brain",
    "Evaluation",
    "Experiment",
    "Generation",
    "Run",
    "UserError",
    "evaluate",
    "evolve",
    "experiment",
    "export",
    "figures",
    "load",
    "load_network",
    "load_task",
    "save",
]
