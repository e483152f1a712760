"""The crayfish's environments, and the context layer that switches its structure."""

import math
from typing import Annotated, Any, Literal, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import BeforeValidator, Field, model_validator

from protocol.support.settings import Number, Pair, SettingsSection, Span, Whole
from sim.worlds.rules import as_rules

BEHAVIOURS = ("ESCAPE", "RETREAT", "DEFENSE", "HIDE", "EAT", "FORAGE", "SWIM")
SENSES = ("energy", "predator_distance", "food_distance", "shelter_distance", "hidden", "step")
SIDE = 400.0  # of the square world
SHELTER_HALF = 25.0  # half the side of the square shelter
MAX_CONTEXTS = 8
MAX_RULES = 32

# These apply where a setting is left out.
USUAL_STEPS = 2500
SURVIVAL_STEPS = 6000
CHANGING_STEPS = 5000
USUAL_FORAGE_GAIN = 800.0
USUAL_FORAGE_COST = 0.004
EAGER_ENVIRONMENTS = ("new centre", "random")  # in which foraging is more excited, and costs less
EAGER_FORAGE_GAIN = 1600.0
EAGER_FORAGE_COST = 0.002

_ONE_FOR_EACH_BEHAVIOUR = Field(min_length=len(BEHAVIOURS), max_length=len(BEHAVIOURS))

Coordinate = Annotated[Number, Field(ge=0, le=SIDE)]
Coefficient = Annotated[Number, Field(ge=0, le=1)]
CoefficientRow = Annotated[tuple[Coefficient, ...], _ONE_FOR_EACH_BEHAVIOUR]
CoefficientTable = Annotated[tuple[CoefficientRow, ...], _ONE_FOR_EACH_BEHAVIOUR]
SenseRange = Span[Annotated[float, Field(allow_inf_nan=True, ge=0)]]
Environment = Literal["centre", "corner", "new centre", "random", "changing"]


class Context(SettingsSection):
    """A context is a situation with a structure of its own. If none is given here, the genome supplies it."""

    name: str = Field(min_length=1, max_length=64)
    # A settings file may give a file's name, which is read into this table as the file is loaded.
    structure: CoefficientTable | None = None


class ContextRule(SettingsSection):
    """A rule chooses its context when every sense that it names is in its range, ends included."""

    context: str
    energy: SenseRange | None = None
    predator_distance: SenseRange | None = None
    food_distance: SenseRange | None = None
    shelter_distance: SenseRange | None = None
    hidden: bool | None = None
    step: SenseRange | None = None

    def bounds(self) -> list[tuple[float, float]]:
        """Return the least and the most that the rule allows for each of the SENSES."""
        return [_as_bounds(getattr(self, sense)) for sense in SENSES]


def _as_bounds(condition: tuple[float, float] | bool | None) -> tuple[float, float]:
    if condition is None:
        return -math.inf, math.inf
    if isinstance(condition, bool):
        return condition, condition
    return condition


def _usual_spelling(value: object) -> object:
    return value.lower().replace("center", "centre") if isinstance(value, str) else value


class Crayfish(SettingsSection):
    """These settings describe the crayfish's world, and how a life in it is scored."""

    environment: Annotated[Environment, BeforeValidator(_usual_spelling)] = Field(
        "centre", description='This says where the food is: "centre", "corner", "new centre", "random" or "changing".'
    )
    fitness: Literal["energy", "survival"] = Field(
        "energy",
        description='"energy" rewards energy and distance from the predator; "survival" counts the steps lived.',
    )
    steps: Annotated[Whole, Field(ge=1, le=100_000)] | None = Field(
        None,
        examples=[USUAL_STEPS],
        description="A life lasts at most this many steps.\n"
        'Left out, it is 6,000 for "survival" fitness. Otherwise it is 2,500, or 5,000 if the food is "changing".',
    )
    shelter: Pair[Coordinate] = Field((120.0, 120.0), description="The middle of the shelter is at this x and y.")
    corner: Pair[Coordinate] = Field((350.0, 350.0), description="Food in the corner is at this x and y.")
    forage_gain: Annotated[Number, Field(ge=0, le=1e6)] | None = Field(
        None,
        examples=[800],
        description="The drive to feed, times this, excites FORAGE.\n"
        'Left out, it is 800, or 1,600 for "new centre" and "random".',
    )
    forage_cost: Annotated[Number, Field(ge=0, le=1)] | None = Field(
        None,
        examples=[USUAL_FORAGE_COST],
        description="A step of foraging costs this much energy.\n"
        'Left out, it is 0.004, or 0.002 for "new centre" and "random".',
    )
    bites: Whole = Field(
        19, ge=1, le=20, description='"random" food moves after this many bites. Each takes a twentieth of it.'
    )
    move_every: Whole = Field(1250, ge=1, le=100_000, description='"changing" food moves after this many steps.')
    predator_turning: Number = Field(
        0.02, ge=0, le=1, description="A cruising predator has this chance of turning at each step."
    )
    contexts: tuple[Context, ...] = Field(
        (),
        max_length=MAX_CONTEXTS,
        description="Each context has a structure of its own. The first context applies when no rule holds.",
    )
    rules: tuple[ContextRule, ...] = Field(
        (), max_length=MAX_RULES, description="At each step, the first of these rules that holds names the context."
    )

    @model_validator(mode="after")
    def _rules_name_contexts(self) -> Self:
        names = [context.name for context in self.contexts]
        if len(set(names)) < len(names):
            raise ValueError("two contexts have the same name")
        for rule in self.rules:
            if rule.context not in names:
                raise ValueError(f"a rule names the context {rule.context!r}, which is not in contexts")
        return self

    @property
    def all_contexts(self) -> tuple[Context, ...]:
        """Return the contexts. If the settings name none, there is one that always applies."""
        return self.contexts or (Context(name="always"),)

    @property
    def open_contexts(self) -> list[str]:
        """Return the names of the contexts whose structures a genome supplies, in the genome's order."""
        return [context.name for context in self.all_contexts if context.structure is None]

    @property
    def lifespan(self) -> int:
        """Return the most steps that a life may last."""
        if self.steps is not None:
            return self.steps
        if self.fitness == "survival":
            return SURVIVAL_STEPS
        if self.environment == "changing":
            return CHANGING_STEPS
        return USUAL_STEPS


def crayfish_rules(world: Crayfish) -> NDArray[Any]:
    """Return the settings as the record that the compiled world reads."""
    is_eager = world.environment in EAGER_ENVIRONMENTS
    default_gain = EAGER_FORAGE_GAIN if is_eager else USUAL_FORAGE_GAIN
    default_cost = EAGER_FORAGE_COST if is_eager else USUAL_FORAGE_COST
    names = [context.name for context in world.contexts]
    bounds = np.zeros((MAX_RULES, len(SENSES), 2))
    contexts = np.zeros(MAX_RULES)
    for place, rule in enumerate(world.rules):
        bounds[place] = rule.bounds()
        contexts[place] = names.index(rule.context)
    return as_rules(
        steps=float(world.lifespan),
        shelter=world.shelter,
        food=world.corner if world.environment == "corner" else (SIDE / 2, SIDE / 2),
        corner=world.corner,
        food_is_random=int(world.environment == "random"),
        move_every=float(world.move_every) if world.environment == "changing" else 0.0,
        bites=float(world.bites),
        forage_gain=default_gain if world.forage_gain is None else world.forage_gain,
        forage_cost=default_cost if world.forage_cost is None else world.forage_cost,
        predator_turning=world.predator_turning,
        rule_count=len(world.rules),
        bounds=bounds,  # [rule, sense, (least, most)]
        contexts=contexts,  # the number of the context that each rule names
    )
