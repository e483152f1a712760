"""A report, and its one self-contained HTML page."""

import base64
from dataclasses import dataclass, field

from jinja2 import ChoiceLoader, Environment, PackageLoader

from evolver.drawing.section import Replay, Section

MARK = "<!doctype html>\n<!-- gasnet-report 1 -->"


@dataclass
class Report:
    """Sections under a title."""

    title: str
    sections: list[Section] = field(default_factory=list)

    @property
    def replay(self) -> Replay | None:
        """The replay, if a section has one."""
        return next((section.replay for section in self.sections if section.replay), None)

    def files(self) -> dict[str, dict[str, bytes]]:
        """Return each figure in each format."""
        return {picture.name: picture.files() for section in self.sections for picture in section.pictures}

    def html(self, files: dict[str, dict[str, bytes]]) -> bytes:
        """Return the page, given the result of `files`."""
        loader = ChoiceLoader([PackageLoader("evolver.report", "."), PackageLoader("evolver.drawing", ".")])
        templates = Environment(loader=loader, autoescape=True, trim_blocks=True)
        templates.filters["base64"] = lambda data: base64.b64encode(data).decode()
        templates.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
        page = templates.get_template("report.html").render(report=self, files=files)
        return f"{MARK}\n{page}".encode(errors="replace")
