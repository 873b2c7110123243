"""Small recorded workloads, written out by hand or drawn at random."""

from hypothesis import strategies as st

import decima
from spark_env.workload.jobs import Job, Stage, Workload
from spark_env.workload.recording import RecordedApplication, RecordedQuery, TaskSet


def application(slots, name="app", **fields):
    return RecordedApplication(name, [(0, slots)] if isinstance(slots, int) else slots, **fields)


def query(app, arrival_ms, *task_sets, recorded_ms=10**6, **fields):
    """A task set may be only its tasks' times. By default queries overlap, so they arrive by the clock."""
    sets = [given if isinstance(given, TaskSet) else TaskSet(given) for given in task_sets]
    stages = [Stage(len(task_set.task_ms), task_set.task_ms, parents=task_set.after) for task_set in sets]
    spark = RecordedQuery(app, sets, **{"submitted_ms": arrival_ms} | fields)
    return Job("query", stages, arrival_ms=arrival_ms, recorded_jct_ms=recorded_ms, spark=spark)


def workload_of(*queries):
    for number, job in enumerate(queries):
        job.name = f"query-{number}"
    slots = sum(app.most_slots for app in {job.spark.application for job in queries})
    return Workload(queries, cluster={"rules": "spark", "exec_cap": slots})


def ends(scheme, *queries, **settings):
    return decima.simulate(scheme, workload_of(*queries), **settings).completion_ms.tolist()


times = st.sampled_from([0, 1, 700, 1000, 2999])


@st.composite
def recorded_workloads(draw):
    counts = st.lists(st.tuples(times, st.integers(0, 6)), max_size=3).map(sorted)
    apps = [application([*draw(counts), (3000, draw(st.integers(1, 6)))], name, mode="FAIR") for name in "ab"]
    queries = []
    for arrival_ms in sorted(draw(st.lists(times, min_size=1, max_size=5))):
        sets = []
        for index in range(draw(st.integers(1, 4))):
            holds, pauses = zip(*draw(st.lists(st.tuples(times, times), min_size=1, max_size=7)), strict=True)
            after = draw(st.lists(st.integers(0, index - 1), max_size=2)) if index else []
            sets.append(
                TaskSet(holds, pauses, after, draw(times), draw(st.sampled_from([1, 1, 3])), index % 2)
            )
        fields = {
            "recorded_ms": draw(times),
            "end_delay_ms": draw(times),
            "pool": draw(st.sampled_from("xy")),
        }
        queries.append(query(draw(st.sampled_from(apps)), arrival_ms, *sets, **fields))
    return workload_of(*queries)


DYNAMIC = {
    "dynamic_allocation": True,
    "executor_slots": 2,
    "allocation_settings": ["executorIdleTimeout=700ms"],
}
