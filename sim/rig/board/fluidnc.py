"""Where FluidNC differs from Grbl. Here the numbered settings stand for its config.yaml."""

import re

from sim.rig.board.firmware import VirtualGrbl
from sim.rig.codes import AXES, AlarmNumber, InputLetter, ReplyCode, SettingNumber

RESET_LAG_S = 0.15
JOINING_S = 8.0
JOINING_MESSAGE_S = 2.0
AXIS_KEYS = {
    SettingNumber.STEPS_PER_MM: "steps_per_mm",
    SettingNumber.MAX_RATE: "max_rate_mm_per_min",
    SettingNumber.ACCELERATION: "acceleration_mm_per_sec2",
    SettingNumber.MAX_TRAVEL: "max_travel_mm",
}

_ANY_SETTING_CHANGE = re.compile(r"\$(?P<number>\d+)=.*")


def _flag(value: object) -> str:
    return "true" if value else "false"


class FluidNc(VirtualGrbl):
    """This is FluidNC 3.9, on a board that doesn't reboot when its port is opened."""

    banner = "Grbl 3.9 [FluidNC v3.9.1 (noradio) '$' for help]"
    identity: tuple[str, ...] = ("[VER:3.9 FluidNC v3.9.1:]", "[OPT:PHS]", "[MSG:Machine: virtual]")
    receive_bytes = 256
    line_length = 254
    clamps_jogs = True
    # The settings that `$$` lists.
    listed: tuple[int, ...] = (
        SettingNumber.REPORT_MASK,
        SettingNumber.SOFT_LIMITS,
        SettingNumber.HARD_LIMITS,
        SettingNumber.HOMING,
        *(first + axis for first in AXIS_KEYS for axis in range(len(AXES))),
    )
    boot_log: tuple[str, ...] = ("[MSG:INFO: Configuration file:config.yaml]",)

    @property
    def home(self) -> float:
        """Return the machine coordinate at which homing leaves each axis, whatever the pull-off."""
        return 0.0

    def port_opened(self) -> None:
        """Go on as before, since nothing resets this board."""

    def active_inputs(self) -> set[str]:
        """Return the letters of the inputs that are pressed. None is ever inverted."""
        return self._pressed_inputs()

    def _on_input(self, letter: str) -> None:
        if letter == InputLetter.EMERGENCY_STOP:
            self.alarm(AlarmNumber.FLUIDNC_HARD_STOP)
        else:
            super()._on_input(letter)

    def _enter_first_state(self) -> None:
        """A reset clears a door or an emergency stop, even while its input is still active."""
        self.state = "Alarm" if self._starts_locked() and not self.is_homed else "Idle"

    def _poll(self) -> None:
        """Another task answers, so a report may come before a reset that was sent ahead of it."""
        if self._delay or self._locked_up or self.state == "Home":
            self._say(self._report())
        else:
            super()._poll()

    def _reset_at_rest(self) -> None:
        if not self._is_about_to(self._restart):
            self._wait(RESET_LAG_S, self._restart)

    def _acknowledge(self, reply: ReplyCode | None) -> None:
        super()._acknowledge(reply)
        if reply not in (None, ReplyCode.OK):
            self._say("[MSG:ERR: The line was refused]")

    def _listed_settings(self) -> list[int]:
        return list(self.listed)

    def _config_file(self) -> dict[str, str]:
        """Return the values in config.yaml, by their paths."""
        values = {
            "stepping/idle_ms": self._setting_text(SettingNumber.STEP_IDLE_DELAY),
            "junction_deviation_mm": self._setting_text(SettingNumber.JUNCTION_DEVIATION),
            "report_inches": _flag(self.settings[SettingNumber.REPORT_INCHES]),
            "macros/startup_line0": self.startup_lines[0],
            "macros/startup_line1": self.startup_lines[1],
        }
        for axis, letter in enumerate(AXES.lower()):
            for key, value in self._axis_config(axis).items():
                values[f"axes/{letter}/{key}"] = value
        return values

    def _axis_config(self, axis: int) -> dict[str, str]:
        values = {key: self._setting_text(first + axis) for first, key in AXIS_KEYS.items()}
        values["soft_limits"] = _flag(self.settings[SettingNumber.SOFT_LIMITS])
        values["motor0/hard_limits"] = _flag(self.settings[SettingNumber.HARD_LIMITS])
        values["motor0/pulloff_mm"] = self._setting_text(SettingNumber.PULL_OFF)
        if self.settings[SettingNumber.HOMING]:
            is_inverted = self._has_bits(SettingNumber.INVERT_HOMING, 1 << axis)
            values["homing/cycle"] = "1" if AXES[axis] == "Z" else "2"
            values["homing/positive_direction"] = _flag(not is_inverted)
            values["homing/mpos_mm"] = f"{self.home:.3f}"
        return values

    def _command(self, line: str) -> ReplyCode:
        key = line.removeprefix("$/").lower()
        config = self._config_file()
        if key in config:
            self._say(f"$/{key}={config[key]}")
            return ReplyCode.OK
        if line in ("$SS", "$STARTUP/SHOW"):
            self._say(*self.boot_log)
            return ReplyCode.OK
        change = _ANY_SETTING_CHANGE.fullmatch(line)
        if change and change["number"] != str(SettingNumber.REPORT_MASK):
            return ReplyCode.READ_ONLY if int(change["number"]) in self.listed else ReplyCode.UNKNOWN_COMMAND
        if line.startswith("$N"):
            return ReplyCode.UNKNOWN_COMMAND
        return super()._command(line)


class OldFluidNc(FluidNc):
    """This is FluidNC 3.7, whose `$$` lists nothing about the axes."""

    banner = "Grbl 3.7 [FluidNC v3.7.8 (noradio) '$' for help]"
    identity = ("[VER:3.7 FluidNC v3.7.8:]", "[OPT:PHS]", "[MSG: Machine: virtual]")
    listed = (SettingNumber.REPORT_MASK,)


class FluidNcOnWifi(FluidNc):
    """This is FluidNC 3.9 on a board with Wi-Fi."""

    def port_opened(self) -> None:
        """Reboot, and then hear nothing until the network has been joined."""
        self.power_on(self.machine.boot_s)
        self._say("ets Jul 29 2019 12:21:46", "rst:0x1 (POWERON_RESET),boot:0x13 (SPI_FAST_FLASH_BOOT)")
        self._join(JOINING_S + self.machine.boot_s)

    def _join(self, left_s: float) -> None:
        if left_s <= 0:
            self._restart()
            return
        self._say("[MSG:INFO: Connecting..]")
        self._wait(min(left_s, JOINING_MESSAGE_S), lambda: self._join(left_s - JOINING_MESSAGE_S))
