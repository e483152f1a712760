"""Grbl 1.1's real-time state machine: its one-byte commands, inputs, motion, alarms and status reports.

Bytes go in through `receive`, time passes in `advance`, and replies collect in `output`. It does no I/O.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar

from sim.rig.board.carriage import Carriage
from sim.rig.board.planner import Planner, Vector
from sim.rig.codes import AXES, AlarmNumber, InputLetter, SettingNumber
from sim.rig.machine import Machine

STEP_S = 0.002  # the model's time passes in steps no longer than this
BYTES_PER_S = 11_520  # at 115200 baud
ALARM_PAUSE_S = 0.5
SECONDS_PER_MINUTE = 60
MM_PER_INCH = 25.4
LIMIT_SWITCHES = frozenset(AXES)

# The real-time commands, which act as soon as they arrive.
RESET = 0x18
STATUS = ord("?")
HOLD = ord("!")
RESUME = ord("~")
CANCEL_JOG = 0x85
FIRST_BEYOND_ASCII = 0x80

# Bits of $10.
REPORTS_MACHINE_POSITION = 1
REPORTS_BUFFERS = 2
REPORTS_PER_OFFSET = 10  # one report in so many also gives the offset of the work coordinates

# The numbers after the state in a report, as in "Hold:0".
HOLD_AT_REST, HOLD_BRAKING = range(2)
DOOR_SHUT, DOOR_OPEN, DOOR_BRAKING = range(3)


@dataclass
class _Delay:
    """The main loop does nothing else until this time is up."""

    left_s: float
    then: Callable[[], None]


class RealTimeBoard(ABC):
    """This is all of a Grbl board but its answers to whole lines, which a subclass gives in `_take_line`."""

    banner = "Grbl 1.1h ['$' for help]"
    receive_bytes = 128
    planner_blocks = 15
    fullest_reports = REPORTS_MACHINE_POSITION | REPORTS_BUFFERS  # the value of $10 that a builder would choose
    # A setting keeps the type that it has here.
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
            self._store(SettingNumber.REPORT_MASK, self.fullest_reports)
        for number, value in machine.settings.items():
            self._store(number, value)
        self.startup_lines = ["", ""]
        self.pressed: set[str] = set()  # the inputs that someone is holding, by letter
        self.output = bytearray()
        self.homing_fails = False
        self.race_next_jog = False  # whether the next jog that follows another will land in the Run state
        self.crashed = False  # whether the carriage ever hit the frame or a switch
        self.jogged_s = 0.0
        self._wire = bytearray()  # bytes that are on their way
        self._last_inputs: set[str] = set()  # those that were active at the last step
        self._delay: _Delay | None = None
        self.power_on(0.0)

    @abstractmethod
    def _take_line(self) -> None:
        """If a whole line has been received, remove it from the buffer and see that it is answered."""

    # Settings

    @property
    def home(self) -> float:
        """Return the machine coordinate at which homing leaves each axis."""
        return -self.settings[SettingNumber.PULL_OFF]

    def _store(self, number: int, value: float) -> None:
        number_type = type(self.factory_settings[number])
        self.settings[number] = number_type(value)

    def _has_bits(self, number: int, bits: int) -> bool:
        """Return whether a setting has all of these bits set."""
        return int(self.settings[number]) & bits == bits

    def _axis_settings(self, first: SettingNumber) -> list[float]:
        """Return a setting's values for X, Y and Z."""
        return [self.settings[first + axis] for axis in range(len(AXES))]

    # Starting and halting

    def power_on(self, boot_s: float) -> None:
        """Forget the position, and be deaf for this long."""
        self.planner = Planner((0.0, 0.0, 0.0))
        self.is_homed = False
        self.state = "Alarm" if self._starts_locked() else "Idle"
        self._received = bytearray()
        self._locked_up = False
        self._status_wanted = False
        self._booting = True
        self._wait(boot_s, self._restart)

    def _starts_locked(self) -> bool:
        return bool(self.settings[SettingNumber.HOMING])

    def port_opened(self) -> None:
        """Reboot, as an Arduino is wired to when a host opens its port."""
        self.power_on(self.machine.boot_s)

    def _wait(self, seconds: float, then: Callable[[], None]) -> None:
        """Keep the main loop busy, and then call `then`. The motors and real-time commands go on meanwhile."""
        self._delay = _Delay(seconds, then)

    def _is_about_to(self, *actions: Callable[[], None]) -> bool:
        """Return whether the main loop is waiting to do one of these."""
        return self._delay is not None and self._delay.then in actions

    def _say(self, *lines: str) -> None:
        self.output += "".join(f"{line}\r\n" for line in lines).encode()

    def _restart(self) -> None:
        self.planner.flush()
        self._received.clear()
        self._booting = False
        self._locked_up = False
        self._status_wanted = False
        self._report_count = 0
        self._say("", self.banner)
        self._enter_first_state()

    def _enter_first_state(self) -> None:
        if self.state == "Alarm":
            self._say("[MSG:'$H'|'$X' to unlock]")
            return
        self.state = "Idle"
        if InputLetter.DOOR in self.active_inputs():
            self._open_door()
            return
        for line in self.startup_lines:
            if line:
                self._say(f">{line}:ok")  # G-code isn't modelled

    def alarm(self, code: int, then: Callable[[], None] | None = None) -> None:
        """Halt at once. Unless `then` says otherwise, nothing but a reset is heeded afterwards."""
        self.planner.flush()
        self.state = "Alarm"
        self._say(f"ALARM:{code}")
        self._wait(ALARM_PAUSE_S, then or self._lock_up)

    def _lock_up(self) -> None:
        self._locked_up = True
        self._say("[MSG:Reset to continue]")

    # Real-time commands

    def receive(self, data: bytes) -> None:
        """Put bytes on the wire, which takes time to carry them."""
        self._wire += data

    def _read_wire(self, seconds: float) -> None:
        data = self._wire[: math.ceil(seconds * BYTES_PER_S)]
        del self._wire[: len(data)]
        if self._booting:
            return
        for byte in data:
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
            elif byte < FIRST_BEYOND_ASCII and len(self._received) < self.receive_bytes:
                self._received.append(byte)

    def _poll(self) -> None:
        self._status_wanted = True

    def _reset(self) -> None:
        if self.state == "Home":
            self.alarm(AlarmNumber.RESET_WHILE_HOMING, self._restart)
        elif self.planner.moving:
            self.alarm(AlarmNumber.RESET_WHILE_MOVING, self._restart)
        else:
            self._reset_at_rest()

    def _reset_at_rest(self) -> None:
        if not self._is_about_to(self._restart, self._lock_up):
            self._wait(STEP_S, self._restart)

    def _cancel_jog(self) -> None:
        if self.state == "Jog":
            self.planner.braking = True

    def _hold(self) -> None:
        """Brake, and wait to be resumed. In a jog, a hold only cancels it, and the next one runs."""
        if self.state == "Jog":
            self.planner.braking = True
        elif self.state in ("Idle", "Run"):
            self.planner.braking = True
            self.state = "Hold"

    def _resume(self) -> None:
        if self.state == "Hold" and not self.planner.moving:
            self.planner.braking = False
            self.state = "Run" if self.planner.blocks else "Idle"

    # Inputs

    def _pressed_inputs(self) -> set[str]:
        return self.pressed | self.carriage.pressed_switches()

    def active_inputs(self) -> set[str]:
        """Return the letters of the inputs that the board reads as active."""
        active = self._pressed_inputs()
        if InputLetter.EMERGENCY_STOP in active:  # Grbl has no such input, so that button is wired to its reset
            active.remove(InputLetter.EMERGENCY_STOP)
            active.add(InputLetter.RESET)
        if self.settings[SettingNumber.INVERT_LIMITS]:
            active ^= LIMIT_SWITCHES
        return active

    def _read_inputs(self) -> None:
        active = self.active_inputs()
        if not self._booting:
            for letter in sorted(active - self._last_inputs):
                self._on_input(letter)
        self._last_inputs = active

    def _on_input(self, letter: str) -> None:
        """Act on an input once, as it becomes active."""
        heeds_limits = self.settings[SettingNumber.HARD_LIMITS] and self.state not in ("Home", "Alarm")
        if letter == InputLetter.HOLD:
            self._hold()
        elif letter == InputLetter.DOOR:
            self._open_door()
        elif letter == InputLetter.RESET:
            self._reset()
        elif letter in LIMIT_SWITCHES and heeds_limits:
            self.alarm(AlarmNumber.HARD_LIMIT)

    def _open_door(self) -> None:
        if self.state in ("Idle", "Run", "Jog", "Hold"):
            self.planner.braking = True
            self.state = "Door"
            self._say("[MSG:Check Door]")

    # Time

    def advance(self, seconds: float) -> None:
        """Let time pass."""
        steps = max(1, math.ceil(seconds / STEP_S))
        step_s = seconds / steps
        for _ in range(steps):
            self._read_wire(step_s)
            self._move(step_s)
            self._read_inputs()
            self._main_loop(step_s)

    def _main_loop(self, seconds: float) -> None:
        if self._delay:
            delay = self._delay
            delay.left_s -= seconds
            if delay.left_s <= 0:
                self._delay = None
                delay.then()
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
        if not self.planner.braking and len(self.planner.blocks) < self.planner_blocks:
            self._take_line()

    # Motion

    def _plan(self, end: Vector, mm_per_minute: float) -> None:
        self.planner.add(
            end,
            speed=mm_per_minute / SECONDS_PER_MINUTE,
            rates=[rate / SECONDS_PER_MINUTE for rate in self._axis_settings(SettingNumber.MAX_RATE)],
            accelerations=self._axis_settings(SettingNumber.ACCELERATION),
            deviation=self.settings[SettingNumber.JUNCTION_DEVIATION],
        )

    def _move(self, seconds: float) -> None:
        if not self.planner.moving:
            return
        before = self.planner.position
        self.planner.run(seconds)
        axes = zip(before, self.planner.position, self._axis_settings(SettingNumber.STEPS_PER_MM), strict=True)
        steps = tuple((new - old) * steps_per_mm for old, new, steps_per_mm in axes)
        was_blocked = self.carriage.step(steps)
        if self.state != "Home":
            self.jogged_s += seconds
            self.crashed |= was_blocked

    def _finish_moving(self) -> None:
        self.planner.flush()
        self.state = "Idle"

    def _start_jog(self, end: Vector, mm_per_minute: float) -> None:
        # If the motors stop while a jog is being planned, the main loop restarts them as an ordinary cycle.
        follows_a_jog = self.state == "Jog" and not self.planner.braking
        has_raced = follows_a_jog and (self.race_next_jog or not self.planner.moving)
        if has_raced:
            self.race_next_jog = False
        self._plan(end, mm_per_minute)
        if self.planner.blocks:
            self.state = "Run" if has_raced else "Jog"

    def _start_homing(self) -> None:
        """Home Z first, and then X and Y."""
        self.state = "Home"
        steps = self.carriage.steps_to_home(self.settings[SettingNumber.PULL_OFF])
        axes = zip(self.planner.position, steps, self._axis_settings(SettingNumber.STEPS_PER_MM), strict=True)
        end = tuple(start + count / steps_per_mm for start, count, steps_per_mm in axes)
        start_x, start_y, _ = self.planner.position
        _, _, end_z = end
        mm_per_minute = self.settings[SettingNumber.HOMING_SPEED]
        self._plan((start_x, start_y, end_z), mm_per_minute)
        self._plan(end, mm_per_minute)

    def _finish_homing(self) -> None:
        if self.homing_fails or not self.machine.switches:
            self.alarm(AlarmNumber.NO_HOMING_SWITCH, self._give_up_homing)
            return
        self.planner = Planner((self.home, self.home, self.home))
        self.state = "Idle"
        self.is_homed = True
        self._say("ok")

    def _give_up_homing(self) -> None:
        self._say("ok")
        self._restart()

    # Status reports

    def _report(self) -> str:
        return f"<{'|'.join(self._report_fields())}>"

    def _report_fields(self) -> list[str]:
        fields = [self._state_field(), self._position_field()]
        blocks = self.planner.blocks
        if self._has_bits(SettingNumber.REPORT_MASK, REPORTS_BUFFERS):
            free_blocks = self.planner_blocks - len(blocks)
            free_bytes = self.receive_bytes - len(self._received)
            fields.append(f"Bf:{free_blocks},{free_bytes}")
        mm_per_minute = SECONDS_PER_MINUTE * blocks[0].speed if blocks else 0
        fields.append(f"FS:{mm_per_minute:.0f},0")
        if self._last_inputs:
            fields.append(f"Pn:{''.join(sorted(self._last_inputs))}")
        if self._report_count % REPORTS_PER_OFFSET == 0:
            fields.append("WCO:0.000,0.000,0.000")
        self._report_count += 1
        return fields

    def _state_field(self) -> str:
        if self.state == "Hold":
            return f"Hold:{HOLD_BRAKING if self.planner.moving else HOLD_AT_REST}"
        if self.state != "Door":
            return self.state
        if self.planner.moving:
            return f"Door:{DOOR_BRAKING}"
        return f"Door:{DOOR_OPEN if InputLetter.DOOR in self._last_inputs else DOOR_SHUT}"

    def _position_field(self) -> str:
        name = "MPos" if self._has_bits(SettingNumber.REPORT_MASK, REPORTS_MACHINE_POSITION) else "WPos"
        if self.settings[SettingNumber.REPORT_INCHES]:
            coordinates = [f"{value / MM_PER_INCH:.4f}" for value in self.planner.position]
        else:
            coordinates = [f"{value:.3f}" for value in self.planner.position]
        return f"{name}:{','.join(coordinates)}"
