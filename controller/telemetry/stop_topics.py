"""Which MQTT messages tell this run to stop."""

from collections.abc import Collection

from protocol.telemetry.messages import StopBy, session_to_stop, stop_topic


class StopTopics:
    """A run has a stop topic of its own, and shares another with every run of its name."""

    def __init__(self, name: str, session: str) -> None:
        self._session = session
        self._own = stop_topic(name, session)
        self._shared = stop_topic(name)
        self._left_over: bytes | None = None  # what the shared topic had retained before this run
        self.both = (self._shared, self._own)

    def most_exact(self, refused: Collection[str]) -> StopBy:
        """Say how the run can be stopped, given the topics that the broker won't let it read."""
        if self._own not in refused:
            return "session"
        return "nothing" if self._shared in refused else "name"

    def means_stop(self, topic: str, payload: bytes, retained: bool, *, is_first_connection: bool) -> bool:
        """Judge one message. Some brokers also send topics that nobody asked for."""
        if topic == self._own:
            return True
        if topic != self._shared or session_to_stop(payload) not in (None, self._session):
            return False
        if not retained:
            return True
        if is_first_connection:
            self._left_over = payload
        # A retained stop that was not there at first was sent while the link was down.
        return payload != self._left_over
