"""`evolver gap`: how the rig differs from the simulation, and settings to evolve for the rig."""

import math
from pathlib import Path
from typing import Any

import tomlkit

from evolver.core.settings import VERSION, Settings
from evolver.recordings.runs import PlayableRun, load_playable_runs
from evolver.settings.layers import gather
from evolver.settings.world_notes import WorldReport
from evolver.tasks.gantry.gap import Gap, estimate_gap
from protocol.scene import MAX_DELAY_TICKS
from protocol.support.command import command_to_paste
from protocol.support.errors import UserError
from protocol.support.outputs import check_replaceable, check_writable, write_output, write_under_free_name

KIND = "file of settings"
HEADING = "# Written by `evolver gap`.\n"
DELAY_SHARE, DELAY_TICKS = 0.15, 0.75  # the new range reaches the larger of these to each side of the estimate

Span = tuple[float, float]


def _latest_alike(flights: list[PlayableRun], path: Path) -> list[PlayableRun]:
    if len(names := {flight.setup.name for flight in flights}) > 1:
        raise UserError(
            f"{path}: holds several robots; choose one of {', '.join(map(repr, sorted(names)))} with --name"
        )

    def setup(flight: PlayableRun) -> Any:
        return flight.setup.model_dump(exclude={"session", "timestamp"})

    return [flight for flight in flights if setup(flight) == setup(flights[-1])]


def _rows(gap: Gap, settings: Settings) -> list[tuple[str, Span | None, Span, int]]:
    """What was measured, the range evolved for, and the decimals to show."""
    robot, trial = settings.robot, settings.trial
    # Momentum m delays a change by m - 1 ticks on average.
    least, most = (1000 * (robot.delay_ticks[end] + trial.momentum_ticks[end] - 1) / robot.tick_hz for end in (0, 1))

    def rate(label: str, value: float | None, usual: float, scale: Span, decimals: int) -> Any:
        return label, None if value is None else (value, value), (usual * scale[0], usual * scale[1]), decimals

    return [
        ("delay, command to image (ms)", (1000 * gap.delay_s,) * 2, (least, most), 0),
        rate("speed (scene mm/s)", gap.speed_mm_s, robot.speed_mm_s, trial.speed_scale, 0),
        rate("turn rate (rad/s)", gap.turn_rad_s, robot.turn_rad_s, trial.turn_scale, 2),
        ("white pixels", gap.white, trial.white, 2),
        ("other pixels", gap.background, trial.background, 2),
    ]


def _is_inside(measured: Span | None, evolved: Span) -> bool:
    return not measured or evolved[0] <= measured[0] <= measured[1] <= evolved[1]


def _changes(gap: Gap, settings: Settings) -> dict[str, dict[str, Any]]:
    """The delay is always centred on the estimate. The rest changes only if it is out of range."""
    ticks = gap.delay_s * settings.robot.tick_hz - (sum(settings.trial.momentum_ticks) / 2 - 1)
    reach = max(DELAY_SHARE * ticks, DELAY_TICKS)
    robot: dict[str, Any] = {
        "delay_ticks": [round(min(max(ticks + side * reach, 0), MAX_DELAY_TICKS), 2) for side in (-1, 1)]
    }
    trial: dict[str, Any] = {}
    _, *rows = _rows(gap, settings)
    for key, (_, measured, evolved, _) in zip(("speed_mm_s", "turn_rad_s", "white", "background"), rows, strict=True):
        if not measured or _is_inside(measured, evolved):
            continue
        if key.endswith("_s"):  # a little under, so that the controller finds the rig fast enough
            robot[key] = float(f"{0.97 * measured[0]:.3g}")
        else:
            low, high = min(measured[0], evolved[0]), max(measured[1], evolved[1])
            trial[key] = [math.floor(100 * low) / 100, min(math.ceil(100 * high) / 100, 1.0)]
    return {"robot": robot} | ({"trial": trial} if trial else {})


def _show(span: Span | None, decimals: int) -> str:
    return " to ".join(dict.fromkeys(f"{value:.{decimals}f}" for value in span)) if span else "unknown"


def gap(path: Path, name: str | None, out: Path) -> None:
    """Print how the rig differs from the genome's world, and write settings and an ancestor for a new run."""
    check_writable(out)
    check_replaceable(out, KIND)
    flights = _latest_alike(load_playable_runs(path, name), path)
    genome, found = flights[-1].genome, estimate_gap(flights)
    settings = gather(genome=genome)
    results = [result.outcome == "reached" for flight in flights for result in flight.results.values()]
    print(f"Robot {flights[-1].setup.name!r}, genome {genome.id}: {found.seconds:.0f} s of ticks", end="")
    print(f", {sum(results)} of {len(results)} trials reached." if flights[-1].setup.targets else ".")
    for note in WorldReport.of(settings, genome).notes:
        print(note)
    print(f"{'':30}{'measured':15}evolved for")
    for label, measured, evolved, decimals in _rows(found, settings):
        verdict = "" if _is_inside(measured, evolved) else "OUTSIDE"
        print(f"{label:30}{_show(measured, decimals):15}{_show(evolved, decimals):15}{verdict}".rstrip())
    source = "" if found.camera_was_measured else " (from the rig file: the pixels could not tell)"
    print(
        f"Of the delay, the motors take {1000 * found.motor_lag_s:.0f} ms, "
        f"and the camera {1000 * found.camera_lag_s:.0f}{source}."
    )
    if found.white and found.background and found.white[0] <= found.background[1]:
        print("Paper and background overlap, which no genome can mend. Fix the light, and calibrate again.")
    # An id stands for the genes alone, so a file of this name may be for another robot.
    ancestor = write_under_free_name(out.with_name(f"genome-{genome.id}.msgpack"), genome.pack())
    write_output(out, (HEADING + tomlkit.dumps({"version": VERSION, **_changes(found, settings)})).encode(), KIND)
    print(f"Wrote {out}.")
    print(f"Next: {command_to_paste('evolver', 'run', '--config', out, '--from', ancestor, *settings.own_flags)}")
