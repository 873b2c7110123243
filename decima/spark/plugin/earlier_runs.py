"""Finds the earlier run that a running query is most like, which tells what is still to come."""

import math
from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np

from spark_env.workload.jobs import Job

Parents: TypeAlias = tuple[tuple[int, ...], ...]
"""A DAG, as each stage's parents."""

# A misfit is the log of a ratio of task counts, and these are on the same scale.
_OUT_OF_ORDER, _NO_SUCH_STAGE, _HOPELESS = 0.5, 2.0, 3.0
_MOST_RUNS_OF_A_PLAN, _MOST_RIVALS = 200, 16


class EarlierRun(NamedTuple):
    name: str
    tasks: tuple[int, ...]
    task_ms: tuple[float, ...]
    parents: Parents


class Match(NamedTuple):
    run: EarlierRun
    stages: tuple[int | None, ...] = ()
    """For each of the query's task sets so far, the run's stage that it stands for."""
    misfit: float = 0.0


def runs_by_fingerprint(jobs: Sequence[Job]) -> dict[str, list[EarlierRun]]:
    """The latest come first. Runs with the same stages and task counts become one, with median times."""
    alike: dict[tuple[str, tuple[int, ...], Parents], list[EarlierRun]] = defaultdict(list)
    for job in sorted(jobs, key=lambda each: each.arrival_ms or 0, reverse=True):
        if job.spark and job.spark.fingerprint:
            sets = job.spark.task_sets[: len(job.stages)]  # Without retries, which should not happen again.
            run = EarlierRun(
                job.name,
                tuple(len(each.task_ms) for each in sets),
                tuple(float(each.task_ms.mean()) for each in sets),
                tuple(tuple(parent for parent in each.after if parent < len(sets)) for each in sets),
            )
            alike[job.spark.fingerprint, run.tasks, run.parents].append(run)
    runs: dict[str, list[EarlierRun]] = defaultdict(list)
    for (fingerprint, _, _), same in alike.items():
        task_ms = np.median([each.task_ms for each in same], axis=0)
        runs[fingerprint].append(same[0]._replace(task_ms=tuple(task_ms.tolist())))
    return {fingerprint: own[:_MOST_RUNS_OF_A_PLAN] for fingerprint, own in runs.items()}


def narrowed(matches: Sequence[Match], tasks: int, finished: Collection[int]) -> list[Match]:
    """After one more task set, with the best first. `finished` numbers those that were over when it came."""
    extended = sorted((_extended(each, tasks, finished) for each in matches), key=lambda each: each.misfit)
    return [each for each in extended[:_MOST_RIVALS] if each.misfit < extended[0].misfit + _HOPELESS]


def _extended(match: Match, tasks: int, finished: Collection[int]) -> Match:
    run, taken = match.run, set(match.stages)
    done = {match.stages[each] for each in finished}
    best, least = None, math.inf
    for stage, earlier_tasks in enumerate(run.tasks):
        if stage not in taken:
            misfit = abs(math.log(tasks / earlier_tasks))
            # A recorded edge may be an accident of timing, but only a close count is evidence of that.
            if not done.issuperset(run.parents[stage]):
                misfit = _OUT_OF_ORDER + 4 * misfit
            if misfit < least:
                best, least = stage, misfit
    return Match(run, (*match.stages, best), match.misfit + min(least, _NO_SUCH_STAGE))
