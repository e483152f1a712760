"""The first thing to go wrong in a run. From then on, no move is sent."""

import asyncio

from controller.support.clock import Presence
from controller.support.fault import Fault


class Tripwire:
    """Anything may trip it with a fault. It keeps the first, in the future `fault`."""

    def __init__(self) -> None:
        self.fault: asyncio.Future[Fault] = asyncio.get_running_loop().create_future()
        self._presence = Presence()

    def trip(self, fault: Fault) -> None:
        """Record a fault, unless there is one already."""
        if not self.fault.done():
            self.fault.set_result(fault)

    def raise_if_tripped(self) -> None:
        """Raise the recorded fault, if there is one."""
        if self.fault.done():
            raise self.fault.result()

    def notice_absence(self) -> None:
        """Trip if this program has been away. Someone may have taken the still machine for a stopped one."""
        if away_s := self._presence.absence_s():
            self.trip(Fault(f"the controller was paused, or its computer asleep or overloaded, for {away_s:.1f} s"))

    def check_before_moving(self) -> None:
        """Raise the reason why nothing may move now, if there is one."""
        self.notice_absence()
        self.raise_if_tripped()
