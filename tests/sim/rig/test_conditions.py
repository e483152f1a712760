"""Rigs under poor conditions: their options, their rig files, their walls, and the bench that tests drive them on."""

import asyncio
import math
import random
from dataclasses import replace

import click
import numpy as np
import pytest

from controller.vision.retina import BRIGHTEST, Retina
from protocol.rig.rig_file import CameraSettings
from sim.rig import cli
from sim.rig.board.carriage import Carriage
from sim.rig.conditions import CHEAP_WEBCAM, Lighting, Workmanship
from sim.rig.machine import MACHINES
from sim.rig.render import Renderer
from sim.rig.rig import VirtualRig
from sim.rig.server import FRAME_S
from tests.support.common import FINDERS
from tests.support.rooms import ROWS, random_room, shows_its_targets
from tests.support.virtual_time import TUNED_PLOTTER, Bench, drive, run


def machine_for(words):
    options = cli.virtual_rig.make_context("virtual-rig", words.split()).params
    return cli._build_machine(options["machine"], TUNED_PLOTTER, options)


@pytest.mark.parametrize(
    ("words", "row"),
    [
        ("", "spotlit-box"),
        ("--realistic", "everything"),
        ("--webcam --window --uneven-light --careless --auto-exposure", "everything-auto-exposure"),
        ("--realistic --lens-offset 0 15", "everything-lens-ahead"),
        ("--webcam --cupboard", "room-webcam-cupboard"),
        ("--walls 0.06 --table 0.06 --rolling-shutter 0.025", "rolling-shutter"),
        ("--webcam --walls 0.06 --table-light 2.5", "webcam-bright-table"),
    ],
)
def test_options_give_the_named_conditions(words, row):
    assert machine_for(f"--machine plotter {words}") == ROWS[row]


def test_a_flaw_can_be_left_out_of_the_webcam():
    assert machine_for("--webcam --distortion 0").webcam == replace(CHEAP_WEBCAM, distortion=0.0)


def test_the_gantry_gets_a_card_that_holds_its_targets():
    assert shows_its_targets(machine_for("--realistic"))
    assert not shows_its_targets(machine_for("--realistic --card 594 420"))


@pytest.mark.parametrize("words", ["--gamma 0", "--gamma nan", "--lens nan", "--lens-offset 0 nan", "--blur -1"])
def test_an_impossible_condition_is_refused(words):
    with pytest.raises(click.UsageError):
        machine_for(words)


def test_a_lens_ahead_of_the_axis_hits_the_wall():
    machine = replace(MACHINES["plotter"], start=(200.0, 390.0, 0.0), build=Workmanship(lens_offset_mm=(0.0, 20.0)))
    carriage = Carriage(machine)
    assert not carriage.step((0, 80 * 11, 0))
    assert carriage.step((0, 80 * 3, 0))
    assert carriage.position[1] == 402
    assert Renderer(machine, seed=0).frame(111.0, 402.0, 0.0).min() > 150


@pytest.mark.parametrize("roll_deg", [0.0, 30.0, 176.0])
@pytest.mark.parametrize("name", MACHINES)
def test_the_rig_file_reads_paper_as_white_and_card_as_dark(name, roll_deg):
    machine = machine_for(f"--machine {name} --webcam --room --uneven-light --auto-exposure --roll {roll_deg}")
    rig = VirtualRig(machine, {}, seed=0)
    base, _ = machine.target_mm
    # From here, the dim rectangle fills the right of the view's middle row, and is about 11 pixels high.
    place = (machine.target_x_mm[1] - base / 2, machine.target_y_mm - 6 * base, 0.0)
    frame = rig.frame(place, FRAME_S)
    camera = CameraSettings(**rig.rig_file("port", "url")["camera"])
    paper = [(16, 22), (23, 22), (16, 27), (23, 27)]
    card = [(20, 17), (12, 24), (20, 31)]
    values = Retina(camera, 39.0, paper + card, frame).read(frame, math.pi / 2)
    assert values[: len(paper)] == [BRIGHTEST] * len(paper)
    assert max(values[len(paper) :]) < 0.7


def test_a_frame_is_the_same_whenever_it_is_drawn():
    machine = replace(ROWS["everything-auto-exposure"], light=Lighting(spotlights=1.0))
    places = [(200.0, 200.0, 4.0 * step) for step in range(15)]
    eager = VirtualRig(machine, {}, seed=0)
    frames = [eager.frame(place, FRAME_S) for place in places]
    lazy = VirtualRig(machine, {}, seed=0)
    latent_images = [lazy.expose(place, FRAME_S) for place in places]
    lazy.renderer.triangle_side = "right"
    for index in (12, 3):
        assert np.array_equal(latent_images[index].pixels, frames[index])


def test_the_bench_draws_only_what_the_controller_reads():
    bench = Bench(ROWS["everything"])
    drawn = []
    draw = bench.rig.renderer.frame
    bench.rig.renderer.frame = lambda *arguments: drawn.append(arguments) or draw(*arguments)
    drive(bench, FINDERS[0], ticks=20)
    assert 20 <= len(drawn) <= 23


def test_a_frame_that_is_drawn_late_still_shows_the_past():
    bench = Bench(ROWS["dark-box"], start=(111.0, 300.0, 0.0), camera_delay_s=0.2)
    bench.session(FINDERS[0])

    async def paper_seen_after_a_swap():
        bench.start_camera()
        await asyncio.sleep(1)
        bench.rig.renderer.triangle_side = "right"
        areas = []
        for wait_s in (0.15, 0.1):
            await asyncio.sleep(wait_s)
            areas.append(np.count_nonzero(bench.frame.image > 128))
        return areas

    triangle, rectangle = run(paper_seen_after_a_swap())
    assert rectangle / triangle == pytest.approx(2, rel=0.05)


def test_random_rooms_vary_and_repeat():
    rng = random.Random(0)
    machines = [random_room(rng) for _ in range(15)]
    assert random_room(random.Random(0)) == machines[0]
    assert {machine.mirror for machine in machines} == {False, True}
    assert {machine.auto_exposure is None for machine in machines} == {False, True}


@pytest.mark.parametrize("brightness", [0.02, 30.0])
def test_targets_that_are_too_dim_or_washed_out_are_not_seen(brightness):
    assert not shows_its_targets(replace(ROWS["room-webcam"], light=Lighting(brightness=brightness)))
