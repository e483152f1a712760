"""Calibration in named and random rooms: `python -m tests.benchmarks.calibration [ROOMS] [FIRST_SEED]`.

Each outcome is added to `calibration-outcomes.jsonl` in the working folder, and a second run goes on from there.
Delete that file to start again.
"""

import json
import random
import sys
from collections import Counter
from pathlib import Path

from controller.calibration.result import work_out
from protocol.support.errors import UserError
from tests.support.calibrating import aim_error_deg, misreadings, survey_of
from tests.support.common import FINDERS
from tests.support.rooms import ROWS, random_room

OUTCOMES = Path("calibration-outcomes.jsonl")
# A success that is worse than either of these is a wrong fit.
WORST_AIM_DEG = 1.0  # one of the genome's pixels, which is also the error that evolution allows for
MOST_MISREAD = 0.02
# An automatic exposure gives a frame that is full of paper the same grey as one that is full of card, so no level reads
# both. A success that warned of that, and misreads only views with more than this share of paper, is counted apart.
FULL_OF_PAPER = 0.5


def judge(machine, arena, survey):
    try:
        changes = work_out(arena, FINDERS[0], survey).changes
    except UserError as error:
        return {"verdict": "refused", "cause": str(error)}
    aim_deg = aim_error_deg(machine, changes)
    misread = misreadings(machine, arena, changes)
    verdict = "wrong"
    if aim_deg <= WORST_AIM_DEG and max(misread) <= MOST_MISREAD:
        verdict = "right"
    elif aim_deg <= WORST_AIM_DEG and machine.auto_exposure and changes["measured"]["auto_exposure"]:
        is_right_further_off = max(misreadings(machine, arena, changes, FULL_OF_PAPER)) <= MOST_MISREAD
        verdict = "dazzled" if is_right_further_off else "wrong"
    return {
        "verdict": verdict,
        "aim_deg": round(aim_deg, 2),
        "paper_misread": round(misread.paper, 3),
        "card_misread": round(misread.card, 3),
        "exposure_noticed": changes["measured"]["auto_exposure"] == bool(machine.auto_exposure),
    }


def outcome_of(machine):
    try:
        arena, survey = survey_of(machine)
    except UserError as error:
        return {"verdict": "refused", "cause": str(error)}
    return judge(machine, arena, survey)


def summarise(title, outcomes):
    verdicts = Counter(outcome["verdict"] for outcome in outcomes.values())
    print(f"{title}: {verdicts['right']} right, {verdicts['refused']} refused, {verdicts['wrong']} wrong.")
    if verdicts["dazzled"]:
        print(f"  In {verdicts['dazzled']} more, automatic exposure darkens paper that fills the view.")
    if fits := [outcome for outcome in outcomes.values() if outcome["verdict"] != "refused"]:
        worst_deg = max(outcome["aim_deg"] for outcome in fits)
        noticed = sum(outcome["exposure_noticed"] for outcome in fits)
        print(f"  The worst pixel is {worst_deg}° out. The kind of exposure was told in {noticed} of {len(fits)}.")
    for name, outcome in outcomes.items():
        if outcome["verdict"] != "right":
            print(f"  {name}: {outcome}")


def main(count=100, first_seed=0):
    seeds = range(int(first_seed), int(first_seed) + int(count))
    rooms = {f"seed {seed}": random_room(random.Random(seed)) for seed in seeds}
    lines = OUTCOMES.read_text().splitlines() if OUTCOMES.exists() else []
    done = dict(map(json.loads, lines))
    for name, machine in (ROWS | rooms).items():
        if name not in done:
            done[name] = outcome_of(machine)
            with OUTCOMES.open("a") as file:
                print(json.dumps([name, done[name]]), file=file)
            print(f"{name}: {done[name]}", flush=True)
    summarise("Named conditions", {name: done[name] for name in ROWS})
    summarise("Random rooms", {name: done[name] for name in rooms})


if __name__ == "__main__":
    main(*sys.argv[1:])
