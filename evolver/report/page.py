"""A report, and its one self-contained HTML page."""

import base64
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from jinja2 import Environment, PackageLoader

from evolver.drawing.canvas import Picture
from evolver.support.tables import Table

MARK = "<!doctype html>\n<!-- gasnet-report 1 -->"


@dataclass
class Section:
    title: str
    text: Sequence[str] = ()
    pictures: Sequence[Picture] = ()
    tables: Sequence[Table] = ()
    replay: dict[str, Any] | None = None


@dataclass
class Report:
    title: str
    sections: list[Section] = field(default_factory=list)

    @property
    def replay(self) -> dict[str, Any] | None:
        return next((section.replay for section in self.sections if section.replay), None)

    def files(self) -> dict[str, dict[str, bytes]]:
        """Each figure in each format."""
        return {picture.name: picture.files() for section in self.sections for picture in section.pictures}

    def html(self, files: dict[str, dict[str, bytes]]) -> bytes:
        templates = Environment(loader=PackageLoader("evolver.report", "."), autoescape=True, trim_blocks=True)
        templates.filters["base64"] = lambda data: base64.b64encode(data).decode()
        templates.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
        return f"{MARK}\n{templates.get_template('report.html').render(report=self, files=files)}".encode(
            errors="replace"
        )
