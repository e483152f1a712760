"""The gantry's messages. This is a watcher, so it never waits."""

from collections.abc import Callable

from controller.telemetry.publisher import Publisher
from controller.trials.watcher import FinishedTrial, LiveTick, Start
from protocol.genome import Genome
from protocol.rig.arena import Arena, Place
from protocol.telemetry.messages import SIDES, Setup, Tick, TrialResult


class Telemetry(Publisher):
    """This watcher publishes the trials."""

    def __init__(self, name: str, genome: Genome, arena: Arena, tell: Callable[[str], None]) -> None:
        super().__init__(name, genome, tell)
        self._arena = arena
        network = genome.network()
        self._nodes = network.nodes["id"].tolist()
        self._sensors = network.sensors["node"].tolist()
        self._step = 0  # ticks in the trial

    def _setup_message(self) -> Setup:
        arena = self._arena
        places = [arena.triangle(side) for side in SIDES]
        return Setup(
            **self._sender,
            genome=self._genome_fields,
            scale=arena.scale,
            targets=[arena.pose(Place(*place, 0.0)) for place in places if place] or None,
            camera_delay_s=arena.rig.camera.delay_s,
            nodes=self._nodes,
            sensors=self._sensors,
        )

    def started(self, start: Start) -> None:
        """Note which trial the coming ticks belong to."""
        self._start = start
        self._step = 0

    def ticked(self, tick: LiveTick) -> None:
        """Send a tick."""
        self._send_tick(lambda: self._tick_message(tick))
        self._step += 1

    def _tick_message(self, tick: LiveTick) -> Tick:
        return Tick(
            **self._sender,
            seq=self._seq,
            trial=self._start.trial,
            step=self._step,
            seconds=tick.number / self._arena.robot.tick_hz,
            triangle=self._start.side,
            pixels=tick.pixels,
            noise=tick.noise,
            outputs=[float(tick.state.output[node]) for node in self._nodes],
            gases=[float(tick.state.level[node]) for node in self._nodes],
            wheels=tick.wheels,
            pose=tick.pose,
            held=tick.held,
            frame_age_ms=1000 * tick.frame_age_s,
            lateness_ms=1000 * tick.lateness_s,
            work_ms=1000 * tick.work_s,
        )

    def ended(self, result: FinishedTrial) -> None:
        """Send a trial's result."""
        start = result.start
        self._send(
            TrialResult(
                **self._sender,
                trial=start.trial,
                triangle=start.side,
                outcome=result.outcome,
                seconds=result.seconds,
                start=self._arena.pose(start.place),
                end=self._arena.pose(result.end),
            )
        )
