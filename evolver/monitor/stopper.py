"""Repeat each Stop until its robot confirms it, and see that it ends no other run."""

import asyncio
from contextlib import suppress
from typing import Self

from evolver.monitor.noticeboard import Noticeboard
from evolver.monitor.robot import CONFIRM_S, RobotCard, StopRequest
from protocol.system import loops
from protocol.telemetry.link import Link
from protocol.telemetry.messages import pack_stop, stop_topic

ROUND_S = 0.05  # between one look at the board and the next
REPEAT_S = 0.5  # between one sending of a stop and the next
OFFLINE_REPEAT_S = 2.0
AWAY_S = 1.0  # a round that comes this late shows that the monitor has hung


class Stopper:
    """A stopper sends the stops that the board has noted, for as long as its `async with` block lasts."""

    def __init__(self, board: Noticeboard, link: Link) -> None:
        self._board = board
        self._link = link
        self._last_round_at = loops.now()
        self._up_to_date_from = self._last_round_at  # what was heard before this may be out of date

    async def __aenter__(self) -> Self:
        self._task = asyncio.create_task(self._run())
        return self

    async def __aexit__(self, *_: object) -> None:
        """Give a stop that was pressed just before quitting its time to arrive."""
        with suppress(TimeoutError):
            async with asyncio.timeout(CONFIRM_S):
                while any(robot.stop_state == "stopping" for robot in self._board.robots()):
                    await asyncio.sleep(ROUND_S)
        self._task.cancel()

    def unconfirmed(self) -> list[RobotCard]:
        """Return the runs that were asked to stop, and are not known to be at rest."""
        return [robot for robot in self._board.robots() if robot.is_stop_unconfirmed]

    async def _run(self) -> None:
        while True:
            self.send_due()
            await asyncio.sleep(ROUND_S)

    def send_due(self) -> None:
        """Send each unconfirmed stop whose turn has come."""
        now = loops.now()
        was_away = now - self._last_round_at > AWAY_S
        self._last_round_at = now
        if was_away:
            self._up_to_date_from = now + AWAY_S  # the messages that waited are read first
        if not self._link.connected:
            self._up_to_date_from = max(self._up_to_date_from, now)
            return
        robots = self._board.robots()
        for robot in robots:
            if not robot.stop or robot.has_ended:
                continue
            repeat_s = REPEAT_S if robot.is_online else OFFLINE_REPEAT_S
            if now - robot.stop.sent_to_session_at >= repeat_s:
                robot.stop.sent_to_session_at = now
                self._link.send_now(stop_topic(robot.name, robot.session), pack_stop(robot.session))
            namesakes = [other for other in robots if other.name == robot.name and other is not robot]
            if now - robot.stop.sent_to_name_at >= REPEAT_S and self._is_due_by_name(robot, robot.stop, namesakes):
                robot.stop.sent_to_name_at = now
                self._link.send_now(stop_topic(robot.name), pack_stop(robot.session))

    def _is_due_by_name(self, robot: RobotCard, stop: StopRequest, namesakes: list[RobotCard]) -> bool:
        """Say whether to use the name's topic too. Early controllers have no other, and obey any stop on it."""
        if _has_own_topic(robot):
            # A broker's access list can drop what is sent to the run's own topic, without a word.
            running = [other for other in namesakes if other.status and not other.has_ended]
            if not stop.is_overdue or not all(_has_own_topic(other) for other in running):
                return False
        # Each one answers a fresh sign of life, so that none goes out once a later run has taken the name.
        starts = [other.first_heard_at for other in namesakes]
        return robot.alive_at > max(stop.sent_to_name_at, self._up_to_date_from, *starts)


def _has_own_topic(robot: RobotCard) -> bool:
    return robot.status is not None and robot.status.stop_by == "session"
