"""`evolver report`."""

from pathlib import Path
from typing import NamedTuple

from evolver.drawing.canvas import FIGURE, house_style
from evolver.report.animation import animate
from evolver.report.build import build_report
from evolver.runs.progress import compile_notice
from protocol.support.errors import UserError
from protocol.support.outputs import check_replaceable, check_writable, write_output

PAGE = "report"
ANIMATION = "animation"


class _Output(NamedTuple):
    path: Path
    data: bytes
    kind: str


def _check_before_work(out: Path, figures: Path | None, gif: Path | None) -> None:
    check_writable(out)
    check_replaceable(out, PAGE)
    if gif:
        check_writable(gif)
        check_replaceable(gif, ANIMATION)
    if figures and figures.exists() and not figures.is_dir():
        raise UserError(f"{figures} is not a folder; name another with --figures")


def _write_all(outputs: list[_Output], figures: Path | None) -> None:
    places = [output.path.resolve() for output in outputs]
    if figures:
        places.append(figures.resolve())
    if len(set(places)) < len(places):
        raise UserError("two of --out, --gif and --figures name the same file")
    for output in outputs:
        check_replaceable(output.path, output.kind)
    if figures:
        figures.mkdir(parents=True, exist_ok=True)
    for output in outputs:
        write_output(output.path, output.data, output.kind)


def report(
    path: Path, out: Path | None, figures: Path | None, gif: Path | None, config: Path | None, workers: int
) -> None:
    """Write the page, and the figures and the animation if they are asked for. If any is refused, none is written."""
    path.stat()  # a mistyped name should be blamed, and not the folder for its page
    if not out:
        out = path / "report.html" if path.is_dir() else path.with_suffix(".html")
    _check_before_work(out, figures, gif)
    with compile_notice(), house_style():
        built = build_report(path, config, workers)
        if gif and not built.replay:
            raise UserError(f"{path}: has no replay to save as a GIF")
        files = built.files()
        outputs = [_Output(out, built.html(files), PAGE)]
        if gif and built.replay:
            outputs.append(_Output(gif, animate(built.replay), ANIMATION))
    if figures:
        for name, formats in files.items():
            outputs += [_Output(figures / f"{name}.{extension}", data, FIGURE) for extension, data in formats.items()]
    _write_all(outputs, figures)
    print(f"Wrote {out}")
    if gif:
        print(f"Wrote {gif}")
    if figures:
        print(f"Wrote {len(files)} figures in {figures}")
