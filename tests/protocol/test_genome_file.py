import msgpack
import pytest
from hypothesis import given
from hypothesis import strategies as st

from protocol.genome import load_genome, unpack_genome
from protocol.support.errors import UserError
from tests.support.common import DATA, FINDER_PATHS, FINDERS, task_with

GOOD = FINDER_PATHS[0].read_bytes()
FIELDS = msgpack.unpackb(GOOD)


@pytest.mark.parametrize("name", ["finder-14-nodes", "finder-18-nodes", "oscillator"])
def test_a_genome_is_written_as_it_was_read(name):
    path = DATA / f"{name}.msgpack"
    written = msgpack.unpackb(load_genome(path).pack())
    assert without(written, "checksum") == msgpack.unpackb(path.read_bytes()) | {"version": 2}


def test_other_tasks_name_themselves_and_have_no_robot():
    fields = msgpack.unpackb(task_with(task="pattern").species.with_genes(FINDERS[0].array).pack())
    assert (fields["task"], fields["io"]) == ("pattern", {"inputs": 0, "outputs": 1})
    assert not fields.keys() & {"robot", "scene"}


@pytest.mark.parametrize("origin", [7, "text", {1: b"\xff", "deep": [[{}]]}, {"settings": {"trial": 1, "code": [2]}}])
def test_readers_never_depend_on_the_origin(origin):
    assert unpack_genome(msgpack.packb(FIELDS | {"origin": origin}), "file").id == FINDERS[0].id


def without(fields, key):
    return {name: value for name, value in fields.items() if name != key}


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ([1, 2], "not a genome file"),
        (FIELDS | {"format": "other"}, "not a genome file"),
        (FIELDS | {"version": 3, "genes": None}, "version 3 is newer"),
        (FIELDS | {"version": 2}, "checksum"),
        (FIELDS | {"version": "1"}, "version"),
        (FIELDS | {"model": "neat"}, "unknown model 'neat'"),
        (FIELDS | {"wiring": "points"}, "expected 21 values, found 19"),
        (FIELDS | {"gas": 1}, "gas"),
        (FIELDS | {"genes": FIELDS["genes"][:4]}, "expected 5 to 64, found 4"),
        (FIELDS | {"genes": FIELDS["genes"] * 5}, "expected 5 to 64, found 70"),
        (FIELDS | {"genes": [[101] * 19] * 5}, "up to 100, found 101"),
        (FIELDS | {"genes": FIELDS["genes"][::-1]}, "crc32"),
        (without(FIELDS, "robot"), "robot is missing"),
        (FIELDS | {"robot": without(FIELDS["robot"], "tick_hz")}, "robot.tick_hz is missing"),
        (FIELDS | {"robot": FIELDS["robot"] | {"speed_mm_s": float("nan")}}, "robot.speed_mm_s"),
        (FIELDS | {"task": "pattern"}, "io is missing"),
    ],
)
def test_a_bad_genome_gets_one_line_that_names_the_cause(fields, cause):
    with pytest.raises(UserError, match=f"^my file: [^\n]*{cause}[^\n]*$"):
        unpack_genome(msgpack.packb(fields), "my file")


def test_every_truncation_is_refused():
    for length in range(len(GOOD)):
        with pytest.raises(UserError):
            unpack_genome(GOOD[:length], "file")


@given(st.lists(st.tuples(st.integers(0, len(GOOD) - 1), st.integers(0, 255)), min_size=1, max_size=4))
def test_damage_never_changes_the_genes_unnoticed(changes):
    data = bytearray(GOOD)
    for place, value in changes:
        data[place] = value
    try:
        genes = unpack_genome(bytes(data), "file").genes
    except UserError:
        return
    assert genes == FINDERS[0].genes


def test_no_flipped_bit_anywhere_in_the_file_changes_what_is_read():
    genome = task_with().species.with_genes(FINDERS[0].array[:5], {"seed": 1, "success": 0.5})
    good = genome.pack()
    for bit in range(8 * len(good)):
        data = bytearray(good)
        data[bit // 8] ^= 1 << bit % 8
        with pytest.raises(UserError):
            unpack_genome(bytes(data), "file")
    assert unpack_genome(good, "file") == genome


def test_a_huge_file_is_refused_unread(tmp_path):
    with (tmp_path / "big").open("wb") as file:
        file.truncate(2**31)
    with pytest.raises(UserError, match="too large"):
        load_genome(tmp_path / "big")
