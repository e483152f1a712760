"""The sections of a report on a recording."""

import numpy as np

from evolver.recordings import Flight
from evolver.report.of_genome import behaviour_sections
from evolver.report.page import Section
from evolver.report.replay import Episode
from evolver.tables import Table
from protocol.trace import Trace

MOST_EPISODES = 12


def _episode(flight: Flight, trial: int, trace: Trace) -> Episode:
    result, targets, body = flight.results.get(trial), flight.setup.targets, trace.body
    if targets and body["side"][0]:
        targets = targets[1], targets[0]
    poses = np.column_stack([body["x"], body["y"], body["heading"]])
    return Episode(
        f"trial {trial}: {result.outcome if result else 'cut short'}", trace, poses, body["seconds"], targets
    )


def recording_sections(flights: list[Flight]) -> list[Section]:
    rows = [
        [flight.setup.name, flight.genome.id, str(trial), result.triangle, result.outcome, f"{result.seconds:.1f}"]
        for flight in flights
        for trial, result in sorted(flight.results.items())
    ]
    last = flights[-1]
    reached = sum(result.outcome == "reached" for result in last.results.values())
    text = [
        f"The recording has {len(flights)} session{'s' * (len(flights) > 1)} with ticks. The pictures are of the last: "
        f"robot {last.setup.name}, genome {last.genome.id}, up to its first {MOST_EPISODES} trials.",
        f"It reached the triangle in {reached} of {len(last.results)} trials."
        if last.setup.targets
        else "Its trials were not judged.",
    ]
    table = Table("Every trial", ["robot", "genome", "trial", "triangle", "outcome", "seconds"], rows)
    episodes = [_episode(last, *numbered) for numbered, _ in zip(last.traces(), range(MOST_EPISODES), strict=False)]
    return [Section("In short", text, tables=[table] if rows else []), *behaviour_sections(last.genome, episodes)]
