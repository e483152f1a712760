"""One step in the lives of a vector of crayfish."""

import math
from typing import Any, NamedTuple

from protocol.maths import Mask, Real, Reals, exp, portable, sqrt, where
from sim.engine.lanes import any_lane, nearest_whole, to_bits
from sim.random import Bits, fraction, noise, uniform
from sim.worlds.angles import cosine_and_sine
from sim.worlds.crayfish.settings import SHELTER_HALF, SIDE

ESCAPE, RETREAT, DEFENSE, HIDE, EAT, FORAGE, SWIM = range(7)
FOOD, BITE = 5.0, 0.25
SWIM_DECAY = math.exp(-1 / 3)
PLACE, TURN = (0.0, SIDE), (0.0, 2 * math.pi)
BIRTH_DRAWS = 100  # draws made at birth are numbered from here, and those of a step from 0


class Life(NamedTuple):
    x: Real
    y: Real
    heading_x: Real
    heading_y: Real
    predator_x: Real
    predator_y: Real
    course_x: Real
    course_y: Real
    predator_distance: Real
    food_x: Real
    food_y: Real
    bites: Real
    energy: Real
    swim: Real  # the fading memory of the last escape
    steps: Real  # survived
    total: Real
    alive: Real


class Senses(NamedTuple):
    """In the order of `SENSES`."""

    energy: Real
    predator_distance: Real
    food_distance: Real
    shelter_distance: Real
    hidden: Real
    step: Real


@portable
def _length(x: Real, y: Real) -> Real:
    return sqrt(x * x + y * y)


@portable
def _unit(x: Real, y: Real, length: Real) -> tuple[Real, Real]:
    scale = 1.0 / (length + 1e-20)
    return x * scale, y * scale


@portable
def _wrap(value: Real) -> Real:
    return value + where(value < 0.0, SIDE, where(value >= SIDE, -SIDE, 0.0))


@portable
def _is_sheltered(rules: Any, x: Real, y: Real) -> Mask:
    return (abs(x - rules.shelter[0]) < SHELTER_HALF) & (abs(y - rules.shelter[1]) < SHELTER_HALF)


@portable
def birth(rules: Any, keys: Bits) -> Life:
    x, y = uniform(keys, BIRTH_DRAWS, PLACE), uniform(keys, BIRTH_DRAWS + 1, PLACE)
    heading_x, heading_y = cosine_and_sine(uniform(keys, BIRTH_DRAWS + 2, TURN))
    course_x, course_y = cosine_and_sine(uniform(keys, BIRTH_DRAWS + 3, TURN))
    zero = x * 0.0
    food_x = uniform(keys, BIRTH_DRAWS + 4, PLACE) if rules.food_is_random else zero + rules.food[0]
    food_y = uniform(keys, BIRTH_DRAWS + 5, PLACE) if rules.food_is_random else zero + rules.food[1]
    predator_x, predator_y, draw = zero + rules.shelter[0], zero + rules.shelter[1], BIRTH_DRAWS + 6
    inside = _is_sheltered(rules, predator_x, predator_y)
    while any_lane(inside):
        predator_x = where(inside, uniform(keys, draw, PLACE), predator_x)
        predator_y = where(inside, uniform(keys, draw + 1, PLACE), predator_y)
        inside, draw = _is_sheltered(rules, predator_x, predator_y), draw + 2
    distance = _length(predator_x - x, predator_y - y)
    return Life(
        x, y, heading_x, heading_y, predator_x, predator_y, course_x, course_y, distance,
        food_x, food_y, zero, zero + 1.0, zero, zero, zero, zero + 1.0,
    )  # fmt: skip


@portable
def sense(rules: Any, life: Life) -> Senses:
    return Senses(
        life.energy,
        life.predator_distance,
        _length(life.food_x - life.x, life.food_y - life.y),
        _length(rules.shelter[0] - life.x, rules.shelter[1] - life.y),
        where(_is_sheltered(rules, life.x, life.y), 1.0, 0.0),
        life.steps,
    )


@portable
def excite(rules: Any, life: Life, senses: Senses, excitations: Reals) -> None:
    # Each faster fall-off is a power of a slower one, which saves most of the exponentials.
    near_135, home_200 = exp(senses.predator_distance * (-1 / 135)), exp(senses.shelter_distance * (-1 / 200))
    near_45, home_100 = near_135 * near_135 * near_135, home_200 * home_200
    hunger = 100.0 * exp(-4.0 * senses.energy)
    drive = (FOOD - BITE * life.bites) * hunger / ((senses.food_distance + 1.0) * (hunger + 4.0))
    excitations[ESCAPE] = 45.0 * near_45 * near_45 * near_45 * (1.0 - senses.hidden)
    excitations[RETREAT] = 15.0 * near_45 + 3.0 + 5.0 * home_200 - 3.0 * home_100 * home_100
    excitations[DEFENSE] = 8.0 * near_135
    excitations[HIDE] = 6.0 * senses.hidden
    excitations[EAT] = where(senses.food_distance <= 10.0, 500.0 * drive, 0.0)
    excitations[FORAGE] = rules.forage_gain * drive
    excitations[SWIM] = life.swim


@portable
def _urge(rules: Any, life: Life, x: Real, y: Real) -> tuple[Real, Real]:
    """Towards the shelter, and away from the predator."""
    home_x, home_y, foe_x, foe_y = rules.shelter[0] - x, rules.shelter[1] - y, life.predator_x - x, life.predator_y - y
    distance = _length(foe_x, foe_y)
    home_x, home_y = _unit(home_x, home_y, _length(home_x, home_y))
    foe_x, foe_y = _unit(foe_x, foe_y, distance)
    fear = exp(distance * (-1 / 450))
    return home_x - fear * foe_x, home_y - fear * foe_y


@portable
def _retreat(rules: Any, life: Life) -> tuple[Mask, Real, Real]:
    """Whether to go, and which way. It stays put rather than dither across the point of balance."""
    urge_x, urge_y = _urge(rules, life, life.x, life.y)
    strength = _length(urge_x, urge_y)
    way_x, way_y = _unit(urge_x, urge_y, strength)
    next_x, next_y = _urge(rules, life, life.x + 2.0 * way_x, life.y + 2.0 * way_y)
    return (strength >= 0.1) & (next_x * urge_x + next_y * urge_y >= 0.0), way_x, way_y


@portable
def _is(choice: Real, behaviour: int) -> Mask:
    return abs(choice - behaviour) < 0.5


@portable
def _steer(rules: Any, life: Life, senses: Senses, choice: Real) -> tuple[Real, Real, Real]:
    """The new heading, and how far to go along it."""
    foe_x, foe_y = _unit(life.predator_x - life.x, life.predator_y - life.y, senses.predator_distance)
    food_x, food_y = _unit(life.food_x - life.x, life.food_y - life.y, senses.food_distance)
    goes, way_x, way_y = _retreat(rules, life)
    escapes, defends = _is(choice, ESCAPE), _is(choice, DEFENSE)
    retreats, forages = _is(choice, RETREAT) & goes, _is(choice, FORAGE) & (senses.food_distance >= 1.0)
    sign = where(escapes & (life.heading_x * foe_x + life.heading_y * foe_y > 0.0), -1.0, 1.0)
    heading_x = where(retreats, way_x, where(forages, food_x, where(defends, foe_x, sign * life.heading_x)))
    heading_y = where(retreats, way_y, where(forages, food_y, where(defends, foe_y, sign * life.heading_y)))
    return (
        heading_x,
        heading_y,
        where(escapes, 50.0, where(_is(choice, SWIM), 25.0, where(retreats | forages, 2.0, 0.0))),
    )


@portable
def _energy_change(rules: Any, choice: Real) -> Real:
    change = where(_is(choice, FORAGE), -rules.forage_cost, where(_is(choice, RETREAT), -0.004, -0.002))
    return where(_is(choice, EAT), 0.05, where(_is(choice, ESCAPE), -0.02, where(_is(choice, SWIM), -0.01, change)))


@portable
def _hunt(rules: Any, life: Life, x: Real, y: Real, is_exposed: Mask, keys: Bits) -> tuple[Real, Real, Real, Real]:
    """The predator's new place and course."""
    distance, bits = _length(x - life.predator_x, y - life.predator_y), noise(keys, 0)
    prey_x, prey_y = _unit(x - life.predator_x, y - life.predator_y, distance)
    new_x, new_y = cosine_and_sine(TURN[1] * fraction(bits * 0x2C9277B5))
    chases, turns = (distance < 100.0) & is_exposed, fraction(bits) < rules.predator_turning
    course_x = where(chases, prey_x, where(turns, new_x, life.course_x))
    course_y = where(chases, prey_y, where(turns, new_y, life.course_y))
    speed = where(chases, 4.0, 2.0)
    return _wrap(life.predator_x + speed * course_x), _wrap(life.predator_y + speed * course_y), course_x, course_y


@portable
def _food(rules: Any, life: Life, eats: Mask, keys: Bits) -> tuple[Real, Real, Real]:
    """Its place for the next step, and the bites taken from it."""
    if rules.move_every:
        spell = (life.steps + 1.5) / (2.0 * rules.move_every)
        in_corner = spell < nearest_whole(spell)
        return (
            where(in_corner, rules.corner[0], rules.food[0]),
            where(in_corner, rules.corner[1], rules.food[1]),
            life.bites,
        )
    if not (rules.food_is_random and any_lane(eats)):
        return life.food_x, life.food_y, life.bites
    bites = life.bites + where(eats, 1.0, 0.0)
    is_gone = bites >= rules.bites
    food_x, food_y = uniform(keys, 1, PLACE), uniform(keys, 2, PLACE)
    return where(is_gone, food_x, life.food_x), where(is_gone, food_y, life.food_y), where(is_gone, 0.0, bites)


@portable
def act(rules: Any, life: Life, senses: Senses, choice: Real, escape: Real, keys: Bits) -> Life:
    """The crayfish moves, and then the predator. A life that has ended keeps its steps and its total."""
    keys = keys + to_bits(life.steps) * 0x3C6EF372
    heading_x, heading_y, speed = _steer(rules, life, senses, choice)
    x, y = _wrap(life.x + speed * heading_x), _wrap(life.y + speed * heading_y)
    energy, is_exposed = life.energy + _energy_change(rules, choice), ~_is_sheltered(rules, x, y)
    predator_x, predator_y, course_x, course_y = _hunt(rules, life, x, y, is_exposed, keys)
    distance = _length(predator_x - x, predator_y - y)
    food_x, food_y, bites = _food(rules, life, _is(choice, EAT), keys)
    swim = where(_is(choice, ESCAPE), escape, life.swim)
    lived = where((energy >= 0.0) & ~((distance < 6.0) & is_exposed), life.alive, 0.0)
    steps, total = life.steps + lived, life.total + lived * (energy + 1.0 - exp(distance * (-1 / 20)))
    return Life(
        x, y, heading_x, heading_y, predator_x, predator_y, course_x, course_y, distance, food_x, food_y, bites,
        where(energy > 0.0, energy, 0.0), where(swim > 1e-6, swim * SWIM_DECAY, 0.0),
        steps, total, where(steps < rules.steps, lived, 0.0),
    )  # fmt: skip
