"""A workload's sizes, shapes and load, as text."""

import numpy as np

from decima.support.flag_text import as_words
from decima.support.text import aligned, seconds, visible
from spark_env.cluster.settings import Cluster
from spark_env.scenario.arrivals import interval_at_load, offered_load, recorded_arrivals
from spark_env.workload.jobs import Workload

_PERCENTILES = (0, 10, 50, 90, 100)
_NOTABLE_SHARE = 0.1


def workload_summary(workload: Workload, executors: int | None) -> str:
    jobs = workload.jobs
    tasks = [sum(stage.tasks for stage in job.stages) for job in jobs]
    counts = {
        "stages": [len(job.stages) for job in jobs],
        "depth": [max(job.heights()) + 1 for job in jobs],
        "sinks": [job.heights().count(0) for job in jobs],
        "tasks": tasks,
    }
    times = {
        "work, executor-seconds": [job.work_ms / 1000 for job in jobs],
        "mean task, s": [
            sum(stage.tasks * stage.nominal_task_ms for stage in job.stages) / 1000 / count
            for job, count in zip(jobs, tasks, strict=True)
        ],
    }
    rows = [["a job's", "least", "p10", "median", "p90", "most"]]
    rows += [
        [name, *(f"{count:,.0f}" for count in np.percentile(values, _PERCENTILES))]
        for name, values in counts.items()
    ]
    rows += [[name, *map(seconds, np.percentile(values, _PERCENTILES))] for name, values in times.items()]
    largest = max(jobs, key=lambda job: job.work_ms)
    lines = [
        f"Workload: {workload.origin}",
        f"Jobs: {len(jobs):,}   Stages: {sum(counts['stages']):,}   Tasks: {sum(tasks):,}   "
        f"Work: {seconds(sum(job.work_ms for job in jobs) / 1000)} executor-seconds",
        aligned(rows),
        f"Largest job: {visible(largest.name)}",
    ]
    if workload.cluster:
        settings = (
            f"{name} {as_words(value) if isinstance(value, tuple) else value}"
            for name, value in workload.cluster.items()
        )
        lines.append(f"Recorded cluster: {', '.join(settings)}")
    return "\n".join([*lines, *_load_lines(workload, executors)])


def _load_lines(workload: Workload, executors: int | None) -> list[str]:
    if not workload.has_arrivals:
        executors = executors or Cluster.exec_cap
        interval = seconds(interval_at_load(workload.mean_work_ms, 1, executors) / 1000)
        return [f"No recorded arrivals. A job every {interval} s would fill {executors:,} executors."]
    arrivals = recorded_arrivals(workload)
    busy = offered_load(workload, [arrivals], executors=1)
    if busy is None:
        return ["The recorded jobs arrive all at once."]
    span = seconds((arrivals.time_ms[-1] - arrivals.time_ms[0]) / 1000)
    load = (
        f", a load of {offered_load(workload, [arrivals], executors):.0%} on {executors:,}"
        if executors
        else ""
    )
    lines = [f"The recorded arrivals span {span} s and would keep {busy:,.2f} executors busy{load}."]
    opening_ms = sum(job.work_ms for job in workload.jobs if job.arrival_ms == arrivals.time_ms[0])
    if opening_ms > _NOTABLE_SHARE * (work_ms := workload.mean_work_ms * len(workload.jobs)):
        lines.append(
            f"Offered load leaves out what arrives first, here {opening_ms / work_ms:.0%} of the work."
        )
    return lines
