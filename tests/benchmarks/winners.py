"""An experiment's winners on a virtual rig with little delay: `python -m tests.benchmarks.winners FOLDER [TRIALS]`."""

import sys
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np

from controller.trials.series import TrialSeries
from evolver.experiments.results import Results
from evolver.experiments.store import Store
from tests.support.virtual_time import Bench, run

BRISK = {120: 5000.0, 121: 5000.0, 122: 2000.0}


def reached(count, genome):
    trials = TrialSeries(genome, count, seed=genome.crc32)
    run(Bench(settings=BRISK, camera_delay_s=0.0).session(genome).run(trials.run))
    return trials.report(judged=True)["reached"] / count


def main(folder, count=10):
    store = Store(Path(folder))
    print("| condition | winners | in simulation | on the rig | winners at 80% or more |\n|---|---|---|---|---|")
    with ProcessPoolExecutor() as pool:
        for name, outcomes in Results.load(store).outcomes.items():
            if winners := [outcome for outcome in outcomes if outcome.solved]:
                shares = np.array(list(pool.map(partial(reached, int(count)), map(store.genome, winners))))
                simulated = np.mean([outcome.success for outcome in winners])
                print(f"| {name} | {len(winners)} | {simulated:.0%} | {shares.mean():.0%} | {(shares >= 0.8).sum()} |")


if __name__ == "__main__":
    main(*sys.argv[1:])
