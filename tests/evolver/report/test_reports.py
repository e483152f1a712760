"""Reports, in real Chromium."""

from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

from evolver.cli import main
from tests.support.browser import LAPTOP, PHONE, chromium, colours, watched_page
from tests.support.common import FINDER_PATHS, FINDERS, ON_WINDOWS, random_genome
from tests.support.virtual_time import Bench

SCRIPT = "<img src=x onerror=alert(1)> $x^{$"


@pytest.fixture
def evolver(evolver_output):
    return evolver_output


@pytest.fixture
def recording(cli):
    """Made before the browser takes this thread's event loop."""
    Bench().record(Path("trip.recording"), FINDERS[0], 2, ticks=12)


@pytest.fixture
def browser():
    with chromium() as started:
        yield started


def opened(browser, path, viewport=LAPTOP):
    page, problems = watched_page(browser, viewport)
    page.goto(Path(path).resolve().as_uri())
    assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
    assert page.evaluate("document.documentElement.scrollWidth") <= viewport["width"]
    assert not problems
    return page, problems


def test_a_genomes_report(evolver, browser):
    spare = random_genome(np.random.default_rng(0)).array[:2]
    Path("twenty.msgpack").write_bytes(FINDERS[1].with_genes(np.vstack([FINDERS[1].array, spare])).pack())
    evolver("report", "twenty.msgpack", "--figures", "figures")
    assert Path("twenty.html").stat().st_size < 3e6
    names = ["network", "pixels", "pins", "activity", "lesions", "blindfold", "failures", "robustness"]
    for name in names:
        for extension, start in (("svg", b"<?xml"), ("png", b"\x89PNG"), ("pdf", b"%PDF")):
            assert Path("figures", f"{name}.{extension}").read_bytes().startswith(start)
    opened(browser, "twenty.html", PHONE)
    page, problems = opened(browser, "twenty.html")
    assert page.locator("img").count() == len(names)
    for label in ("SVG", "PNG", "PDF"):
        with page.expect_download() as download:
            page.get_by_role("link", name=label).first.click()
        assert download.value.path().read_bytes() == Path("figures", f"network.{label.lower()}").read_bytes()

    def pictures():
        return [canvas.evaluate("canvas => canvas.toDataURL()") for canvas in page.locator("canvas").all()]

    assert all(colours(canvas) > 20 for canvas in page.locator("canvas").all())
    first = pictures()
    page.get_by_label("time", exact=True).fill("25")
    expect(page.locator("output")).to_have_text("2.5 s")
    assert all(before != after for before, after in zip(first, pictures(), strict=True))
    page.get_by_role("button", name="Play").click()
    expect(page.locator("output")).not_to_have_text("2.5 s")
    page.get_by_label("trial", exact=True).select_option(index=1)
    expect(page.locator("output")).to_have_text("0.0 s")
    assert not problems


def test_a_runs_report_even_when_it_was_killed(evolver, browser):
    evolver("run", "--task", "pattern", "--generations", 3, "--seed", 1, "--out", "run")
    evolver("report", "run")
    expect(opened(browser, "run/report.html")[0].locator("h2")).to_have_text(
        ["In short", "Evolution", "The network", "Lesions"]
    )
    Path("run/best.msgpack").unlink()
    with Path("run/generations.csv").open("a") as log:
        log.write("4,55")
    evolver("report", "run")
    expect(opened(browser, "run/report.html")[0].locator("h2")).to_have_text(["Evolution"])


def test_an_experiments_report_lists_its_winners_and_keeps_names_as_text(evolver, browser):
    conditions = f"[conditions]\n'{SCRIPT}' = {{}}\nshort = {{ stop.generations = 1 }}"
    settings = "[settings]\nsearch.islands = 2\nstop = { success = 0.3, generations = 400 }"
    Path("plan.toml").write_text(f"title = '{SCRIPT}'\nrepeats = 2\n{settings}\n{conditions}")
    evolver("experiment", "plan.toml", "--workers", 1)
    evolver("report", "experiments/plan")
    page, _ = opened(browser, "experiments/plan/report.html", PHONE)
    expect(page.locator("h1")).to_have_text(SCRIPT)
    winners = page.locator("details", has_text="Each winner")
    expect(winners.locator("tr", has_text=SCRIPT)).to_have_count(2)
    assert page.locator("img").count() == 3  # with the scores, since some runs were cut off


def test_a_recordings_report_and_its_gif(recording, evolver, browser):
    evolver("report", "trip.recording", "--gif", "trip.gif")
    page, _ = opened(browser, "trip.html")
    expect(page.locator("option")).to_have_text(["trial 1: timeout", "trial 2: timeout"])
    with Image.open("trip.gif") as animation:
        assert animation.n_frames == 12


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["absent"], "absent: " if ON_WINDOWS else "No such file"),
        (["."], "neither"),
        (["notes.md"], "not a genome"),
        ([FINDER_PATHS[0], "--out", "notes.md"], "not an unedited report"),
    ],
)
def test_bad_input_gets_one_line_and_loses_nothing(cli, arguments, cause):
    Path("notes.md").write_text("mine")
    code, _, errors = cli(main, "report", *arguments)
    assert (code, errors.count("\n"), cause in errors, Path("notes.md").read_text()) == (1, 1, True, "mine")


def test_a_crayfishs_report(evolver, browser):
    evolver("run", "--task", "crayfish", "--generations", 2, "--seed", 1, "--out", "run")
    evolver("report", "run")
    page, problems = opened(browser, "run/report.html", PHONE)
    assert page.locator("img").count() == 4
    page.get_by_label("time", exact=True).fill("5")
    expect(page.locator("output")).to_contain_text("step 6, ")
    assert all(colours(canvas) > 5 for canvas in page.locator("canvas").all())
    assert not problems
