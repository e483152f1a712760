"""`evolver report`."""

from pathlib import Path

from evolver.progress import compile_notice
from evolver.report.animation import animate
from evolver.report.build import build_report
from evolver.report.canvas import house_style
from evolver.report.page import MARK
from protocol.errors import UserError
from protocol.files import check_replaceable, write_atomically


def report(
    path: Path, out: Path | None, figures: Path | None, gif: Path | None, config: Path | None, workers: int
) -> None:
    out = out or (path / "report.html" if path.is_dir() else path.with_suffix(".html"))
    check_replaceable(out, MARK.encode(), "a report")
    if gif:
        check_replaceable(gif, b"GIF8", "a GIF")
    with compile_notice(), house_style():
        built = build_report(path, config, workers)
        if gif and not built.replay:
            raise UserError(f"{path}: has no replay to save as a GIF")
        files = built.files()
        write_atomically(out, built.html(files))
        print(f"Wrote {out}")
        if gif and built.replay:
            write_atomically(gif, animate(built.replay))
            print(f"Wrote {gif}")
    if figures:
        figures.mkdir(parents=True, exist_ok=True)
        for name, formats in files.items():
            for extension, data in formats.items():
                write_atomically(figures / f"{name}.{extension}", data)
        print(f"Wrote {len(files)} figures in {figures}")
