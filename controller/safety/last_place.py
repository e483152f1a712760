"""Where a rig without switches was left. It is kept beside the rig file, from one run to the next."""

import math
import os
from pathlib import Path
from typing import Literal, Self

from pydantic import ValidationError

from controller.support.finding import Finding
from protocol.rig.arena import Place
from protocol.rig.rig_file import RigCoordinate, RigFile
from protocol.support.errors import UserError, address_to_show
from protocol.support.files import read_limited, write_atomically, writing
from protocol.support.settings import SettingsSection

MOST_BYTES = 16 * 1024
SAME_POSITION = 0.02  # machine units, which allows for rounding to a whole step


class LastPlace(SettingsSection):
    """The content of the file. With no `place`, the gantry moved and nobody knows where it stopped."""

    version: Literal[1] = 1
    rig: str  # the parts of the rig file that give `place` its meaning
    place: tuple[RigCoordinate, RigCoordinate, RigCoordinate] | None = None  # as a `Place`
    board_position: tuple[float, ...] = ()  # what the board's counters read there

    @classmethod
    def lost(cls, rig: RigFile) -> Self:
        """Make the record of a gantry whose position is unknown."""
        axes = rig.axes
        camera = address_to_show(rig.camera.source)
        return cls(rig=f"{rig.board.port} {camera} {axes.x} {axes.y} {axes.heading} {axes.degrees_per_unit:g}")

    @classmethod
    def at(cls, rig: RigFile, place: Place, board_position: tuple[float, ...]) -> Self:
        """Make the record of a gantry that is at rest in a known place."""
        rounded = tuple(round(value, 3) for value in place)
        return cls.lost(rig).model_copy(update={"place": rounded, "board_position": board_position})

    def place_if_unmoved(self, board_position: tuple[float, ...]) -> Place | None:
        """Return the place, unless another program has changed the board's counters. A reboot only zeroes them."""
        has_rebooted = not any(board_position)
        pairs = zip(self.board_position, board_position, strict=False)
        is_unchanged = all(math.isclose(then, now, abs_tol=SAME_POSITION) for then, now in pairs)
        return Place(*self.place) if self.place and (has_rebooted or is_unchanged) else None


class PlaceFile:
    """The file of one rig."""

    def __init__(self, rig_path: Path, rig: RigFile) -> None:
        rig_path = rig_path.resolve()
        self.path = rig_path.with_name(f"{rig_path.stem}-position.json")
        self._lost = LastPlace.lost(rig)

    def findings(self) -> list[Finding]:
        """Check that the record can be kept. Nothing moves otherwise, since a stale one would mislead."""
        try:
            self.read()
        except UserError as error:
            return [Finding(str(error))]
        if os.access(self.path.parent, os.W_OK):
            return []
        return [Finding(f"{self.path} can't be written, to remember the gantry's place; move the rig file elsewhere")]

    def read(self) -> LastPlace | None:
        """Return the record, or None if the rig has never been zeroed. One of another set-up counts as lost."""
        if not self.path.exists():
            return None
        try:
            record = LastPlace.model_validate_json(read_limited(self.path, MOST_BYTES, "position file"))
        except ValidationError as error:
            raise UserError(f"{self.path} is not a position that this version wrote; move it away") from error
        return record if record.rig == self._lost.rig else self._lost

    def write(self, record: LastPlace | None) -> None:
        """Replace the record. None stands for a rig that has never been zeroed."""
        if record:
            write_atomically(self.path, record.model_dump_json().encode() + b"\n")
        else:
            with writing(self.path):
                self.path.unlink(missing_ok=True)
