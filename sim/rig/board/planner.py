"""A look-ahead motion planner that behaves like Grbl's. It works in the axes' units and in seconds.

Queued lines are cut into short slices a little ahead of the motors. What is sliced can no longer be
changed, which is why a stop takes longer than braking alone would.
"""

import math
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass

Vector = tuple[float, ...]

SLICE_S = 0.01
SLICES_AHEAD = 5
SHORTEST_LINE = 1e-3
SLIGHTEST_BEND = 1e-3  # the distance between two unit vectors, below which they count as one direction
TINY_SPEED = 1e-9  # which keeps a division by a speed finite


@dataclass
class Block:
    """A block is a straight line in the planner's queue."""

    end: Vector
    direction: Vector  # a unit vector
    remaining: float  # the length that has not yet been sliced
    speed: float  # the fastest that it may be run
    acceleration: float
    corner_speed: float  # the fastest that it may be entered


def _direction(start: Vector, end: Vector, distance: float) -> Vector:
    """Return the unit vector from one point to another, whose distance is already known."""
    return tuple((new - old) / distance for old, new in zip(start, end, strict=True))


def _limit_along(limits: Sequence[float], direction: Vector) -> float:
    """Return the most speed or acceleration that this direction allows, with no axis past its limit."""
    return min(limit / abs(part) for limit, part in zip(limits, direction, strict=True) if part)


def _corner_speed(before: Vector, after: Vector, accelerations: Sequence[float], deviation: float) -> float:
    """Return the speed of an arc that joins two directions and passes within `deviation` of their corner."""
    bend = math.dist(before, after)
    if bend < SLIGHTEST_BEND:
        return math.inf
    half_cosine = math.sqrt(max(0.0, 1 - bend * bend / 4))
    acceleration = _limit_along(accelerations, _direction(before, after, bend))
    return math.sqrt(acceleration * deviation * half_cosine / (1 - half_cosine))


def _speed_after_slice(block: Block, speed: float, exit_speed: float) -> float:
    """Return the fastest that a slice may end, if the block is still to slow to `exit_speed` by its own end."""
    change = block.acceleration * SLICE_S
    # The limit solves limit² = exit_speed² + 2 × acceleration × (remaining - the slice's own length).
    discriminant = change * change / 4 + exit_speed**2 + 2 * block.acceleration * block.remaining - change * speed
    limit = math.sqrt(max(discriminant, 0.0)) - change / 2
    return max(0.0, min(speed + change, block.speed, limit))


class Planner:
    """The planner moves the motors along a queue of lines, as fast as their limits allow."""

    def __init__(self, position: Vector) -> None:
        self.position = position  # of the motors
        self.blocks: deque[Block] = deque()
        self._slices: deque[tuple[float, Vector]] = deque()  # the seconds that each takes, and where it ends
        self.flush()

    def flush(self) -> None:
        """Stop dead, and forget every line."""
        self.blocks.clear()
        self._slices.clear()
        self.goal = self.position  # where the last line ends
        self.braking = False
        self._speed = 0.0  # at the end of the last slice

    @property
    def moving(self) -> bool:
        """Return whether the motors have further to go. They don't once braking has stopped them."""
        return bool(self._slices) or self._can_slice()

    def _can_slice(self) -> bool:
        has_braked = self.braking and self._speed == 0
        return bool(self.blocks) and not has_braked

    def add(
        self, end: Vector, speed: float, rates: Sequence[float], accelerations: Sequence[float], deviation: float
    ) -> None:
        """Queue a line from the goal to `end`. `rates` and `accelerations` are the limits of each axis."""
        length = math.dist(self.goal, end)
        if length < SHORTEST_LINE:
            return
        direction = _direction(self.goal, end, length)
        speed = min(speed, _limit_along(rates, direction))
        corner_speed = 0.0
        if self.blocks:
            last = self.blocks[-1]
            corner_speed = min(speed, last.speed, _corner_speed(last.direction, direction, accelerations, deviation))
        acceleration = _limit_along(accelerations, direction)
        self.blocks.append(Block(end, direction, length, speed, acceleration, corner_speed))
        self.goal = end

    def _exit_speed(self) -> float:
        """Return the fastest that the first block may end, if the machine is to stop by the end of the last."""
        later_blocks = list(self.blocks)[1:]
        speed = 0.0
        for block in reversed(later_blocks):
            speed = min(block.corner_speed, math.sqrt(speed * speed + 2 * block.acceleration * block.remaining))
        return speed

    def _cut_slice(self) -> None:
        block = self.blocks[0]
        exit_speed = self._exit_speed()
        speed_before = self._speed
        if self.braking:
            speed_after = max(0.0, speed_before - block.acceleration * SLICE_S)
            seconds = min(SLICE_S, speed_before / block.acceleration)
        else:
            speed_after = _speed_after_slice(block, speed_before, exit_speed)
            seconds = SLICE_S
        distance = (speed_before + speed_after) / 2 * seconds
        ends_block = distance >= block.remaining or (speed_after == 0 and not self.braking)
        if ends_block:
            distance = block.remaining
            speed_after = min(speed_after, exit_speed)
            seconds = min(SLICE_S, 2 * distance / max(speed_before + speed_after, TINY_SPEED))
            self.blocks.popleft()
        block.remaining -= distance
        self._speed = speed_after
        point = tuple(end - block.remaining * part for end, part in zip(block.end, block.direction, strict=True))
        self._slices.append((seconds, point))

    def run(self, seconds: float) -> None:
        """Move the motors for this long."""
        while True:
            while len(self._slices) < SLICES_AHEAD and self._can_slice():
                self._cut_slice()
            if not self._slices or seconds <= 0:
                return
            slice_s, point = self._slices[0]
            if slice_s > seconds:
                share = seconds / slice_s
                self.position = tuple(old + (new - old) * share for old, new in zip(self.position, point, strict=True))
                self._slices[0] = (slice_s - seconds, point)
                return
            self.position = point
            seconds -= slice_s
            self._slices.popleft()
