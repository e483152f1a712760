"""generations.csv: what its columns hold, and what survives when it is edited or comes from an older release."""

import csv
import shutil
from pathlib import Path

import numpy as np
import pytest

from evolver import evolve, figures, load
from evolver.report.of_run import learning_section
from evolver.runs.folder import RunFolder
from evolver.runs.log.generation_log import GenerationLog
from tests.support.common import DATA

STORED = DATA / "stored"


@pytest.fixture
def resume(evolver_output):
    shutil.copytree(STORED, ".", dirs_exist_ok=True)
    return lambda folder, generations: evolver_output("run", "--resume", folder, "--generations", generations)


def rows(folder):
    return list(csv.DictReader(Path(folder, "generations.csv").read_text("utf-8-sig").splitlines()))


def curves(picture):
    return {line.get_label(): line.get_ydata() for line in picture.figure.axes[0].lines}


EDITS = {
    "CRLF": lambda text: text.replace("\n", "\r\n").encode(),
    "a byte order mark": lambda text: text.encode("utf-8-sig"),
    "a column": lambda text: ("note," + text.replace("\n", '\n"good, so far",', 3)).encode(),
    "notes above and below": lambda text: f'my run\n{text}"é, see above\n'.encode("cp1252"),
    "semicolons": lambda text: text.replace(",", ";").replace(".", ",").encode(),
    "UTF-16 and tabs": lambda text: text.replace(",", "\t").encode("utf-16"),
    "no last newline": lambda text: text.rstrip().encode(),
}


@pytest.mark.parametrize("edit", EDITS.values(), ids=EDITS)
def test_a_log_that_was_saved_again_loses_nothing(resume, edit):
    shutil.copytree("crayfish-run", "plain")
    path = Path("crayfish-run/generations.csv")
    path.write_bytes(edited := edit(path.read_text()))
    resume("crayfish-run", 3)
    assert path.read_bytes().startswith(edited)
    resume("plain", 3)
    ours, plain = (GenerationLog(Path(name, path.name), False, None).read() for name in ("crayfish-run", "plain"))
    assert (ours["generation"], ours["mean_fitness"]) == ([0, 1, 2, 3], plain["mean_fitness"])
    assert list(curves(learning_section(RunFolder(path.parent)).pictures[0])["mean score"]) == plain["mean_fitness"]


def entries(*generations, seconds=1.5):
    return {number: {"generation": number, "mean_fitness": number / 4, "seconds": seconds} for number in generations}


def test_generations_that_are_redone_keep_their_notes(tmp_path):
    path = tmp_path / "log.csv"
    path.write_text('generation,mean_fitness,seconds,note\n0,0.0,1,\n1,0.3,2,"two\nlines"\n2,odd,3,\n')
    GenerationLog(path, False, None).add(entries(1, 2, 3))
    assert path.read_text().partition("\n")[2] == '0,0.0,1,\n1,0.25,1.5,"two\nlines"\n2,odd,1.5,\n3,0.75,1.5,\n'


@pytest.mark.parametrize("torn", ["1", "12", "12,", "12,3", "12,3.0,1."])
def test_a_line_that_a_kill_cut_short_is_written_again(tmp_path, torn):
    path = tmp_path / "log.csv"
    GenerationLog(path, False, None).add(entries(*range(12)))
    whole = path.read_text()
    path.write_text(whole + torn)
    GenerationLog(path, False, None).add(entries(12))
    assert path.read_text() == whole + "12,3.0,1.5\n"


def test_an_edit_while_the_run_goes_on_is_followed(tmp_path):
    log = GenerationLog(path := tmp_path / "log.csv", False, None)
    log.add(entries(0))
    path.write_bytes(b"seconds,generation,mean_fitness\r\n1.5,0,0")
    log.add(entries(1))
    log.add(entries(2))
    assert path.read_bytes() == b"seconds,generation,mean_fitness\r\n1.5,0,0\r\n1.5,1,0.25\r\n1.5,2,0.5\r\n"


@pytest.mark.parametrize(("folder", "end"), [("gantry-run-checkpoint-2", 4), ("gantry-run-paper", 12)])
def test_an_older_run_goes_on_as_a_new_one_would_and_mixes_no_meanings(resume, evolver_output, folder, end):
    resume(folder, 3)
    resume(folder, end)
    evolver_output("run", "--config", f"{folder}/settings.toml", "--out", "new")
    assert load(f"{folder}/best.msgpack").id == load("new/best.msgpack").id
    resumed, new, stored = rows(folder), rows("new"), rows(STORED / folder)
    assert list(resumed[0])[:10] == list(stored[0])
    assert [(row["best_fitness"], row["v1_best_fitness"]) for row in resumed[:3]] == [
        ("", row["best_fitness"]) for row in stored
    ]
    assert all(float(row["best_fitness"]) and not row["v1_best_fitness"] for row in resumed[3:])
    assert resumed[-1]["mean_fitness"] == new[-1]["mean_fitness"]


def test_gymnasiums_history_log_and_curve_hold_returns(tmp_path):
    config = {"search": {"side": 3, "islands": 1}, "stop": {"generations": 0}}
    run = evolve("gym:MountainCar-v0", seed=1, config=config, out=tmp_path)
    # A car that never arrives loses 1 on each of its 200 steps.
    expected = {"best_fitness": -200, "mean_fitness": -200, "fitness_sd": 0, "validated_score": -200}
    assert {name: getattr(run.history[0], name) for name in expected} == pytest.approx(expected, abs=1e-3)
    assert {name: float(rows(tmp_path)[0][name]) for name in expected} == pytest.approx(expected, abs=1e-3)
    picture = learning_section(RunFolder(tmp_path)).pictures[0]
    assert np.allclose(curves(picture)["validated return"], -200)
    assert picture.figure.axes[0].get_ylim()[0] < -200
    low, high = run.tally.score_interval
    assert low == run.tally.mean_score < high < 0


def test_an_older_gymnasium_run_is_drawn_in_returns(resume):
    first = float(rows("cartpole-run")[0]["validated_score"])
    drawn = curves(figures("cartpole-run")["learning"])["validated return"]
    assert drawn[0] == pytest.approx(475 + (first - 1) * 475 / 4)


def test_an_older_gymnasium_run_goes_on_in_returns(resume):
    stored = rows(STORED / "cartpole-run")
    resume("cartpole-run", 3)
    resume("cartpole-run", 4)
    resumed = rows("cartpole-run")
    assert [row["v1_validated_score"] for row in resumed[:3]] == [row["validated_score"] for row in stored]
    returns = [float(row["validated_score"]) for row in resumed]
    assert returns[:3] == pytest.approx([475 + (float(row["validated_score"]) - 1) * 475 / 4 for row in stored])
    assert 0.7 * returns[2] < min(returns[3:]) <= 500  # the stored champion's score was converted too
    assert all(8 < float(row["mean_fitness"]) < 500 for row in resumed[3:])
