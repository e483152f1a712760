"""What every drive must do, in every dialect. These run on a virtual clock."""

import asyncio
import math
import re
from contextlib import asynccontextmanager, closing
from functools import partial

import pytest

from controller.motion.drive import POLL_S, STRIDE_S, Drive
from controller.trials.series import TrialSeries
from protocol.rig.arena import Place
from protocol.support.errors import UserError
from sim.rig.board.dialects import DIALECTS
from tests.support.common import FINDERS, ROOT
from tests.support.toy_drive import ToyBench
from tests.support.virtual_time import FORWARD, TUNED_PLOTTER, Bench, drive, run, survived_at

TOO_OLD_TO_JOG = "grbl-0.9"
BENCHES = {name: partial(Bench, firmware=name) for name in DIALECTS if name != TOO_OLD_TO_JOG} | {"toy": ToyBench}
SPEED_MM_S = 40.0
STEP_MM = SPEED_MM_S * STRIDE_S


@pytest.fixture(params=BENCHES)
def make_bench(request):
    return BENCHES[request.param]


@pytest.fixture
def bench(make_bench):
    """This machine has no switches, so it is ready at once."""
    return make_bench("plotter", settings=TUNED_PLOTTER)


@asynccontextmanager
async def prepared(bench):
    """Take a drive through the steps that come before `home` or `zero`."""
    arena = bench.session(FORWARD).arena
    with closing(bench.open_drive(arena.rig.board)) as machine:
        watching = asyncio.create_task(machine.watch())
        assert await machine.connect(bench.say)
        assert machine.findings(arena) + machine.homing_findings(arena) == []
        await machine.prepare(arena)
        yield machine, watching
        watching.cancel()


async def move_right(machine, track, strides):
    for _ in range(strides):
        track.target = track.target._replace(x_mm=track.target.x_mm + STEP_MM)
        assert machine.send(STRIDE_S)
        await asyncio.sleep(STRIDE_S)


async def settle(machine):
    async with asyncio.timeout(5):
        while not await machine.has_settled():
            pass


def near(place):
    return pytest.approx(tuple(place), abs=0.1)


def test_every_kind_of_drive_is_tested_here():
    async def kinds():
        return {type(make_bench().open_drive(None)) for make_bench in BENCHES.values()}

    assert run(kinds()) == set(Drive.__subclasses__())


def test_nothing_moves_before_the_first_move_and_zero_only_names_the_place(bench):
    async def scenario():
        start = bench.place
        async with prepared(bench) as (machine, _):
            for place in (Place(1.0, 2.0, 3.0), Place(-40.0, 7.0, 90.0)):
                track = await machine.zero(place)
                await settle(machine)
                assert track.place == near(place)
            assert bench.place == start
            assert machine.knows_place
            assert not machine.has_been_moved

    run(scenario())


def test_homing_finds_the_true_place(make_bench):
    async def scenario():
        bench = make_bench("gantry")
        async with prepared(bench) as (machine, _):
            track = await machine.home()
            assert track.place.point == near(bench.place[:2])
            assert machine.has_been_moved
            assert machine.knows_place

    run(scenario())


def test_moves_arrive_and_the_track_says_where_the_machine_was(bench):
    async def scenario():
        async with prepared(bench) as (machine, _):
            start = Place(*bench.place)
            track = await machine.zero(start)
            await move_right(machine, track, 5)
            then = asyncio.get_running_loop().time()
            was_at = Place(*bench.place)
            await move_right(machine, track, 5)
            await settle(machine)
            assert bench.place == near(start._replace(x_mm=start.x_mm + 10 * STEP_MM))
            assert track.place == near(bench.place)
            assert track.place_at(then).x_mm == pytest.approx(was_at.x_mm, abs=SPEED_MM_S * POLL_S / 2)
            assert machine.has_been_moved

    run(scenario())


def test_a_stop_needs_no_polls_and_the_next_move_starts_where_it_ended(bench):
    async def scenario():
        async with prepared(bench) as (machine, watching):
            track = await machine.zero(Place(*bench.place))
            await move_right(machine, track, 5)
            track.target = track.target._replace(x_mm=track.target.x_mm + 3 * STEP_MM)
            assert machine.send(STRIDE_S)
            watching.cancel()
            assert await machine.stop()
            watching = asyncio.create_task(machine.watch())
            assert track.place.x_mm < track.target.x_mm - STEP_MM
            await asyncio.sleep(0.3)
            assert track.place == near(bench.place)
            assert machine.knows_place

            track.target = track.place
            await move_right(machine, track, 1)
            await settle(machine)
            assert bench.place == near(track.target)

    run(scenario())


def test_a_full_queue_drops_moves_and_holds_no_more_than_the_drive_admits(bench):
    async def scenario():
        async with prepared(bench) as (machine, _):
            start = Place(*bench.place)
            track = await machine.zero(start)
            taken = 0
            for _ in range(30):
                track.target = track.target._replace(x_mm=track.target.x_mm + STEP_MM)
                taken += machine.send(STRIDE_S)
            assert 2 <= taken <= machine.coast_s / STRIDE_S
            assert track.target == near(start._replace(x_mm=start.x_mm + taken * STEP_MM))
            await settle(machine)
            assert bench.place == near(track.target)

    run(scenario())


def test_a_silent_machine_trips_the_wire_and_its_stop_gives_up(bench):
    async def scenario():
        async with prepared(bench) as (machine, _):
            track = await machine.zero(Place(*bench.place))
            await move_right(machine, track, 2)
            bench.cut_the_cable()
            async with asyncio.timeout(1):
                fault = await machine.tripwire.fault
            assert "stopped answering" in str(fault)
            async with asyncio.timeout(10):
                assert not await machine.stop()

    run(scenario())


def test_the_toy_takes_a_good_genome_to_the_triangle_through_the_seam_alone():
    bench = ToyBench()
    report = drive(bench, FINDERS[1])
    assert report["reached"] == 1
    left_x, _ = bench.rig.machine.target_x_mm
    assert math.dist(bench.place.point, (left_x, bench.rig.machine.target_y_mm)) < 200
    assert not bench.written


def test_the_toy_is_zeroed_by_hand_stopped_and_remembered_like_any_machine(tmp_path):
    bench = ToyBench("plotter")
    bench.rig_path = tmp_path / "rig.toml"

    async def stop_on_the_way(session):
        await session.locate()
        asyncio.get_running_loop().call_later(1, session.stop, "asked")
        await session.drive_to(Place(300.0, 200.0, 90.0))

    with pytest.raises(UserError) as stop:
        run(bench.session(FORWARD).run(stop_on_the_way))
    assert bench.place.x_mm > 20
    assert survived_at(bench.place) in str(stop.value)
    bench.answers = ["back", "zero"]
    run(bench.session(FORWARD).run(TrialSeries(FORWARD, 1, 1, fixed_side="left", ticks=5).run))
    assert bench.place == near((0, 0, 0))


def test_no_word_of_grbls_is_used_outside_its_folder():
    command_or_state = re.compile(r"\$[$A-Z\d]|\bG\d\d?\b|ALARM|error:\d|\"(Idle|Run|Jog|Hold|Home|Alarm|Door)\"")
    firmware = re.compile("grbl|fluidnc", re.IGNORECASE)
    paths = [path for path in (ROOT / "controller").rglob("*.py") if path.parent.name != "grbl"]
    paths = [path for path in paths if path.parents[1].name != "grbl"]
    assert [path.name for path in paths if firmware.search(path.read_text("utf-8"))] == ["catalogue.py"]
    assert [path.name for path in paths if command_or_state.search(path.read_text("utf-8"))] == []
