"""The command to suggest when the monitor ends. It is chosen by trying, so that it works when pasted."""

from pathlib import Path

from evolver.catalogue import rig_analyses_for
from evolver.recordings.export import default_folder
from evolver.recordings.playable import PlayableRun
from evolver.recordings.runs import Recording, load_recording
from evolver.settings.layers import task_from
from protocol.networks.machinery.user_kind import SOURCES
from protocol.support.command import command_to_paste
from protocol.support.errors import UserError
from protocol.support.outputs import free_name
from protocol.telemetry.recording import Warn, read_recording
from protocol.user_code.own_files import flag_for

MOST_BYTES_TRIED = 25_000_000  # about an hour of one robot; trying more would hold up the exit
GAP_SETTINGS = Path("gap.toml")


def network_options() -> list[str | Path]:
    """The `--network` options that this command was given."""
    return [word for source in SOURCES.values() for word in flag_for("network", source)]


def _out_option(usual: Path) -> list[str | Path]:
    free = free_name(usual)
    return [] if free == usual else ["--out", free]


def _gap_can_measure(run: PlayableRun) -> bool:
    try:
        settings = task_from(genome=run.genome).settings
        rig_analyses_for(run.genome.task).measure_gap([run], settings)
    except UserError:
        return False
    return True


def _gap_options(recording: Recording) -> list[str | Path] | None:
    """The options with which `gap` can measure a robot, the latest if possible. None if it can measure none."""
    latest_of_each = {run.setup.name: run for run in recording.playable_runs if isinstance(run, PlayableRun)}
    has_several = len({run.name for run in recording.runs if run.ticks}) > 1
    for name, run in reversed(latest_of_each.items()):
        if name.isprintable() and _gap_can_measure(run):
            name_option = ["--name", name] if has_several else []
            return [*name_option, *_out_option(GAP_SETTINGS)]
    return None


def export_command(path: Path) -> str | None:
    """The command that works on any recording, or None if this one is empty."""
    try:
        if not any(read_recording(path, lambda warning: None)):
            return None
    except (UserError, OSError):  # the disk took nothing, or the file has been moved
        return None
    return command_to_paste("evolver", "export", path, *_out_option(default_folder(path)))


def next_command(path: Path, tell: Warn) -> str | None:
    """`gap` if it has enough to measure, else `replay` if a robot's ticks can be run, else `export`."""
    fallback = export_command(path)
    if not fallback or path.stat().st_size > MOST_BYTES_TRIED:
        return fallback
    try:
        recording = load_recording(path, tell=tell)
    except UserError as error:
        tell(str(error))
        return fallback
    options = _gap_options(recording)
    if options is None:
        return command_to_paste("evolver", "replay", path, *network_options())
    return command_to_paste("evolver", "gap", path, *options, *network_options())
