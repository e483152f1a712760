"""Where grblHAL differs from Grbl."""

import re
from typing import ClassVar

from sim.rig.board.firmware import Firmware

USB_BANNER_S = 0.2
# Bits of $10, of $22, and of the two settings that invert inputs.
REPORTS_INPUTS = 16
REPORTS_WHILE_HOMING = 4096
DEMANDS_HOMING = 5
INVERSION_BITS = {5: {"X": 1, "Y": 2, "Z": 4}, 14: {"R": 1, "H": 2, "D": 8, "E": 64}}


class GrblHal(Firmware):
    """grblHAL behind a USB serial chip. Opening the port leaves it as it was."""

    banner = "GrblHAL 1.1f ['$' or '$HELP' for help]"
    identity = ("[VER:1.1f.20260817:]", "[OPT:VNML+,100,1024,3,0]", "[FIRMWARE:grblHAL]", "[SIGNALS:RHSDE]")
    receive_bytes = 1024
    line_length = 256
    blocks = 100
    fullest_reports = 511 | REPORTS_WHILE_HOMING
    factory_settings: ClassVar[dict[int, float]] = Firmware.factory_settings | {
        10: 511, 14: 0, 39: 1, 44: 4, 45: 3, 46: 0, 481: 0,
    }  # fmt: skip

    _is_blocked = False  # from an emergency stop until the reset after its release
    _door_broke_jog = False

    def port_opened(self) -> None:
        pass

    def _starts_locked(self) -> bool:
        return int(self.settings[22]) & DEMANDS_HOMING == DEMANDS_HOMING and not self.is_homed

    def active_inputs(self) -> set[str]:
        inverted = {
            letter
            for number, bits in INVERSION_BITS.items()
            for letter, bit in bits.items()
            if int(self.settings[number]) & bit
        }
        return (self.pressed | self.carriage.pressed_switches()) ^ inverted

    def _enter_first_state(self) -> None:
        self._is_blocked = self._door_broke_jog = False
        if "E" in self.active_inputs():
            self._emergency_stop()
        elif self._starts_locked():
            self.state = "Alarm"
            self._say("ALARM:11", "[MSG:Homing cycle required]")
        else:
            super()._enter_first_state()

    def _emergency_stop(self) -> None:
        self._is_blocked = True
        self.alarm(10, lambda: self._say("[MSG:Emergency stop - clear, then reset to continue]"))

    def _on_input(self, letter: str) -> None:
        if letter == "E":
            self._emergency_stop()
        else:
            super()._on_input(letter)

    def _poll(self) -> None:
        if self.state == "Home" and int(self.settings[10]) & REPORTS_WHILE_HOMING:
            self._say(self._report())
        else:
            super()._poll()

    def _reset(self) -> None:
        if "E" in self._inputs:
            return
        if self._door_broke_jog:
            self.alarm(3, self._restart)
        else:
            super()._reset()

    def _hold(self) -> None:
        if self.state != "Jog":
            super()._hold()

    def _cancel_jog(self) -> None:
        super()._cancel_jog()
        self._input.clear()

    def _open_door(self) -> None:
        """In a jog it brakes, but stays in that state until it is reset."""
        if self.state == "Jog":
            self.planner.braking = self._door_broke_jog = True
        else:
            super()._open_door()

    def _finish_moving(self) -> None:
        if not self._door_broke_jog:
            super()._finish_moving()

    def _report_fields(self) -> list[str]:
        shows_inputs = int(self.settings[10]) & REPORTS_INPUTS
        fields = [field for field in super()._report_fields() if shows_inputs or not field.startswith("Pn:")]
        return [*fields, "SP1:0,,,100"]  # a second spindle

    def _execute(self, line: str) -> int | None:
        if self._is_blocked and line.startswith(("$H", "$X", "$J")):
            return 79
        return super()._execute(line)

    def _command(self, line: str) -> int:
        if line == "$X" and self._starts_locked():
            return 46
        if re.fullmatch(r"\$\d+", line) and int(line[1:]) in self.settings:
            self._say(f"{line}={self._shown(int(line[1:]))}")
            return 0
        return super()._command("$I" if line == "$I+" else line)

    def _give_up_homing(self) -> None:
        self._restart()


class GrblHalOnUsb(GrblHal):
    """grblHAL on the processor's own USB. It greets a host shortly after the port opens, without any reset."""

    _greeting_in_s: float | None = None

    def port_opened(self) -> None:
        self._greeting_in_s = USB_BANNER_S

    def _main_loop(self, seconds: float) -> None:
        if self._greeting_in_s is not None:
            self._greeting_in_s -= seconds
            if self._greeting_in_s <= 0:
                self._greeting_in_s = None
                self._say("", self.banner)
        super()._main_loop(seconds)
