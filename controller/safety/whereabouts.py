"""What a run knows of where the gantry is: the record that it leaves, and its words after a stop."""

from pathlib import Path

from controller.motion.drive import Drive
from controller.motion.track import Track
from controller.safety.jogger import Jogger
from controller.safety.last_place import LastPlace, PlaceFile
from controller.safety.zeroing import NEAR_CORNER, is_at_corner
from controller.support.console import Console
from protocol.rig.arena import Arena, Place
from protocol.support.errors import UserError


class Whereabouts:
    """The session tells it how the position was found, and whether the last stop was confirmed."""

    def __init__(self, arena: Arena, console: Console, rig_path: Path | None) -> None:
        """A rig without switches remembers its place beside `rig_path`."""
        self._arena = arena
        self._rig = arena.rig
        self._console = console
        self._file = PlaceFile(rig_path, arena.rig) if rig_path and not arena.rig.axes.homing else None
        self._homed_track: Track | None = None
        self.homed_turn_deg = 0.0
        self.last_record: LastPlace | None = None  # of the run before; None if the rig has never been zeroed
        self.jogger: Jogger | None = None  # of a rig without switches
        self.is_at_rest = True  # false only if the drive did not confirm a stop

    def note_homed(self, track: Track) -> None:
        """Follow the track that homing has just begun."""
        self._homed_track = track
        self.homed_turn_deg = track.place.turn_deg

    def _known_place(self, drive: Drive) -> Place | None:
        track = self.jogger.track if self.jogger and self.jogger.knows_corner else self._homed_track
        if track and self.is_at_rest and drive.knows_place:
            return track.place
        return None

    def take_record(self) -> None:
        """Read the last run's record. Until this run is over the file says "lost", which is true if we are killed."""
        if self._file:
            self.last_record = self._file.read()
            self._file.write(LastPlace.lost(self._rig))

    def leave_record(self, drive: Drive) -> None:
        """Write where the gantry is, if that is known. If it has not moved, put the last run's record back."""
        if not self._file:
            return
        record = self.last_record
        place = self._known_place(drive)
        if place:
            record = LastPlace.at(self._rig, place, drive.counters)
        elif self.jogger and drive.has_been_moved and (self.last_record or self.jogger.knows_corner):
            return  # it stays lost
        try:
            self._file.write(record)
        except UserError as error:
            self._console.say(f"The next run won't know where the gantry is: {error}")

    def describe_stop(self, drive: Drive) -> str:
        """Say what became of the gantry and of its position, once a fault has been dealt with."""
        if not drive.has_been_moved:
            return "Nothing moved."
        remedy = "the next start homes again" if self._rig.axes.homing else "zero it by hand at the next start"
        lost = f"The position is lost; {remedy}."
        if not self.is_at_rest:
            coast_mm = drive.coast_s * self._arena.speed_mm_s
            return f"The board did not confirm the stop, but holds under {coast_mm:.0f} mm of moves. {lost}"
        place = self._known_place(drive)
        if not place:
            return f"The gantry has stopped. {lost}"
        return f"The gantry has stopped, and the position survived: {place}.{self._before_the_next_start(place)}"

    def _before_the_next_start(self, place: Place) -> str:
        if not self._rig.axes.homing:
            return "" if is_at_corner(place) else " It is not parked; at the next start, type `back` before `zero`."
        is_twisted = abs(place.turn_deg - self.homed_turn_deg) > NEAR_CORNER.turn_deg
        if is_twisted and self._rig.camera.rotates == "no":
            return " Homing can't count turns, so untwist the camera's cable by hand before the next start."
        return ""
