"""A model of the part of Grbl 1.1 that a jogging host meets, races included. It does no I/O.

Bytes go in through `receive`, time passes in `advance`, and replies collect in `output`.
"""

import math
import re
from collections.abc import Callable

from sim.rig.machine import DEGREES_PER_UNIT, DIALECTS, SWITCH_CLEARANCE_MM, Machine
from sim.rig.planner import Planner, Vector

STEP_S = 0.002
LINE_S = 0.002  # to parse and plan a line
BYTES_PER_S = 11_520  # at 115200 baud
ALARM_PAUSE_S = 0.5
RESET, STATUS, HOLD, RESUME, CANCEL_JOG = 0x18, ord("?"), ord("!"), ord("~"), 0x85
WCO_EVERY = 10

_NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)"
_WORD = re.compile(rf"([A-Z])({_NUMBER})")
_SETTING = re.compile(rf"\$(\d+)=({_NUMBER})")


class Firmware:
    def __init__(self, machine: Machine) -> None:
        self.machine, self.dialect = machine, DIALECTS[machine.firmware]
        self.settings = machine.settings
        self.output, self._wire = bytearray(), bytearray()
        self.homing_fails = self.race_next_jog = False
        self.crashed = False  # whether the carriage ever hit the frame or a switch
        self.odometer_mm = self.jogged_s = 0.0
        x, y, degrees = machine.start
        self.true_position: Vector = (x, y, degrees / DEGREES_PER_UNIT)
        self.power_on(0.0)

    def power_on(self, boot_s: float) -> None:
        self.planner = Planner((0.0, 0.0, 0.0))
        self.state = "Alarm" if self.settings[22] else "Idle"
        self._input, self._locked_up, self._status_wanted = bytearray(), False, False
        self._booting = True
        self._wait(boot_s, self._restart)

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
        self._say("", self.dialect.banner)
        if self.state == "Alarm":
            self._say("[MSG:'$H'|'$X' to unlock]")
        else:
            self.state = "Idle"

    def alarm(self, code: int, then: Callable[[], None] | None = None) -> None:
        self.planner.flush()
        self.state = "Alarm"
        self._say(f"ALARM:{code}")
        self._wait(ALARM_PAUSE_S, then or self._lock_up)

    def _lock_up(self) -> None:
        self._locked_up = True
        self._say("[MSG:Reset to continue]")

    def receive(self, data: bytes) -> None:
        self._wire += data

    def _read_wire(self, seconds: float) -> None:
        data = self._wire[: math.ceil(seconds * BYTES_PER_S)]
        del self._wire[: len(data)]
        for byte in b"" if self._booting else data:
            if byte == STATUS:
                self._status_wanted = True
            elif byte == RESET:
                self._reset()
            elif byte == HOLD or (byte == CANCEL_JOG and self.state == "Jog"):
                self._hold()
            elif byte == RESUME and self.state == "Hold" and not self.planner.moving:
                self.planner.braking = False
                self.state = "Run" if self.planner.blocks else "Idle"
            elif byte < 0x80 and byte != RESUME and len(self._input) < self.dialect.receive_bytes:
                self._input.append(byte)
            if byte == CANCEL_JOG and self.dialect.cancel_drops_lines:
                self._input.clear()

    def _reset(self) -> None:
        if self.state == "Home" or self.planner.moving:
            self.alarm(6 if self.state == "Home" else 3, self._restart)
        elif not (self._busy and self._busy[1] in (self._restart, self._lock_up)):
            self._wait(STEP_S, self._restart)

    def _hold(self) -> None:
        if self.state in ("Idle", "Run", "Jog"):
            self.planner.braking = True
            self.state = "Jog" if self.state == "Jog" else "Hold"

    def advance(self, seconds: float) -> None:
        steps = max(1, math.ceil(seconds / STEP_S))
        for _ in range(steps):
            self._read_wire(seconds / steps)
            self._move(seconds / steps)
            self._main_loop(seconds / steps)

    def _move(self, seconds: float) -> None:
        if not self.planner.moving:
            return
        before = self.planner.position
        self.planner.run(seconds)
        self.jogged_s += seconds * (self.state != "Home")
        x, y, z = (
            true + new - old for true, new, old in zip(self.true_position, self.planner.position, before, strict=True)
        )
        inside = [
            min(max(value, -SWITCH_CLEARANCE_MM), travel + SWITCH_CLEARANCE_MM)
            for value, travel in zip((x, y), self.machine.travel_mm, strict=True)
        ]
        self.odometer_mm += math.dist(inside, self.true_position[:2])
        self.true_position = (*inside, z)
        if inside != [x, y] and self.state != "Home":
            self.crashed = True
            if self.machine.switches and self.settings[21]:
                self.alarm(1)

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
            self.planner.flush()
            self.state = "Idle"
        if self._status_wanted:
            self._status_wanted = False
            self._say(self._report())
        if not self.planner.braking and len(self.planner.blocks) < self.dialect.blocks:
            self._take_line()

    def _report(self) -> str:
        mask, inches = int(self.settings[10]), self.settings[13]
        state = f"Hold:{int(self.planner.moving)}" if self.state == "Hold" else self.state
        position = ",".join(f"{value / 25.4:.4f}" if inches else f"{value:.3f}" for value in self.planner.position)
        fields = [state, f"{'MPos' if mask & 1 else 'WPos'}:{position}"]
        if mask & 2:
            free = self.dialect.blocks - len(self.planner.blocks), self.dialect.receive_bytes - len(self._input)
            fields.append("Bf:{},{}".format(*free))
        fields.append(f"FS:{60 * self.planner.blocks[0].speed if self.planner.blocks else 0:.0f},0")
        if self._reports % WCO_EVERY == 0:
            fields.append("WCO:0.000,0.000,0.000")
        self._reports += 1
        return f"<{'|'.join(fields)}>"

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
        if len(line) > self.dialect.line_length:
            return 11
        if not line.startswith("$"):
            return 0 if not line else 9 if self.state in ("Alarm", "Jog") else 20  # G-code isn't modelled
        if line.startswith("$J="):
            return self._jog(line[3:]) if self.state in ("Idle", "Jog") else 8
        if self.state not in ("Idle", "Alarm"):
            return 8
        if line == "$H":
            if not self.settings[22]:
                return 5
            self._start_homing()
            return None
        if line == "$$":
            shown = {key: value for key, value in self.settings.items() if key not in self.dialect.hidden_settings}
            self._say(
                *(
                    f"${key}={value:.3f}" if isinstance(value, float) else f"${key}={value}"
                    for key, value in shown.items()
                )
            )
        elif line == "$I":
            self._say(*self.dialect.identity)
        elif line == "$X":
            self._say(*["[MSG:Caution: Unlocked]"] * (self.state == "Alarm"))
            self.state = "Idle"
        elif (change := _SETTING.fullmatch(line)) and int(change[1]) in self.settings:
            if float(change[2]) < 0:
                return 4
            self.settings[int(change[1])] = type(self.settings[int(change[1])])(float(change[2]))
        else:
            return 3
        return 0

    def _plan(self, end: Vector, mm_per_minute: float) -> None:
        rates = [self.settings[110 + axis] / 60 for axis in range(3)]
        self.planner.add(
            end, mm_per_minute / 60, rates, [self.settings[120 + axis] for axis in range(3)], self.settings[11]
        )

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
            if allowed != end and not self.dialect.clamps_jogs:
                return 15
            end = allowed
        # If the motors stop while a jog is being planned, the main loop restarts them as an ordinary cycle.
        raced = self.state == "Jog" and not self.planner.braking and (self.race_next_jog or not self.planner.moving)
        self.race_next_jog &= not raced
        self._plan(end, values["F"])
        if self.planner.blocks:
            self.state = "Run" if raced else "Jog"
        return 0

    def _start_homing(self) -> None:
        """Z first, to its switch once a turn, and then X and Y to their far ends."""
        self.state = "Home"
        x, y, z = self.planner.position
        z += -self.true_position[2] % (360 / DEGREES_PER_UNIT)
        self._plan((x, y, z), self.settings[25])
        to_x, to_y = (
            travel + SWITCH_CLEARANCE_MM - self.settings[27] - true
            for travel, true in zip(self.machine.travel_mm, self.true_position, strict=False)
        )
        self._plan((x + to_x, y + to_y, z), self.settings[25])

    def _finish_homing(self) -> None:
        if self.homing_fails or not self.machine.switches:
            self.alarm(9, self._give_up_homing)
            return
        self.planner = Planner((-self.settings[27],) * 3)
        self.state = "Idle"
        self._say("ok")

    def _give_up_homing(self) -> None:
        self._say("ok")
        self._restart()
