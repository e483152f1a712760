"""Behaviour networks and the crayfish's world."""

import json
import math
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from controller.cli import main as controller
from evolver.experiments.plan import find_plan
from evolver.search.methods import thesis
from evolver.tasks.crayfish.pond import Pond
from evolver.tasks.crayfish.structure_file import read_coefficients
from evolver.tasks.crayfish.study import published
from protocol.genome import load_genome
from protocol.networks import inhibition
from protocol.networks.inhibition import coefficients_of, structure_of
from protocol.support.errors import UserError
from sim.random import fresh_trials, stream, unit, units
from sim.worlds.crayfish.life import DEFENSE, EAT, FORAGE, RETREAT, Life, Senses, excite
from sim.worlds.crayfish.settings import BEHAVIOURS, Crayfish, crayfish_rules
from tests.reference.crayfish import lives

A_FILE, HAND_TUNED = published.FOLDER / "table1_A.csv", read_coefficients(published.FOLDER / "edwards_handtuned.csv")
A = read_coefficients(A_FILE)


def live(table, count, **world):
    return Pond(Crayfish(**world), 2).live(np.reshape(table, (1, -1, 7, 7)), fresh_trials(stream(0), count)[None])


def tapes(table, count=16, **world):
    return Pond(Crayfish(**world), 1).recorded_lives(np.reshape(table, (-1, 7, 7)), fresh_trials(stream(0), count))


def test_the_first_two_steps_of_foraging():
    rules, activations, excitations = crayfish_rules(Crayfish())[0], [0.0] * 7, [0.0] * 7
    life = Life(*[0.0] * len(Life._fields))
    for energy, food, across, expected in ((1.0, 100, 30, (5.626, 1.022, 12.439)), (0.996, 98, 32, (2.623, 0, 9.506))):
        excite(rules, life, Senses(energy, math.hypot(140, 240), food, math.hypot(across, 100), 0.0, 0), excitations)
        assert inhibition.step(7, HAND_TUNED.ravel(), excitations, activations, [0.0] * 7) == FORAGE
        assert [activations[place] for place in (RETREAT, DEFENSE, FORAGE)] == pytest.approx(expected, abs=1e-3)


def test_inhibition_for_another_set_of_behaviours():
    coefficients, activations = [0, 0.5, 1, 0.25, 0, 1, 0, 0, 0], [0.0] * 3

    def step(*excitations):
        return inhibition.step(3, coefficients, excitations, activations, [0.0] * 3), *activations

    assert step(30, 20, 0.9) == (1, 20, 20, np.float32(0.9))  # capped, and the tie goes to the later
    assert step(12, 4, 1) == (inhibition.REST, 2, 0, 1)  # floored; 0.9 was too little to inhibit; 2 too little to act
    assert step(6, 6, 0) == (0, 5, 4.5, 0)
    assert inhibition.layout("abc", 2).variables == ("b→a", "c→a", "a→b", "c→b", "a→c", "b→c")


@given(st.lists(st.integers(0, 2), min_size=42, max_size=42), st.integers(0, 99))
def test_structures_and_coefficients_map_both_ways(levels, seed):
    genes = np.array(levels, np.int8)
    usual, drawn = coefficients_of(genes), coefficients_of(genes, np.random.default_rng(seed))
    assert structure_of(usual).tolist() == structure_of(drawn).tolist() == levels
    assert 0.05 < np.abs(drawn - usual).max() <= 0.1001
    assert not drawn.diagonal().any()


def test_the_bands_include_their_ends():
    assert structure_of(inhibition.as_matrices(np.float32([0, 0.3, 0.31, 0.69, 0.7, 1]))).tolist() == [0, 0, 1, 1, 2, 2]


PROTOTYPE = {
    "centre": {
        "table1_A": (1.79, 1756),
        "table1_B": (1.70, 1762),
        "table1_C": (1.88, 1864),
        "edwards_handtuned": (1.10, 1234),
    },
    "corner": {"table1_A": (1.07, 1164), "table1_B": (0.91, 1014), "table1_C": (1.12, 1207)}
    | {"table5_1_A": (1.23, None), "table5_1_B": (1.11, None), "table5_1_C": (1.16, None)},
    "random": {"table1_A": (1.28, 1616), "table1_B": (1.21, 1538), "table1_C": (1.42, 1748)},
}


@pytest.mark.parametrize(("environment", "name"), [(world, name) for world, row in PROTOTYPE.items() for name in row])
def test_the_thesis_structures_score_as_an_independent_prototypes_did(environment, name):
    """Its figures are from 2,000 lives each."""
    ours = live(read_coefficients(published.FOLDER / f"{name}.csv"), 10_000, environment=environment)
    for values, theirs in zip(ours, PROTOTYPE[environment][name], strict=True):
        assert theirs is None or abs(values.mean() - theirs) < 3 * values.std() * math.sqrt(1 / 2000 + 1 / 10_000)


@pytest.mark.parametrize("environment", ["centre", "corner", "new centre", "random"])
def test_lives_are_distributed_as_in_the_scalar_loop(environment):
    ours, (totals, steps) = live(A, 10_000, environment=environment), lives(A, environment, 3000).T
    assert stats.ks_2samp(ours.scores[0], totals / 2500).pvalue > 1e-3
    assert stats.ks_2samp(ours.steps[0], steps).pvalue > 1e-3


def test_a_tape_tells_the_same_story_as_a_reused_lane():
    results = live(A, 100, environment="random")
    assert [
        (tape["total"][-1] / np.float32(2500), tape["steps"][-1]) for tape in tapes(A, 100, environment="random")
    ] == list(zip(results.scores[0], results.steps[0], strict=True))
    assert np.array_equal(live(A, 50, fitness="survival", steps=2500).scores, live(A, 50).steps)
    assert live(A, 50, fitness="survival").steps.max() == 6000


def test_the_changing_food_moves_every_1250_steps():
    longest = max(tapes(A, 64, environment="changing"), key=lambda tape: len(tape["x"]))
    assert (longest["steps"][-1], *np.flatnonzero(np.diff(longest["food_x"])) + 2) == (5000, 1250, 2500, 3750, 5000)
    assert set(longest["food_x"]) == {200, 350}


def test_random_food_moves_after_19_bites():
    longest = max(tapes(A, environment="random"), key=lambda tape: len(tape["x"]))
    bites = np.cumsum(longest["choice"] == EAT)[np.flatnonzero(np.diff(longest["food_x"])) + 1]
    assert len(bites) > 3
    assert bites.tolist() == list(range(19, 19 * len(bites) + 1, 19))


def test_the_first_rule_that_holds_names_the_context_and_its_structure_acts():
    contexts = [{"name": name} for name in ("usual", "hungry", "safe")]
    rules = [{"context": "safe", "hidden": True, "step": (10, math.inf)}, {"context": "hungry", "energy": (0, 0.9)}]
    tables, seen = np.array([A, HAND_TUNED, np.zeros((7, 7))]), set()
    for tape in tapes(tables, contexts=contexts, rules=rules):
        is_safe = (np.maximum(abs(tape["x"] - 120), abs(tape["y"] - 120)) < 25) & (tape["steps"] >= 10)
        assert np.array_equal(tape["context"][1:], np.where(is_safe, 2, tape["energy"] <= np.float32(0.9))[:-1])
        assert np.all(tape["HIDE"][tape["context"] == 2] == 6)  # nothing inhibits it there
        seen |= set(tape["context"])
    assert seen == {0, 1, 2}
    always = [{"context": "hungry"}]
    assert np.array_equal(live(tables, 100, contexts=contexts, rules=always).scores, live(HAND_TUNED, 100).scores)
    assert np.array_equal(live(np.array([A] * 3), 100, contexts=contexts, rules=rules).scores, live(A, 100).scores)


@pytest.mark.filterwarnings("ignore:overflow")
def test_the_thesis_operators():
    rng, twin = stream(1), stream(1)
    assert units(rng, 5).tolist() == [unit(twin) for _ in range(5)]
    parents = thesis.spin_roulette(np.tile([0.0, 1, 3], 2000), rng) % 3
    assert np.bincount(parents) / 6000 == pytest.approx([0, 0.25, 0.75], abs=0.02)
    children = thesis.cross(np.tile(np.int8([[0], [1]]), (2000, 42)), rng)
    assert np.all(children[::2] + children[1::2] == 1)
    assert np.all(np.diff(children[::2]) >= 0)
    swapped = children[::2].sum(axis=1)
    assert (np.mean(swapped > 0), set(swapped)) == (pytest.approx(0.8, abs=0.03), set(range(42)))
    mutants = thesis.mutate(np.ones((2000, 42), np.int8), 2, rng)
    assert np.bincount(mutants.ravel()) / mutants.size == pytest.approx([0.01, 0.98, 0.01], abs=0.0015)


def score(evolver, *arguments):
    return json.loads(evolver("evaluate", *arguments, "--trials", 2000, "--json")[1])


@pytest.mark.parametrize("preset", ["paper", "default"])
def test_both_searches_learn_to_escape_and_resume_exactly(evolver, preset):
    run = ("run", "--task", "crayfish", "--preset", preset, "--seed", 0)
    evolver(*run, "--generations", 20, "--out", "whole")
    evolver(*run, "--generations", 17, "--out", "cut")
    evolver("run", "--resume", "cut", "--generations", 20, "--workers", 1)
    assert Path("cut/best.msgpack").read_bytes() == Path("whole/best.msgpack").read_bytes()
    assert score(evolver, "whole/best.msgpack")["mean_score"] > 1.3  # the hand-tuned table scores 1.1
    genome = load_genome(Path("whole/best.msgpack"))
    assert dict(zip(genome.layout.variables, genome.genes[0], strict=True))["FORAGE→ESCAPE"] == inhibition.WEAK


def test_contexts_from_a_settings_file_are_evolved_and_remembered(evolver, cli):
    Path("set up").mkdir()
    Path("set up/far.csv").write_bytes(A_FILE.read_bytes())
    contexts = 'contexts = [{name = "near"}, {name = "hurt"}, {name = "far", structure = "far.csv"}]'
    rules = 'rules = [{context = "far", food_distance = [150, inf]}, {context = "hurt", energy = [0, 0.5]}]'
    Path("set up/my.toml").write_text(f'task = "crayfish"\n[crayfish]\nenvironment = "changing"\n{contexts}\n{rules}')
    assert evolver("run", "--config", "set up/my.toml", "--generations", 1, "--out", "run")[0] == 0
    named = score(evolver, "run/best.msgpack", "--config", "set up/my.toml")
    Path("set up/far.csv").unlink()
    assert evolver("run", "--resume", "run")[0] == 0
    assert score(evolver, "run/best.msgpack") == named
    assert len(load_genome(Path("run/best.msgpack")).genes) == 2
    code, _, errors = cli(controller, "--genome", "run/best.msgpack")
    assert (code, errors.count("\n")) == (1, 1)
    assert "evolved for the 'crayfish' task, and can't drive a gantry" in errors


def test_a_table_of_coefficients_is_evaluated_as_it_is(evolver):
    found = score(evolver, published.FOLDER / "edwards_handtuned.csv")
    expected = Pond(Crayfish(), 1).live(HAND_TUNED[None, None], fresh_trials(stream(0, "evaluate"), 2000)[None])
    assert (found["mean_score"], found["mean_steps"]) == pytest.approx((expected.scores.mean(), expected.steps.mean()))
    assert found["success"] == np.mean(expected.steps == 2500)


def test_the_thesis_experiment_in_small(evolver):
    plan = find_plan("thesis").read_text()
    Path("small.toml").write_text(
        plan.replace('preset = "paper"', 'preset = "paper"\nstop.generations = 1\nsearch.side = 4')
    )
    code, out, _ = evolver("experiment", "small.toml", "--repeats", 2)
    assert code == 0
    for title in ("Convergence", "Consistency", "Robustness", "Diversity", "Transfer", "The thesis's own", "Switching"):
        assert f"## {title}" in out
    assert "(2.9)" in next(line for line in out.splitlines() if line.startswith("| ESCAPE → FORAGE"))


def rows_of(table):
    return [
        ["", *BEHAVIOURS],
        *(
            [
                name,
                *(
                    "" if value == 0 and name == other else f"{value:g}"
                    for other, value in zip(BEHAVIOURS, row, strict=True)
                ),
            ]
            for name, row in zip(BEHAVIOURS, table, strict=True)
        ),
    ]


def saved(tmp_path, text):
    path = tmp_path / "saved.csv"
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return read_coefficients(path)


def test_a_table_as_a_spreadsheet_saves_it(tmp_path):
    head, *body = rows_of(HAND_TUNED)
    shuffled = [[row[0], *row[:0:-1]] for row in (head, *body[3:], *body[:3])]
    lines = [
        "Table 1; my structure;;",
        ";;",
        *(";".join(row).replace(".", ",").lower() + ";" for row in shuffled),
        ";;;",
    ]
    assert np.array_equal(saved(tmp_path, "\ufeff" + "\r\n".join(lines)), HAND_TUNED)
    quoted = "\n".join(",".join(f'"{cell.replace(".", ",")}"' for cell in row) for row in (head, *body))
    assert np.array_equal(saved(tmp_path, quoted), HAND_TUNED)
    letters = A_FILE.read_text().translate(str.maketrans("123,", "LMH\t")).replace("DEFENSE", " Defence ")
    assert np.array_equal(saved(tmp_path, letters), A)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (A_FILE.read_text().replace("SWIM,1,2,2,2,2,1,", ""), "expected one row for SWIM, found 0"),
        (A_FILE.read_text() * 2, "expected one row for ESCAPE, found 2"),
        (A_FILE.read_text().replace("HIDE,1,3", "HIDE,1,4"), "row HIDE, column RETREAT: 4 is not a level"),
        (A_FILE.read_text().replace("HIDE,1,3", "HIDE,1,"), "row HIDE, column RETREAT: expected 1, 2, 3"),
        (A_FILE.read_text().replace("HIDE,1,3,1,,", "HIDE,1,3,1,2,"), "doesn't inhibit itself"),
        (A_FILE.read_text().replace("inhibited", "inhibiting"), "rows should be the inhibited"),
        (A_FILE.read_text().replace("2", "1").replace("3", "1"), "could be weak or full"),
        ("\n".join(map(",".join, rows_of(HAND_TUNED))).replace(".", ","), "decimal commas"),
        ((published.FOLDER / "table2_mean.csv").read_text(), "1.4 is not a level"),
        (A_FILE.read_text().encode("utf-16"), "save it as CSV UTF-8"),
        ("", "no line names the columns"),
    ],
    ids=lambda value: value[:20] if len(value) < 60 else "",
)
def test_an_unclear_table_gets_a_message_that_names_the_cause(tmp_path, text, cause):
    with pytest.raises(UserError, match=cause):
        saved(tmp_path, text)
