"""Rules for the source that import-linter can't hold."""

import ast
import re
from collections import defaultdict

import pytest

from protocol.support import sources
from tests.support.common import ROOT

PACKAGES = ("protocol", "sim", "evolver", "controller")
FILES = [path for package in PACKAGES for path in (ROOT / package).rglob("*.py")]
MOST_MODULES = 10
ROLES_IN_A_WORLD = {"Body", "Draws"}  # each world has its own


def test_no_folder_has_more_than_ten_modules():
    folders = {path.parent for path in FILES}
    assert len(folders) > len(PACKAGES)
    assert [folder for folder in folders if len(list(folder.glob("*.py"))) > MOST_MODULES] == []


def test_one_room_knows_which_system_this_is():
    asks = re.compile(r"sys\.platform|os\.name\b|import (termios|pty|fcntl|msvcrt)|add_signal_handler|asyncio\.run\(")
    folders = {path.parent.relative_to(ROOT).as_posix() for path in FILES if asks.search(path.read_text("utf-8"))}
    assert folders == {"protocol/system"}


def test_a_public_class_has_a_name_of_its_own():
    homes = defaultdict(list)
    for path in FILES:
        for node in ast.parse(path.read_text("utf-8")).body:
            if isinstance(node, ast.ClassDef) and not node.name.startswith("_"):
                homes[node.name].append(path.relative_to(ROOT).as_posix())
    assert {name for name, paths in homes.items() if len(paths) > 1} == ROLES_IN_A_WORLD


@pytest.mark.parametrize(
    "change",
    [
        lambda path: path.write_text("SPEED = 2"),
        lambda path: path.rename(path.with_name("moved.py")),
        lambda path: path.with_name("new.py").touch(),
    ],
    ids=["edited", "moved", "added"],
)
def test_any_change_to_any_file_renames_the_kernels_that_could_call_it(tmp_path, monkeypatch, change):
    deep = tmp_path / "sim" / "some" / "room" / "law.py"
    deep.parent.mkdir(parents=True)
    deep.write_text("SPEED = 1")
    monkeypatch.setattr(sources, "ROOT", tmp_path)
    monkeypatch.setattr(sources, "_package_hash", sources._package_hash.__wrapped__)
    modules = ("protocol.maths", "sim.engine.rollout", "evolver.search.mutation")
    before = list(map(sources.reachable_hash, modules))
    change(deep)
    assert [sources.reachable_hash(module) != old for module, old in zip(modules, before, strict=True)] == [
        False,
        True,
        True,
    ]
