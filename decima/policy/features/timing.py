"""The block `timing`, which `stage_timing` adds: when stages will be ready.

Embeddings pass from children to parents, so without it a stage cannot tell how long its parents will run.
"""

from typing import NamedTuple

from decima.policy.features.block import FeatureBlock
from decima.policy.features.memory import FeatureMemory, shortlist_of
from decima.policy.features.scales import scaled_time
from decima.policy.features.summaries import longest_unstarted_path_ms
from spark_env.jit import Record, inlined_kernel
from spark_env.view.layout import ENGAGED, ClusterView
from spark_env.view.stage_lists import list_engaged
from spark_env.view.stages import is_ready
from spark_env.view.timing import early_ms, forecast, list_unfinished, slack_ms, stage_left_ms


class JobTiming(NamedTuple):
    done_in: float
    next_ready_in: float
    """The time until its next stage is ready. Its idle executors are not offered again before then."""


class CandidateTiming(NamedTuple):
    ready_in: float
    early: float
    slack: float


@inlined_kernel
def forecast_job(view: ClusterView, memory: FeatureMemory, job_id: int) -> None:
    """Bring the job's summary and its stages' `ready_in_ms` up to date."""
    summary = memory.jobs[job_id]
    if not summary.has_changed:
        return
    summary.has_changed = False
    rows = memory.rows[: _list_forecast_stages(view, memory, job_id)]
    summary.done_in_ms = forecast(view, rows, memory.ready_in_ms)
    if memory.shortlist:  # The paths through the stages that are not listed count too.
        unstarted_ms = longest_unstarted_path_ms(memory, view.jobs[job_id])
        summary.done_in_ms = max(summary.done_in_ms, unstarted_ms)
        for row in rows:
            stage = view.stages[row]
            path_ms = memory.ready_in_ms[row] + stage_left_ms(view, stage) + stage.downstream_time_ms
            summary.done_in_ms = max(summary.done_in_ms, path_ms)
    summary.next_ready_in_ms = summary.done_in_ms
    for row in rows:
        if not is_ready(view.stages[row]):
            summary.next_ready_in_ms = min(summary.next_ready_in_ms, memory.ready_in_ms[row])


@inlined_kernel
def _list_forecast_stages(view: ClusterView, memory: FeatureMemory, job_id: int) -> int:
    """List, parents first, the engaged and shortlisted stages or, with no shortlist, all unfinished ones."""
    if not memory.shortlist:
        return list_unfinished(view, view.jobs[job_id], memory.rows)
    count = list_engaged(view, view.jobs[job_id], memory.rows)
    for row in shortlist_of(view, memory, job_id):
        if not view.stages[row].is_listed[ENGAGED]:
            memory.rows[count] = row
            count += 1
    return count


@inlined_kernel
def _job_timing(view: ClusterView, memory: FeatureMemory, job_id: int) -> JobTiming:
    forecast_job(view, memory, job_id)
    summary = memory.jobs[job_id]
    return JobTiming(scaled_time(view, summary.done_in_ms) - 1.0, scaled_time(view, summary.next_ready_in_ms))


@inlined_kernel
def _candidate_timing(view: ClusterView, memory: FeatureMemory, stage: Record) -> CandidateTiming:
    ready_in_ms = memory.ready_in_ms[stage.row]
    return CandidateTiming(
        ready_in=scaled_time(view, ready_in_ms) + 1.0,
        early=scaled_time(view, early_ms(view, ready_in_ms)) + 1.0,
        slack=scaled_time(view, slack_ms(stage, ready_in_ms, memory.jobs[stage.job].done_in_ms)),
    )


BLOCK = FeatureBlock(
    job=_job_timing,
    candidate=_candidate_timing,
    from_graph=(
        "job.done_in",
        "job.next_ready_in",
        "candidate.ready_in",
        "candidate.early",
        "candidate.slack",
    ),
)
