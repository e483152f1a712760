"""The checkpoint file: msgpack with a checksum, holding only numbers, strings and arrays."""

import zlib
from dataclasses import asdict, dataclass, is_dataclass
from pathlib import Path
from typing import Any

import msgpack
import numpy as np

from evolver.core.evolution import Evolution, Snapshot
from evolver.core.measure import Tally
from evolver.core.settings import Settings
from evolver.core.validation import Champion
from evolver.runs.folder import RunFolder
from evolver.search.methods.paper import PaperState
from protocol.support.errors import UserError
from protocol.support.files import read_limited, write_atomically
from protocol.support.settings import check_version, validate
from sim.random import fresh_trials, stream

FORMAT, VERSION = "gasnet-checkpoint", 3  # version 1 lacks only fields that have defaults
MEAN_SCORES_FROM = 3  # the version from which the paper's search keeps its scores, and every log holds mean scores
MAX_CHECKPOINT_BYTES = 1024**3
_ARRAY = 1


@dataclass(frozen=True)
class Checkpoint:
    snapshot: Snapshot
    settings: Settings
    seconds: float


def pack_array(array: Any) -> Any:
    return msgpack.ExtType(_ARRAY, msgpack.packb([array.dtype.str, array.shape, array.tobytes()]))


def unpack_array(code: int, data: bytes) -> Any:
    dtype, shape, content = msgpack.unpackb(data)
    return np.frombuffer(content, dtype).reshape(shape).copy()


def save_checkpoint(path: Path, checkpoint: Checkpoint) -> None:
    fields = {**asdict(checkpoint), "settings": checkpoint.settings.model_dump()}
    del fields["snapshot"]["champion"]["tally"]["scale"]  # it belongs to the task, and not to the run
    content = msgpack.packb(fields, default=pack_array)
    header = {"format": FORMAT, "version": VERSION, "crc32": zlib.crc32(content)}
    write_atomically(path, msgpack.packb({**header, "content": content}))


def _limits_aside(settings: Settings) -> dict[str, Any]:
    return settings.model_dump(exclude={"stop": {"evaluations", "generations"}})


def _is_like(value: Any, model: Any) -> bool:
    if is_dataclass(model):
        return all(_is_like(getattr(value, name), part) for name, part in vars(model).items())
    if isinstance(model, np.ndarray):
        is_array = isinstance(value, np.ndarray) and (value.dtype, value.ndim) == (model.dtype, model.ndim)
        return is_array and bool(np.isfinite(value).all())
    return type(value) is type(model) and (value == model or (0 if type(value) is int else -1e15) <= value <= 1e15)


def _is_sound(now: Snapshot, evolution: Evolution) -> bool:
    """Compiled code checks no index, so a state has to be one that its search could have reached."""
    first = evolution.search.start(
        lambda genomes, trials: np.ones((genomes.size, trials.shape[1]), np.float32), stream(0)
    )
    if not _is_like(now, Snapshot(0, 0, first, Champion(first.genes[0], Tally()))):
        return False
    state, best, layout = now.search, now.champion, evolution.layout
    return (
        all(getattr(state, name).shape == shape for name, shape in state.shapes(first).items())
        and state.leader < len(state.lengths)
        and layout.least <= state.lengths.min() <= state.lengths.max() <= min(state.genes.shape[1], layout.most)
        and layout.least <= len(best.genes) <= layout.most
        and best.genes.shape[1] == layout.width
        and best.tally.successes <= best.tally.trials
        and all(0 <= genes.min() <= genes.max() <= layout.top for genes in (state.genes, best.genes))
    )


def has_old_fitness(path: Path) -> bool:
    """Say whether the log beside this checkpoint holds a search's own fitness, where it should hold mean scores."""
    try:
        outer = msgpack.unpackb(read_limited(path, MAX_CHECKPOINT_BYTES, "checkpoint"))
        if outer["version"] >= MEAN_SCORES_FROM:
            return False
        return msgpack.unpackb(outer["content"])["settings"]["search"]["method"] in ("islands", "paper")
    except (UserError, ValueError, TypeError, LookupError):
        return False


def _measure_again(state: PaperState, evolution: Evolution) -> None:
    """Supply the scores that an older checkpoint lacks. Only the log reads them, so the run goes on as it would."""
    trials = fresh_trials(stream(0, "older checkpoint"), evolution.settings.search.trials)
    state.scores = evolution.problem.evaluate(state.population, trials[None])


def load_checkpoint(path: Path, evolution: Evolution) -> Checkpoint:
    settings = evolution.settings
    try:
        outer = msgpack.unpackb(read_limited(path, MAX_CHECKPOINT_BYTES, "checkpoint"))
        if outer["format"] != FORMAT:
            raise ValueError
        check_version(outer["version"], VERSION, path)
        if zlib.crc32(outer["content"]) != outer["crc32"]:
            raise ValueError
        fields = msgpack.unpackb(outer["content"], ext_hook=unpack_array)
        stored = validate(Settings, fields["settings"], path)
        saved, now = _limits_aside(stored), _limits_aside(settings.with_code_of(stored))
        if changed := [key for key in now if now[key] != saved[key]]:
            what = "your own task or network was" if changed[0] == "code" else f"the settings under {changed[0]!r} were"
            raise UserError(
                f"{path.parent}: {what} edited since the run began; "
                "only stop.evaluations and stop.generations may change"
            )
        snapshot, champion = fields["snapshot"], fields["snapshot"]["champion"]
        snapshot["champion"] = Champion(**{**champion, "tally": Tally(**champion["tally"])})
        lacks_scores = outer["version"] < MEAN_SCORES_FROM and evolution.search.state_type is PaperState
        if lacks_scores:
            snapshot["search"]["scores"] = np.zeros((settings.search.side**2, settings.search.trials), np.float32)
        snapshot["search"] = evolution.search.state_type(**snapshot["search"])
        loaded = Checkpoint(Snapshot(**snapshot), settings, fields["seconds"])
        if not (_is_like(loaded.seconds, 0.0) and _is_sound(loaded.snapshot, evolution)):
            raise ValueError
        if lacks_scores:
            _measure_again(snapshot["search"], evolution)
        return loaded
    except (ValueError, TypeError, LookupError, ArithmeticError) as error:
        raise UserError(f"{path}: damaged; {RunFolder(path.parent).how_to_go_on(settings)}") from error
