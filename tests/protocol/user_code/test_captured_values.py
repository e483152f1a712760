"""All that a user's functions capture counts as their code, and nothing that a seed can't repeat gets in."""

import importlib
import sys
from pathlib import Path

import pytest

import evolver as api
from evolver.experiments.job import run_job
from evolver.tasks.user_file.task_file import TASKS
from protocol.networks.machinery.catalogue import KINDS
from protocol.support.sources import fingerprint
from protocol.user_code import loading as user_code
from sim.engine.rollout import cache_label
from tests.support.common import task_with

TASK = """\
from pathlib import Path
import numpy as np
HERE = Path(__file__).parent
N = int((HERE / "n.txt").read_text())
INPUTS, OUTPUTS, STEPS, STATE = 1, 1, 2, ("x",)
{constants}
def start(state): pass
def sense(state, inputs): pass
def step(state, outputs): return False
def score(state):
    return ({value}) / 10
"""


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    Path("n.txt").write_text("2")
    yield
    for name in ("shelf", "cupboard"):
        sys.modules.pop(name, None)


def write_task(constants="", value="N", path="own_task.py"):
    Path(path).write_text(TASK.format(constants=constants, value=value))


def loaded(path="own_task.py"):
    """Its score, the name that its compiled code is cached under, and its digest."""
    task = TASKS[api.load_task(path)]
    return round(10 * task.module.score(None)), task.module.__name__, user_code.code_digest(task.source)


def assert_noticed(change):
    score, key, digest = loaded()
    assert (score, loaded()) == (2, (score, key, digest))
    change()
    new_score, new_key, new_digest = loaded()
    assert (new_score, new_key != key, user_code.is_same_code(digest, new_digest)) == (4, True, False)


@pytest.mark.parametrize(
    ("constants", "value"),
    [
        ("A = np.int64(N)", "A"),
        ("A = np.float32(N)", "A"),
        ("A = np.zeros(4).reshape(N, -1)", "len(A)"),
        ("A = np.zeros(8, np.int8).view(f'i{N}')", "A.itemsize"),
        ("A = np.array([(N, 0.5)], [('n', int), ('x', float)])[0]", "A['n']"),
        ("A = (np.pad([N], 2000),)", "A[0][2000]"),
        ("A = 'x' * N", "len(A)"),
        ("import collections; A = collections.namedtuple('A', 'a b' if N == 2 else 'b a')(2, 4)", "A.a"),
        ("import enum; A = enum.Enum('A', {'a': N})", "A.a.value"),
        ("f = (lambda n: lambda: n)(np.int64(N))", "f()"),
        ("def f(n=np.int64(N)): return n", "f()"),
        ("import types; A = types.SimpleNamespace(n=N)", "A.n"),
        ("class A: n = N", "A.n"),
        ("f = min if N == 2 else max", "f(2, 4)"),
    ],
)
def test_a_captured_value_is_part_of_the_code(constants, value):
    write_task(f"{constants}\ndel N", value)
    assert_noticed(lambda: Path("n.txt").write_text("4"))


@pytest.mark.parametrize("imported_before", [False, True])
@pytest.mark.parametrize(
    ("shelf", "value"),
    [
        ("n = 2", "shelf.n"),
        ("from protocol.maths import portable\n@portable\ndef f(): return 2", "shelf.f()"),
        ("import numba\n@numba.njit(cache=True)\ndef f(): return 2", "cupboard.f()"),
    ],
)
def test_an_edit_to_an_imported_file_is_noticed(shelf, value, imported_before):
    Path("shelf.py").write_text(shelf)
    Path("cupboard.py").write_text("from shelf import *")
    if imported_before:
        importlib.import_module("cupboard")
    write_task("import shelf, cupboard", value)
    assert_noticed(lambda: Path("shelf.py").write_text(shelf.replace("2", "4")))


@pytest.mark.parametrize("decorator", ["", "@numba.njit(cache=True)", "@numba.njit('int64()', cache=True)"])
def test_data_that_an_imported_file_reads_is_noticed(decorator):
    shelf = f"import numba, numpy\nn = int(numpy.loadtxt('n.txt'))\n{decorator}\ndef f(): return n"
    Path("shelf.py").write_text(shelf)
    write_task("from shelf import f", "f()")
    assert_noticed(lambda: Path("n.txt").write_text("4"))


def test_a_value_that_the_program_sets_counts_from_the_next_load():
    Path("shelf.py").write_text("n = 2")
    write_task("import shelf", "shelf.n")
    first = TASKS[api.load_task("own_task.py")].module
    shelf = importlib.import_module("shelf")
    assert_noticed(lambda: setattr(shelf, "n", 4))
    assert first.score(None) == 0.2


def test_a_step_from_another_file_is_cached_by_what_it_does():
    shelf = "def step(network, inputs, last, new):\n    new.output[0] = 0.25"
    Path("own_net.py").write_text("from shelf import step")
    names = set()
    for text in (shelf, shelf.replace("25", "75")):
        Path("shelf.py").write_text(text)
        names.add(cache_label(KINDS[api.load_network("own_net.py")].step))
    assert len(names) == 2


def test_a_digest_is_the_same_wherever_and_however_the_file_is_written():
    constants = "import math\nA, B = math.sin(N), np.arange(3) / 7"
    write_task(constants, "A + B[1]")
    digest = loaded()[2]
    assert digest == "f1f10aa42c21d341"  # genomes hold digests, so these must never change
    Path("away").mkdir()
    Path("away/n.txt").write_text("2")
    text = '"""A title."""\n# A remark.\n' + Path("own_task.py").read_text().replace(") / 10", ")/10  # tenths")
    Path("away/own_task.py").write_bytes(text.replace("\n", "\r\n").encode())
    assert loaded("away/own_task.py")[2] == digest


def test_a_digest_forgives_the_last_bit_of_a_float_and_the_cache_does_not():
    write_task("A = float((HERE / 'a.txt').read_text())", "A")
    found = []
    for number in ("0.3", "0.30000000000000004", "0.300000001"):
        Path("a.txt").write_text(number)
        found.append(loaded())
    _, keys, digests = zip(*found, strict=True)
    assert (len(set(keys)), digests[0] == digests[1] != digests[2]) == (3, True)


def test_a_digest_of_the_first_release_matches_only_the_unedited_file():
    write_task()
    released = user_code.Source.read(Path("own_task.py")).digest
    assert user_code.is_same_code(released, loaded()[2])
    write_task(value="N + 1")
    assert not user_code.is_same_code(released, loaded()[2])


def test_a_worker_that_reads_other_values_is_refused():
    write_task()
    digest = loaded()[2]
    task = task_with(task="own_task", seed=1, stop={"generations": 0})
    assert task.settings.code == (digest,)
    Path("n.txt").write_text("4")
    with pytest.raises(api.UserError, match=r"own_task\.py: on a worker, a file that it imports or reads is not"):
        run_job("a", 0, task.settings.model_dump(), fingerprint(), task.own_files)


@pytest.mark.parametrize(
    ("constants", "value", "line", "advice"),
    [
        ("", "np.random.rand()", 11, r"np.random.rand ignores the seed.*uniform\(state, low, high\)"),
        ("import random", "random.random()", 11, "uniform"),
        ("from random import random as draw", "draw()", 11, "uniform"),
        ("rng = np.random.default_rng(0)", "rng.random()", 11, "uniform"),
        ("def f(): return np.random.rand() if N > 5 else 0", "f()", 6, "uniform"),
        ("import time", "time.time() % 1", 11, "count steps"),
        ("from datetime import datetime", "datetime.now().second > 99", 11, "count steps"),
        ("def f(): global N; N = 1; return N", "f()", 6, "N would carry over"),
        ("A = np.zeros(1)", "A.fill(1) or 0", 11, "read-only"),
        ("A = []", "A.append(1) or len(A)", 7, "the same trial twice"),
        ("A = np.random.rand(3)", "A[0]", 6, "seeded generator"),
    ],
)
def test_what_a_seed_cannot_repeat_is_refused_at_its_line(constants, value, line, advice):
    write_task(constants, value)
    with pytest.raises(api.UserError, match=rf"^own_task\.py, line {line}: .*{advice}"):
        api.load_task("own_task.py")


def test_an_imported_file_may_not_draw_without_a_seed_either():
    Path("shelf.py").write_text("import numpy as np\nn = np.random.rand()")
    write_task("from shelf import n", "n")
    with pytest.raises(api.UserError, match=r"^shelf\.py, line 2: .*seeded generator"):
        api.load_task("own_task.py")


def test_a_load_that_fails_leaves_no_earlier_one_in_its_place():
    write_task()
    api.load_task("own_task.py")
    Path("n.txt").write_text("1" + "0" * 60)
    with pytest.raises(api.UserError, match="finite in float32"):
        api.load_task("own_task.py")
    assert "own_task" not in TASKS


def test_constants_may_be_drawn_with_a_seed():
    write_task("rng = np.random.default_rng(0)\nA = rng.integers(3, 9, 5)", "A[0]")
    assert loaded() == loaded()


def test_a_network_is_told_where_its_noise_is():
    Path("own_net.py").write_text("import random\ndef step(network, inputs, last, new):\n    random.random()")
    with pytest.raises(api.UserError, match=r"own_net\.py, line 3: .*NOISY = True"):
        api.load_network("own_net.py")
