"""Small recorded workloads, written out by hand."""

import decima
from spark_env.workload.jobs import Job, Stage, Workload
from spark_env.workload.recording import RecordedApplication, RecordedQuery, TaskSet


def application(slots, name="app", **fields):
    return RecordedApplication(name, [(0, slots)] if isinstance(slots, int) else slots, **fields)


def query(app, arrival_ms, *task_sets, recorded_ms=10**6, **fields):
    """A task set may be only its tasks' times. By default queries overlap, so they arrive by the clock."""
    sets = [each if isinstance(each, TaskSet) else TaskSet(each) for each in task_sets]
    stages = [Stage(len(each.task_ms), each.task_ms, parents=each.after) for each in sets]
    spark = RecordedQuery(app, sets, **{"submitted_ms": arrival_ms} | fields)
    return Job("query", stages, arrival_ms=arrival_ms, recorded_jct_ms=recorded_ms, spark=spark)


def workload_of(*queries):
    for number, each in enumerate(queries):
        each.name = f"query-{number}"
    slots = sum(each.most_slots for each in {each.spark.application for each in queries})
    return Workload(queries, cluster={"rules": "spark", "exec_cap": slots})


def ends(scheme, *queries, **settings):
    return decima.simulate(scheme, workload_of(*queries), **settings).completion_ms.tolist()
