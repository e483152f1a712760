"""Run many lives of many behaviour networks. Lives differ greatly in length, so a lane that ends starts the next."""

from typing import Any, NamedTuple

import numpy as np

from protocol.maths import Mask, Real, Reals, portable, where
from protocol.networks import inhibition
from sim.engine.compile import inner_loop, kernel
from sim.engine.lanes import WIDTH, any_lane, where_fields
from sim.engine.rollout import JOB_TRIALS, fill_keys
from sim.engine.rows import claim, load, rows_from, stack_rows, store
from sim.random import Bits, Trials, trial_key
from sim.worlds.crayfish.life import ESCAPE, Life, Senses, act, birth, excite, sense
from sim.worlds.crayfish.settings import BEHAVIOURS

COUNT = len(BEHAVIOURS)
LINKS = COUNT * COUNT
_ROWS = LINKS + 3 * COUNT + 1
COLUMNS = (*Life._fields, "choice", "context", *BEHAVIOURS)  # of a tape; the behaviours' hold their activations
_CHOICE = len(Life._fields)


class Mind(NamedTuple):
    coefficients: Reals  # of each lane's present context
    excitations: Reals
    activations: Reals
    gated: Reals
    context: Reals  # one row


@portable
def _new_mind(rows: Reals, networks: Any) -> Mind:
    mind = Mind(
        rows,
        rows_from(rows, LINKS),
        rows_from(rows, LINKS + COUNT),
        rows_from(rows, LINKS + 2 * COUNT),
        rows_from(rows, LINKS + 3 * COUNT),
    )
    for row in range(_ROWS):
        rows[row] = networks[0, row] if row < LINKS else 0.0
    return mind


@portable
def _switch_context(rules: Any, senses: Senses, networks: Any, mind: Mind) -> None:
    """Activations carry over a switch."""
    context = senses.step * 0.0
    for rule in range(rules.rules - 1, -1, -1):
        holds = senses.step >= 0.0
        for place in range(len(senses)):
            low, high = rules.bounds[rule, place, 0], rules.bounds[rule, place, 1]
            holds = holds & (senses[place] >= low) & (senses[place] <= high)
        context = where(holds, rules.contexts[rule], context)
    if any_lane(abs(context - mind.context[0]) > 0.5):
        mind.context[0] = context
        for number in range(len(networks)):
            is_in = abs(context - number) < 0.5
            for link in range(LINKS):
                mind.coefficients[link] = where(is_in, networks[number, link], mind.coefficients[link])


@portable
def _live_a_step(rules: Any, life: Life, keys: Bits, networks: Any, mind: Mind) -> tuple[Life, Real]:
    senses = sense(rules, life)
    if rules.rules:
        _switch_context(rules, senses, networks, mind)
    excite(rules, life, senses, mind.excitations)
    choice = inhibition.step(COUNT, mind.coefficients, mind.excitations, mind.activations, mind.gated)
    return act(rules, life, senses, choice, mind.activations[ESCAPE], keys), choice


@portable
def _hand_on(
    life: Life, trials: Trials, begun: int, results: Any, keys: Any, owners: Any, lanes: Any
) -> tuple[int, Mask]:
    """Note the results of the lanes that have ended, and give them the next trials. Return which are to be reborn."""
    store(lanes[0], life.alive)
    store(lanes[1], life.total)
    store(lanes[2], life.steps)
    for lane in range(WIDTH):
        lanes[3, lane] = 0.0
        if lanes[0, lane] == 0:
            if owners[lane] >= 0:
                results[owners[lane], 0], results[owners[lane], 1] = lanes[1, lane], lanes[2, lane]
            owners[lane] = begun if begun < len(trials) else -1
            if begun < len(trials):
                keys[lane], lanes[3, lane], begun = trial_key(trials[begun]), 1.0, begun + 1
    return begun, load(lanes[3]) > 0.0


def _live(rules: Any, networks: Any, trials: Trials, results: Any, keys: Any, owners: Any, lanes: Any) -> None:
    mind = _new_mind(stack_rows(_ROWS), networks)
    fill_keys(keys, trials)
    for lane in range(WIDTH):
        owners[lane] = min(lane, len(trials) - 1)
    life, begun = birth(rules, load(keys)), min(WIDTH, len(trials))
    while any_lane(life.alive > 0.0):
        were_alive = life.alive
        life, _ = _live_a_step(rules, life, load(keys), networks, mind)
        if any_lane(life.alive < were_alive):
            begun, is_reborn = _hand_on(life, trials, begun, results, keys, owners, lanes)
            life = where_fields(is_reborn, birth(rules, load(keys)), life)
            for behaviour in range(COUNT):
                mind.activations[behaviour] = where(is_reborn, 0.0, mind.activations[behaviour])


inner_loop(_live, "crayfish")


@kernel
def live_all(networks: Any, rules: Any, trials: Trials, results: Any, next_job: Any) -> None:
    """Fill `results[member, trial, (total, steps)]` from `networks[member, context, link]`, as `scorer` does."""
    keys, owners, lanes = np.empty(WIDTH, np.uint32), np.empty(WIDTH, np.int64), np.empty((4, WIDTH), np.float32)
    lots = (trials.shape[1] + JOB_TRIALS - 1) // JOB_TRIALS
    while True:
        member, lot = divmod(claim(next_job), lots)
        if member >= len(networks):
            return
        first, end = lot * JOB_TRIALS, (lot + 1) * JOB_TRIALS
        own = trials[member * len(trials) // len(networks), first:end]
        _live(rules[0], networks[member], own, results[member, first:end], keys, owners, lanes)


@kernel
def tape_lives(networks: Any, rules: Any, trials: Trials) -> Any:
    """Up to a vector of lives, as `tape[step, column, lane]` after each step."""
    tape, keys = np.zeros((int(rules[0].steps), len(COLUMNS), WIDTH), np.float32), np.empty(WIDTH, np.uint32)
    mind = _new_mind(stack_rows(_ROWS), networks)
    fill_keys(keys, trials)
    life = birth(rules[0], load(keys))
    for row in tape:
        life, choice = _live_a_step(rules[0], life, load(keys), networks, mind)
        for column in range(len(life)):
            store(row[column], life[column])
        store(row[_CHOICE], choice)
        store(row[_CHOICE + 1], mind.context[0])
        for behaviour in range(COUNT):
            store(row[_CHOICE + 2 + behaviour], mind.activations[behaviour])
    return tape
