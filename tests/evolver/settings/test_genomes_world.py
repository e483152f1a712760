"""A genome is measured in the world, and with the code, that it was evolved for."""

import json
import shutil
from pathlib import Path

import msgpack
import pytest

import evolver as api
from controller.cli import main as controller_main
from evolver.analysis import simplify
from evolver.report import build
from evolver.runs.genomes import load_in_world
from evolver.settings.layers import task_from
from evolver.tasks.gantry.task import GantryTask
from evolver.tasks.user_file.task import UserTask
from protocol.telemetry.recording import read_recording
from protocol.user_code.loading import Source
from tests.support.common import DATA, FINDER_PATHS, FINDERS, ROOT, built_genome, task_with
from tests.support.recorded import messages_in, record, with_genome
from tests.support.virtual_time import Bench, drive

# At a third of the speed, most trials need more than the default 300 ticks.
SLOW = {"robot": {"speed_mm_s": 50}, "trial": {"ticks": 1000}}
SLOW_FINDER = task_with(**SLOW).species.with_genes(FINDERS[1].array)
DIFFERENCE = "This world differs from the default: robot.speed_mm_s = 50.0, trial.ticks = 1000."


def as_version_1(genome, settings):
    """As the first release wrote it: with the world and the code only among the settings in its origin."""
    fields = {key: value for key, value in genome.fields().items() if key not in ("trial", "code", "checksum")}
    return msgpack.packb(fields | {"version": 1, "origin": {"settings": settings}})


@pytest.fixture(params=["version 2", "version 1"])
def slow_genome(request, evolver):
    old = as_version_1(SLOW_FINDER, task_with(**SLOW).settings.model_dump(exclude_none=True))
    Path("slow.msgpack").write_bytes(SLOW_FINDER.pack() if request.param == "version 2" else old)
    return "slow.msgpack"


def test_evaluate_uses_the_genomes_own_world_and_names_it(slow_genome):
    found = api.evaluate(slow_genome, trials=2000)
    assert found.successes == api.evaluate(FINDERS[1], trials=2000, config=SLOW).successes > 1800
    assert found.world == {"robot.speed_mm_s": 50, "trial.ticks": 1000}
    assert str(found).endswith(DIFFERENCE)
    hurried = api.evaluate(slow_genome, trials=2000, config={"trial": {"ticks": 300}})
    assert hurried.success < 0.6
    assert "evolved for another, with trial.ticks = 1000." in str(hurried)


def test_a_descendant_keeps_the_world(slow_genome, evolver_output):
    Path("tiny.toml").write_text("search = {side = 3, islands = 1}\nstop.generations = 0")
    out = evolver_output("run", "--from", slow_genome, "--config", "tiny.toml", "--out", "child")
    assert task_from(Path("child/settings.toml")).settings.trial.ticks == 1000
    assert DIFFERENCE in out
    assert json.loads(evolver_output("evaluate", "child", "--json", "--trials", 500))["success"] > 0.9


def test_simplify_measures_in_the_genomes_own_world_and_keeps_it(slow_genome, evolver_output, monkeypatch):
    monkeypatch.setattr("evolver.commands.simplify.Simplifier.run", lambda simplifier, tell: simplifier.genome)
    monkeypatch.setattr(simplify, "FAST_EFFORT", simplify.FAST_EFFORT._replace(check=1000))
    out = evolver_output("simplify", slow_genome)
    simple = api.load("slow-simple.msgpack")
    assert simple.origin["success"] > 0.9
    assert (simple.trial_ticks, DIFFERENCE in out) == (1000, True)


def test_evaluate_takes_a_runs_folder(evolver_output):
    folder = DATA / "stored" / "gantry-run"
    of_file = evolver_output("evaluate", folder / "best.msgpack", "--trials", 16)
    assert evolver_output("evaluate", folder, "--trials", 16) == of_file


@pytest.fixture
def summary_of(monkeypatch):
    """The text that opens a genome's report. The analyses, which take seconds, only tell the length of a trial."""

    def sections(task, genome, workers):
        return [build.Section("In short", [f"{task.lab(genome, workers).rules[0].ticks} ticks"])]

    for task_type in (UserTask, GantryTask):
        monkeypatch.setattr(task_type, "report_sections", sections)
    return lambda genome: build.build_report(genome, None, 1).sections[0].text


def test_a_report_is_of_the_genomes_own_world(slow_genome, summary_of):
    assert summary_of(slow_genome) == ["1000 ticks", DIFFERENCE]


def test_a_genome_that_never_recorded_its_trials_says_so():
    assert "doesn't say which [trial]" in str(api.evaluate(FINDER_PATHS[0], trials=16))


def test_the_controller_allows_a_trial_as_long_as_evolution_did():
    idle = task_with(trial={"ticks": 25}).species.with_genes(built_genome().array)
    assert drive(Bench(), idle)["results"][0]["seconds"] == 2.5


def test_gap_compares_with_the_genomes_own_world(evolver_output):
    genome = task_with(trial={"speed_scale": [0.5, 0.6]}).species.with_genes(FINDERS[1].array)
    out = evolver_output("gap", Bench().record(Path("a.recording"), genome, 1))
    assert "75 to 90       OUTSIDE" in out
    assert task_from(Path("gap.toml"), genome=api.load(out.split()[-1])).settings.trial.speed_scale == (0.5, 0.6)


def test_gap_hands_back_that_very_genome_and_not_one_with_equal_genes(evolver_output):
    for speed in (150, 120):
        genome = task_with(robot={"speed_mm_s": speed}).species.with_genes(FINDERS[1].array)
        out = evolver_output("gap", Bench().record(Path(f"{speed}.recording"), genome, 1), "--out", f"{speed}.toml")
        ancestor = api.load(out.split()[-1])
        assert ancestor.robot.speed_mm_s == speed
        assert ancestor == genome


def double_the_speed(path):
    """Flip the one bit that turns the first 50 mm/s in a file into 100."""
    key, data = msgpack.packb("speed_mm_s"), path.read_bytes()
    assert key + msgpack.packb(50.0) in data
    path.write_bytes(data.replace(key + msgpack.packb(50.0), key + msgpack.packb(100.0), 1))
    return path


def test_a_flipped_bit_in_a_recorded_speed_is_not_believed(tmp_path):
    messages = with_genome(messages_in(DATA / "stored" / "trial.recording"), **SLOW_FINDER.fields())
    recording, warnings = double_the_speed(record(tmp_path / "a.recording", messages)), []
    setups = [message for message in read_recording(recording, warnings.append) if message.type == "genome"]
    assert (len(setups), bool(warnings)) == (0, True)


def test_a_flipped_bit_in_a_genomes_speed_is_refused(tmp_path):
    (tmp_path / "a.msgpack").write_bytes(SLOW_FINDER.pack())
    with pytest.raises(api.UserError, match="checksum"):
        api.load(double_the_speed(tmp_path / "a.msgpack"))


@pytest.fixture
def own_network(evolver):
    """A genome with a network of its own, whose file has since been edited."""
    path = Path(shutil.copy(ROOT / "docs" / "examples" / "smooth_gas_net.py", "."))
    settings = task_from({"network": {"model": api.load_network(path)}})
    genome = settings.species.with_genes(FINDERS[0].array)
    Path("new.msgpack").write_bytes(genome.pack())

    Path("old.msgpack").write_bytes(as_version_1(genome, {"code": [Source.read(path).digest]}))
    for name in ("new.msgpack", "old.msgpack"):
        api.Brain(api.load(name))
    path.write_text(path.read_text().replace("4.0 * gas_1", "9.0 * gas_1"))
    return path


@pytest.mark.parametrize("genome", ["new.msgpack", "old.msgpack"])
def test_an_edited_network_drives_nothing_and_is_named(cli, own_network, genome):

    code, _, errors = cli(controller_main, "--genome", genome, "--network", own_network)
    assert (code, "smooth_gas_net.py, or something that it reads, has been edited" in errors) == (1, True)
    with pytest.raises(api.UserError, match="has been edited"):
        api.Brain(api.load(genome))
    assert "smooth_gas_net.py, or something" in load_in_world(genome, None).world.notes[-1]


def test_a_report_names_an_edited_network(own_network, summary_of):
    api.load_network(own_network)
    assert "smooth_gas_net.py, or something that it reads, has been edited" in summary_of("new.msgpack")[-1]


def test_a_report_names_an_edited_task(evolver, summary_of):
    text = (DATA / "stored" / "thermostat_task.py").read_text()
    Path("thermostat_task.py").write_text(text.replace("WANTED = 20.0", "WANTED = 90.0"))
    api.load_task("thermostat_task.py")
    genome = DATA / "stored" / "thermostat-run" / "best.msgpack"
    assert "thermostat_task.py, or something that it reads, has been edited" in summary_of(genome)[-1]


def test_a_network_that_cannot_be_lesioned_gets_no_false_report(evolver):
    text = (ROOT / "docs" / "examples" / "smooth_gas_net.py").read_text()
    Path("heedless.py").write_text(text.replace("if node.fires:", "if True:"))
    genome = task_from({"network": {"model": api.load_network("heedless.py")}}).species.with_genes(FINDERS[0].array)
    with pytest.raises(api.UserError, match="must skip a node whose `fires` is false"):
        api.figures(genome)
