"""Where FluidNC differs from Grbl. Here the numbered settings stand for its config.yaml."""

import re

from sim.rig.board.firmware import Firmware

RESET_LAG_S = 0.15
JOINING_S = 8.0
JOINING_MESSAGE_S = 2.0
READ_ONLY = 162
AXIS_KEYS = {100: "steps_per_mm", 110: "max_rate_mm_per_min", 120: "acceleration_mm_per_sec2", 130: "max_travel_mm"}


def _flag(value: object) -> str:
    return "true" if value else "false"


class FluidNc(Firmware):
    """FluidNC 3.9, on a board that doesn't reboot when its port is opened."""

    banner = "Grbl 3.9 [FluidNC v3.9.1 (noradio) '$' for help]"
    identity: tuple[str, ...] = ("[VER:3.9 FluidNC v3.9.1:]", "[OPT:PHS]", "[MSG:Machine: virtual]")
    receive_bytes = 256
    line_length = 254
    clamps_jogs = True
    listed: tuple[int, ...] = (10, 20, 21, 22, *(first + axis for first in AXIS_KEYS for axis in range(3)))
    boot_log: tuple[str, ...] = ("[MSG:INFO: Configuration file:config.yaml]",)

    @property
    def home(self) -> float:
        return 0.0

    def port_opened(self) -> None:
        pass

    def active_inputs(self) -> set[str]:
        return self.pressed | self.carriage.pressed_switches()

    def _on_input(self, letter: str) -> None:
        if letter == "E":
            self.alarm(13)
        else:
            super()._on_input(letter)

    def _enter_first_state(self) -> None:
        """A reset clears a door or an emergency stop, even while its input is still active."""
        self.state = "Alarm" if self._starts_locked() and not self.is_homed else "Idle"

    def _poll(self) -> None:
        """Another task answers, so a report may come before a reset that was sent ahead of it."""
        if self._busy or self._locked_up or self.state == "Home":
            self._say(self._report())
        else:
            super()._poll()

    def _reset(self) -> None:
        if self.state == "Home" or self.planner.moving:
            super()._reset()
        elif not (self._busy and self._busy[1] == self._restart):
            self._wait(RESET_LAG_S, self._restart)

    def _acknowledge(self, error: int | None) -> None:
        super()._acknowledge(error)
        if error:
            self._say("[MSG:ERR: The line was refused]")

    def _listed_settings(self) -> list[int]:
        return list(self.listed)

    def _config_file(self) -> dict[str, str]:
        settings = self.settings
        values = {
            "stepping/idle_ms": self._shown(1),
            "junction_deviation_mm": self._shown(11),
            "report_inches": _flag(settings[13]),
            "macros/startup_line0": self.startup_lines[0],
            "macros/startup_line1": self.startup_lines[1],
        }
        for index, letter in enumerate("xyz"):
            axis = {key: self._shown(first + index) for first, key in AXIS_KEYS.items()}
            axis["soft_limits"] = _flag(settings[20])
            axis["motor0/hard_limits"] = _flag(settings[21])
            axis["motor0/pulloff_mm"] = self._shown(27)
            if settings[22]:
                axis["homing/cycle"] = "1" if letter == "z" else "2"
                axis["homing/positive_direction"] = _flag(not int(settings[23]) & (1 << index))
                axis["homing/mpos_mm"] = f"{self.home:.3f}"
            values |= {f"axes/{letter}/{key}": value for key, value in axis.items()}
        return values

    def _command(self, line: str) -> int:
        key = line.removeprefix("$/").lower()
        numbered = re.fullmatch(r"\$(\d+)=.*", line)
        if key in self._config_file():
            self._say(f"$/{key}={self._config_file()[key]}")
        elif line in ("$SS", "$STARTUP/SHOW"):
            self._say(*self.boot_log)
        elif numbered and numbered[1] != "10":
            return READ_ONLY if int(numbered[1]) in self.listed else 3
        else:
            return 3 if line.startswith("$N") else super()._command(line)
        return 0


class OldFluidNc(FluidNc):
    """FluidNC 3.7, whose `$$` lists nothing about the axes."""

    banner = "Grbl 3.7 [FluidNC v3.7.8 (noradio) '$' for help]"
    identity = ("[VER:3.7 FluidNC v3.7.8:]", "[OPT:PHS]", "[MSG: Machine: virtual]")
    listed = (10,)


class FluidNcOnWifi(FluidNc):
    """It reboots when its port is opened, and then hears nothing until it has joined its network."""

    def port_opened(self) -> None:
        self.power_on(self.machine.boot_s)
        self._say("ets Jul 29 2019 12:21:46", "rst:0x1 (POWERON_RESET),boot:0x13 (SPI_FAST_FLASH_BOOT)")
        self._join(JOINING_S + self.machine.boot_s)

    def _join(self, left_s: float) -> None:
        if left_s <= 0:
            return self._restart()
        self._say("[MSG:INFO: Connecting..]")
        self._wait(min(left_s, JOINING_MESSAGE_S), lambda: self._join(left_s - JOINING_MESSAGE_S))
