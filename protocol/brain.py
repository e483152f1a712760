"""A genome as a brain in plain Python: inputs in, outputs out, whatever its task and its kind of network."""

import reprlib
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Annotated, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from pydantic import BaseModel, Field

from protocol.genome import Genome
from protocol.layout import MAX_NODES
from protocol.motion import MOTOR_NAMES
from protocol.networks import inhibition
from protocol.networks.kind import sensor_pixels
from protocol.networks.machinery.plain import Noise, PlainNetwork
from protocol.networks.machinery.soundness import is_finite
from protocol.networks.wiring import IMAGE
from protocol.support.errors import UserError
from protocol.support.settings import validate


class PlainBrain(ABC):
    """It needs no compiler, and gives the same bits as the genome did in evolution."""

    input_names: list[str]  # of the values that `think` takes
    output_names: list[str]
    shape: tuple[int, ...]  # of what `values_in` takes
    noise: list[float]  # that the last step drew
    nodes: list[int]  # the ids of those in `node_values`

    @abstractmethod
    def reset(self) -> None:
        """Forget all that has happened, to begin a new trial."""

    @abstractmethod
    def think(self, values: Sequence[float]) -> list[float]:
        """Take one step on a value for each of `input_names`, and return the outputs."""

    def node_values(self) -> tuple[list[float], list[float]]:
        """Return each node's output, and each one's level of gas."""
        return [], []

    def _checked(self, inputs: ArrayLike) -> NDArray[Any]:
        try:
            values = np.asarray(inputs)
        except ValueError:
            raise UserError(f"expected inputs of shape {self.shape}, not rows of different lengths") from None
        if values.shape != self.shape:
            raise UserError(f"expected inputs of shape {self.shape}, not {values.shape}")
        if values.dtype.kind not in "biuf":
            raise UserError(f"the inputs should be numbers, not {reprlib.repr(values.tolist())}")
        if not is_finite(values):
            raise UserError("the inputs should be finite in float32, not NaN or infinity")
        return values

    def values_in(self, inputs: ArrayLike) -> list[float]:
        """Check a task's inputs, and return what `think` takes of them."""
        values: list[float] = self._checked(inputs).astype(np.float32).tolist()
        return values


class PlainNetworkBrain(PlainBrain):
    """The brain of a neural network."""

    def __init__(self, genome: Genome, seed: int) -> None:
        self.plain = PlainNetwork(genome.kind, genome.network())
        self._noise = Noise(seed)
        self.noise = []
        self.nodes = [node.id for node in self.plain.network.nodes]
        self._name_signals(genome)

    def _name_signals(self, genome: Genome) -> None:
        plan = genome.plan
        self.channels = [sensor.channel for sensor in self.plain.network.sensors]  # the value that each sensor gets
        self.input_names = [genome.input_name(channel) for channel in range(plan.channels)]
        self.output_names = [genome.output_name(place) for place in range(plan.outputs)]
        self.shape = (plan.channels,)

    def reset(self) -> None:
        self.plain.reset()

    def node_values(self) -> tuple[list[float], list[float]]:
        state = self.plain.state
        return [float(state.output[node]) for node in self.nodes], [float(state.level[node]) for node in self.nodes]

    def think(self, values: Sequence[float]) -> list[float]:
        self.noise = self._noise.draw(self.plain.noise_inputs)
        state = self.plain.step([*(values[channel] for channel in self.channels), *self.noise])
        return [float(output) for output in state.output[: len(self.output_names)]]


class CameraBrain(PlainNetworkBrain):
    """The gantry's brain. It is given a picture, and thinks about only those pixels that it reads."""

    def _name_signals(self, genome: Genome) -> None:
        self.pixels = list(sensor_pixels(self.plain.network).values())
        self.channels = list(range(len(self.pixels)))
        self.input_names = [f"row {row}, column {column}" for row, column in self.pixels]
        self.output_names = list(MOTOR_NAMES)
        self.shape = (IMAGE, IMAGE)

    def values_in(self, inputs: ArrayLike) -> list[float]:
        picture = self._checked(inputs)
        return [float(np.float32(picture[pixel])) for pixel in self.pixels]


class _Context(BaseModel):
    name: str = ""
    structure: list[list[Annotated[float, Field(ge=0, le=1)]]] | None = None  # if the genes don't give it


class _Contexts(BaseModel):
    contexts: list[_Context] = Field([], max_length=MAX_NODES)


def _contexts_of(genome: Genome) -> list[_Context]:
    """Return a behaviour network's contexts. A genome keeps them among its task's settings."""
    count = len(genome.behaviours or ())
    named = validate(_Contexts, genome.task_settings or {}, "the genome").contexts
    contexts = named or [_Context()] * len(genome.genes)
    tables = [context.structure for context in contexts if context.structure is not None]
    are_square = all(list(map(len, table)) == [count] * count for table in tables)
    if not are_square or len(contexts) - len(tables) not in (0, len(genome.genes)):
        raise UserError(f"the contexts of genome {genome.id} don't fit its structures")
    return contexts


class PlainBehaviourBrain(PlainBrain):
    """The brain of a behaviour network. See `inhibition.respond` for its inputs and outputs."""

    def __init__(self, genome: Genome) -> None:
        behaviours = genome.behaviours or ()
        contexts = _contexts_of(genome)
        evolved = inhibition.coefficients_of(genome.array[None])
        [networks] = inhibition.by_context(evolved, [context.structure for context in contexts])
        self.networks = [list(network) for network in networks]
        numbered = ", ".join(f"{number} {context.name}".strip() for number, context in enumerate(contexts))
        context = [f"context ({numbered})"] if len(contexts) > 1 else []
        self.input_names = [*(f"excitation of {name}" for name in behaviours), *context]
        self.output_names = ["choice", *(f"activation of {name}" for name in behaviours)]
        self.shape = (len(self.input_names),)
        self.noise = []
        self.nodes = []
        self.reset()

    def reset(self) -> None:
        self._activations = [np.float32(0)] * (len(self.output_names) - 1)

    def think(self, values: Sequence[float]) -> list[float]:
        outputs = inhibition.respond(self.networks, list(np.asarray(values, np.float32)), self._activations)
        self._activations = outputs[1:]
        return [float(output) for output in outputs]


def brain_of(genome: Genome, seed: int = 0) -> PlainBrain:
    """Decode a genome. `seed` is for a kind of network that takes noise.

    A user's network is refused if its file has been edited since the genome was evolved.
    """
    genome.check_network_is_unedited()
    if genome.behaviours:
        return PlainBehaviourBrain(genome)
    return CameraBrain(genome, seed) if genome.plan.camera else PlainNetworkBrain(genome, seed)
