"""The messages of a user's own robot."""

from collections.abc import Callable
from functools import partial

from controller.own_robot.trials import BrainStep, OwnTrialResult
from controller.telemetry.publisher import Publisher
from protocol.brain import PlainBrain
from protocol.genome import Genome
from protocol.telemetry.messages import OwnResult, OwnSetup, OwnTick


class OwnTelemetry(Publisher):
    """This watcher publishes the trials."""

    def __init__(self, name: str, genome: Genome, brain: PlainBrain, hz: float, tell: Callable[[str], None]) -> None:
        super().__init__(name, genome, tell)
        self._brain = brain
        self._tick_hz = hz
        self._step = 0  # of the brain, in this trial

    def _setup_message(self) -> OwnSetup:
        brain = self._brain
        return OwnSetup(
            **self._sender,
            genome=self._genome_fields,
            tick_hz=self._tick_hz,
            inputs=brain.input_names,
            actions=brain.output_names,
            nodes=brain.nodes,
        )

    def ticked(self, trial: int, seconds: float, steps: list[BrainStep], lateness_s: float, work_s: float) -> None:
        """Send a message for each step that the brain took."""
        timing = {"seconds": seconds, "lateness_ms": 1000 * lateness_s, "work_ms": 1000 * work_s}
        for step in steps:
            counts = {"seq": self._seq, "trial": trial, "step": self._step}
            self._send_tick(partial(OwnTick, **self._sender, **counts, **timing, **step._asdict()))
            self._step += 1

    def ended(self, result: OwnTrialResult) -> None:
        """Send a trial's result."""
        self._step = 0
        self._send(OwnResult(**self._sender, **result._asdict()))
