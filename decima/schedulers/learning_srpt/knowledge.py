"""What the scheduler knows: how far each query has come, and the runs of each SQL plan that have ended.

A *run* is a query that has ended, under its job id. Its task sets count in the order of their submission.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from spark_env.jit import Record, Records, inlined_kernel, kernel, new_record, record
from spark_env.simulator.spark.state import SparkSimulation
from spark_env.view.layout import NONE, ClusterView
from spark_env.workload.fingerprints import plan_part

SHORTEST_TASK_MS = 1.0
_FIRST_GUESS_MS = 1000.0
_MOST_RUNS_OF_A_PLAN, _MOST_STAGES_OF_A_RUN = 64, 256

_KNOWN_QUERY = record(
    plan=np.int32,  # Its SQL plan's number, or NONE for a job outside SQL.
    fingerprint=np.int32,  # The same with the paths that it reads.
    earlier_run=np.int32,  # Once it has ended: the next run in its plan's list.
    # The run that it is most like, and the task sets and the latest run when that was chosen.
    like=np.int32,
    matched_sets=np.int32,
    matched_latest=np.int32,
    work_left_ms=np.float64,
    time_alone_ms=np.float64,
)
_KNOWN_SET = record(
    has_counted=np.bool_,  # Among the recent tasks.
    place_in_run=np.int32,  # The set of `like` that it stands for.
    remembered_ms=np.float64,  # Once its query has ended: a task's time, faded with like runs before.
)
_STATE = record(
    seen_jobs=np.int64,
    running=np.int64,
    # Of the task sets that have ended, with the latest counting for most.
    recent_tasks=np.float64,
    recent_work_ms=np.float64,
    guessed_task_ms=np.float64,  # What a task of an unknown query is expected to take.
)


class Knowledge(NamedTuple):
    """The scheduler's memory, with a window on what the driver has seen of its task sets."""

    driver_queries: Records
    driver_sets: Records
    planning: Record
    state: Record
    arrivals: Records
    """Each query as it is on arrival, by its position."""
    queries: Records
    """By job id."""
    sets: Records
    """By row."""
    running: NDArray[np.int32]
    """Its first `state.running` entries are the queries that had not ended at the last plan."""
    latest_runs: NDArray[np.int32]
    """The head of each SQL plan's list of runs."""
    is_taken: NDArray[np.bool_]
    """Room to mark one run's task sets."""


def no_knowledge(sim: SparkSimulation, fingerprints: Sequence[str | None]) -> Knowledge:
    """Begin as a jar does that has no workload. `fingerprints` are those of the episode's arrivals."""
    arrivals = np.zeros(len(fingerprints), _KNOWN_QUERY)
    arrivals["plan"] = _numbered([fingerprint and plan_part(fingerprint) for fingerprint in fingerprints])
    arrivals["fingerprint"] = _numbered(fingerprints)
    arrivals["like"] = arrivals["matched_latest"] = NONE
    return Knowledge(
        driver_queries=sim.queries,
        driver_sets=sim.task_sets,
        planning=sim.spark,
        state=new_record(_STATE, guessed_task_ms=_FIRST_GUESS_MS),
        arrivals=arrivals,
        queries=np.zeros_like(arrivals),
        sets=np.zeros(len(sim.task_sets), _KNOWN_SET),
        running=np.zeros(len(arrivals), np.int32),
        latest_runs=np.full(len(arrivals), NONE, np.int32),
        is_taken=np.zeros(_MOST_STAGES_OF_A_RUN, np.bool_),
    )


def _numbered(names: Sequence[str | None]) -> list[int]:
    numbers: dict[str, int] = {}
    return [numbers.setdefault(name, len(numbers)) if name else NONE for name in names]


@inlined_kernel
def submitted_sets(known: Knowledge, job_id: int) -> int:
    return known.driver_queries[job_id].submitted_sets


@inlined_kernel
def nth_submitted(view: ClusterView, known: Knowledge, job_id: int, place: int) -> Record:
    first_row = view.jobs[job_id].first_stage
    return view.stages[first_row + known.driver_sets[first_row + place].in_submission_order]


@kernel
def learn(view: ClusterView, known: Knowledge, job_id: int) -> None:
    """Put a query that has ended at the head of its plan's runs, in place of one with its task counts."""
    query, sets = known.queries[job_id], submitted_sets(known, job_id)
    if query.plan == NONE or sets > _MOST_STAGES_OF_A_RUN:
        return
    for place in range(sets):
        stage = nth_submitted(view, known, job_id, place)
        mean_ms = known.driver_sets[stage.row].ended_ms / stage.tasks
        known.sets[stage.row].remembered_ms = max(SHORTEST_TASK_MS, mean_ms)
    last_kept, kept, run_id = query, 1, known.latest_runs[query.plan]
    while run_id != NONE and kept < _MOST_RUNS_OF_A_PLAN:
        if _have_same_tasks(view, known, job_id, run_id):
            _fade_in(view, known, job_id, run_id)
        else:
            last_kept.earlier_run, last_kept, kept = run_id, known.queries[run_id], kept + 1
        run_id = known.queries[run_id].earlier_run
    last_kept.earlier_run, known.latest_runs[query.plan] = NONE, job_id


@inlined_kernel
def _have_same_tasks(view: ClusterView, known: Knowledge, job_id: int, run_id: int) -> bool:
    sets = submitted_sets(known, job_id)
    is_same = known.queries[job_id].fingerprint == known.queries[run_id].fingerprint
    if not is_same or sets != submitted_sets(known, run_id):
        return False
    for place in range(sets):
        if nth_submitted(view, known, job_id, place).tasks != nth_submitted(view, known, run_id, place).tasks:
            return False
    return True


@inlined_kernel
def _fade_in(view: ClusterView, known: Knowledge, job_id: int, run_id: int) -> None:
    """Give the new run half of the weight, so that the memory follows data that grows."""
    for place in range(submitted_sets(known, job_id)):
        latest = known.sets[nth_submitted(view, known, job_id, place).row]
        earlier = known.sets[nth_submitted(view, known, run_id, place).row]
        latest.remembered_ms = (latest.remembered_ms + earlier.remembered_ms) / 2
