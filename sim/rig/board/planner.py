"""A look-ahead motion planner that behaves like Grbl's.

Queued lines are cut into short slices a little ahead of the motors. What is sliced can no longer be
changed, which is why a stop takes longer than braking alone would.
"""

import math
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass

Vector = tuple[float, ...]

SLICE_S, SLICES_AHEAD = 0.01, 5


@dataclass
class Block:
    end: Vector
    direction: Vector
    remaining: float
    speed: float
    acceleration: float
    corner_speed: float  # the fastest that it may be entered


def _along(limits: Sequence[float], direction: Sequence[float]) -> float:
    """The most that can be done in this direction with no axis past its limit."""
    return min(limit / abs(part) for limit, part in zip(limits, direction, strict=True) if part)


def _corner_speed(before: Vector, after: Vector, accelerations: Sequence[float], deviation: float) -> float:
    bend = math.dist(before, after)
    if bend < 1e-3:
        return math.inf
    half_cosine = math.sqrt(max(0.0, 1 - bend * bend / 4))
    acceleration = _along(accelerations, [(new - old) / bend for old, new in zip(before, after, strict=True)])
    return math.sqrt(acceleration * deviation * half_cosine / (1 - half_cosine))


class Planner:
    def __init__(self, position: Vector) -> None:
        self.position = position  # of the motors
        self.blocks: deque[Block] = deque()
        self._slices: deque[tuple[float, Vector]] = deque()
        self.flush()

    def flush(self) -> None:
        self.blocks.clear()
        self._slices.clear()
        self.goal, self._speed, self.braking = self.position, 0.0, False

    @property
    def moving(self) -> bool:
        return bool(self._slices) or (bool(self.blocks) and not (self.braking and self._speed == 0))

    def add(
        self, end: Vector, speed: float, rates: Sequence[float], accelerations: Sequence[float], deviation: float
    ) -> None:
        length = math.dist(self.goal, end)
        if length < 1e-3:
            return
        direction = tuple((new - old) / length for old, new in zip(self.goal, end, strict=True))
        speed, corner = min(speed, _along(rates, direction)), 0.0
        if self.blocks:
            last = self.blocks[-1]
            corner = min(speed, last.speed, _corner_speed(last.direction, direction, accelerations, deviation))
        self.blocks.append(Block(end, direction, length, speed, _along(accelerations, direction), corner))
        self.goal = end

    def _exit_speed(self) -> float:
        """The fastest that the first block may end, if the machine is to stop by the end of the last."""
        speed = 0.0
        for block in list(self.blocks)[:0:-1]:
            speed = min(block.corner_speed, math.sqrt(speed * speed + 2 * block.acceleration * block.remaining))
        return speed

    def _slice(self) -> None:
        block, before, seconds = self.blocks[0], self._speed, SLICE_S
        change, exit_speed = block.acceleration * seconds, self._exit_speed()
        if self.braking:
            after, seconds = max(0.0, before - change), min(seconds, before / block.acceleration)
        else:
            room = change * change / 4 + exit_speed**2 + 2 * block.acceleration * block.remaining - change * before
            after = max(0.0, min(before + change, block.speed, math.sqrt(max(room, 0.0)) - change / 2))
        distance = (before + after) / 2 * seconds
        if distance >= block.remaining or (after == 0 and not self.braking):
            distance, after = block.remaining, min(after, exit_speed)
            seconds = min(SLICE_S, 2 * distance / max(before + after, 1e-9))
            self.blocks.popleft()
        block.remaining -= distance
        self._speed = after
        point = tuple(end - block.remaining * part for end, part in zip(block.end, block.direction, strict=True))
        self._slices.append((seconds, point))

    def run(self, seconds: float) -> None:
        while True:
            while len(self._slices) < SLICES_AHEAD and self.blocks and not (self.braking and self._speed == 0):
                self._slice()
            if not self._slices or seconds <= 0:
                return
            left, point = self._slices[0]
            if left > seconds:
                share = seconds / left
                self.position = tuple(old + (new - old) * share for old, new in zip(self.position, point, strict=True))
                self._slices[0] = (left - seconds, point)
                return
            self.position, seconds = point, seconds - left
            self._slices.popleft()
