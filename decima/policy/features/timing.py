"""The block `timing`, which `stage_timing` adds: when stages will be ready.

Embeddings pass from children to parents, so without it a stage cannot tell how long its parents will run.
"""

from typing import NamedTuple

from decima.policy.features.block import FeatureBlock
from decima.policy.features.memory import FeatureMemory
from decima.policy.features.scales import scaled_time
from spark_env.jit import Record, inlined_kernel
from spark_env.view.layout import ClusterView
from spark_env.view.stages import is_ready
from spark_env.view.timing import early_ms, forecast, list_unfinished, slack_ms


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
    if summary.has_changed:
        rows = memory.rows[: list_unfinished(view, view.jobs[job_id], memory.rows)]
        summary.done_in_ms = summary.next_ready_in_ms = forecast(view, rows, memory.ready_in_ms)
        for row in rows:
            if not is_ready(view.stages[row]):
                summary.next_ready_in_ms = min(summary.next_ready_in_ms, memory.ready_in_ms[row])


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
