"""The program on the gantry's computer: it reads the camera and drives the motors, at a fixed rate."""

from importlib.machinery import SourceFileLoader
from pathlib import Path
from types import ModuleType

# The check is loaded by its path, since a file of the user's may be hiding `protocol`.
_shadowing = ModuleType("shadowing")
SourceFileLoader("shadowing", str(Path(__file__).parents[1] / "protocol/support/shadowing.py")).exec_module(_shadowing)
_shadowing.refuse_shadows(__file__)
