"""The checkpoint file: msgpack with a checksum, holding only numbers, strings and arrays."""

import zlib
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import msgpack
import numpy as np
from numpy.typing import NDArray

from evolver.catalogue import configure
from evolver.core.evolution import Evolution, Snapshot
from evolver.core.settings import Settings
from evolver.core.task import Task
from evolver.core.validation.rules import Champion
from evolver.runs.first_release import rescale_snapshot
from evolver.runs.folder import RunFolder
from evolver.runs.soundness import is_like, is_sound
from evolver.scoring.measure import Tally
from evolver.search.methods.paper import PaperState
from protocol.support.errors import UserError
from protocol.support.files import read_limited, write_atomically
from protocol.support.settings import check_version
from sim.random import fresh_trials, stream

FORMAT = "gasnet-checkpoint"
VERSION = 3  # version 1 lacks only fields that have defaults
MEAN_SCORES_FROM = 3  # the version from which the paper's search keeps its scores, and every log holds mean scores
MAX_CHECKPOINT_BYTES = 1024**3
_ARRAY = 1  # msgpack's code for our one extension type


@dataclass(frozen=True)
class Checkpoint:
    """A run, as it stood after some generation."""

    snapshot: Snapshot
    settings: Settings
    seconds: float
    random_play: tuple[float, ...] = ()  # as the problem had it


def pack_array(array: NDArray[Any]) -> object:
    """Turn an array into a value that msgpack can write."""
    return msgpack.ExtType(_ARRAY, msgpack.packb([array.dtype.str, array.shape, array.tobytes()]))


def unpack_array(code: int, data: bytes) -> NDArray[Any]:
    """Undo `pack_array`."""
    dtype, shape, content = msgpack.unpackb(data)
    return np.frombuffer(content, dtype).reshape(shape).copy()


def save_checkpoint(path: Path, checkpoint: Checkpoint) -> None:
    """Replace the file, all at once."""
    fields = {**asdict(checkpoint), "settings": checkpoint.settings.model_dump()}
    del fields["snapshot"]["champion"]["tally"]["scale"]  # it belongs to the task, and not to the run
    content = msgpack.packb(fields, default=pack_array)
    envelope = {"format": FORMAT, "version": VERSION, "crc32": zlib.crc32(content), "content": content}
    write_atomically(path, msgpack.packb(envelope))


def _read(path: Path) -> tuple[int, dict[str, Any]]:
    """Return the file's version and its fields. Raise ValueError, or one of its like, if it is damaged."""
    envelope = msgpack.unpackb(read_limited(path, MAX_CHECKPOINT_BYTES, "checkpoint"))
    if envelope["format"] != FORMAT:
        raise ValueError("it is of another format")
    check_version(envelope["version"], VERSION, path)
    if zlib.crc32(envelope["content"]) != envelope["crc32"]:
        raise ValueError("it doesn't match its checksum")
    return envelope["version"], msgpack.unpackb(envelope["content"], ext_hook=unpack_array)


def has_old_fitness(path: Path) -> bool:
    """Say whether the log beside this checkpoint holds a search's own fitness, where it should hold mean scores."""
    try:
        version, fields = _read(path)
        return version < MEAN_SCORES_FROM and fields["settings"]["search"]["method"] in ("islands", "paper")
    except (UserError, ValueError, TypeError, LookupError):
        return False


def _check_same_settings(stored: Task, asked: Task, folder: Path) -> None:
    if key := asked.settings.first_change_from(stored.settings):
        what = f"the settings under {key!r} were"
    elif stored.edited_files(stored.stored_digests):
        what = "your own task or network was"
    else:
        return
    limits = "stop.episodes, stop.evaluations and stop.generations"
    raise UserError(f"{folder}: {what} edited since the run began; only {limits} may change")


def _snapshot_from(fields: dict[str, Any], version: int, evolution: Evolution) -> Snapshot:
    """Rebuild a snapshot, and raise ValueError unless it is sound."""
    search = evolution.settings.search
    lacks_scores = version < MEAN_SCORES_FROM and evolution.search.state_type is PaperState
    if lacks_scores:
        fields["search"]["scores"] = np.zeros((search.side**2, search.trials), np.float32)
    if version < MEAN_SCORES_FROM and evolution.task.from_first_release:
        rescale_snapshot(fields, evolution.task.from_first_release)
    state = evolution.search.state_type(**fields["search"])
    tally = Tally(**fields["champion"]["tally"])
    champion = Champion(**fields["champion"] | {"tally": tally})
    fields |= {"search": state, "champion": champion}
    snapshot = Snapshot(**fields)
    if not is_sound(snapshot, evolution):
        raise ValueError("no search could have reached its state")
    if lacks_scores:
        # Only the log reads them, so the run goes on as it would have.
        trials = fresh_trials(stream(0, "older checkpoint"), search.trials)
        state.scores = evolution.problem.evaluate(state.population, trials[None])
    return snapshot


def load_checkpoint(path: Path, evolution: Evolution) -> Checkpoint:
    """Read a checkpoint for this evolution to go on from. Raise UserError if it is damaged, or for other settings."""
    try:
        version, fields = _read(path)
        _check_same_settings(configure(fields["settings"], path), evolution.task, path.parent)
        if not is_like(fields["seconds"], 0.0):
            raise ValueError("its time is no number")
        snapshot = _snapshot_from(fields["snapshot"], version, evolution)
        random_play = tuple(float(score) for score in fields.get("random_play", ()))
        return Checkpoint(snapshot, evolution.settings, fields["seconds"], random_play)
    except (ValueError, TypeError, LookupError, ArithmeticError) as error:
        raise UserError(f"{path}: damaged; {RunFolder(path.parent).how_to_go_on(evolution.task)}") from error
