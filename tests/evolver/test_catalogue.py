"""A new built-in task needs its class and one line in the catalogue, and nothing else."""

import csv
import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from pydantic import Field

from evolver import api, catalogue
from evolver.core.network_task import NetworkTask, NetworkTaskSettings
from evolver.core.problem import Problem
from evolver.core.validation.rules import exact_rule
from evolver.drawing.section import Section
from evolver.scoring.intervals import Scale
from protocol.genome import Io
from protocol.support.settings import SettingsSection


class Guess(SettingsSection):
    answer: int = Field(40, ge=0, le=100, description="What a genome's first number should be.")


class GuessSettings(NetworkTaskSettings):
    guess: Guess = Field(default_factory=Guess)


class GuessTask(NetworkTask):
    name = "guess"
    settings_type = GuessSettings
    io = Io(inputs=0, outputs=1)

    def problem(self, workers):
        def evaluate(population, trials):
            errors = np.abs(population.genes[:, 0, 0].astype(int) - self.settings.guess.answer)
            return np.repeat(np.float32(1 - errors[:, None] / 100), trials.shape[1], axis=1)

        return Problem(self.species.layout, evaluate, exact_rule, scale=Scale(is_random=False))

    def report_sections(self, genome, workers):
        return [Section("The guess", [f"It guesses {genome.genes[0][0]}, for {self.settings.guess.answer}."])]


@pytest.fixture(autouse=True)
def catalogued(monkeypatch):
    monkeypatch.setattr(catalogue, "BUILT_IN", [*catalogue.BUILT_IN, GuessTask])


def test_it_is_listed_and_its_setting_is_printed_and_checked(evolver, evolver_output):
    assert "guess" in evolver_output("run", "--help")
    assert "first number should be.\nanswer = 40" in evolver_output("defaults", "--task", "guess")
    Path("typo.toml").write_text("task = 'guess'\nguess.anser = 7")
    assert "did you mean 'guess.answer'" in evolver("run", "--config", "typo.toml")[2]


def test_it_evolves_resumes_is_measured_and_gets_its_report(evolver_output):
    Path("my.toml").write_text("task = 'guess'\nseed = 1\nguess.answer = 77\nsearch = {side = 3, islands = 1}")
    assert "Stopped short" in evolver_output("run", "--config", "my.toml", "--out", "run", "--generations", 0)
    assert "Solved" in evolver_output("run", "--resume", "run", "--generations", 5000)
    found = json.loads(evolver_output("evaluate", "run/best.msgpack", "--json"))
    assert (found["task"], found["mean_score"], found["world"]) == ("guess", 1, {"guess.answer": 77})
    evolver_output("report", "run")
    page = Path("run/report.html").read_text()
    assert "<h2>The guess</h2>" in page
    assert "It guesses 77, for 77." in page


def test_it_works_from_python_and_in_an_experiment(evolver_output, monkeypatch):
    assert api.evolve("guess", seed=1, config={"guess": {"answer": 3}}).genome.genes[0][0] == 3
    monkeypatch.setattr("evolver.api.experimenting.local_processes", ThreadPoolExecutor)
    conditions = "low.guess.answer = 10\nhigh.guess.answer = 90"
    Path("plan.toml").write_text(f"repeats = 2\nsettings.task = 'guess'\n[conditions]\n{conditions}")
    evolver_output("experiment", "plan.toml", "--out", "out")
    rows = csv.DictReader(Path("out/results.csv").read_text().splitlines())
    assert [api.load(Path("out", row["file"])).genes[0][0] for row in rows] == [10, 10, 90, 90]
