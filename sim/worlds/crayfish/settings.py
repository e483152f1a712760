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
SIDE, SHELTER_HALF = 400.0, 25.0
MAX_CONTEXTS, MAX_RULES = 8, 32

Coordinate = Annotated[Number, Field(ge=0, le=SIDE)]
Coefficients = Annotated[tuple[Annotated[Number, Field(ge=0, le=1)], ...], Field(min_length=7, max_length=7)]
Range = Span[Annotated[float, Field(allow_inf_nan=True, ge=0)]] | None


class Context(SettingsSection):
    name: str = Field(min_length=1, max_length=64)
    # A settings file may give a file's name, which is read into this table as the file is loaded.
    structure: Annotated[tuple[Coefficients, ...], Field(min_length=7, max_length=7)] | None = None


class ContextRule(SettingsSection):
    """It holds when every sense that it names is in its range, ends included."""

    context: str
    energy: Range = None
    predator_distance: Range = None
    food_distance: Range = None
    shelter_distance: Range = None
    hidden: bool | None = None
    step: Range = None

    def bounds(self) -> list[tuple[float, float]]:
        given = [getattr(self, sense) for sense in SENSES]
        return [
            (-math.inf, math.inf) if span is None else (span, span) if isinstance(span, bool) else span
            for span in given
        ]


def _spelling(value: Any) -> Any:
    return value.lower().replace("center", "centre") if isinstance(value, str) else value


class Crayfish(SettingsSection):
    environment: Annotated[
        Literal["centre", "corner", "new centre", "random", "changing"], BeforeValidator(_spelling)
    ] = Field("centre", description='Where the food is: "centre", "corner", "new centre", "random" or "changing".')
    fitness: Literal["energy", "survival"] = Field(
        "energy", description='"energy" also rewards distance from the predator; "survival" counts the steps lived.'
    )
    steps: Annotated[Whole, Field(ge=1, le=100_000)] | None = Field(
        None, examples=[2500], description="In a life. Left out: 2,500, or 6,000 for survival, or 5,000 if changing."
    )
    shelter: Pair[Coordinate] = Field((120.0, 120.0), description="The middle of the shelter.")
    corner: Pair[Coordinate] = Field((350.0, 350.0), description="Where the corner's food is.")
    forage_gain: Annotated[Number, Field(ge=0, le=1e6)] | None = Field(
        None, examples=[800], description='Left out: 800, or 1,600 for "new centre" and "random".'
    )
    forage_cost: Annotated[Number, Field(ge=0, le=1)] | None = Field(
        None, examples=[0.004], description='Energy per step. Left out: 0.004, or 0.002 for "new centre" and "random".'
    )
    bites: Whole = Field(19, ge=1, le=20, description="Random food moves after this many, each a twentieth of it.")
    move_every: Whole = Field(1250, ge=1, le=100_000, description="Steps between the changing food's moves.")
    predator_turning: Number = Field(0.02, ge=0, le=1, description="A cruising predator's chance per step of turning.")
    contexts: tuple[Context, ...] = Field(
        (), max_length=MAX_CONTEXTS, description="Each has a structure. The first applies when no rule holds."
    )
    rules: tuple[ContextRule, ...] = Field(
        (), max_length=MAX_RULES, description="The first that holds names the context."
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
        return self.contexts or (Context(name="always"),)

    @property
    def open_contexts(self) -> list[str]:
        """Those whose structures a genome supplies, in its order."""
        return [context.name for context in self.all_contexts if context.structure is None]

    @property
    def lifespan(self) -> int:
        return self.steps or (6000 if self.fitness == "survival" else 5000 if self.environment == "changing" else 2500)


def crayfish_rules(world: Crayfish) -> NDArray[Any]:
    is_new = world.environment in ("new centre", "random")
    names = [context.name for context in world.contexts]
    bounds, contexts = np.zeros((MAX_RULES, len(SENSES), 2)), np.zeros(MAX_RULES)
    for place, rule in enumerate(world.rules):
        bounds[place], contexts[place] = rule.bounds(), names.index(rule.context)
    return as_rules(
        steps=float(world.lifespan),
        shelter=world.shelter,
        food=world.corner if world.environment == "corner" else (SIDE / 2, SIDE / 2),
        corner=world.corner,
        food_is_random=int(world.environment == "random"),
        move_every=float(world.move_every * (world.environment == "changing")),
        bites=float(world.bites),
        forage_gain=(1600.0 if is_new else 800.0) if world.forage_gain is None else world.forage_gain,
        forage_cost=(0.002 if is_new else 0.004) if world.forage_cost is None else world.forage_cost,
        predator_turning=world.predator_turning,
        rules=len(world.rules),
        bounds=bounds,
        contexts=contexts,
    )
