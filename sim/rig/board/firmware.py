"""A model of the part of Grbl 1.1 that a jogging host meets, races included. It does no I/O.

This module answers whole lines: the `$` commands and the jogs. `real_time.py` has the state machine beneath them.
The other firmwares are written as the ways in which they differ from this one, and `dialects.py` lists them all.
"""

import re

from sim.rig.board.jogs import NUMBER, parse_jog
from sim.rig.board.planner import Vector
from sim.rig.board.real_time import RealTimeBoard
from sim.rig.codes import ReplyCode, SettingNumber

LINE_S = 0.002  # to parse and plan a line
HOMING_IS_ON = 1  # a bit of $22

_LINE_END = re.compile(b"[\r\n]")
_IGNORED_CHARACTERS = re.compile(r"[\x00- ]")
_SETTING_CHANGE = re.compile(rf"\$(?P<number>\d+)=(?P<value>{NUMBER})")
_STARTUP_LINE_CHANGE = re.compile(r"\$N(?P<index>[01])=(?P<text>.*)")


class VirtualGrbl(RealTimeBoard):
    """This is Grbl 1.1h on an Arduino."""

    identity: tuple[str, ...] = ("[VER:1.1h.20190830:]", "[OPT:V,15,128]")  # the answer to $I
    line_length = 79
    clamps_jogs = False  # at a soft limit, rather than refuse them

    def _take_line(self) -> None:
        line_end = _LINE_END.search(self._received)
        if not line_end:
            return
        text = self._received[: line_end.start()].decode()
        del self._received[: line_end.end()]
        line = _IGNORED_CHARACTERS.sub("", text).upper()
        self._wait(LINE_S, lambda: self._acknowledge(self._execute(line)))

    def _acknowledge(self, reply: ReplyCode | None) -> None:
        if reply is not None:
            self._say("ok" if reply == ReplyCode.OK else f"error:{reply}")

    def _execute(self, line: str) -> ReplyCode | None:
        """Carry out a line, and return its reply, or None if that comes later."""
        if len(line) > self.line_length:
            return ReplyCode.LINE_TOO_LONG
        if not line:
            return ReplyCode.OK
        if not line.startswith("$"):  # G-code isn't modelled
            return ReplyCode.G_CODE_IS_LOCKED if self.state in ("Alarm", "Jog") else ReplyCode.UNSUPPORTED_G_CODE
        if line.startswith("$J="):
            if self.state not in ("Idle", "Jog"):
                return ReplyCode.NOT_IDLE
            return self._jog(line.removeprefix("$J="))
        if self.state not in ("Idle", "Alarm"):
            return ReplyCode.NOT_IDLE
        if line != "$H":
            return self._command(line)
        if not self._has_bits(SettingNumber.HOMING, HOMING_IS_ON):
            return ReplyCode.HOMING_IS_OFF
        self._start_homing()
        return None

    def _command(self, line: str) -> ReplyCode:
        """Carry out one of the commands that a board takes only at rest."""
        if startup := _STARTUP_LINE_CHANGE.fullmatch(line):
            return self._change_startup_line(int(startup["index"]), startup["text"])
        if setting := _SETTING_CHANGE.fullmatch(line):
            return self._change_setting(int(setting["number"]), float(setting["value"]))
        if line == "$$":
            for number in self._listed_settings():
                self._say(f"${number}={self._setting_text(number)}")
        elif line == "$I":
            self._say(*self.identity)
        elif line == "$N":
            for index, text in enumerate(self.startup_lines):
                self._say(f"$N{index}={text}")
        elif line == "$X":
            self._unlock()
        else:
            return ReplyCode.UNKNOWN_COMMAND
        return ReplyCode.OK

    def _listed_settings(self) -> list[int]:
        return sorted(self.settings)

    def _setting_text(self, number: int) -> str:
        value = self.settings[number]
        return f"{value:.3f}" if isinstance(value, float) else str(value)

    def _change_setting(self, number: int, value: float) -> ReplyCode:
        if number not in self.settings:
            return ReplyCode.UNKNOWN_COMMAND
        if value < 0:
            return ReplyCode.NEGATIVE_VALUE
        self._store(number, value)
        return ReplyCode.OK

    def _change_startup_line(self, index: int, text: str) -> ReplyCode:
        if self.state == "Alarm":
            return ReplyCode.NOT_IDLE
        self.startup_lines[index] = text
        return ReplyCode.OK

    def _unlock(self) -> None:
        if self.state == "Alarm":
            self._say("[MSG:Caution: Unlocked]")
        self.state = "Idle"

    def _jog(self, text: str) -> ReplyCode:
        jog = parse_jog(text, self.planner.goal)
        if isinstance(jog, ReplyCode):
            return jog
        allowed_end = self._within_soft_limits(jog.end)
        if allowed_end != jog.end and not self.clamps_jogs:
            return ReplyCode.BEYOND_TRAVEL
        self._start_jog(allowed_end, jog.mm_per_minute)
        return ReplyCode.OK

    def _within_soft_limits(self, point: Vector) -> Vector:
        """Return the nearest point that any soft limits allow. Machine coordinates run from minus the travel to 0."""
        if not self.settings[SettingNumber.SOFT_LIMITS]:
            return point
        travels = self._axis_settings(SettingNumber.MAX_TRAVEL)
        return tuple(min(max(value, -travel), 0.0) for value, travel in zip(point, travels, strict=True))
