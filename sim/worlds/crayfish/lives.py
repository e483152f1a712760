"""Run many lives of many behaviour networks. Lives differ greatly in length, so a lane that ends starts the next.

A crayfish has a network for each context, and `networks[context, link]` holds their coefficients.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from protocol.maths import Mask, Real, Reals, portable, where
from protocol.networks import inhibition
from sim.engine.compile import inner_loop, kernel
from sim.engine.rollout import JOB_TRIALS, fill_keys, jobs_for, store_fields
from sim.engine.vectors.lanes import WIDTH
from sim.engine.vectors.rows import claim, load, rows_from, stack_rows, store
from sim.engine.world import Rules
from sim.random import Bits, Trials, row_of_member, trial_key
from sim.vector_maths import any_lane, where_fields
from sim.worlds.crayfish.life import ESCAPE, Life, Senses, act, birth, excite, is_number, sense
from sim.worlds.crayfish.settings import BEHAVIOURS

BEHAVIOUR_COUNT = len(BEHAVIOURS)
LINK_COUNT = BEHAVIOUR_COUNT * BEHAVIOUR_COUNT

# Where each part of a mind starts among its rows. The coefficients come first.
_EXCITATIONS_ROW = LINK_COUNT
_ACTIVATIONS_ROW = _EXCITATIONS_ROW + BEHAVIOUR_COUNT
_GATED_ROW = _ACTIVATIONS_ROW + BEHAVIOUR_COUNT
_CONTEXT_ROW = _GATED_ROW + BEHAVIOUR_COUNT
_MIND_ROWS = _CONTEXT_ROW + 1

# The columns of a record of lives. Those named after the behaviours hold their activations.
RECORD_COLUMNS = (*Life._fields, "choice", "context", *BEHAVIOURS)
_CHOICE_COLUMN = RECORD_COLUMNS.index("choice")
_CONTEXT_COLUMN = RECORD_COLUMNS.index("context")
_FIRST_ACTIVATION_COLUMN = RECORD_COLUMNS.index(BEHAVIOURS[0])

# Scalar code can't index a vector, so these pass through the rows of an array, `by_lane[row, lane]`.
_BY_LANE_ROWS = 4
_ALIVE, _TOTAL, _STEPS, _REBORN = range(_BY_LANE_ROWS)

_RESULT_TOTAL, _RESULT_STEPS = range(2)
_NO_TRIAL = -1


class Mind(NamedTuple):
    """A mind is the memory of the behaviour network in each lane."""

    coefficients: Reals  # of each lane's present context
    excitations: Reals
    activations: Reals
    gated: Reals  # working space for `inhibition.step`
    context: Reals  # one row, with the number of each lane's present context


@portable
def _new_mind(rows: Reals, networks: NDArray[np.float32]) -> Mind:
    """Lay the rows out as a mind that is at rest in the first context."""
    mind = Mind(
        coefficients=rows,
        excitations=rows_from(rows, _EXCITATIONS_ROW),
        activations=rows_from(rows, _ACTIVATIONS_ROW),
        gated=rows_from(rows, _GATED_ROW),
        context=rows_from(rows, _CONTEXT_ROW),
    )
    for row in range(_MIND_ROWS):
        rows[row] = networks[0, row] if row < LINK_COUNT else 0.0
    return mind


@portable
def _choose_context(rules: Rules, senses: Senses) -> Real:
    """Return the context that the first rule to hold names, or else the first context."""
    context = senses.step * 0.0
    # The rules are taken from last to first, so that an earlier one overrides a later.
    for rule in range(rules.rule_count - 1, -1, -1):
        holds = senses.step >= 0.0  # true in every lane
        for place in range(len(senses)):
            low = rules.bounds[rule, place, 0]
            high = rules.bounds[rule, place, 1]
            holds = holds & (senses[place] >= low) & (senses[place] <= high)
        context = where(holds, rules.contexts[rule], context)
    return context


@portable
def _switch_context(context: Real, networks: NDArray[np.float32], mind: Mind) -> None:
    """Give each lane the coefficients of its context. Activations carry over a switch."""
    has_changed = abs(context - mind.context[0]) > 0.5
    if any_lane(has_changed):
        mind.context[0] = context
        for number in range(len(networks)):
            applies = is_number(context, number)
            for link in range(LINK_COUNT):
                mind.coefficients[link] = where(applies, networks[number, link], mind.coefficients[link])


@portable
def _live_a_step(rules: Rules, life: Life, keys: Bits, networks: NDArray[np.float32], mind: Mind) -> tuple[Life, Real]:
    """Return the life one step later, and the behaviour that was chosen."""
    senses = sense(rules, life)
    if rules.rule_count:
        _switch_context(_choose_context(rules, senses), networks, mind)
    excite(rules, life, senses, mind.excitations)
    choice = inhibition.step(BEHAVIOUR_COUNT, mind.coefficients, mind.excitations, mind.activations, mind.gated)
    return act(rules, life, senses, choice, mind.activations[ESCAPE], keys), choice


@portable
def _refill_lanes(
    life: Life,
    trials: Trials,
    begun: int,
    results: NDArray[np.float32],
    keys: NDArray[np.uint32],
    trial_in_lane: NDArray[np.int64],
    by_lane: NDArray[np.float32],
) -> tuple[int, Mask]:
    """Note the results of the lanes that have ended, and give them the next trials.

    Return how many trials have now begun, and which lanes are to be reborn.
    """
    store(by_lane[_ALIVE], life.alive)
    store(by_lane[_TOTAL], life.total)
    store(by_lane[_STEPS], life.steps)
    for lane in range(WIDTH):
        by_lane[_REBORN, lane] = 0.0
        if by_lane[_ALIVE, lane] == 0:
            if trial_in_lane[lane] >= 0:
                total = by_lane[_TOTAL, lane]
                steps = by_lane[_STEPS, lane]
                results[trial_in_lane[lane], _RESULT_TOTAL] = total
                results[trial_in_lane[lane], _RESULT_STEPS] = steps
            trial_in_lane[lane] = begun if begun < len(trials) else _NO_TRIAL
            if begun < len(trials):
                keys[lane] = trial_key(trials[begun])
                by_lane[_REBORN, lane] = 1.0
                begun += 1
    return begun, load(by_lane[_REBORN]) > 0.0


def _live_trials(
    rules: Rules,
    networks: NDArray[np.float32],
    trials: Trials,
    results: NDArray[np.float32],
    keys: NDArray[np.uint32],
    trial_in_lane: NDArray[np.int64],
    by_lane: NDArray[np.float32],
) -> None:
    """Fill `results` for one crayfish. The last three arrays are working space, since this loop may not allocate."""
    mind = _new_mind(stack_rows(_MIND_ROWS), networks)
    fill_keys(keys, trials)
    for lane in range(WIDTH):
        trial_in_lane[lane] = min(lane, len(trials) - 1)
    life = birth(rules, load(keys))
    begun = min(WIDTH, len(trials))
    while any_lane(life.alive > 0.0):
        were_alive = life.alive
        life, _ = _live_a_step(rules, life, load(keys), networks, mind)
        if any_lane(life.alive < were_alive):
            begun, is_reborn = _refill_lanes(life, trials, begun, results, keys, trial_in_lane, by_lane)
            life = where_fields(is_reborn, birth(rules, load(keys)), life)
            for behaviour in range(BEHAVIOUR_COUNT):
                mind.activations[behaviour] = where(is_reborn, 0.0, mind.activations[behaviour])


inner_loop(_live_trials, "crayfish")


@kernel
def live_all(
    networks: NDArray[np.float32],
    rules: NDArray[Rules],
    trials: Trials,
    results: NDArray[np.float32],
    next_job: NDArray[np.int64],
) -> None:
    """Run `networks[member, context, link]`, and put each life's total and steps in `results[member, trial]`.

    Each member gets the row of `trials` that `row_of_member` names. `next_job[0]` starts at 0, and threads that
    share it share the work.
    """
    keys = np.empty(WIDTH, np.uint32)
    trial_in_lane = np.empty(WIDTH, np.int64)
    by_lane = np.empty((_BY_LANE_ROWS, WIDTH), np.float32)
    jobs_per_member = jobs_for(trials.shape[1])
    while True:
        member, job = divmod(claim(next_job), jobs_per_member)
        if member >= len(networks):
            return
        first = job * JOB_TRIALS
        end = (job + 1) * JOB_TRIALS
        job_trials = trials[row_of_member(member, len(networks), len(trials)), first:end]
        _live_trials(rules[0], networks[member], job_trials, results[member, first:end], keys, trial_in_lane, by_lane)


@kernel
def record_lives(networks: NDArray[np.float32], rules: NDArray[Rules], trials: Trials) -> NDArray[np.float32]:
    """Run up to WIDTH lives of one crayfish, and return the COLUMNS after each step as `record[step, column, lane]`."""
    record = np.zeros((int(rules[0].steps), len(RECORD_COLUMNS), WIDTH), np.float32)
    keys = np.empty(WIDTH, np.uint32)
    mind = _new_mind(stack_rows(_MIND_ROWS), networks)
    fill_keys(keys, trials)
    life = birth(rules[0], load(keys))
    for columns in record:
        life, choice = _live_a_step(rules[0], life, load(keys), networks, mind)
        store_fields(columns, life)
        store(columns[_CHOICE_COLUMN], choice)
        store(columns[_CONTEXT_COLUMN], mind.context[0])
        for behaviour in range(BEHAVIOUR_COUNT):
            store(columns[_FIRST_ACTIVATION_COLUMN + behaviour], mind.activations[behaviour])
    return record
