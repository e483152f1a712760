"""Whether a plan may add runs to those that a folder already holds. Runs that don't belong together are never mixed."""

import math
from collections.abc import Callable

from evolver.core.task import Task
from evolver.experiments.job import FinishedRun
from evolver.experiments.plan import ExperimentPlan
from evolver.experiments.pool import EndedJob, Pool
from evolver.experiments.store import Manifest, Store
from protocol.support.errors import UserError, out_argument
from protocol.support.sources import fingerprint


def _refusal(store: Store, reason: str) -> UserError:
    return UserError(f"{store.path}: {reason}; use another {out_argument()}")


def _check_is_same_experiment(store: Store, old: ExperimentPlan, plan: ExperimentPlan) -> None:
    """Two plans whose files have one name would share a folder, and the second's tables replace the first's."""
    for name in old.conditions:
        has_runs = any(store.has(name, repeat) for repeat in range(1, old.repeats + 1))
        if has_runs and name not in plan.conditions:
            raise _refusal(store, f"holds runs of {name!r}, which this plan lacks")
    if plan.title != old.title and plan.conditions.keys() != old.conditions.keys():
        raise _refusal(store, f"holds another experiment, {old.title or 'untitled'!r}")
    if plan.seed != old.seed:
        raise _refusal(store, "its runs had another seed")


def _have_same_settings(stored: Task, asked: Task) -> bool:
    # An older release's digests have another form, so the user's code is compared apart.
    return stored.settings.model_dump(exclude={"code"}) == asked.settings.model_dump(exclude={"code"})


def _check_same_settings(store: Store, old: Manifest, new: Manifest, tasks: dict[str, Task]) -> None:
    """A later version may have other defaults. What the plan left to them is no change: the stored values are used."""
    added = [name for name in tasks if name not in old.settings]
    for name, stored in store.tasks(new).items():
        is_same = _have_same_settings(stored, tasks[name])
        asks_the_same = name in old.plan.conditions and old.plan.asks(name) == new.plan.asks(name)
        if stored.edited_files(stored.stored_digests) or not (is_same or asks_the_same):
            raise _refusal(store, f"its runs had other settings for {name!r}")
        if added and not is_same:
            raise _refusal(store, f"the defaults have changed since {name!r} ran, so {added[0]!r} would not compare")


def manifest_for(store: Store, plan: ExperimentPlan, tasks: dict[str, Task]) -> Manifest:
    """Return the manifest under which to go on with this plan, or raise UserError. Repeats never shrink."""
    settings = {name: task.settings.model_dump() for name, task in tasks.items()}
    old = store.manifest() if store.manifest_path.exists() else None
    if not old or not store.has_any_run():
        return Manifest(code=fingerprint(), plan=plan, settings=settings)
    _check_is_same_experiment(store, old.plan, plan)
    longest_plan = plan.model_copy(update={"repeats": max(plan.repeats, old.plan.repeats)})
    new = old.model_copy(update={"plan": longest_plan, "settings": settings | old.settings})
    _check_same_settings(store, old, new, tasks)
    return new


def _is_same_result(old: FinishedRun, new: FinishedRun) -> bool:
    exact = {"seed", "solved", "generations", "trials", "genome", "nodes", "success"}
    # Computers may add the same scores up in another order.
    return old.model_dump(include=exact) == new.model_dump(include=exact) and math.isclose(old.score, new.score)


def with_code_checked(store: Store, manifest: Manifest, pool: Pool, tell: Callable[[str], None]) -> Manifest:
    """Make sure that today's code gives the results that the experiment's did, and note that in the manifest.

    No hash can tell a harmless edit from a harmful one, so finished runs are repeated. The longest of each condition
    is chosen, since it has been through the most of the search. Raise UserError if any comes out differently.
    """
    if fingerprint() in (manifest.code, *manifest.later_code):
        return manifest
    longest = {}
    for name in manifest.plan.conditions:
        if finished := list(store.finished(manifest.plan, name)):
            longest[name] = max(finished, key=lambda run: run.trials)

    def compare(job: EndedJob) -> None:
        if not job.result:
            raise UserError(f"{job.condition} {job.repeat} could not be repeated: {job.failure}")
        fields, _ = job.result
        if not _is_same_result(longest[job.condition], FinishedRun.model_validate(fields)):
            difference = f"this version gives another result for {job.condition!r}"
            raise _refusal(store, f"its runs came from other code ({manifest.code}), and {difference}")

    tell("The program has changed since this experiment began, so each condition's longest run is repeated first.")
    pool.carry_out([(name, run.repeat) for name, run in longest.items()], compare)
    tell("They came out the same.")
    return manifest.model_copy(update={"later_code": [*manifest.later_code, fingerprint()]})
