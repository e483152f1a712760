"""The table of a board's phases."""

from functools import reduce

import pytest

from controller.motion.grbl.wire.phases import Phase, PhaseEvent


def after(phase, *events):
    return reduce(Phase.after, events, phase)


@pytest.mark.parametrize("phase", Phase)
def test_a_stop_can_begin_and_end_in_any_phase(phase):
    assert after(phase, PhaseEvent.STOP_BEGAN).is_stopping
    assert not after(phase, PhaseEvent.STOP_BEGAN, PhaseEvent.STOP_ENDED).is_stopping


@pytest.mark.parametrize("phase", Phase)
def test_only_waking_ends_the_noise_that_follows_a_reset(phase):
    reset = after(phase, PhaseEvent.RESET_SENT)
    assert reset.is_stopping == phase.is_stopping
    assert [event for event in PhaseEvent if not after(reset, event).expects_noise] == [PhaseEvent.WOKE]
