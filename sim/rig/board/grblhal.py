"""Where grblHAL differs from Grbl."""

import re
from typing import ClassVar

from sim.rig.board.firmware import HOMING_IS_ON, VirtualGrbl
from sim.rig.codes import AlarmNumber, InputLetter, ReplyCode, SettingNumber

USB_BANNER_S = 0.2

# Bits of $10.
REPORTS_INPUTS = 16
USUAL_REPORTS = 511
REPORTS_WHILE_HOMING = 4096

DEMANDS_HOMING = 4  # a bit of $22

# For each input, the setting and the bit of it that invert it.
INVERSION_BITS = {
    "X": (SettingNumber.INVERT_LIMITS, 1),
    "Y": (SettingNumber.INVERT_LIMITS, 2),
    "Z": (SettingNumber.INVERT_LIMITS, 4),
    InputLetter.RESET: (SettingNumber.INVERT_BUTTONS, 1),
    InputLetter.HOLD: (SettingNumber.INVERT_BUTTONS, 2),
    InputLetter.DOOR: (SettingNumber.INVERT_BUTTONS, 8),
    InputLetter.EMERGENCY_STOP: (SettingNumber.INVERT_BUTTONS, 64),
}

_SETTING_QUERY = re.compile(r"\$(?P<number>\d+)")


class GrblHal(VirtualGrbl):
    """This is grblHAL behind a USB serial chip."""

    banner = "GrblHAL 1.1f ['$' or '$HELP' for help]"
    identity = ("[VER:1.1f.20260817:]", "[OPT:VNML+,100,1024,3,0]", "[FIRMWARE:grblHAL]", "[SIGNALS:RHSDE]")
    receive_bytes = 1024
    line_length = 256
    planner_blocks = 100
    fullest_reports = USUAL_REPORTS | REPORTS_WHILE_HOMING
    factory_settings: ClassVar[dict[int, float]] = VirtualGrbl.factory_settings | {
        10: USUAL_REPORTS, 14: 0, 39: 1, 44: 4, 45: 3, 46: 0, 481: 0,
    }  # fmt: skip

    _is_blocked = False  # from an emergency stop until the reset after its release
    _door_broke_jog = False

    def port_opened(self) -> None:
        """Go on as before, since nothing resets this board."""

    def _starts_locked(self) -> bool:
        return self._has_bits(SettingNumber.HOMING, HOMING_IS_ON | DEMANDS_HOMING) and not self.is_homed

    def active_inputs(self) -> set[str]:
        """Return the letters of the inputs that the board reads as active. Each can be inverted by itself."""
        inverted = {letter for letter, (number, bit) in INVERSION_BITS.items() if self._has_bits(number, bit)}
        return self._pressed_inputs() ^ inverted

    def _enter_first_state(self) -> None:
        self._is_blocked = False
        self._door_broke_jog = False
        if InputLetter.EMERGENCY_STOP in self.active_inputs():
            self._emergency_stop()
        elif self._starts_locked():
            self.state = "Alarm"
            self._say(f"ALARM:{AlarmNumber.GRBLHAL_HOMING_REQUIRED}", "[MSG:Homing cycle required]")
        else:
            super()._enter_first_state()

    def _emergency_stop(self) -> None:
        self._is_blocked = True
        advice = "[MSG:Emergency stop - clear, then reset to continue]"
        self.alarm(AlarmNumber.GRBLHAL_EMERGENCY_STOP, lambda: self._say(advice))

    def _on_input(self, letter: str) -> None:
        if letter == InputLetter.EMERGENCY_STOP:
            self._emergency_stop()
        else:
            super()._on_input(letter)

    def _poll(self) -> None:
        if self.state == "Home" and self._has_bits(SettingNumber.REPORT_MASK, REPORTS_WHILE_HOMING):
            self._say(self._report())
        else:
            super()._poll()

    def _reset(self) -> None:
        if InputLetter.EMERGENCY_STOP in self._last_inputs:
            return
        if self._door_broke_jog:
            self.alarm(AlarmNumber.RESET_WHILE_MOVING, self._restart)
        else:
            super()._reset()

    def _hold(self) -> None:
        if self.state != "Jog":
            super()._hold()

    def _cancel_jog(self) -> None:
        super()._cancel_jog()
        self._received.clear()

    def _open_door(self) -> None:
        """In a jog it brakes, but stays in that state until it is reset."""
        if self.state == "Jog":
            self.planner.braking = True
            self._door_broke_jog = True
        else:
            super()._open_door()

    def _finish_moving(self) -> None:
        if not self._door_broke_jog:
            super()._finish_moving()

    def _report_fields(self) -> list[str]:
        fields = super()._report_fields()
        if not self._has_bits(SettingNumber.REPORT_MASK, REPORTS_INPUTS):
            fields = [field for field in fields if not field.startswith("Pn:")]
        return [*fields, "SP1:0,,,100"]  # a second spindle

    def _execute(self, line: str) -> ReplyCode | None:
        if self._is_blocked and line.startswith(("$H", "$X", "$J")):
            return ReplyCode.EMERGENCY_STOPPED
        return super()._execute(line)

    def _command(self, line: str) -> ReplyCode:
        if line == "$X" and self._starts_locked():
            return ReplyCode.HOMING_REQUIRED
        query = _SETTING_QUERY.fullmatch(line)
        if query and int(query["number"]) in self.settings:
            value = self._setting_text(int(query["number"]))
            self._say(f"{line}={value}")
            return ReplyCode.OK
        return super()._command("$I" if line == "$I+" else line)

    def _give_up_homing(self) -> None:
        self._restart()


class GrblHalOnUsb(GrblHal):
    """This is grblHAL on the processor's own USB."""

    _greeting_in_s: float | None = None

    def port_opened(self) -> None:
        """Greet the host shortly afterwards, without any reset."""
        self._greeting_in_s = USB_BANNER_S

    def _main_loop(self, seconds: float) -> None:
        if self._greeting_in_s is not None:
            self._greeting_in_s -= seconds
            if self._greeting_in_s <= 0:
                self._greeting_in_s = None
                self._say("", self.banner)
        super()._main_loop(seconds)
