"""Finds the earlier run that a running query is most like, which tells what is still to come."""

import math
from collections import defaultdict
from collections.abc import Collection, Sequence
from operator import attrgetter
from typing import NamedTuple, TypeAlias

import numpy as np

from spark_env.workload.jobs import Job

Parents: TypeAlias = tuple[tuple[int, ...], ...]
"""A DAG, as each stage's parents."""

# A misfit is the log of a ratio of task counts, and these are on the same scale.
_OUT_OF_ORDER, _NO_SUCH_STAGE, _HOPELESS = 0.5, 2.0, 3.0
_MOST_RUNS_OF_A_PLAN, _MOST_RIVALS = 200, 16


class EarlierRun(NamedTuple):
    """A recorded query: each stage's task count, mean task time and parents."""

    name: str
    tasks: tuple[int, ...]
    task_ms: tuple[float, ...]
    parents: Parents


class Match(NamedTuple):
    """How a running query's task sets line up with an earlier run's stages."""

    run: EarlierRun
    stages: tuple[int | None, ...] = ()
    """For each of the query's task sets so far, the run's stage that it stands for."""
    misfit: float = 0.0


def runs_by_fingerprint(jobs: Sequence[Job]) -> dict[str, list[EarlierRun]]:
    """Each SQL plan's runs, latest first. Those with equal stages and task counts merge, at median times."""
    alike: dict[tuple[str, tuple[int, ...], Parents], list[EarlierRun]] = defaultdict(list)
    for job in sorted(jobs, key=lambda job: job.arrival_ms or 0, reverse=True):
        if job.spark and job.spark.fingerprint:
            sets = job.spark.task_sets[: len(job.stages)]  # Without retries, which should not happen again.
            run = EarlierRun(
                job.name,
                tuple(len(task_set.task_ms) for task_set in sets),
                tuple(float(task_set.task_ms.mean()) for task_set in sets),
                tuple(tuple(parent for parent in task_set.after if parent < len(sets)) for task_set in sets),
            )
            alike[job.spark.fingerprint, run.tasks, run.parents].append(run)
    runs: dict[str, list[EarlierRun]] = defaultdict(list)
    for (fingerprint, _, _), same in alike.items():
        task_ms = np.median([run.task_ms for run in same], axis=0)
        runs[fingerprint].append(same[0]._replace(task_ms=tuple(task_ms.tolist())))
    return {fingerprint: found[:_MOST_RUNS_OF_A_PLAN] for fingerprint, found in runs.items()}


def narrowed(matches: Sequence[Match], tasks: int, finished: Collection[int]) -> list[Match]:
    """The matches that survive one more task set, best first. `finished` lists the sets that it followed."""
    extended = sorted((_extended(match, tasks, finished) for match in matches), key=attrgetter("misfit"))
    return [match for match in extended[:_MOST_RIVALS] if match.misfit < extended[0].misfit + _HOPELESS]


def _extended(match: Match, tasks: int, finished: Collection[int]) -> Match:
    run, taken = match.run, set(match.stages)
    done = {match.stages[number] for number in finished}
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
