"""The text of an exported file."""

import math
import re
from collections.abc import Sequence
from functools import cache
from pathlib import Path

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined

from evolver.standalone.languages import LANGUAGES
from evolver.standalone.listing import Lister
from evolver.standalone.program import motion_law, step_of, subroutines_for
from protocol.brain import CameraBrain, PlainBrain, brain_of
from protocol.genome import Genome
from protocol.networks import inhibition
from protocol.networks.machinery.plain import Noise
from protocol.networks.wiring import CENTRE, IMAGE, pixel_pitch
from protocol.scene import Robot
from protocol.support.errors import UserError

VERSION = 1
VECTORS = 16
STEPS_PER_VECTOR = 6  # which gives gases time to build up
MOST_CONTEXTS_TRIED = 8
VECTOR_GRID = 64  # the inputs are multiples of one over this, so they are short and exact


def _as_comment(text: str) -> str:
    """Leave nothing in a user's words that could end a comment, or begin another."""
    return re.sub(r"[^\w .,:;()+=<>%'-]", "_", text, flags=re.ASCII)


@cache
def _templates() -> Environment:
    loader = PackageLoader("evolver.standalone", "")
    environment = Environment(
        loader=loader, trim_blocks=True, lstrip_blocks=True, keep_trailing_newline=True, undefined=StrictUndefined
    )
    environment.filters["comment"] = _as_comment
    return environment


def _prefix_for(path: Path) -> str:
    """Return what the file's names begin with. C keeps those that begin with an underscore for itself."""
    words = re.findall(r"[A-Za-z0-9]+", path.stem)
    if not words or words[0][0].isdigit():
        words.insert(0, "brain")
    return "_".join(words).lower()


def _test_inputs(genome: Genome, brain: PlainBrain) -> list[list[float]]:
    shape = (VECTORS, len(brain.input_names))
    shares = np.random.default_rng(0).integers(0, VECTOR_GRID + 1, shape) / VECTOR_GRID
    if genome.behaviours:
        inputs = shares * inhibition.MOST_EXCITATION
        inputs[:, len(genome.behaviours) :] = np.arange(VECTORS)[:, None] % MOST_CONTEXTS_TRIED
    else:
        inputs = shares if genome.plan.camera else 2 * shares - 1
    rows: list[list[float]] = inputs.tolist()
    return rows


def _test_vectors(genome: Genome, brain: PlainBrain) -> list[list[float]]:
    """Return rows of inputs and outputs. The outputs are the toolkit's own, and owe nothing to the tracing."""
    rows = []
    for inputs in _test_inputs(genome, brain):
        for _ in range(STEPS_PER_VECTOR):
            outputs = brain.think(inputs)
        rows.append(inputs + outputs)
    return rows


def _direction(robot: Robot, row: int, column: int) -> str:
    pitch = pixel_pitch(robot.fov_deg)
    right = (column - CENTRE) * pitch
    across = math.degrees(math.atan(right))
    up = math.degrees(math.atan2((CENTRE - row) * pitch, math.hypot(1, right)))
    return f"{abs(across):.1f} degrees {'right' if across > 0 else 'left'}, {abs(up):.1f} {'up' if up > 0 else 'down'}"


def source_of(genome: Genome, path: Path, notes: Sequence[str] = ()) -> str:
    """Return the file that should have this path. `notes` tell its reader how the task used the brain."""
    language = LANGUAGES.get(path.suffix.lower())
    if not language:
        raise UserError(f"{path}: the name should end in .h, for C, or in .py")
    prefix = _prefix_for(path)
    lister = Lister(language, prefix)
    brain = brain_of(genome)
    step = step_of(genome, brain)
    robot = genome.robot if not genome.behaviours and genome.plan.camera else None
    pixels = brain.pixels if isinstance(brain, CameraBrain) else []
    parts = {
        "step": lister.listing(step),
        "subroutines": [(name, given, lister.listing(routine)) for name, given, routine in subroutines_for(step)],
        "law": {name: lister.listing(routine) for name, routine in motion_law(robot).items()} if robot else None,
        "vectors": [list(map(lister.literal, row)) for row in _test_vectors(genome, brain)],
    }
    return (
        _templates()
        .get_template(language.template_file)
        .render(
            parts,
            version=VERSION,
            prefix=prefix,
            genome=genome,
            notes=notes,
            brain=brain,
            robot=robot,
            image=IMAGE,
            pixels=[(*pixel, _direction(robot, *pixel)) for pixel in pixels if robot],
            tables=lister.tables,
            operations=lister.operations,
            noise_count=len(brain.noise),
            noise=Noise,
            steps_per_vector=STEPS_PER_VECTOR,
        )
    )
