"""Genomes and recordings are told from each other, and from other files, by how they begin."""

from pathlib import Path

from protocol.genome import is_genome_file
from protocol.telemetry.recording import is_recording

DATA = Path(__file__).parents[1] / "data"


def test_a_file_is_known_by_its_format_and_not_by_a_mention_of_one(tmp_path):
    notes = tmp_path / "notes.txt"
    notes.write_text("On gasnet-genome and gasnet-recording files")
    paths = [DATA / "oscillator.msgpack", DATA / "stored" / "trial.recording", notes]
    assert [is_genome_file(path) for path in paths] == [True, False, False]
    assert [is_recording(path) for path in paths] == [False, True, False]
