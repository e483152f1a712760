"""`evolver export`."""

from pathlib import Path

from evolver.recordings import export as tables
from protocol.genome import is_genome_file
from protocol.support.errors import UserError
from protocol.telemetry.recording import is_recording

USUAL_BRAIN = Path("brain.h")


def export(path: Path, out: Path | None) -> None:
    """Write a genome as one file of code, or a recording as tables. A file that is neither is judged by --out."""
    asks_for_code = out is not None and out.suffix.lower() in (".h", ".py")
    if asks_for_code and path.is_file() and is_recording(path):
        raise UserError(f"{path} is a recording; export it without --out, to get its genomes and its tables")
    if not (asks_for_code or path.is_dir() or (path.is_file() and is_genome_file(path))):
        tables.export(path, out)
        return
    from evolver.api.exporting import export as export_genome

    export_genome(path, out or USUAL_BRAIN)
    print(f"Wrote {out or USUAL_BRAIN}. Its first lines say how to use it.")
