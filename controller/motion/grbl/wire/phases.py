"""What we are doing with a board, as one state. There is no I/O here.

The same words from a board mean different things at different times. A banner is welcome after a reset of ours, and a
fault in a trial. A limit switch is meant to be touched in homing. Silence is a fault, except in homing, when Grbl sends
no reports. So a board is always in exactly one phase, which decides what counts as a fault, and only the events in
`_NEXT` change it.

Two facts outlast every phase, and so `Board` keeps them apart: whether anything has moved, and whether steps may have
been lost.
"""

from enum import Enum, auto


class Phase(Enum):
    """What we are doing with the board."""

    WAKING = auto()  # it is booting, or has not come back from a reset
    READY = auto()  # it takes commands and jogs
    HOMING = auto()
    BRAKING = auto()  # we are stopping it
    RESETTING = auto()  # we are stopping it, and it has not come back from a reset

    @property
    def expects_noise(self) -> bool:
        """In these phases a banner, an alarm or a garbled line is no fault."""
        return self in (Phase.WAKING, Phase.RESETTING)

    @property
    def is_polled(self) -> bool:
        """In these phases the regular polls are sent. Waking and stopping send their own."""
        return self in (Phase.READY, Phase.HOMING)

    @property
    def must_answer(self) -> bool:
        """In this phase a board that leaves polls or lines unanswered has failed."""
        return self is Phase.READY

    @property
    def may_touch_switches(self) -> bool:
        """In this phase a limit switch is no fault. A button always is."""
        return self is Phase.HOMING

    @property
    def is_stopping(self) -> bool:
        """In these phases the board may pass through states such as Hold, since we asked for them."""
        return self in (Phase.BRAKING, Phase.RESETTING)

    def after(self, event: "PhaseEvent") -> "Phase":
        """Return the next phase. An event that isn't listed changes nothing, since a stop must never raise."""
        return _NEXT[self].get(event, self)


class PhaseEvent(Enum):
    """Something that may change the phase."""

    RESET_SENT = auto()
    WOKE = auto()
    HOMING_BEGAN = auto()
    HOMING_ENDED = auto()
    STOP_BEGAN = auto()
    STOP_ENDED = auto()  # whether or not the board confirmed it


_NEXT = {
    Phase.WAKING: {
        PhaseEvent.WOKE: Phase.READY,
        PhaseEvent.STOP_BEGAN: Phase.RESETTING,
    },
    Phase.READY: {
        PhaseEvent.RESET_SENT: Phase.WAKING,
        PhaseEvent.HOMING_BEGAN: Phase.HOMING,
        PhaseEvent.STOP_BEGAN: Phase.BRAKING,
    },
    Phase.HOMING: {
        PhaseEvent.RESET_SENT: Phase.WAKING,
        PhaseEvent.HOMING_ENDED: Phase.READY,
        PhaseEvent.STOP_BEGAN: Phase.BRAKING,
    },
    Phase.BRAKING: {
        PhaseEvent.RESET_SENT: Phase.RESETTING,
        PhaseEvent.STOP_ENDED: Phase.READY,
    },
    Phase.RESETTING: {
        PhaseEvent.WOKE: Phase.BRAKING,
        PhaseEvent.STOP_ENDED: Phase.WAKING,
    },
}
