"""A board at the far end of a network, on a virtual clock."""

import re

import pytest

from protocol.support.errors import UserError
from tests.support.common import FINDERS
from tests.support.virtual_time import FIRMWARES, FORWARD, RemoteBench, drive, interrupted, jogs, survived_at


@pytest.mark.parametrize("firmware", FIRMWARES)
@pytest.mark.parametrize("delays_s", [(0.02, 0.02), (0.18, 0.0), (0.0, 0.18)])
def test_a_stop_takes_no_longer_than_was_said_and_keeps_the_position(firmware, delays_s):
    for after_mm in (150, 157):
        bench = RemoteBench(delays_s, firmware=firmware)
        error, coast_mm = interrupted(bench, FORWARD, after_mm, lambda session: session.stop("asked"))
        [note] = [line for line in bench.said if "over the network" in line]
        assert coast_mm < 35 + float(note.split()[-3])
        assert survived_at(bench.place) in str(error)
        assert bench.rig.firmware.state == "Idle"


def test_reports_from_before_a_jog_that_is_still_on_its_way_confirm_no_stop():
    bench = RemoteBench((0.18, 0.0))

    def stop_at_the_first_jog(session):
        def write(data):
            if data.startswith(b"$J"):
                session.stop("asked")
            send(data)

        send, bench.write = bench.write, write

    error, _ = interrupted(bench, FORWARD, 1, stop_at_the_first_jog)
    assert len(jogs(bench)) == 1
    x, y = re.search(r"survived: x (\d+) mm, y (\d+) mm", str(error)).groups()
    assert (int(x), int(y)) == pytest.approx(bench.place[:2], abs=0.51)


def test_a_genome_still_reaches_the_triangle():
    assert drive(RemoteBench((0.015, 0.015), firmware="fluidnc"), FINDERS[0], 2)["reached"] == 2


def test_a_slow_network_is_refused():
    bench = RemoteBench((0.12, 0.12))
    with pytest.raises(UserError, match="over the network, and the limit is 200"):
        drive(bench, FORWARD)
    assert not jogs(bench)
