"""One step in the lives of a vector of crayfish. The model is set out in docs/crayfish.md."""

import math
from typing import NamedTuple

from protocol.maths import Mask, Real, Reals, exp, portable, sqrt, where
from sim.engine.world import Rules
from sim.random import Bits, fraction, noise, uniform
from sim.vector_maths import any_lane, nearest_whole, to_bits
from sim.worlds.angles import cosine_and_sine
from sim.worlds.crayfish.settings import BEHAVIOURS, SHELTER_HALF, SIDE

ESCAPE, RETREAT, DEFENSE, HIDE, EAT, FORAGE, SWIM = range(len(BEHAVIOURS))

# How far an animal goes in a step.
ESCAPE_SPEED = 50.0
SWIM_SPEED = 25.0
WALK_SPEED = 2.0
CHASE_SPEED = 4.0
CRUISE_SPEED = 2.0

# What a step does to the crayfish's energy. The cost of foraging is a setting.
EAT_GAIN = 0.05
ESCAPE_COST = 0.02
SWIM_COST = 0.01
RETREAT_COST = 0.004
REST_COST = 0.002

# Distances.
EAT_WITHIN = 10.0
FORAGE_BEYOND = 1.0
CHASE_WITHIN = 100.0
CAUGHT_WITHIN = 6.0
FEAR_RANGE = 450.0  # over which the urge to walk away from the predator falls by a factor of e
DANGER_RANGE = 20.0  # likewise, for the fitness that a near predator costs

FOOD = 5.0  # in a fresh piece
BITE = 0.25
WEAKEST_URGE = 0.1  # that makes a retreating crayfish walk
SWIM_DECAY = math.exp(-1 / 3)
FAINTEST_SWIM = 1e-6  # below this it is 0, so that it never fades into the tiny floats that are slow
TINY_LENGTH = 1e-20  # which keeps a division by a length finite

ANY_PLACE = (0.0, SIDE)
FULL_TURN = 2 * math.pi
ANY_HEADING = (0.0, FULL_TURN)

# Each step has a key of its own, under which it makes these three draws. Those made at birth are numbered apart.
PREDATOR_DRAW, FOOD_X_DRAW, FOOD_Y_DRAW = range(3)
BIRTH_DRAWS = 100
KEY_PER_STEP = 0x3C6EF372
COURSE_MULTIPLIER = 0x2C9277B5  # an odd multiple of random bits is uniform again, and costs less than another hash


class Life(NamedTuple):
    """A life is all that changes in the world of one crayfish. Directions are unit vectors."""

    x: Real
    y: Real
    heading_x: Real
    heading_y: Real
    predator_x: Real
    predator_y: Real
    course_x: Real  # the predator's direction
    course_y: Real
    predator_distance: Real
    food_x: Real
    food_y: Real
    bites: Real  # taken from this piece of food
    energy: Real
    swim: Real  # the fading memory of the last escape
    steps: Real  # survived
    total: Real  # the energy fitness, summed over those steps
    alive: Real  # 1 or 0


class Senses(NamedTuple):
    """These are what the behaviours and the context rules respond to, in the order of `SENSES`."""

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
def _direction(x: Real, y: Real, length: Real) -> tuple[Real, Real]:
    """Return the unit vector along (x, y), whose length is already known."""
    scale = 1.0 / (length + TINY_LENGTH)
    return x * scale, y * scale


@portable
def _wrap(coordinate: Real) -> Real:
    """Bring a coordinate that has crossed an edge of the world back in at the other side."""
    is_below = coordinate < 0.0
    shift = where(coordinate >= SIDE, -SIDE, 0.0)
    shift = where(is_below, SIDE, shift)
    return coordinate + shift


@portable
def _is_sheltered(rules: Rules, x: Real, y: Real) -> Mask:
    return (abs(x - rules.shelter[0]) < SHELTER_HALF) & (abs(y - rules.shelter[1]) < SHELTER_HALF)


@portable
def _place_predator(rules: Rules, keys: Bits, zero: Real, first_draw: int) -> tuple[Real, Real]:
    """Return a random place outside the shelter. Every lane starts inside it, and draws until it is out."""
    x = zero + rules.shelter[0]
    y = zero + rules.shelter[1]
    draw = first_draw
    is_inside = _is_sheltered(rules, x, y)
    while any_lane(is_inside):
        x = where(is_inside, uniform(keys, draw, ANY_PLACE), x)
        y = where(is_inside, uniform(keys, draw + 1, ANY_PLACE), y)
        is_inside = _is_sheltered(rules, x, y)
        draw += 2
    return x, y


@portable
def birth(rules: Rules, keys: Bits) -> Life:
    """Return new lives, with both animals at random places and the crayfish's energy at 1."""
    x = uniform(keys, BIRTH_DRAWS, ANY_PLACE)
    y = uniform(keys, BIRTH_DRAWS + 1, ANY_PLACE)
    heading_x, heading_y = cosine_and_sine(uniform(keys, BIRTH_DRAWS + 2, ANY_HEADING))
    course_x, course_y = cosine_and_sine(uniform(keys, BIRTH_DRAWS + 3, ANY_HEADING))
    zero = x * 0.0  # every field must be a vector
    food_x = uniform(keys, BIRTH_DRAWS + 4, ANY_PLACE) if rules.food_is_random else zero + rules.food[0]
    food_y = uniform(keys, BIRTH_DRAWS + 5, ANY_PLACE) if rules.food_is_random else zero + rules.food[1]
    predator_x, predator_y = _place_predator(rules, keys, zero, BIRTH_DRAWS + 6)
    return Life(
        x=x,
        y=y,
        heading_x=heading_x,
        heading_y=heading_y,
        predator_x=predator_x,
        predator_y=predator_y,
        course_x=course_x,
        course_y=course_y,
        predator_distance=_length(predator_x - x, predator_y - y),
        food_x=food_x,
        food_y=food_y,
        bites=zero,
        energy=zero + 1.0,
        swim=zero,
        steps=zero,
        total=zero,
        alive=zero + 1.0,
    )


@portable
def sense(rules: Rules, life: Life) -> Senses:
    """Return what the crayfish senses. Distances don't wrap round the edges of the world."""
    return Senses(
        energy=life.energy,
        predator_distance=life.predator_distance,
        food_distance=_length(life.food_x - life.x, life.food_y - life.y),
        shelter_distance=_length(rules.shelter[0] - life.x, rules.shelter[1] - life.y),
        hidden=where(_is_sheltered(rules, life.x, life.y), 1.0, 0.0),
        step=life.steps,
    )


@portable
def excite(rules: Rules, life: Life, senses: Senses, excitations: Reals) -> None:
    """Fill in how much the senses excite each behaviour. The numbers are those of the manual's table of behaviours."""
    # `predator_45` is exp(-predator_distance / 45), and so on. Each faster fall-off is a power of a slower one,
    # which saves most of the exponentials.
    predator_135 = exp(senses.predator_distance * (-1 / 135))
    shelter_200 = exp(senses.shelter_distance * (-1 / 200))
    predator_45 = predator_135 * predator_135 * predator_135
    shelter_100 = shelter_200 * shelter_200
    hunger = 100.0 * exp(-4.0 * senses.energy)
    food_left = FOOD - BITE * life.bites
    drive_to_feed = food_left * hunger / ((senses.food_distance + 1.0) * (hunger + 4.0))
    excitations[ESCAPE] = 45.0 * predator_45 * predator_45 * predator_45 * (1.0 - senses.hidden)
    excitations[RETREAT] = 15.0 * predator_45 + 3.0 + 5.0 * shelter_200 - 3.0 * shelter_100 * shelter_100
    excitations[DEFENSE] = 8.0 * predator_135
    excitations[HIDE] = 6.0 * senses.hidden
    excitations[EAT] = where(senses.food_distance <= EAT_WITHIN, 500.0 * drive_to_feed, 0.0)
    excitations[FORAGE] = rules.forage_gain * drive_to_feed
    excitations[SWIM] = life.swim


@portable
def _urge(rules: Rules, life: Life, x: Real, y: Real) -> tuple[Real, Real]:
    """Return the pull on a retreating crayfish at this place: towards the shelter, and away from the predator."""
    home_x = rules.shelter[0] - x
    home_y = rules.shelter[1] - y
    foe_x = life.predator_x - x
    foe_y = life.predator_y - y
    foe_distance = _length(foe_x, foe_y)
    home_x, home_y = _direction(home_x, home_y, _length(home_x, home_y))
    foe_x, foe_y = _direction(foe_x, foe_y, foe_distance)
    fear = exp(foe_distance * (-1 / FEAR_RANGE))
    return home_x - fear * foe_x, home_y - fear * foe_y


@portable
def _retreat(rules: Rules, life: Life) -> tuple[Mask, Real, Real]:
    """Return whether a retreat would move, and which way. It stays rather than dither across the point of balance."""
    urge_x, urge_y = _urge(rules, life, life.x, life.y)
    strength = _length(urge_x, urge_y)
    way_x, way_y = _direction(urge_x, urge_y, strength)
    next_urge_x, next_urge_y = _urge(rules, life, life.x + WALK_SPEED * way_x, life.y + WALK_SPEED * way_y)
    is_strong = strength >= WEAKEST_URGE
    keeps_its_way = next_urge_x * urge_x + next_urge_y * urge_y >= 0.0
    return is_strong & keeps_its_way, way_x, way_y


@portable
def is_number(values: Real, number: int) -> Mask:
    """Return which lanes of a vector of whole numbers hold this one. Vectors have no `==`."""
    return abs(values - number) < 0.5


@portable
def _steer(rules: Rules, life: Life, senses: Senses, choice: Real) -> tuple[Real, Real, Real]:
    """Return the crayfish's new heading as x and y, and how far it goes along it."""
    foe_x, foe_y = _direction(life.predator_x - life.x, life.predator_y - life.y, senses.predator_distance)
    food_x, food_y = _direction(life.food_x - life.x, life.food_y - life.y, senses.food_distance)
    retreat_moves, retreat_x, retreat_y = _retreat(rules, life)
    escapes = is_number(choice, ESCAPE)
    defends = is_number(choice, DEFENSE)
    retreats = is_number(choice, RETREAT) & retreat_moves
    forages = is_number(choice, FORAGE) & (senses.food_distance >= FORAGE_BEYOND)

    # An escape is a jump along the body, in whichever direction leads away from the predator.
    faces_foe = life.heading_x * foe_x + life.heading_y * foe_y > 0.0
    sign = where(escapes & faces_foe, -1.0, 1.0)
    heading_x = where(defends, foe_x, sign * life.heading_x)
    heading_x = where(forages, food_x, heading_x)
    heading_x = where(retreats, retreat_x, heading_x)
    heading_y = where(defends, foe_y, sign * life.heading_y)
    heading_y = where(forages, food_y, heading_y)
    heading_y = where(retreats, retreat_y, heading_y)

    swims = is_number(choice, SWIM)
    speed = where(retreats | forages, WALK_SPEED, 0.0)
    speed = where(swims, SWIM_SPEED, speed)
    speed = where(escapes, ESCAPE_SPEED, speed)
    return heading_x, heading_y, speed


@portable
def _energy_change(rules: Rules, choice: Real) -> Real:
    change = where(is_number(choice, RETREAT), -RETREAT_COST, -REST_COST)
    change = where(is_number(choice, FORAGE), -rules.forage_cost, change)
    change = where(is_number(choice, SWIM), -SWIM_COST, change)
    change = where(is_number(choice, ESCAPE), -ESCAPE_COST, change)
    return where(is_number(choice, EAT), EAT_GAIN, change)


@portable
def _hunt(rules: Rules, life: Life, x: Real, y: Real, is_exposed: Mask, keys: Bits) -> tuple[Real, Real, Real, Real]:
    """Return the predator's new place and course, each as x and y, now that the crayfish is at (x, y)."""
    distance = _length(x - life.predator_x, y - life.predator_y)
    bits = noise(keys, PREDATOR_DRAW)
    prey_x, prey_y = _direction(x - life.predator_x, y - life.predator_y, distance)
    random_x, random_y = cosine_and_sine(FULL_TURN * fraction(bits * COURSE_MULTIPLIER))
    chases = (distance < CHASE_WITHIN) & is_exposed
    turns = fraction(bits) < rules.predator_turning
    course_x = where(turns, random_x, life.course_x)
    course_x = where(chases, prey_x, course_x)
    course_y = where(turns, random_y, life.course_y)
    course_y = where(chases, prey_y, course_y)
    speed = where(chases, CHASE_SPEED, CRUISE_SPEED)
    predator_x = _wrap(life.predator_x + speed * course_x)
    predator_y = _wrap(life.predator_y + speed * course_y)
    return predator_x, predator_y, course_x, course_y


@portable
def _next_food(rules: Rules, life: Life, eats: Mask, keys: Bits) -> tuple[Real, Real, Real]:
    """Return the food's x and y for the next step, and the bites that have been taken from it."""
    if rules.move_every:
        # It is in the corner for the second half of each cycle. The middle of the next step is never on a boundary.
        cycles = (life.steps + 1.5) / (2.0 * rules.move_every)
        in_corner = cycles < nearest_whole(cycles)
        food_x = where(in_corner, rules.corner[0], rules.food[0])
        food_y = where(in_corner, rules.corner[1], rules.food[1])
        return food_x, food_y, life.bites
    if not (rules.food_is_random and any_lane(eats)):
        return life.food_x, life.food_y, life.bites
    bites = life.bites + where(eats, 1.0, 0.0)
    is_gone = bites >= rules.bites
    fresh_x = uniform(keys, FOOD_X_DRAW, ANY_PLACE)
    fresh_y = uniform(keys, FOOD_Y_DRAW, ANY_PLACE)
    food_x = where(is_gone, fresh_x, life.food_x)
    food_y = where(is_gone, fresh_y, life.food_y)
    return food_x, food_y, where(is_gone, 0.0, bites)


@portable
def act(rules: Rules, life: Life, senses: Senses, choice: Real, escape_activation: Real, keys: Bits) -> Life:
    """Move the crayfish by the behaviour of its choice, and then move the predator.

    A life that has ended keeps its steps and its total.
    """
    step_keys = keys + to_bits(life.steps) * KEY_PER_STEP
    heading_x, heading_y, speed = _steer(rules, life, senses, choice)
    x = _wrap(life.x + speed * heading_x)
    y = _wrap(life.y + speed * heading_y)
    energy = life.energy + _energy_change(rules, choice)
    is_exposed = ~_is_sheltered(rules, x, y)
    predator_x, predator_y, course_x, course_y = _hunt(rules, life, x, y, is_exposed, step_keys)
    predator_distance = _length(predator_x - x, predator_y - y)
    food_x, food_y, bites = _next_food(rules, life, is_number(choice, EAT), step_keys)
    swim = where(is_number(choice, ESCAPE), escape_activation, life.swim)
    is_fed = energy >= 0.0
    is_caught = (predator_distance < CAUGHT_WITHIN) & is_exposed
    survived = where(is_fed & ~is_caught, life.alive, 0.0)
    steps = life.steps + survived
    fitness = energy + 1.0 - exp(predator_distance * (-1 / DANGER_RANGE))
    total = life.total + survived * fitness
    return Life(
        x=x,
        y=y,
        heading_x=heading_x,
        heading_y=heading_y,
        predator_x=predator_x,
        predator_y=predator_y,
        course_x=course_x,
        course_y=course_y,
        predator_distance=predator_distance,
        food_x=food_x,
        food_y=food_y,
        bites=bites,
        energy=where(energy > 0.0, energy, 0.0),
        swim=where(swim > FAINTEST_SWIM, swim * SWIM_DECAY, 0.0),
        steps=steps,
        total=total,
        alive=where(steps < rules.steps, survived, 0.0),
    )
