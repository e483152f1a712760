"""What a brain computes, as functions made of symbols, in no particular language."""

import inspect
from collections.abc import Iterable
from contextlib import nullcontext
from typing import Any, NamedTuple

import numpy as np

from evolver.standalone.symbols import Symbol, Tape
from evolver.standalone.tracing import SUBROUTINES, traced
from protocol import motion
from protocol.brain import PlainBehaviourBrain, PlainBrain, PlainNetworkBrain
from protocol.genome import Genome
from protocol.layout import MAX_IDS
from protocol.networks import inhibition
from protocol.networks.kind import NOISE, NetworkKind, input_places
from protocol.networks.machinery import user_kind
from protocol.scene import Robot
from protocol.user_code.loading import explained


class Routine(NamedTuple):
    """A function. `memory` has each value that it remembers, with what that will be at the next call."""

    results: list[Symbol]
    memory: dict[Symbol, Symbol]
    symbols: list[Symbol]  # all that those need, each after its operands


def _routine(tape: Tape, results: Iterable[Any], updates: dict[Symbol, Any] | None = None) -> Routine:
    """Keep only what can reach a result, now or at a later call."""
    kept_results = [tape.symbol(result) for result in results]
    next_values = {remembered: tape.symbol(value) for remembered, value in (updates or {}).items()}
    needed: set[Symbol] = set()
    waiting = list(kept_results)
    while waiting:
        symbol = waiting.pop()
        if symbol not in needed:
            needed.add(symbol)
            waiting += symbol.operands
            waiting += [next_values[symbol]] if symbol in next_values else []
    memory = {remembered: value for remembered, value in next_values.items() if remembered in needed}
    return Routine(kept_results, memory, [symbol for symbol in tape.symbols if symbol in needed])


def _state_of(kind: NetworkKind, tape: Tape, prefix: str, zeros: set[tuple[str, int]]) -> Any:
    def value(field: str, node: int) -> Any:
        return np.float32(0) if (field, node) in zeros else tape.note("remembered", detail=f"{prefix}{field}_{node}")

    return kind.state_type(*([value(field, node) for node in range(MAX_IDS)] for field in kind.state_type._fields))


def _by_place(state: Any) -> dict[tuple[str, int], Any]:
    return {(field, node): value for field, row in state._asdict().items() for node, value in enumerate(row)}


def _trace_step(
    kind: NetworkKind, brain: PlainNetworkBrain, zeros: set[tuple[str, int]]
) -> tuple[Routine, set[tuple[str, int]]]:
    """Trace one step, in which these places of the state hold 0. Also return the places that it never sets."""
    tape = Tape()
    network = brain.plain.network
    given = tape.array("inputs", len(brain.input_names))
    sensed = [given[channel] for channel in brain.channels] + tape.array("noise", brain.plain.noise_inputs)
    inputs: list[Any] = [np.float32(0)] * (NOISE + MAX_IDS)
    for index, symbol in zip(input_places(kind, network), sensed, strict=True):
        inputs[index] = symbol
    last = _state_of(kind, tape, "", zeros)
    new = _state_of(kind, tape, "older_", zeros)  # until a step sets it, it holds the state before the last
    older = _by_place(new)

    traced(kind.step)(network, inputs, last, new)

    stepped = _by_place(new)
    updates = {}
    for place, remembered in _by_place(last).items():
        if place not in zeros:
            updates[remembered] = stepped[place]
            updates[older[place]] = remembered
    never_set = {place for place, value in stepped.items() if value is older[place]}
    outputs = new.output[: len(brain.output_names)]
    for (field, node), value in stepped.items():
        if isinstance(value, Symbol) and value.operands:
            value.label = f"{field}_{node}"
    return _routine(tape, outputs, updates), never_set


def _network_step(kind: NetworkKind, brain: PlainNetworkBrain) -> Routine:
    source = user_kind.SOURCES.get(kind.name)
    with explained(source) if source else nullcontext():
        _, never_set = _trace_step(kind, brain, set())
        routine, _ = _trace_step(kind, brain, never_set)
    return routine


def _behaviour_step(brain: PlainBehaviourBrain) -> Routine:
    tape = Tape()
    inputs = tape.array("inputs", len(brain.input_names))
    last = [tape.note("remembered", detail=f"activation_{place}") for place in range(len(brain.output_names) - 1)]
    choice, *activations = traced(inhibition.respond)(brain.networks, inputs, last)
    for remembered, activation in zip(last, activations, strict=True):
        activation.label = remembered.detail
    return _routine(tape, [choice, *activations], dict(zip(last, activations, strict=True)))


def step_of(genome: Genome, brain: PlainBrain) -> Routine:
    """Return the function from `inputs` and any `noise` to the outputs."""
    if isinstance(brain, PlainBehaviourBrain):
        return _behaviour_step(brain)
    assert isinstance(brain, PlainNetworkBrain)
    return _network_step(genome.kind, brain)


def motion_law(robot: Robot) -> dict[str, Routine]:
    """Return the functions from the `outputs` to the wheels, and from the `wheels` to speed and turn."""
    tape = Tape()
    wheels = traced(motion.wheels)(tape.array("outputs", motion.MOTORS))
    speed, turn = traced(motion.demand)(*tape.array("wheels", 2))
    return {
        "wheels": _routine(tape, wheels),
        "velocity": _routine(tape, [speed * robot.speed_mm_s, turn * robot.turn_rad_s]),
    }


class Subroutine(NamedTuple):
    """A function of `protocol.maths`."""

    name: str
    parameters: list[str]
    routine: Routine


def subroutines_for(routine: Routine) -> list[Subroutine]:
    """Return those that a routine calls, each after any that it calls itself."""
    found: list[Subroutine] = []
    called = {symbol.detail for symbol in routine.symbols if symbol.operation == "call"}
    for function in reversed(SUBROUTINES):
        if function in called:
            tape = Tape()
            parameters = list(inspect.signature(function).parameters)
            result = traced(function)(*(tape.note("given", detail=name) for name in parameters))
            found.insert(0, Subroutine(function.__name__, parameters, _routine(tape, [result])))
            called |= {symbol.detail for symbol in tape.symbols if symbol.operation == "call"}
    return found
