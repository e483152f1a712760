"""Publish a run's progress over MQTT."""

import sys
from pathlib import Path
from typing import Any

from evolver.core.evolution import Row
from protocol.telemetry.broker import Broker
from protocol.telemetry.link import Link
from protocol.telemetry.messages import MAX_NAME, Progress, new_sender

EVERY_S = 0.25


class Announcer:
    def __init__(self, broker: Broker, folder: Path, task: str) -> None:
        name = "".join(filter(str.isprintable, folder.resolve().name))[-MAX_NAME:] or "run"
        self._shared, self._due = {**new_sender(name), "task": task}, 0.0
        will = Progress(**self._shared, state="interrupted")
        self._link = Link(broker, lambda text: print(text, file=sys.stderr), will)

    def _publish(self, state: Any, row: Row, seconds: float) -> None:
        # Gymnasium's users think in returns, so that is the score that they are shown.
        mean_return = row.validated_return
        progress = Progress(
            **self._shared,
            state=state,
            generation=row.generation,
            evaluations=row.evaluations,
            success=row.validated_success if mean_return is None else None,
            score=row.validated_score if mean_return is None else mean_return,
            seconds=seconds,
        )
        self._link.keep(progress.topic, progress.pack())

    def watch(self, row: Row, seconds: float) -> None:
        if seconds >= self._due:
            self._due = seconds + EVERY_S
            self._publish("running", row, seconds)

    def finish(self, state: str, row: Row, seconds: float) -> None:
        self._publish(state, row, seconds)
        self._link.close()
