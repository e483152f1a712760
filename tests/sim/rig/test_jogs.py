"""The virtual board's reading of the G-code in a jog."""

import pytest

from sim.rig.board.jogs import JogRequest, parse_jog

START = (-10.0, -20.0, -3.0)


@pytest.mark.parametrize(
    ("text", "end"),
    [
        ("X-5F600", (-5.0, -20.0, -3.0)),
        ("G21G53G90Y-.5Z+1.F600", (-10.0, -0.5, 1.0)),
        ("G91X-5Z2F600", (-15.0, -20.0, -1.0)),
    ],
)
def test_a_jog_moves_only_the_axes_that_it_names(text, end):
    assert parse_jog(text, START) == JogRequest(end, 600.0)


@pytest.mark.parametrize(("text", "error"), [("XF600", 2), ("G20X1F600", 20), ("A1F600", 20), ("X1", 22), ("X1F0", 22)])
def test_a_bad_jog_gets_grbls_error_number(text, error):
    assert parse_jog(text, START) == error
