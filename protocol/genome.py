"""The genome file."""

import reprlib
import zlib
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import msgpack
import numpy as np
from pydantic import BaseModel, ConfigDict, Field, StrictBool, StrictInt, model_validator

from protocol.layout import MAX_NODES, TOP, Layout
from protocol.motion import MOTORS
from protocol.networks import inhibition
from protocol.networks.kind import Genes, Network, NetworkKind, Plan
from protocol.networks.machinery import user_kind
from protocol.networks.machinery.catalogue import KINDS
from protocol.networks.machinery.prune import prune
from protocol.networks.wiring import MAX_OUTPUTS
from protocol.scene import MOST_TRIAL_TICKS, TRIAL_TICKS, Robot, Scene, check_starts
from protocol.support.errors import UserError
from protocol.support.files import read_limited
from protocol.support.settings import SettingsSection, check_version, validate
from protocol.user_code.own_files import is_edited

FORMAT, VERSION = "gasnet-genome", 2
MAX_GENOME_BYTES = 1024 * 1024
GANTRY, CRAYFISH = "gantry", "crayfish"

Wiring = Literal["segments", "points"]
Role = Literal["task", "network"]  # of a user's file


class Io(SettingsSection):
    inputs: StrictInt = Field(ge=0, le=TOP + 1)
    outputs: StrictInt = Field(ge=1, le=MAX_OUTPUTS)


class Species(BaseModel):
    """All of a genome but its genes: the kind of network, and what it is for."""

    model_config = ConfigDict(frozen=True, defer_build=True)

    model: str
    wiring: Wiring | None = None
    gas: StrictBool | None = None
    behaviours: Annotated[tuple[str, ...], Field(min_length=2, max_length=32)] | None = None  # of a behaviour network
    structures: Annotated[StrictInt, Field(ge=1, le=MAX_NODES)] | None = None
    robot: Robot | None = None
    scene: Scene | None = None
    trial: dict[str, Any] | None = None  # what varied from one of the gantry's trials to the next
    task: str = GANTRY
    io: Io | None = None
    task_settings: dict[str, Any] | None = None
    code: dict[Role, str] | None = None  # the digests of the user's own files

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        if self.model not in (known := [*KINDS, inhibition.MODEL]):
            raise ValueError(
                f"unknown model {reprlib.repr(self.model)}; known here: {', '.join(known)}; "
                "a model of your own needs --network FILE"
            )
        needed = ["wiring", "gas", *(("robot", "scene") if self.task == GANTRY else ("io",))]
        if self.model == inhibition.MODEL:
            needed = ["behaviours", "structures"]
            if self.task == GANTRY:
                raise ValueError("task is missing")
        elif self.behaviours or self.structures:
            raise ValueError(f"behaviours and structures are not for a {self.model}")
        for key in needed:
            if getattr(self, key) is None:
                raise ValueError(f"{key} is missing")
        if self.task == GANTRY and self.io:
            raise ValueError("task is missing, though io is given")
        ticks = (self.trial or {}).get("ticks", TRIAL_TICKS)
        if type(ticks) is not int or not 1 <= ticks <= MOST_TRIAL_TICKS:
            raise ValueError(f"trial.ticks should be a whole number from 1 to {MOST_TRIAL_TICKS:,}")
        if self.robot and self.scene:
            check_starts(self.robot, self.scene)
        return self

    @property
    def trial_ticks(self) -> int:
        """The most ticks that one of the gantry's trials may take."""
        return int((self.trial or {}).get("ticks", TRIAL_TICKS))

    @property
    def kind(self) -> NetworkKind:
        return KINDS[self.model]

    @property
    def plan(self) -> Plan:
        channels, outputs = (self.io.inputs, self.io.outputs) if self.io else (0, MOTORS)
        return Plan(self.wiring == "points", bool(self.gas), self.io is None, channels, outputs, self.kind.is_built_in)

    @property
    def layout(self) -> Layout:
        if self.behaviours and self.structures:
            return inhibition.layout(self.behaviours, self.structures)
        return self.kind.layout(self.plan)

    def with_genes(self, genes: Genes, origin: Any = None) -> "Genome":
        shared = {name: getattr(self, name) for name in Species.model_fields}
        return Genome(**shared, genes=genes.tolist(), origin=origin)


class Genome(Species):
    genes: list[list[Annotated[StrictInt, Field(ge=0, le=TOP)]]]
    origin: Any = None

    @model_validator(mode="after")
    def _fits_layout(self) -> Self:
        layout = self.layout
        if not layout.least <= len(self.genes) <= layout.most:
            raise ValueError(f"genes: expected {layout.least} to {layout.most}, found {len(self.genes)}")
        for place, gene in enumerate(self.genes):
            if len(gene) != layout.width:
                raise ValueError(f"gene {place}: expected {layout.width} values, found {len(gene)}")
            if max(gene) > layout.top:
                raise ValueError(f"gene {place}: expected values up to {layout.top}, found {max(gene)}")
        return self

    @property
    def array(self) -> Genes:
        return np.array(self.genes, np.int8)

    @property
    def crc32(self) -> int:
        return zlib.crc32(self.array.tobytes())

    @property
    def id(self) -> str:
        return f"{self.crc32:08x}"

    def __str__(self) -> str:
        part = "structure" if self.structures else "node"
        return f"{self.id}, {len(self.genes)} {part}{'s' * (len(self.genes) > 1)}"

    def network(self, *, pruned: bool = True) -> Network:
        network = self.kind.decode(self.array, self.plan)
        return prune(network, self.plan) if pruned else network

    def check_network_is_unedited(self) -> None:
        """Under other rules, the same genes are another brain, which nothing has tested."""
        source = user_kind.SOURCES.get(self.model)
        if source and is_edited((self.code or {}).get("network"), source):
            raise UserError(
                f"{Path(source.path).name}, or something that it reads, has been edited since genome {self.id} "
                "was evolved; restore it, or evolve for it with `evolver run --from`"
            )

    def fields(self) -> dict[str, Any]:
        """The map that its file holds."""
        fields = self.model_dump(exclude_none=True, exclude={"task"} if self.task == GANTRY else None)
        fields = {"format": FORMAT, "version": VERSION, **fields, "crc32": self.crc32}
        return {**fields, "checksum": _checksum(fields)}

    def pack(self) -> bytes:
        return bytes(msgpack.packb(self.fields()))


def _checksum(fields: dict[str, Any]) -> int:
    return zlib.crc32(msgpack.packb({key: value for key, value in fields.items() if key != "checksum"}))


def _from_version_1(fields: dict[str, Any]) -> dict[str, Any]:
    """It had neither `trial` nor `code`, but the evolver left both among the settings in its `origin`."""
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
        code = dict(zip(["network"] if is_network_alone else ["task", "network"], digests, strict=False))
    return {**fields, "trial": trial if isinstance(trial, dict) else None, "code": code}


def unpack_genome(data: bytes, source: object) -> Genome:
    try:
        fields = msgpack.unpackb(data, strict_map_key=False)
    except (ValueError, TypeError) as error:
        cause = "damaged or cut short" if FORMAT.encode() in data else "not a genome file"
        raise UserError(f"{source}: {cause} (it is not one msgpack map)") from error
    return as_genome(fields, source)


def as_genome(fields: Any, source: object) -> Genome:
    if not isinstance(fields, dict) or fields.get("format") != FORMAT:
        raise UserError(f"{source}: not a genome file (its format is not {FORMAT!r})")
    check_version(fields.get("version"), VERSION, source)
    if (fields["version"] > 1 or "checksum" in fields) and fields.get("checksum") != _checksum(fields):
        raise UserError(f"{source}: damaged (it does not match its checksum)")
    genome = validate(Genome, _from_version_1(fields) if fields["version"] == 1 else fields, source)
    if genome.crc32 != fields.get("crc32"):
        raise UserError(f"{source}: damaged (its genes do not match its crc32)")
    # A default in place of a lost key would silently change how the robot moves.
    for key in ("robot", "scene"):
        part = getattr(genome, key)
        if part and (missing := type(part).model_fields.keys() - part.model_fields_set):
            raise UserError(f"{source}: {key}.{min(missing)} is missing")
    return genome


def is_genome_file(path: Path) -> bool:
    """Whether the file begins as a genome does, whatever its version or its network."""
    with path.open("rb") as file:
        return msgpack.packb(FORMAT) in file.read(64)


def load_genome(path: Path) -> Genome:
    return unpack_genome(read_limited(path, MAX_GENOME_BYTES, "genome file"), path)
