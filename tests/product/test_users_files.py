"""No command replaces a file of the user's, and one that is refused changes nothing."""

import shutil
from pathlib import Path
from typing import NamedTuple

import pytest
from matplotlib.figure import Figure

import evolver as api
from controller import cli as controller_cli
from controller.calibration.result import Calibration
from evolver import cli as evolver_cli
from evolver.drawing.canvas import Picture
from evolver.drawing.section import Section
from evolver.experiments.continuing import manifest_for
from evolver.experiments.plan import load_plan
from evolver.experiments.store import Store
from evolver.report.page import Report
from sim.rig import cli as rig_cli
from tests.support.common import DATA, FINDER_PATHS, FINDERS, OSCILLATOR, ROOT
from tests.support.virtual_time import Bench

MINE = b"A week of my work.\n"
MAINS = {"evolver": evolver_cli.main, "controller": controller_cli.main, "virtual-rig": rig_cli.main}
TINY = {"task": "pattern", "search": {"side": 3, "islands": 1}, "stop": {"generations": 1}}
RUN_FILES = ("best.msgpack", "settings.toml", "versions.json", "generations.csv", "checkpoint.msgpack")
HIDDEN = (".notes.draft", ".lock", ".gitignore")


class Writer(NamedTuple):
    name: str  # of the command, or of the API's function
    call: object  # the command's other words, or a function
    paths: list[str]  # all that it writes to, and those that it might take for its own


def within(folder, *names):
    return [f"{folder}/{name}" for name in names]


EXPERIMENT_FILES = within("experiment", "experiment.json", "results.csv", "results.md", "solved.csv", *HIDDEN)
WRITERS = [
    Writer("evolver run", "--config tiny.toml", ["best.msgpack", "runs"]),
    Writer("evolver run", "--config tiny.toml --out new", ["new", *within("new", *RUN_FILES, *HIDDEN)]),
    Writer("evolver run", "--resume crayfish-run --generations 3", within("crayfish-run", *RUN_FILES, *HIDDEN)),
    Writer("evolver report", "oscillator.msgpack", ["oscillator.html"]),
    Writer("evolver report", "gantry-run --gif a.gif", ["gantry-run/report.html", "a.gif"]),
    Writer("evolver report", "oscillator.msgpack --figures figures", ["figures", "figures/network.png"]),
    Writer("evolver simplify", "oscillator.msgpack", ["oscillator-simple.msgpack"]),
    Writer("evolver experiment", "experiment.toml --out experiment", EXPERIMENT_FILES),
    Writer("evolver experiment", "experiment.toml", ["experiments/experiment/experiment.json", "experiments"]),
    Writer("evolver monitor", "--port 0 --broker-port 0 --out new.recording", ["new.recording"]),
    Writer("evolver gap", "rig.recording", ["gap.toml", f"genome-{FINDERS[1].id}.msgpack"]),
    Writer("evolver export", "trial.recording", ["trial-csv", *within("trial-csv", "ticks-1.csv", *HIDDEN)]),
    Writer("evolver export", "oscillator.msgpack", ["brain.h"]),
    Writer("controller", f"--genome {FINDER_PATHS[0]} --rig plotter.toml --record new.recording", ["new.recording"]),
    Writer("controller", f"--genome {FINDER_PATHS[0]} --rig plotter.toml", ["plotter-position.json"]),
    Writer("controller init", "--rig new.toml", ["new.toml"]),
    Writer("controller jog", "--rig plotter.toml", ["plotter-position.json"]),
    Writer("controller targets", "--rig plotter.toml", ["targets.html"]),
    Writer("controller calibrate", "--rig rig.toml", ["rig-view.png"]),
    Writer("virtual-rig", "--write-rig new.toml", ["new.toml"]),
    Writer("save", lambda: api.save(OSCILLATOR, "new.msgpack"), ["new.msgpack"]),
    Writer("export", lambda: api.export(OSCILLATOR, "brain.py"), ["brain.py"]),
    Writer("evolve", lambda: api.evolve(config=TINY, out="new"), within("new", *RUN_FILES, *HIDDEN)),
    Writer("experiment", lambda: api.experiment("experiment.toml", out="experiment"), EXPERIMENT_FILES),
    Writer("figures", lambda: Picture("", "", Figure()).save("new.png"), ["new.png"]),
]
WRITE_NO_FILE = {"evolver evaluate", "evolver defaults", "evolver replay", "controller check", "controller set"}
WRITE_NO_FILE |= {"controller look"}
WRITE_NO_FILE |= {"Brain", "UserError", "evaluate", "load", "load_network", "load_task", "uniform"}


@pytest.fixture(scope="module")
def template(tmp_path_factory):
    folder = shutil.copytree(DATA / "stored", tmp_path_factory.mktemp("files") / "work")
    shutil.copy(DATA / "oscillator.msgpack", folder)
    (folder / "tiny.toml").write_text("task = 'pattern'\nsearch = {side = 3, islands = 1}\nstop.generations = 1")
    example = (ROOT / "deploy" / "rig.toml").read_text()
    (folder / "plotter.toml").write_text(example.replace("/dev/gantry", "/dev/ptmx").replace("/dev/video0", "absent"))
    Bench().record(folder / "rig.recording", FINDERS[1], 2)
    return folder


@pytest.fixture
def run(cli, template, monkeypatch):
    """Type a command in a folder of stored files. Reports get one blank figure, since drawing takes seconds."""
    report = Report("", [Section("", pictures=[Picture("network", "", Figure())])])
    monkeypatch.setattr("evolver.commands.report.build_report", lambda *_: report)
    shutil.copytree(template, ".", dirs_exist_ok=True)
    return lambda line: cli(MAINS[line.split()[0]], *line.split()[1:])


def snapshot():
    return {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}


def test_the_table_has_every_command_and_every_function():
    names = {"controller", "virtual-rig", *api.__all__}
    names |= {f"evolver {name}" for name in evolver_cli.evolver.commands}
    names |= {f"controller {name}" for name in controller_cli.controller.commands}
    assert {writer.name for writer in WRITERS} | WRITE_NO_FILE == names


def skip_the_survey(monkeypatch):
    async def nothing(*_):
        pass

    monkeypatch.setattr("controller.commands.calibrate.Session.run", nothing)
    monkeypatch.setattr("controller.commands.calibrate.work_out", lambda *_: Calibration({}, [], b"a picture"))


@pytest.mark.parametrize(
    ("writer", "path"),
    [pytest.param(writer, path, id=f"{writer.name}: {path}") for writer in WRITERS for path in writer.paths],
)
def test_a_file_of_the_users_survives(run, monkeypatch, writer, path):
    if writer.name == "controller calibrate":
        skip_the_survey(monkeypatch)
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(MINE)
    before = snapshot()
    if callable(writer.call):
        try:
            writer.call()
            refusal = said = ""
        except api.UserError as error:
            refusal = said = str(error)
    else:
        code, said, errors = run(f"{writer.name} {writer.call}")
        refusal = errors if code else ""
    if refusal:
        assert path.parts[0] in refusal  # and not some other mistake
        assert snapshot() == before
    elif MINE not in path.read_bytes():  # a log is added to
        kept = path.with_stem(f"{path.stem}-kept")
        assert kept.read_bytes() == MINE
        assert callable(writer.call) or str(kept.name) in said


@pytest.mark.parametrize(
    ("line", "path"),
    [
        ("evolver gap rig.recording", "gap.toml"),
        ("controller targets --rig plotter.toml", "targets.html"),
        ("evolver report oscillator.msgpack", "oscillator.html"),
    ],
)
def test_output_is_written_again_until_it_is_edited(run, line, path):
    assert (run(line)[0], run(line)[0]) == (0, 0)
    edited = Path(path).read_bytes() + b"\n# my own change\n"
    Path(path).write_bytes(edited)
    assert (run(line)[0], Path(path).read_bytes()) == (1, edited)


def test_a_real_gif_of_the_users_survives(run, monkeypatch):
    report = Report("", [Section("", replay={"panels": {}})])
    monkeypatch.setattr("evolver.commands.report.build_report", lambda *_: report)
    monkeypatch.setattr("evolver.commands.report.animate", lambda replay: b"GIF89a, of a replay")
    mine = Path(shutil.copy(ROOT / "docs" / "replay.gif", "holiday.gif")).read_bytes()
    code, _, errors = run("evolver report gantry-run --gif holiday.gif")
    assert Path("holiday.gif").read_bytes() == mine
    assert (code, "holiday.gif" in errors) == (1, True)


def test_one_kind_of_output_never_replaces_another(run):
    run("evolver run --config tiny.toml --out new")
    assert "not an unedited report" in run("evolver report new --out new/best.msgpack")[2]


def test_save_replaces_its_own_genome_and_keeps_any_other(run):
    api.save(FINDERS[0], "oscillator.msgpack")
    api.save(FINDERS[1], "oscillator.msgpack")
    kept = {path.name: api.load(path).id for path in Path().glob("oscillator*")}
    assert kept == {"oscillator.msgpack": FINDERS[1].id, "oscillator-kept.msgpack": OSCILLATOR.id}


def test_two_simplifications_for_one_name_both_survive(run, monkeypatch):
    def other_command_finishes_first(simplifier, tell):
        Path("simple.msgpack").write_bytes(MINE)
        return simplifier.genome

    monkeypatch.setattr("evolver.commands.simplify.Simplifier.run", other_command_finishes_first)
    out = run("evolver simplify oscillator.msgpack --out simple.msgpack")[1]
    assert Path("simple.msgpack").read_bytes() == MINE
    assert ("Saved simple-2.msgpack" in out, api.load("simple-2.msgpack").id) == (True, OSCILLATOR.id)


def refuses(run, line, cause):
    before = snapshot()
    code, _, errors = run(line)
    assert snapshot() == before
    assert (code, errors.count("\n")) == (1, 1)
    assert cause in errors
    return errors


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--task pattern", "its task is 'gantry'"),
        ("--task pattern --generations 9", "its task is 'gantry'"),
        ("--generations 1", "has reached generation 2"),
    ],
)
def test_a_refused_resume_changes_nothing(run, options, cause):
    refuses(run, f"evolver run --resume gantry-run {options}", cause)


def test_resuming_a_solved_run_leaves_its_settings_and_extending_one_keeps_their_comments(run):
    Path("easy.toml").write_text("task = 'pattern'\nseed = 1\npattern = {on = 1, off = 1}\nstop.generations = 900")
    assert "Solved" in run("evolver run --config easy.toml --out easy")[1]
    before = snapshot()
    assert run("evolver run --resume easy --generations 1000")[0] == 0
    assert snapshot() == before
    settings = Path("crayfish-run/settings.toml")
    settings.write_text(text := f"# For Tuesday's lecture.\n{settings.read_text()}")
    run("evolver run --resume crayfish-run --generations 3")
    assert settings.read_text() == text.replace("generations = 2", "generations = 3")


@pytest.mark.parametrize("damage", [lambda path: path.write_bytes(b"junk"), Path.unlink], ids=["bad", "gone"])
def test_without_a_checkpoint_a_run_keeps_its_genome_and_log_and_the_advice_works(run, damage):
    folder = shutil.copytree("gantry-run", Path("runs/first"))  # from here, a run also refreshes ./best.msgpack
    for path in (folder / "best.msgpack", "best.msgpack"):
        shutil.copy(FINDER_PATHS[0], path)
    damage(folder / "checkpoint.msgpack")
    advice = refuses(run, "evolver run --resume runs/first", f"--from {Path('runs/first/best.msgpack')}")
    assert run(advice[advice.index("evolver run") :])[0] == 0


def test_a_run_that_is_refused_after_its_folder_was_made_leaves_none(run, monkeypatch):
    def refuse(*_):
        raise api.UserError("this can't be compiled")

    monkeypatch.setattr("evolver.core.evolution.Evolution.advance", refuse)
    Path("runs").mkdir()
    for options in ("", "--out new"):
        refuses(run, f"evolver run --config tiny.toml {options}", "compiled")


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [('"no gas" =', "other =", "holds runs of 'no gas'"), ("repeats", "title = 'B'\nrepeats", None)],
)
def test_a_second_plan_of_the_same_name_replaces_no_result(run, old, new, cause):
    # The first plan's runs must pass for today's: those of other code, or other defaults, are refused for that alone.
    first = load_plan(Path("experiment.toml"), None)
    Path("experiments/experiment").mkdir(parents=True)
    store = Store(Path("experiments/experiment"))
    store.save_manifest(manifest_for(store, first, first.tasks("experiment.toml")))
    shutil.copytree("experiment", "experiments/experiment", ignore=lambda *_: ["experiment.json"], dirs_exist_ok=True)
    Path("other").mkdir()
    more = "" if cause else "\nmore = {}"
    Path("other/experiment.toml").write_text(Path("experiment.toml").read_text().replace(old, new) + more)
    refuses(run, "evolver experiment other/experiment.toml", cause or "holds another experiment")
