"""A model of the part of Grbl 1.1 that a jogging host meets, races included. It does no I/O.

Bytes go in through `receive`, time passes in `advance`, and replies collect in `output`. The other firmwares
are written as the ways in which they differ from this one, and `dialects.py` lists them all.
"""

import math
import re
from collections.abc import Callable
from typing import ClassVar

from sim.rig.board.carriage import Carriage
from sim.rig.board.planner import Planner, Vector
from sim.rig.machine import Machine

STEP_S = 0.002
LINE_S = 0.002  # to parse and plan a line
BYTES_PER_S = 11_520  # at 115200 baud
ALARM_PAUSE_S = 0.5
RESET, STATUS, HOLD, RESUME, CANCEL_JOG = 0x18, ord("?"), ord("!"), ord("~"), 0x85
WCO_EVERY = 10
LIMITS = frozenset("XYZ")

NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)"
_WORD = re.compile(rf"([A-Z])({NUMBER})")
_SETTING = re.compile(rf"\$(\d+)=({NUMBER})")
_STARTUP_LINE = re.compile(r"\$N([01])=(.*)")


class Firmware:
    """Grbl 1.1h on an Arduino."""

    banner = "Grbl 1.1h ['$' for help]"
    identity: tuple[str, ...] = ("[VER:1.1h.20190830:]", "[OPT:V,15,128]")
    receive_bytes = 128
    line_length = 79
    blocks = 15
    fullest_reports = 3  # the value of $10 that a builder would choose
    clamps_jogs = False  # at a soft limit, rather than refuse them
    factory_settings: ClassVar[dict[int, float]] = {
        0: 10, 1: 25, 2: 0, 3: 0, 4: 0, 5: 0, 6: 0, 10: 1, 11: 0.01, 12: 0.002, 13: 0, 20: 0, 21: 0, 22: 0, 23: 0,
        24: 25.0, 25: 500.0, 26: 250, 27: 1.0, 30: 1000, 31: 0, 32: 0, 100: 250.0, 101: 250.0, 102: 250.0,
        110: 500.0, 111: 500.0, 112: 500.0, 120: 10.0, 121: 10.0, 122: 10.0, 130: 200.0, 131: 200.0, 132: 200.0,
    }  # fmt: skip

    def __init__(self, machine: Machine) -> None:
        self.machine = machine
        self.carriage = Carriage(machine)
        self.settings = dict(self.factory_settings)
        if machine.reports_everything:
            self._store(10, self.fullest_reports)
        for number, value in machine.settings.items():
            self._store(number, value)
        self.startup_lines = ["", ""]
        self.pressed: set[str] = set()  # the inputs that someone is holding, by letter
        self.output = bytearray()
        self.homing_fails = False
        self.race_next_jog = False
        self.crashed = False  # whether the carriage ever hit the frame or a switch
        self.jogged_s = 0.0
        self._wire = bytearray()
        self._inputs: set[str] = set()  # those that were active at the last step
        self.power_on(0.0)

    @property
    def home(self) -> float:
        """The machine coordinate that homing leaves each axis at."""
        return -self.settings[27]

    def _store(self, number: int, value: float) -> None:
        self.settings[number] = type(self.factory_settings[number])(value)

    def power_on(self, boot_s: float) -> None:
        """Forget the position, and be deaf for this long."""
        self.planner = Planner((0.0, 0.0, 0.0))
        self.is_homed = False
        self.state = "Alarm" if self._starts_locked() else "Idle"
        self._input = bytearray()
        self._locked_up = False
        self._status_wanted = False
        self._booting = True
        self._wait(boot_s, self._restart)

    def _starts_locked(self) -> bool:
        return bool(self.settings[22])

    def port_opened(self) -> None:
        """An Arduino is wired to reboot."""
        self.power_on(self.machine.boot_s)

    def _wait(self, seconds: float, then: Callable[[], None]) -> None:
        """The main loop is busy meanwhile. The motors and real-time commands, being interrupts, go on."""
        self._busy: tuple[float, Callable[[], None]] | None = (seconds, then)

    def _say(self, *lines: str) -> None:
        self.output += "".join(f"{line}\r\n" for line in lines).encode()

    def _restart(self) -> None:
        self.planner.flush()
        self._input.clear()
        self._booting = self._locked_up = self._status_wanted = False
        self._reports = 0
        self._say("", self.banner)
        self._enter_first_state()

    def _enter_first_state(self) -> None:
        if self.state == "Alarm":
            return self._say("[MSG:'$H'|'$X' to unlock]")
        self.state = "Idle"
        if "D" in self.active_inputs():
            return self._open_door()
        self._say(*(f">{line}:ok" for line in self.startup_lines if line))  # G-code isn't modelled

    def alarm(self, code: int, then: Callable[[], None] | None = None) -> None:
        """Halt at once. Unless `then` says otherwise, nothing but a reset is heeded afterwards."""
        self.planner.flush()
        self.state = "Alarm"
        self._say(f"ALARM:{code}")
        self._wait(ALARM_PAUSE_S, then or self._lock_up)

    def _lock_up(self) -> None:
        self._locked_up = True
        self._say("[MSG:Reset to continue]")

    def receive(self, data: bytes) -> None:
        """Put bytes on the wire, which takes time to carry them."""
        self._wire += data

    def _read_wire(self, seconds: float) -> None:
        data = self._wire[: math.ceil(seconds * BYTES_PER_S)]
        del self._wire[: len(data)]
        for byte in b"" if self._booting else data:
            if byte == STATUS:
                self._poll()
            elif byte == RESET:
                self._reset()
            elif byte == HOLD:
                self._hold()
            elif byte == CANCEL_JOG:
                self._cancel_jog()
            elif byte == RESUME:
                self._resume()
            elif byte < 0x80 and len(self._input) < self.receive_bytes:
                self._input.append(byte)

    def _poll(self) -> None:
        self._status_wanted = True

    def _reset(self) -> None:
        if self.state == "Home" or self.planner.moving:
            self.alarm(6 if self.state == "Home" else 3, self._restart)
        elif not (self._busy and self._busy[1] in (self._restart, self._lock_up)):
            self._wait(STEP_S, self._restart)

    def _cancel_jog(self) -> None:
        if self.state == "Jog":
            self.planner.braking = True

    def _hold(self) -> None:
        """A hold only cancels a jog, and the next one runs."""
        if self.state in ("Idle", "Run", "Jog"):
            self.planner.braking = True
            self.state = "Jog" if self.state == "Jog" else "Hold"

    def _resume(self) -> None:
        if self.state == "Hold" and not self.planner.moving:
            self.planner.braking = False
            self.state = "Run" if self.planner.blocks else "Idle"

    def _open_door(self) -> None:
        if self.state in ("Idle", "Run", "Jog", "Hold"):
            self.planner.braking = True
            self.state = "Door"
            self._say("[MSG:Check Door]")

    def active_inputs(self) -> set[str]:
        """As the board reads them. It has no emergency stop, so that button is wired to its reset."""
        pressed = {"R" if letter == "E" else letter for letter in self.pressed} | self.carriage.pressed_switches()
        return pressed ^ LIMITS if self.settings[5] else pressed

    def _on_input(self, letter: str) -> None:
        """An input acts once, as it becomes active."""
        if letter == "H":
            self._hold()
        elif letter == "D":
            self._open_door()
        elif letter == "R":
            self._reset()
        elif letter in LIMITS and self.settings[21] and self.state not in ("Home", "Alarm"):
            self.alarm(1)

    def advance(self, seconds: float) -> None:
        """Let time pass."""
        steps = max(1, math.ceil(seconds / STEP_S))
        for _ in range(steps):
            self._read_wire(seconds / steps)
            self._move(seconds / steps)
            inputs = self.active_inputs()
            for letter in () if self._booting else sorted(inputs - self._inputs):
                self._on_input(letter)
            self._inputs = inputs
            self._main_loop(seconds / steps)

    def _move(self, seconds: float) -> None:
        if not self.planner.moving:
            return
        before = self.planner.position
        self.planner.run(seconds)
        steps = tuple((self.planner.position[axis] - before[axis]) * self.settings[100 + axis] for axis in range(3))
        was_blocked = self.carriage.step(steps)
        if self.state != "Home":
            self.jogged_s += seconds
            self.crashed |= was_blocked

    def _main_loop(self, seconds: float) -> None:
        if self._busy:
            left, then = self._busy
            self._busy = (left - seconds, then) if left > seconds else None
            if not self._busy:
                then()
            return
        if self._locked_up:
            return
        if self.state == "Home":
            if not self.planner.moving:
                self._finish_homing()
            return
        if self.state in ("Jog", "Run") and not self.planner.moving:
            self._finish_moving()
        if self._status_wanted:
            self._status_wanted = False
            self._say(self._report())
        if not self.planner.braking and len(self.planner.blocks) < self.blocks:
            self._take_line()

    def _finish_moving(self) -> None:
        self.planner.flush()
        self.state = "Idle"

    def _report_fields(self) -> list[str]:
        mask = int(self.settings[10])
        details = {"Hold": int(self.planner.moving), "Door": 2 if self.planner.moving else int("D" in self._inputs)}
        state = f"{self.state}:{details[self.state]}" if self.state in details else self.state
        position = [f"{value / 25.4:.4f}" if self.settings[13] else f"{value:.3f}" for value in self.planner.position]
        fields = [state, f"{'MPos' if mask & 1 else 'WPos'}:{','.join(position)}"]
        if mask & 2:
            fields.append(f"Bf:{self.blocks - len(self.planner.blocks)},{self.receive_bytes - len(self._input)}")
        fields.append(f"FS:{60 * self.planner.blocks[0].speed if self.planner.blocks else 0:.0f},0")
        if self._inputs:
            fields.append(f"Pn:{''.join(sorted(self._inputs))}")
        if self._reports % WCO_EVERY == 0:
            fields.append("WCO:0.000,0.000,0.000")
        self._reports += 1
        return fields

    def _report(self) -> str:
        return f"<{'|'.join(self._report_fields())}>"

    def _take_line(self) -> None:
        if end := re.search(b"[\r\n]", self._input):
            line = re.sub(r"[\x00- ]", "", self._input[: end.start()].decode()).upper()
            del self._input[: end.end()]
            self._wait(LINE_S, lambda: self._acknowledge(self._execute(line)))

    def _acknowledge(self, error: int | None) -> None:
        if error is not None:
            self._say(f"error:{error}" if error else "ok")

    def _execute(self, line: str) -> int | None:
        """The error code, 0 for ok, or None if the answer comes later."""
        if len(line) > self.line_length:
            return 11
        if not line.startswith("$"):
            return 0 if not line else 9 if self.state in ("Alarm", "Jog") else 20  # G-code isn't modelled
        if line.startswith("$J="):
            return self._jog(line[3:]) if self.state in ("Idle", "Jog") else 8
        if self.state not in ("Idle", "Alarm"):
            return 8
        if line == "$H":
            return self._start_homing() if int(self.settings[22]) & 1 else 5
        return self._command(line)

    def _shown(self, number: int) -> str:
        value = self.settings[number]
        return f"{value:.3f}" if isinstance(value, float) else str(value)

    def _listed_settings(self) -> list[int]:
        return sorted(self.settings)

    def _command(self, line: str) -> int:
        """One of those that a board takes only at rest."""
        if line == "$$":
            self._say(*(f"${number}={self._shown(number)}" for number in self._listed_settings()))
        elif line == "$I":
            self._say(*self.identity)
        elif line == "$N":
            self._say(*(f"$N{index}={text}" for index, text in enumerate(self.startup_lines)))
        elif line == "$X":
            if self.state == "Alarm":
                self._say("[MSG:Caution: Unlocked]")
            self.state = "Idle"
        elif startup := _STARTUP_LINE.fullmatch(line):
            if self.state == "Alarm":
                return 8
            self.startup_lines[int(startup[1])] = startup[2]
        elif (change := _SETTING.fullmatch(line)) and int(change[1]) in self.settings:
            if float(change[2]) < 0:
                return 4
            self._store(int(change[1]), float(change[2]))
        else:
            return 3
        return 0

    def _plan(self, end: Vector, mm_per_minute: float) -> None:
        rates = [self.settings[110 + axis] / 60 for axis in range(3)]
        accelerations = [self.settings[120 + axis] for axis in range(3)]
        self.planner.add(end, mm_per_minute / 60, rates, accelerations, self.settings[11])

    def _jog(self, text: str) -> int:
        words = _WORD.findall(text)
        if "".join(letter + number for letter, number in words) != text:
            return 2
        modes = {float(number) for letter, number in words if letter == "G"}
        values = {letter: float(number) for letter, number in words if letter != "G"}
        if modes - {21, 53, 90, 91} or values.keys() - set("XYZF"):
            return 20
        if values.get("F", 0) <= 0:
            return 22
        end = tuple(
            values[letter] + old * (91 in modes) if letter in values else old
            for letter, old in zip("XYZ", self.planner.goal, strict=True)
        )
        if self.settings[20]:
            allowed = tuple(min(max(value, -self.settings[130 + axis]), 0.0) for axis, value in enumerate(end))
            if allowed != end and not self.clamps_jogs:
                return 15
            end = allowed
        # If the motors stop while a jog is being planned, the main loop restarts them as an ordinary cycle.
        raced = self.state == "Jog" and not self.planner.braking and (self.race_next_jog or not self.planner.moving)
        self.race_next_jog &= not raced
        self._plan(end, values["F"])
        if self.planner.blocks:
            self.state = "Run" if raced else "Jog"
        return 0

    def _start_homing(self) -> int | None:
        """Z first, and then X and Y."""
        self.state = "Home"
        here = self.planner.position
        steps = self.carriage.steps_to_home(self.settings[27])
        x, y, z = (here[axis] + steps[axis] / self.settings[100 + axis] for axis in range(3))
        self._plan((*here[:2], z), self.settings[25])
        self._plan((x, y, z), self.settings[25])
        return None

    def _finish_homing(self) -> None:
        if self.homing_fails or not self.machine.switches:
            return self.alarm(9, self._give_up_homing)
        self.planner = Planner((self.home,) * 3)
        self.state = "Idle"
        self.is_homed = True
        self._say("ok")

    def _give_up_homing(self) -> None:
        self._say("ok")
        self._restart()
