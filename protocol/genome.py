"""A genome, and the file that holds one."""

import reprlib
import zlib
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import msgpack
import numpy as np
from pydantic import BaseModel, ConfigDict, Field, StrictBool, StrictFloat, StrictInt, field_validator, model_validator

from protocol.layout import MAX_INPUTS, MAX_NODES, Layout
from protocol.motion import MOTORS
from protocol.networks import inhibition
from protocol.networks.kind import Genes, Network, NetworkKind, Plan
from protocol.networks.machinery import user_kind
from protocol.networks.machinery.catalogue import KINDS
from protocol.networks.machinery.prune import prune
from protocol.networks.wiring import MAX_OUTPUTS
from protocol.scene import MOST_TRIAL_TICKS, TRIAL_TICKS, Robot, Scene, check_starts
from protocol.support.errors import UserError, advice, how_to_load
from protocol.support.files import read_limited
from protocol.support.formats import has_format
from protocol.support.settings import SettingsSection, check_version, validate
from protocol.user_code.own_files import is_edited

FORMAT = "gasnet-genome"
VERSION = 2
MAX_GENOME_BYTES = 1024 * 1024
GANTRY = "gantry"
CRAYFISH = "crayfish"
GYM_PREFIX = "gym:"  # of the task of a registered Gymnasium environment
LONGEST_NAME = 40  # of an input or an output

Wiring = Literal["segments", "points"]
Role = Literal["task", "network"]  # of a user's file


class Io(SettingsSection):
    """How many numbers a task without a camera gives to the network, and takes from it."""

    inputs: StrictInt = Field(ge=0, le=MAX_INPUTS)
    outputs: StrictInt = Field(ge=1, le=MAX_OUTPUTS)


Name = Annotated[str, Field(pattern=rf"^[^\x00-\x1f\x7f]{{1,{LONGEST_NAME}}}$")]


class IoNames(SettingsSection):
    """What a task calls its inputs and its outputs. Either list is empty if it only numbers them."""

    inputs: tuple[Name, ...] = ()
    outputs: tuple[Name, ...] = ()

    @field_validator("inputs", "outputs")
    @classmethod
    def _differ(cls, names: tuple[str, ...]) -> tuple[str, ...]:
        if len(set(names)) < len(names):
            raise ValueError("should have different names")
        return names


def counted_io(inputs: Any, outputs: Any, source: object) -> tuple[Io, IoNames | None]:
    """Check a task's inputs and outputs, each of which is a count or a list of names."""
    sides = {"inputs": inputs, "outputs": outputs}
    named = {side: names for side, names in sides.items() if isinstance(names, tuple | list)}
    counts = {side: int(count) if isinstance(count, np.integer) else count for side, count in sides.items()}
    io = validate(Io, counts | {side: len(names) for side, names in named.items()}, source)
    return io, validate(IoNames, named, source) if named else None


class Species(BaseModel):
    """A species is all of a genome but its genes: the kind of network, and what it is for."""

    model_config = ConfigDict(frozen=True, defer_build=True)

    model: str
    wiring: Wiring | None = None  # a fully connected network has none
    gas: StrictBool | None = None
    behaviours: Annotated[tuple[str, ...], Field(min_length=2, max_length=32)] | None = None  # of a behaviour network
    structures: Annotated[StrictInt, Field(ge=1, le=MAX_NODES)] | None = None
    robot: Robot | None = None
    scene: Scene | None = None
    trial: dict[str, Any] | None = None  # what varied from one of the gantry's trials to the next
    task: str = GANTRY
    io: Io | None = None
    names: IoNames | None = None
    task_settings: dict[str, Any] | None = None
    code: dict[Role, str] | None = None  # the digests of the user's own files

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        self._check_model()
        for key in self._needed_keys():
            if getattr(self, key) is None:
                raise ValueError(f"{key} is missing")
        if self.task == GANTRY and self.io:
            raise ValueError("task is missing, though io is given")
        self._check_names()
        ticks = (self.trial or {}).get("ticks", TRIAL_TICKS)
        if type(ticks) is not int or not 1 <= ticks <= MOST_TRIAL_TICKS:
            raise ValueError(f"trial.ticks should be a whole number from 1 to {MOST_TRIAL_TICKS:,}")
        if self.robot and self.scene:
            check_starts(self.robot, self.scene)
        return self

    def _check_model(self) -> None:
        known = [*KINDS, inhibition.MODEL]
        if self.model not in known:
            raise ValueError(
                f"unknown model {reprlib.repr(self.model)}; known here: {', '.join(known)}; "
                f"a model of your own needs {how_to_load('network')}"
            )
        is_behaviour_network = self.model == inhibition.MODEL
        if is_behaviour_network and self.task == GANTRY:
            raise ValueError("task is missing")
        if not is_behaviour_network and (self.behaviours or self.structures):
            raise ValueError(f"behaviours and structures are not for a {self.model}")

    def _needed_keys(self) -> list[str]:
        if self.model == inhibition.MODEL:
            return ["behaviours", "structures"]
        of_network = ["gas"] if self.kind.is_full else ["wiring", "gas"]
        of_task = ["robot", "scene"] if self.task == GANTRY else ["io"]
        return of_network + of_task

    def _check_names(self) -> None:
        for side, names in self.names or ():
            if names and len(names) != getattr(self.io, side, None):
                raise ValueError(f"names.{side} should have one name for each of the {side}")

    def input_name(self, channel: int) -> str:
        """Return what the task calls an input, or else its number."""
        return self.names.inputs[channel] if self.names and self.names.inputs else f"input {channel}"

    def output_name(self, place: int) -> str:
        """Return what the task calls an output, or else its number."""
        return self.names.outputs[place] if self.names and self.names.outputs else f"output {place}"

    @property
    def trial_ticks(self) -> int:
        """The most ticks that one of the gantry's trials may take."""
        return int((self.trial or {}).get("ticks", TRIAL_TICKS))

    @property
    def kind(self) -> NetworkKind:
        """The kind of network that `model` names. A behaviour network has none."""
        return KINDS[self.model]

    @property
    def plan(self) -> Plan:
        """All that decoding needs besides the genes."""
        return Plan(
            points=self.wiring == "points" and not self.kind.is_full,
            gas=bool(self.gas),
            camera=self.io is None,
            channels=self.io.inputs if self.io else 0,
            outputs=self.io.outputs if self.io else MOTORS,
            prune=self.kind.is_prunable,
        )

    @property
    def layout(self) -> Layout:
        """The shape that the genes must have."""
        if self.behaviours and self.structures:
            return inhibition.layout(self.behaviours, self.structures)
        return self.kind.layout(self.plan)

    def with_genes(self, genes: Genes, origin: Any = None) -> "Genome":
        """Return the genome of this species that has these genes."""
        shared = {name: getattr(self, name) for name in Species.model_fields}
        return Genome(**shared, genes=genes.tolist(), origin=origin)


class Genome(Species):
    """A genome is a species and its genes. It holds all that is needed to run the network."""

    genes: list[list[StrictInt | StrictFloat]]
    origin: Any = None  # any notes on how it was made

    @model_validator(mode="after")
    def _fits_layout(self) -> Self:
        layout = self.layout
        if not layout.least <= len(self.genes) <= layout.most:
            raise ValueError(f"genes: expected {layout.least} to {layout.most}, found {len(self.genes)}")
        width = layout.width_at(len(self.genes))
        least, most = layout.bounds
        numbers = "numbers" if layout.is_real else "whole numbers"
        for place, gene in enumerate(self.genes):
            if len(gene) != width:
                raise ValueError(f"gene {place}: expected {width} values, found {len(gene)}")
            for value in gene:
                if not (least <= value <= most and (layout.is_real or isinstance(value, int))):
                    raise ValueError(f"gene {place}: expected {numbers} from {least:g} up to {most:g}, found {value}")
        return self

    @property
    def array(self) -> Genes:
        """The genes as an array, with one row for each."""
        return np.array(self.genes, self.layout.dtype)

    @property
    def crc32(self) -> int:
        """The checksum of the genes alone."""
        return zlib.crc32(self.array.tobytes())

    @property
    def id(self) -> str:
        """The short name that messages and reports know the genome by."""
        return f"{self.crc32:08x}"

    def __str__(self) -> str:
        part = "structure" if self.structures else "node"
        plural = "s" if len(self.genes) > 1 else ""
        return f"{self.id}, {len(self.genes)} {part}{plural}"

    def network(self, *, pruned: bool = True) -> Network:
        """Decode the genes. Pruning drops whatever can't reach an output, if the kind allows that."""
        network = self.kind.decode(self.array, self.plan)
        return prune(network, self.plan) if pruned else network

    def check_network_is_unedited(self) -> None:
        """Raise if the user's network file has changed, since the same genes would then be an untested brain."""
        source = user_kind.SOURCES.get(self.model)
        if source and is_edited((self.code or {}).get("network"), source):
            way = advice(command="`evolver run --from`", python="evolver.evolve(ancestor=genome)")
            raise UserError(
                f"{Path(source.path).name}, or something that it reads, has been edited since genome {self.id} "
                f"was evolved; restore it, or evolve for it with {way}"
            )

    def fields(self) -> dict[str, Any]:
        """Return the map that the genome's file holds."""
        left_out = {"task"} if self.task == GANTRY else None
        own = self.model_dump(exclude_none=True, exclude=left_out)
        fields = {"format": FORMAT, "version": VERSION, **own, "crc32": self.crc32}
        return {**fields, "checksum": _checksum(fields)}

    def pack(self) -> bytes:
        """Return the bytes of the genome's file."""
        return bytes(msgpack.packb(self.fields()))


def _checksum(fields: dict[str, Any]) -> int:
    return zlib.crc32(msgpack.packb({key: value for key, value in fields.items() if key != "checksum"}))


def _from_version_1(fields: dict[str, Any]) -> dict[str, Any]:
    """Add `trial` and `code`. Version 1 had neither, but the evolver left both among the settings in its `origin`."""
    origin = fields.get("origin")
    settings = origin.get("settings") if isinstance(origin, dict) else None
    if not isinstance(settings, dict):
        return fields
    trial = settings.get("trial")
    digests = settings.get("code")
    code = None
    if isinstance(digests, list) and digests and all(isinstance(digest, str) for digest in digests):
        # They are of the task and then of the network, leaving out whichever is built in.
        is_network_alone = len(digests) == 1 and str(fields.get("model")) in user_kind.SOURCES
        roles = ["network"] if is_network_alone else ["task", "network"]
        code = dict(zip(roles, digests, strict=False))
    return {**fields, "trial": trial if isinstance(trial, dict) else None, "code": code}


def unpack_genome(data: bytes, source: object) -> Genome:
    """Read a genome from the bytes of its file, or raise a UserError that names `source`."""
    try:
        fields = msgpack.unpackb(data, strict_map_key=False)
    except (ValueError, TypeError) as error:
        cause = "damaged or cut short" if FORMAT.encode() in data else "not a genome file"
        raise UserError(f"{source}: {cause} (it is not one msgpack map)") from error
    return as_genome(fields, source)


def as_genome(fields: Any, source: object) -> Genome:
    """Check the map from a genome's file and return the genome, or raise a UserError that names `source`."""
    if not isinstance(fields, dict) or fields.get("format") != FORMAT:
        raise UserError(f"{source}: not a genome file (its format is not {FORMAT!r})")
    check_version(fields.get("version"), VERSION, source)
    is_version_1 = fields["version"] == 1
    has_checksum = not is_version_1 or "checksum" in fields
    if has_checksum and fields.get("checksum") != _checksum(fields):
        raise UserError(f"{source}: damaged (it does not match its checksum)")
    genome = validate(Genome, _from_version_1(fields) if is_version_1 else fields, source)
    if genome.crc32 != fields.get("crc32"):
        raise UserError(f"{source}: damaged (its genes do not match its crc32)")
    # A default in place of a lost key would silently change how the robot moves.
    for key in ("robot", "scene"):
        part = getattr(genome, key)
        if part is None:
            continue
        missing = type(part).model_fields.keys() - part.model_fields_set
        if missing:
            raise UserError(f"{source}: {key}.{min(missing)} is missing")
    return genome


def is_genome_file(path: Path) -> bool:
    """Return whether the file begins as a genome does, whatever its version or its network."""
    return has_format(path, FORMAT)


def load_genome(path: Path) -> Genome:
    """Read a genome file, or raise a UserError that says what is wrong with it."""
    return unpack_genome(read_limited(path, MAX_GENOME_BYTES, "genome file"), path)
