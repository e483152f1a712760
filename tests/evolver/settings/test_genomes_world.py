"""A genome is measured in the world, and with the code, that it was evolved for."""

import json
import shutil
from pathlib import Path

import msgpack
import pytest

import evolver as api
from controller.cli import main as controller_main
from evolver.core.settings import Settings
from evolver.report import build
from evolver.settings.given_genome import load_subject
from evolver.settings.layers import gather
from protocol.user_code.loading import Source
from tests.support.common import FINDER_PATHS, FINDERS, ROOT, built_genome
from tests.support.virtual_time import Bench, drive

# At a third of the speed, most trials need more than the default 300 ticks.
SLOW = {"robot": {"speed_mm_s": 50}, "trial": {"ticks": 1000}}
SLOW_FINDER = Settings(**SLOW).species.with_genes(FINDERS[1].array)
DIFFERENCE = "This world differs from the default: robot.speed_mm_s = 50.0, trial.ticks = 1000."


def as_version_1(genome, settings):
    """As the first release wrote it: with the world and the code only among the settings in its origin."""
    fields = {key: value for key, value in genome.fields().items() if key not in ("trial", "code", "checksum")}
    return msgpack.packb(fields | {"version": 1, "origin": {"settings": settings}})


@pytest.fixture(params=["version 2", "version 1"])
def slow_genome(request, evolver):
    old = as_version_1(SLOW_FINDER, Settings(**SLOW).model_dump(exclude_none=True))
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


def test_a_descendant_and_a_simplified_genome_keep_the_world(slow_genome, evolver_output, monkeypatch):
    Path("tiny.toml").write_text("search = {side = 3, islands = 1}\nstop.generations = 0")
    assert DIFFERENCE in evolver_output("run", "--from", slow_genome, "--config", "tiny.toml", "--out", "child")
    assert json.loads(evolver_output("evaluate", "child", "--json", "--trials", 500))["success"] > 0.9
    monkeypatch.setattr("evolver.commands.simplify.Simplifier.run", lambda simplifier, tell: simplifier.genome)
    for module in ("commands", "analysis"):
        monkeypatch.setattr(f"evolver.{module}.simplify.CHECK_TRIALS", 1000)
    assert DIFFERENCE in evolver_output("simplify", "child")
    simple = api.load("child/best-simple.msgpack")
    assert (simple.trial_ticks, simple.origin["success"] > 0.9) == (1000, True)


def test_a_report_is_of_the_genomes_own_world(slow_genome, monkeypatch):

    def summary(lab):
        return [build.Section("In short", [f"{lab.settings.trial.ticks} ticks"])]

    monkeypatch.setattr(build, "genome_sections", summary)
    assert build.build_report(slow_genome, None, 1).sections[0].text == ["1000 ticks", DIFFERENCE]


def test_a_genome_that_never_recorded_its_trials_says_so():
    assert "doesn't say which [trial]" in str(api.evaluate(FINDER_PATHS[0], trials=16))


def test_the_controller_allows_a_trial_as_long_as_evolution_did():
    idle = Settings(trial={"ticks": 25}).species.with_genes(built_genome().array)
    assert drive(Bench(), idle)["results"][0]["seconds"] == 2.5


def test_gap_compares_with_the_genomes_own_world_and_hands_back_that_very_genome(evolver_output):
    worlds = {"a": {"trial": {"speed_scale": [0.5, 0.6]}}, "b": {"robot": {"speed_mm_s": 120}}}
    for name, world in worlds.items():
        genome = Settings(**world).species.with_genes(FINDERS[1].array)
        out = evolver_output("gap", Bench().record(Path(f"{name}.recording"), genome, 1), "--out", f"{name}.toml")
        ancestor = api.load(out.split()[-1])
        assert ancestor == genome
        if name == "a":
            assert "75 to 90       OUTSIDE" in out
            assert gather(Path("a.toml"), genome=ancestor).trial.speed_scale == (0.5, 0.6)


@pytest.fixture
def own_network(evolver):
    """A genome with a network of its own, whose file has since been edited."""
    path = Path(shutil.copy(ROOT / "docs" / "examples" / "smooth_gas_net.py", "."))
    settings = gather({"network": {"model": api.load_network(path)}})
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
    assert "smooth_gas_net.py, or something" in load_subject(genome, None).world.notes[-1]


def test_a_network_that_cannot_be_lesioned_gets_no_false_report(evolver):
    text = (ROOT / "docs" / "examples" / "smooth_gas_net.py").read_text()
    Path("heedless.py").write_text(text.replace("if node.fires:", "if True:"))
    genome = gather({"network": {"model": api.load_network("heedless.py")}}).species.with_genes(FINDERS[0].array)
    with pytest.raises(api.UserError, match="must skip a node whose `fires` is false"):
        api.figures(genome)
