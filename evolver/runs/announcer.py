"""Publish a run's progress over MQTT."""

import sys
from pathlib import Path

from evolver.core.evolution import Row
from evolver.core.task import Task
from protocol.telemetry.broker import Broker
from protocol.telemetry.link import Link
from protocol.telemetry.messages import MAX_NAME, Progress, new_sender

EVERY_S = 0.25


def _name_for(folder: Path) -> str:
    printable = "".join(filter(str.isprintable, folder.resolve().name))
    return printable[-MAX_NAME:] or "run"


class Announcer:
    """Tells a monitor how one run is going. If the run dies, the broker says so for it."""

    def __init__(self, broker: Broker, folder: Path, task: Task) -> None:
        self._shared = {**new_sender(_name_for(folder)), "task": task.summary}
        self._has_success = task.has_success
        self._due = 0.0
        will = Progress(**self._shared, state="interrupted")
        self._link = Link(broker, lambda text: print(text, file=sys.stderr), will)

    def watch(self, row: Row, seconds: float) -> None:
        """Publish a generation, unless the last was only just now."""
        if seconds >= self._due:
            self._due = seconds + EVERY_S
            self._publish("running", row, seconds)

    def finish(self, state: str, row: Row, seconds: float) -> None:
        """Publish how the run ended, and leave the broker."""
        self._publish(state, row, seconds)
        self._link.close()

    def _publish(self, state: str, row: Row, seconds: float) -> None:
        progress = Progress(
            **self._shared,
            state=state,
            generation=row.generation,
            evaluations=row.evaluations,
            success=row.validated_success if self._has_success else None,
            score=row.validated_score,
            seconds=seconds,
        )
        self._link.keep(progress.topic, progress.pack())
