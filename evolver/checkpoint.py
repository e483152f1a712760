"""The checkpoint file: msgpack with a checksum, holding only numbers, strings and arrays."""

import zlib
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import msgpack
import numpy as np

from evolver.evolution import Snapshot
from evolver.measure import Tally
from evolver.search.seam import SearchState
from evolver.settings import Settings
from evolver.validation import Champion
from protocol.errors import UserError
from protocol.files import read_limited, write_atomically
from protocol.settings import check_version, validate

FORMAT, VERSION = "gasnet-checkpoint", 1
MAX_CHECKPOINT_BYTES = 1024**3
_ARRAY = 1


@dataclass(frozen=True)
class Checkpoint:
    snapshot: Snapshot
    settings: Settings
    log_bytes: int  # how much of the CSV belongs to the generations up to this one
    seconds: float


def pack_array(array: Any) -> Any:
    return msgpack.ExtType(_ARRAY, msgpack.packb([array.dtype.str, array.shape, array.tobytes()]))


def unpack_array(code: int, data: bytes) -> Any:
    dtype, shape, content = msgpack.unpackb(data)
    return np.frombuffer(content, dtype).reshape(shape).copy()


def save_checkpoint(path: Path, checkpoint: Checkpoint) -> None:
    fields = {**asdict(checkpoint), "settings": checkpoint.settings.model_dump()}
    content = msgpack.packb(fields, default=pack_array)
    header = {"format": FORMAT, "version": VERSION, "crc32": zlib.crc32(content)}
    write_atomically(path, msgpack.packb({**header, "content": content}))


def _limits_aside(settings: Settings) -> dict[str, Any]:
    return settings.model_dump(exclude={"stop": {"evaluations", "generations"}})


def load_checkpoint(path: Path, settings: Settings, state_type: type[SearchState]) -> Checkpoint:
    try:
        outer = msgpack.unpackb(read_limited(path, MAX_CHECKPOINT_BYTES, "checkpoint"))
        if outer["format"] != FORMAT:
            raise ValueError
        check_version(outer["version"], VERSION, path)
        if zlib.crc32(outer["content"]) != outer["crc32"]:
            raise ValueError
        fields = msgpack.unpackb(outer["content"], ext_hook=unpack_array)
        saved, now = _limits_aside(validate(Settings, fields["settings"], path)), _limits_aside(settings)
        if changed := [key for key in now if now[key] != saved[key]]:
            what = "your own task or network was" if changed[0] == "code" else f"the settings under {changed[0]!r} were"
            raise UserError(
                f"{path.parent}: {what} edited since the run began; "
                "only stop.evaluations and stop.generations may change"
            )
        snapshot, champion = fields["snapshot"], fields["snapshot"]["champion"]
        snapshot["champion"] = Champion(**{**champion, "tally": Tally(**champion["tally"])})
        snapshot["search"] = state_type(**snapshot["search"])
        return Checkpoint(Snapshot(**snapshot), settings, fields["log_bytes"], fields["seconds"])
    except (ValueError, TypeError, KeyError) as error:
        raise UserError(f"{path}: damaged; delete it to redo the run from its seed") from error
