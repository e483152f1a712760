import tomllib

import pytest

from evolver.settings.layers import task_from
from protocol.support.errors import UserError
from tests.support.common import FINDERS


@pytest.fixture
def read(tmp_path):
    def write_and_read(content, **more):
        path = tmp_path / "my.toml"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return task_from(path, **more).settings

    return write_and_read


@pytest.mark.parametrize("preset", ["default", "paper"])
def test_printed_defaults_read_back_the_same_and_explain_every_key(read, preset):
    settings = task_from(flags={"preset": preset}).settings
    assert read(settings.as_toml()) == settings
    lines = settings.as_toml().splitlines()
    assert all(lines[number - 1].startswith("#") for number, line in enumerate(lines) if line[:1].isalpha())
    assert tomllib.loads(settings.as_toml())["version"] == 1


def test_every_setting_is_optional(read):
    assert read("") == task_from().settings


def test_a_file_as_windows_saves_it_and_people_type_it(read):
    typed = read(b'\xef\xbb\xbf[robot]\r\ndelay_ticks = 3\r\nspeed_mm_s = "90"\r\n[stop]\r\nevaluations = 1e5')
    assert typed == read("robot = {delay_ticks = [3.0, 3.0], speed_mm_s = 90.0}\nstop.evaluations = 100000\n")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("[robot]\nsped_mm_s = 1", "unknown key 'robot.sped_mm_s'; did you mean 'robot.speed_mm_s'"),
        ("gas = false", "unknown key 'gas'; did you mean 'network.gas'"),
        ("[Robot]", "unknown key 'Robot'; did you mean 'robot'"),
        ("robot = 3", "robot should be a table"),
        ("robot.tick_hz = 0", "robot.tick_hz = 0: should be greater than or equal to 1"),
        ("robot.tick_hz = true", "robot.tick_hz = True: should be a number"),
        ("robot.tick_hz = nan", "robot.tick_hz = nan"),
        ("robot.delay_ticks = [2, 1]", r"robot.delay_ticks = \[2, 1\]: should be \[least, most\]"),
        ("robot.delay_ticks = [0,5, 2]", "robot.delay_ticks .* two values"),
        ("stop.success = 99", "stop.success = 99: should be less than or equal to 0.999"),
        ('network.wiring = "dots"', "'segments' or 'points'"),
        ('network.model = "neat"', "unknown network.model 'neat'"),
        ('preset = "fast"', "'default' or 'paper'"),
        ("scene.start_x_mm = [10, 500]", "scene.start_x_mm should lie strictly between 75 and 1425"),
        ("scene.target_x_mm = [[350, 800], [900, 1150]]", "target_x_mm"),
        ("search = {side = 64, islands = 64}", "the limit is 32,768"),
        ("version = 2", "version 2 is newer"),
        ("seed = 1,5", "line 1"),
        ("seed = 1\ntask =\N{NO-BREAK SPACE}'pattern'", "line 2.*no-break space"),
        ("task = \N{LEFT DOUBLE QUOTATION MARK}pattern", "left double quotation mark"),
        ('task = ""', r"unknown task '' \(known here: gantry"),
        ("seed = 1".encode("utf-16"), "save it as UTF-8"),
        pytest.param("a = " + "[" * 5000, "nest", id="nested"),
        pytest.param("#" * 70_000, "too large", id="large"),
    ],
)
def test_a_bad_setting_gets_one_line_that_names_it(read, content, cause):
    with pytest.raises(UserError, match=f"^[^\n]*my.toml: [^\n]*{cause}[^\n]*$"):
        read(content)


def test_flags_beat_the_file_which_beats_the_preset_which_beats_the_genome(read):
    robot = FINDERS[0].robot.model_copy(update={"fov_deg": 50.0})
    settings = read(
        'preset = "paper"\nseed = 1\nstop.success = 0.8',
        flags={"seed": 2},
        genome=FINDERS[0].model_copy(update={"robot": robot}),
    )
    assert (settings.seed, settings.stop.success, settings.stop.generations) == (2, 0.8, 10_000)
    assert (settings.robot.delay_ticks, settings.robot.fov_deg) == ((0, 0), 50)


def test_a_genome_must_fit_the_settings(read):
    with pytest.raises(UserError, match="wiring is 'segments', but the settings ask for 'points'"):
        read('network.wiring = "points"', genome=FINDERS[0])


def test_printed_defaults_cannot_silently_undo_a_preset(read):
    with pytest.raises(UserError, match="undoes the preset 'paper'"):
        read(task_from().settings.as_toml(), flags={"preset": "paper"})


def test_one_file_may_serve_several_tasks_and_all_of_it_is_checked(read):
    shared = "robot.tick_hz = 20\npattern.on = 3\n"
    assert read(shared).robot.tick_hz == 20
    assert read(shared, flags={"task": "pattern"}).pattern.on == 3
    assert "robot" not in read(shared, flags={"task": "crayfish"}).as_toml()
    with pytest.raises(UserError, match=r"unknown key 'pattern\.onn'; did you mean 'pattern\.on'"):
        read("pattern.onn = 3")
