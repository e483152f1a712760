"""Genomes on a calibrated virtual rig in a poor room: `python -m tests.benchmarks.room GENOME... [--row NAME]`."""

import asyncio
import hashlib
import json
import math
import multiprocessing
import time
from concurrent.futures import ProcessPoolExecutor, as_completed
from pathlib import Path
from statistics import mean
from typing import NamedTuple

import click
import cv2

from controller.calibration.result import work_out
from controller.calibration.survey import Survey
from controller.trials.series import TrialSeries
from protocol.genome import Genome, load_genome
from protocol.support.command import HELP, run_command
from protocol.support.errors import UserError
from protocol.support.settings import overlay
from protocol.telemetry.messages import SIDES
from tests.support.rooms import ROWS
from tests.support.virtual_time import Bench, run

BATCH_TRIALS = 20  # each batch is one session, with the triangle on each side for half of it
GLANCE_S = 0.02


class Referee:
    """The referee watches the true carriage and the true triangle, and judges each trial for itself."""

    def __init__(self, bench, arena):
        self.verdicts = []
        self._bench = bench
        self._reach_mm = (arena.robot.radius_mm + arena.scene.reach_mm) * arena.scale
        self._nearest_mm = math.inf

    def _glance(self):
        rig = self._bench.rig
        triangle_x = rig.machine.true_target_x_mm[SIDES.index(rig.renderer.triangle_side)]
        x, y, _ = rig.place
        self._nearest_mm = min(self._nearest_mm, math.dist((x, y), (triangle_x, rig.machine.target_y_mm)))

    def keep_watch(self):
        """Glance at the rig from now on, for as long as the loop runs."""
        self._glance()
        asyncio.get_running_loop().call_later(GLANCE_S, self.keep_watch)

    def started(self, start):
        """Forget the last trial."""
        self._nearest_mm = math.inf
        self._bench.rig.firmware.crashed = False

    def ticked(self, tick):
        """Ignore what the controller believes."""

    def ended(self, result):
        """A trial succeeds if the carriage came within reach of the triangle, and hit nothing."""
        self._glance()
        self.verdicts.append(self._nearest_mm < self._reach_mm and not self._bench.rig.firmware.crashed)


class Batch(NamedTuple):
    """A batch is some trials of one genome on one rig."""

    row: str
    rig_file: dict
    genome: Genome
    seed: int
    count: int

    @property
    def key(self):
        """This changes with the rig, its calibration, the genome and the trials, but not with the code."""
        words = repr((ROWS[self.row], self.rig_file, self.genome.id, self.seed, self.count))
        return hashlib.sha256(words.encode()).hexdigest()[:16]


def calibrated_file(row, genome):
    """Return the rig file that the product's calibration makes for a row, starting with no camera settings."""
    bench = Bench(ROWS[row])
    bench.file["camera"] = {"source": "uncalibrated"}
    session = bench.session(genome)
    survey = Survey()
    run(session.run(survey.take))
    return overlay(bench.file, work_out(session.arena, genome, survey).changes)


def run_batch(batch):
    """Return a batch's record. If a fault stops it, the trials that were left count as failures."""
    cv2.setNumThreads(1)
    began = time.process_time()
    bench = Bench(ROWS[batch.row], seed=batch.seed)
    bench.file = batch.rig_file
    session = bench.session(batch.genome)
    referee = Referee(bench, session.arena)
    trials = TrialSeries(batch.genome, batch.count, batch.seed, watchers=[referee])

    async def watched_trials():
        referee.keep_watch()
        await session.run(trials.run)

    fault = None
    try:
        run(watched_trials())
    except UserError as error:
        fault = str(error)
    return {
        "key": batch.key,
        "row": batch.row,
        "genome": batch.genome.id,
        "outcomes": [result.outcome for result in trials.results],
        "verdicts": referee.verdicts,
        "fault": fault,
        "processor_s": time.process_time() - began,
    }


def batches_for(row, rig_file, genome, count):
    """Divide a genome's trials into batches. Their seeds follow from the genome, so that nobody picks them."""
    firsts = range(0, count, BATCH_TRIALS)
    return [Batch(row, rig_file, genome, genome.crc32 + first, min(BATCH_TRIALS, count - first)) for first in firsts]


def read_cache(path):
    """Return the records in a cache, by their keys."""
    if not path or not path.exists():
        return {}
    try:
        records = [json.loads(line) for line in path.read_text().splitlines()]
        return {record["key"]: record for record in records}
    except (ValueError, KeyError, TypeError):
        raise UserError(f"{path} is not a cache of this benchmark") from None


def records_for(batches, cache, processes):
    """Return records by their keys. Run the batches that the cache lacks, and add each to it as it ends."""
    records = read_cache(cache)
    missing = {batch.key: batch for batch in batches if batch.key not in records}
    # A forked copy would wait for ever on the threads that OpenCV started during calibration.
    pool = ProcessPoolExecutor(processes, multiprocessing.get_context("spawn"))
    try:
        for future in as_completed([pool.submit(run_batch, batch) for batch in missing.values()]):
            record = future.result()
            records[record["key"]] = record
            if cache:
                with cache.open("a") as file:
                    file.write(json.dumps(record) + "\n")
    finally:
        pool.shutdown(cancel_futures=True)
    return records


def print_table(records_by_path, count):
    """Print each genome's success, the mean and the worst, and what a trial cost."""
    print("| genome | truly reached | by the controller's word | trials where they differ |\n|---|---|---|---|")
    true_shares = []
    claimed_shares = []
    for path, records in records_by_path.items():
        claims = [outcome == "reached" for record in records for outcome in record["outcomes"]]
        verdicts = [verdict for record in records for verdict in record["verdicts"]]
        disputes = sum(claim != verdict for claim, verdict in zip(claims, verdicts, strict=True))
        true_shares.append(sum(verdicts) / count)
        claimed_shares.append(sum(claims) / count)
        print(f"| {path} | {true_shares[-1]:.1%} | {claimed_shares[-1]:.1%} | {disputes} |")
    print(f"| mean | {mean(true_shares):.1%} | {mean(claimed_shares):.1%} | |")
    print(f"| worst | {min(true_shares):.1%} | {min(claimed_shares):.1%} | |")
    every_record = [record for records in records_by_path.values() for record in records]
    for record in every_record:
        if record["fault"]:
            print(f"A fault ended a batch of {record['genome']}: {record['fault']}")
    processor_s = sum(record["processor_s"] for record in every_record)
    print(f"A trial took {processor_s / count / len(records_by_path):.2f} s of processor time.\n", flush=True)


@click.command(context_settings=HELP)
@click.argument("paths", metavar="GENOME...", type=click.Path(path_type=Path), nargs=-1, required=True)
@click.option("--row", "rows", type=click.Choice(list(ROWS)), multiple=True, default=["everything"], show_default=True)
@click.option("--trials", "count", type=click.IntRange(1), default=200, show_default=True, help="For each genome.")
@click.option("--processes", type=click.IntRange(1), default=1, show_default=True)
@click.option(
    "--cache",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Keep results here, and resume from them. Use a new file after changing the code.",
)
@click.option("--true-camera", is_flag=True, help="Don't calibrate: use the file of `virtual-rig --write-rig`.")
def room(paths, rows, count, processes, cache, true_camera):
    """Calibrate each row once, with the first genome, and then give every genome its trials on the virtual clock."""
    genomes = {path: load_genome(path) for path in paths}
    for row in rows:
        rig_file = Bench(ROWS[row]).file if true_camera else calibrated_file(row, genomes[paths[0]])
        print(f"{row}, {count} trials each, with camera = {json.dumps(rig_file['camera'])}", flush=True)
        batches = {path: batches_for(row, rig_file, genome, count) for path, genome in genomes.items()}
        records = records_for([batch for own in batches.values() for batch in own], cache, processes)
        print_table({path: [records[batch.key] for batch in own] for path, own in batches.items()}, count)


if __name__ == "__main__":
    run_command(room, "python -m tests.benchmarks.room")
