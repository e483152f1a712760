"""`controller jog` finds how a machine is really built, through an operator who reports what the carriage does."""

import re
from pathlib import Path

import pytest

from controller.commands import jog as command
from controller.motion.catalogue import drive_wording
from controller.safety.session import Devices
from protocol.rig.rig_file import RigFile, load_rig, rig_file_text
from protocol.support.errors import UserError
from protocol.support.settings import overlay
from tests.support.common import in_this_shell
from tests.support.virtual_time import FORWARD, TUNED_PLOTTER, Bench, drive, jogs, run

RIG = Path("rig.toml")
TRAVEL = (90, 80)
NAMES = ("x", "y", "turn")
WORDS = [("left", "right"), ("nearer", "away"), ("clockwise", "anticlockwise")]


class Operator(Bench):
    """Somebody beside a small machine, whose rig file is a wrong guess. `wiring` gives the steps that motors get."""

    def __init__(self, machine="plotter", wiring=None, settings=TUNED_PLOTTER, axes=None, **changes):
        super().__init__(machine, settings=settings, travel_mm=TRAVEL, start=(20.0, 20.0, 24.0), **changes)
        del self.file["targets"]
        rig = RigFile(**overlay(self.file, {"axes": axes or {"travel_mm": [190, 190]}}))
        RIG.write_text(rig_file_text(rig, drive_wording()) + "# My own note.\n")
        self.rig_path = RIG
        if wiring:
            step = self.rig.firmware.carriage.step
            self.rig.firmware.carriage.step = lambda steps: step(wiring(*steps))
        self._lines = self._lines_to_type()

    async def ask(self, question):
        if self.answers is not None:
            return await super().ask(question)
        self.said.append(question)
        return "go" if "`go` to home" in question else next(self._lines)

    def _moved_since(self, before):
        return [now - then for now, then in zip(self.place, before, strict=True)]

    def _jog_to(self, goal, most):
        for axis, wanted in enumerate(goal):
            while abs(wanted - self.place[axis]) > 0.1:
                yield f"{NAMES[axis]} {max(-most, min(most, wanted - self.place[axis])):.2f}"

    def _lines_to_type(self):
        for _ in NAMES:
            before = self.place
            yield "go"
            moves = enumerate(self._moved_since(before))
            seen = [WORDS[axis][move > 0] for axis, move in moves if abs(move) > 0.5] or ["nothing"]
            yield seen[0] if len(seen) == 1 else "diagonal"
        for axis, name in enumerate(NAMES):
            before = self.place
            size = 45 if name == "turn" else 25
            yield from [f"{name} {size if before[axis] < 30 else -size}"] * 2
            yield f"{abs(self._moved_since(before)[axis]):.0f}"
        yield from self._jog_to((-3, -3, 0), 90)
        yield "here"
        yield from self._jog_to((TRAVEL[0] + 3, TRAVEL[1] + 3, 30), 90)
        yield from ("here", "go")

    def jog(self, monkeypatch):
        """Run the command, and return its exit code."""
        monkeypatch.setattr("controller.commands.jog.run_loop", run)
        monkeypatch.setattr(command, "Console", lambda stream: self)
        monkeypatch.setattr(command, "WITHOUT_CAMERA", Devices(self.open_drive, None))
        return command.jog(RIG, None, 100)


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    ("wiring", "firmware", "found"),
    [(None, "grbl", ("X", "Y", "Z")), (lambda x, y, z: (-y, x, -z), "fluidnc", ("-Y", "X", "-Z"))],
    ids=["as guessed", "crossed"],
)
def test_it_leaves_a_true_rig_file_and_the_gantry_ready_to_zero(monkeypatch, capsys, wiring, firmware, found):
    operator = Operator(wiring=wiring, firmware=firmware)
    assert operator.jog(monkeypatch) == 0
    axes = load_rig(RIG).axes
    assert ((axes.x, axes.y, axes.heading), axes.travel_mm) == (found, TRAVEL)
    assert operator.place == pytest.approx((0, 0, 0), abs=0.2)
    assert "# My own note." in RIG.read_text()
    assert "# The axis that moves towards the targets." in RIG.read_text()
    assert capsys.readouterr().out.endswith("Next: controller targets --rig rig.toml\n")

    operator.file["axes"] = axes.model_dump()
    operator.answers = ["zero"]
    drive(operator, FORWARD, fixed_side="left", ticks=5)
    assert any("It was parked at the corner" in line for line in operator.said)
    assert not operator.rig.firmware.crashed


def test_a_homed_rig_is_nudged_away_from_its_switches_and_gets_its_corner(monkeypatch, capsys):
    wrong = {"x": "Y", "y": "-X", "travel_mm": [70, 80], "corner": [-74, -4]}
    operator = Operator("gantry", settings={}, axes=wrong)
    assert operator.jog(monkeypatch) == 0
    axes = load_rig(RIG).axes
    assert (axes.x, axes.y, axes.travel_mm) == ("X", "Y", TRAVEL)
    assert axes.corner == pytest.approx(operator.file["axes"]["corner"], abs=0.1)
    assert operator.place[:2] == pytest.approx((0, 0), abs=0.2)
    assert capsys.readouterr().out.endswith("check the board again.\nNext: controller check --rig rig.toml\n")


@pytest.mark.parametrize(
    ("wiring", "advice", "steps_per_turn"),
    [
        (lambda x, y, z: (x + y, x - y, z), "switch CoreXY on in the firmware", 3200),
        (lambda x, y, z: (x, 0, z), "the Y axis doesn't move", 3200),
        (lambda x, y, z: (x + y, 0, z), "the X and Y axes can't both do that", 3200),
        (lambda x, y, z: (0.8 * x, y, z), in_this_shell("controller set --rig rig.toml '$100=100'\n"), 3200),
        (lambda x, y, z: (x, y, 2 * z), "the heading takes 1600 steps for a turn", 1600),
        (lambda x, y, z: (x, y, z / 3), "the heading turns 0.33 times as far", 3200),
    ],
    ids=["CoreXY", "unplugged", "one motor", "other pulley", "other microsteps", "geared"],
)
def test_a_machine_that_moves_wrongly_gets_advice_and_no_travel(monkeypatch, capsys, wiring, advice, steps_per_turn):
    assert Operator(wiring=wiring).jog(monkeypatch) == 1
    assert advice in capsys.readouterr().out
    axes = load_rig(RIG).axes
    assert (axes.travel_mm, axes.steps_per_turn) == ((190, 190), steps_per_turn)
    assert not Path("rig-position.json").exists()


def give_only(monkeypatch, operator, *answers):
    operator.answers = list(answers)
    with pytest.raises(UserError) as ending:
        operator.jog(monkeypatch)
    return str(ending.value)


def test_neither_enter_nor_a_jog_moves_it_before_the_directions_are_known(monkeypatch):
    assert give_only(monkeypatch, Operator(), "", "y", "x 20", "again").endswith("Nothing moved.")


def test_until_distances_are_known_moves_are_small_and_slow(monkeypatch):
    operator = Operator()
    give_only(monkeypatch, operator, "go", "right", "go", "away", "go", "anticlockwise", "x 26", "turn 46", "x 9", "9")
    assert operator.place == pytest.approx((34, 25, 39), abs=0.2)
    assert "too little to judge" in operator.said[-1]
    assert max(float(re.search(r"F([\d.]+)", line)[1]) for line in jogs(operator)) < 60 * 16


def test_a_board_that_is_unsafe_is_refused_but_a_slow_one_is_not(monkeypatch):
    untuned = give_only(monkeypatch, Operator(settings={}), "go")
    assert "`controller check --rig rig.toml` lists all that must change first. Nothing moved." in untuned
    slow = Operator(settings={1: 255, 10: 19, 110: 500, 120: 10})
    give_only(monkeypatch, slow, "go")
    assert slow.place[0] == pytest.approx(25, abs=0.1)


def test_a_switch_stops_a_jog_and_the_old_corner_is_forgotten(monkeypatch):
    operator = Operator(axes={"travel_mm": list(TRAVEL)})
    Path("rig-position.json").write_text('{"rig": "port http://rig X Y Z 10", "place": [0, 0, 0]}')

    def press_after_a_millimetre(*steps, step=operator.rig.firmware.carriage.step):
        if operator.place[0] > 21:
            operator.rig.firmware.pressed.add("X")
        return step(*steps)

    operator.rig.firmware.carriage.step = press_after_a_millimetre
    assert "X limit switch" in give_only(monkeypatch, operator, "go", "again")
    assert operator.place[0] < 24
    assert '"place":null' in Path("rig-position.json").read_text()
