"""Whatever is written in both Scala and Python gets the same cases, and must give the same answers."""

import math
from typing import NamedTuple

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from decima.schedulers.learning_srpt.least_work import least_work
from decima.schedulers.learning_srpt.scheme import knowledge_at_start
from decima.schedulers.schemes import load_scheme
from decima.schedulers.settings import SchemeOptions
from decima.spark.plugin.messages import read_update
from decima.spark.plugin.plan_maker import PlanMaker
from spark_env.importers.spark.sql_plans import nodes_of
from spark_env.importers.spark.urgency import urgency_in
from spark_env.jit import entry_point
from spark_env.simulator.episode import start
from spark_env.simulator.spark.queue import next_task_set
from spark_env.simulator.stepping import NO_ANSWER, step
from spark_env.view.deciding import compiled
from spark_env.view.layout import NONE, read_only
from spark_env.workload.fingerprints import fingerprint_of
from spark_env.workload.recording import TaskSet
from tests.decima.spark.plugin.bench import change, moment, task_set
from tests.decima.spark.plugin.live import needs_spark
from tests.helpers import scenario_of
from tests.spark_env.simulator.spark.recorded import application, query, workload_of

pytestmark = needs_spark


def operator(name, *children, line="", location=None):
    metadata = {} if location is None else {"Location": location}
    return {"nodeName": name, "simpleString": line, "children": children, "metadata": metadata, "metrics": []}


words = st.text(st.sampled_from("aZ_07 #,[]'\"\\\n\t\x7fé\u0301ß٣²中\uff5a\U0001d41a😀"), max_size=12)
names = words | st.sampled_from(["Scan parquet ", "Scan csv", "Scan parquet sales", "Scan é"])
lines = st.lists(words, max_size=4).map("#1 ".join)
plans = st.recursive(
    st.builds(operator, names, line=lines, location=words.map("Index[{}]".format) | st.none()),
    lambda below: st.builds(
        lambda name, children: operator(name, *children), names, st.lists(below, max_size=3)
    ),
    max_leaves=5,
)


@settings(max_examples=200)
@given(plans)
def test_fingerprints(jar, plan):
    assert jar("sql_plan", plan)["fingerprint"] == fingerprint_of(nodes_of(plan))


@pytest.mark.parametrize(
    ("job", "limits", "weight", "deadline_ms", "warning"),
    [
        ({}, {"shadow": "true"}, 1, None, None),
        ({"weight": " 0.5", "deadline": "2MIN"}, {}, 0.5, 120_000, None),
        ({"weight": "'8'", "deadline": '"30 s"'}, {}, 8, 30_000, None),
        ({"weight": ""}, {"weight": "3"}, 3, None, None),
        ({"weight": "5000"}, {}, 100, None, "weight=5000 counts as 100"),
        ({"weight": "8"}, {"maxWeight": "2"}, 2, None, "weight=8 counts as 2"),
        ({"deadline": "1s"}, {"minDeadline": "1min"}, 1, 60_000, "deadline=1s counts as 60000ms"),
        ({"weight": "8", "deadline": "1s"}, {"clientsMaySet": "Deadline"}, 1, 1000, "clientsMaySet forbids"),
        ({"deadline": "1s"}, {"clientsMaySet": "none"}, 1, None, "clientsMaySet forbids"),
        *[({"weight": text}, {}, 1, None, "a number above 0") for text in ("0", "-1", "NaN", "1,5", "8d")],
        *[({"deadline": text}, {}, 1, None, "a whole number and a unit") for text in ("30", "1.5s", "soon")],
        ({"shadow": "false"}, {"shadow": "true"}, 1, None, "shadow has no effect"),
        ({"workload": "s3a://me:secret@lake"}, {}, 1, None, "workload has no effect"),
    ],
)
def test_what_clients_set(jar, job, limits, weight, deadline_ms, warning):
    job, limits = ({f"spark.decima.{name}": text for name, text in given.items()} for given in (job, limits))
    in_jar, imported = jar("urgency", {"job": job, "application": limits}), urgency_in(job, limits)
    assert in_jar["urgency"] == {"weight": weight, "deadlineMs": deadline_ms}
    assert (imported.get("weight", 1), imported.get("deadline_ms")) == (weight, deadline_ms)
    assert [warning in line for line in in_jar["warnings"]] == ([True] if warning else [])


class Waiting(NamedTuple):
    """A query with one task set. They are listed in FIFO order."""

    place: int | None = None
    count: int = 99
    running: int = 0
    overdue_since: int | None = None


OFFERS = {
    "the plan beats FIFO": (12, [Waiting(1), Waiting(0)], 1),
    "one at its count gives way": (12, [Waiting(0, 2, running=2), Waiting(1, 2, running=1)], 1),
    "with all at their counts, the plan's first": (12, [Waiting(1, 1, 1), Waiting(0, 1, 3)], 1),
    "one over its count beats one that is not planned": (12, [Waiting(), Waiting(0, 1, 3)], 1),
    "with no plan, FIFO": (12, [Waiting(running=3), Waiting()], 0),
    "an overdue query beats the plan": (12, [Waiting(0), Waiting(running=2, overdue_since=1)], 1),
    "but only up to half of an equal share": (12, [Waiting(0), Waiting(1, running=3, overdue_since=1)], 0),
    "which is at least one slot": (2, [Waiting(0), Waiting(1), Waiting(2, overdue_since=1)], 2),
    "overdue queries take turns": (12, [Waiting(0, overdue_since=5), Waiting(1, overdue_since=4)], 1),
    "and go by FIFO in a tie": (12, [Waiting(1, overdue_since=4), Waiting(0, overdue_since=4)], 0),
}


@entry_point
def _served_next(sim):
    return next_task_set(sim, NONE)


@pytest.mark.parametrize("case", OFFERS)
def test_who_gets_a_free_slot(jar, case):
    slots, queue, first = OFFERS[case]
    standings = [
        {
            "planned": None if place is None else {"place": place, "tasks": count},
            "runningTasks": running,
            "overdue": since and {"runningTasks": running, "changedAt": since},
        }
        for place, count, running, since in queue
    ]
    assert jar("first", {"slots": slots, "standings": standings}) == first

    app = application(slots)
    sim = start(
        scenario_of(workload=workload_of(*[query(app, 0, [10] * 50) for _ in queue])).episode(0, seed=0)
    )
    step(sim, NO_ANSWER)
    sim.visible.state["now_ms"], sim.driver["overdue_from_ms"] = 9, 0
    for row, (place, count, running, since) in enumerate(queue):
        sim.visible.stages["executors"][row] = sim.queries["busy_slots"][row] = running
        if place is not None:
            sim.plan[place], sim.task_sets["planned_tasks"][row] = row, count
            sim.spark["planned_sets"] += 1
        if since:
            sim.queries["waited_ms"][row], sim.queries["changed_ms"][row] = 10**6, since
    assert _served_next(sim) == first


def drawn_stream(seed):
    """Queries that come again, with the same counts or others, on other paths, or outside SQL."""
    random, app, jobs = np.random.default_rng(seed), application(6), []
    for arrival_ms in np.cumsum([0, *random.integers(0, 3500, 89)]).tolist():
        kind, size, paths = random.integers(7), random.choice([1, 1, 2, 3]), random.choice(["", "", "-b"])
        shape, sets = np.random.default_rng(kind), []
        for index in range(shape.integers(1, 6) if kind else random.integers(1, 4)):
            times_ms = random.integers(1, 900, size * shape.integers(1, 9))
            after = [parent for parent in range(index) if shape.random() < 0.6 or not kind]
            sets.append(TaskSet(times_ms, after=after[-2:], delay_ms=int(random.integers(40))))
        jobs.append(query(app, arrival_ms, *sets, fingerprint=f"{kind}{paths}" if kind else None))
        jobs[-1].weight = random.choice([1, 1, 1, 8])
        jobs[-1].deadline_ms = random.choice([None, None, 4000, 15_000])
    return workload_of(*jobs)


def changes_in(sim, workload, ended):
    """What a driver would tell of the queries that have begun. `ended` has those that it is done with."""
    view, now_ms = sim.visible, int(sim.visible.state["now_ms"])
    for job_id in range(view.state["arrived_jobs"]):
        job, spark = view.jobs[job_id], workload.jobs[job_id].spark
        first_row, count = job["first_stage"], sim.queries["submitted_sets"][job_id]
        rows = (first_row + sim.task_sets["in_submission_order"][first_row : first_row + count]).tolist()
        if rows and job_id not in ended:
            statuses = []
            for row in rows:
                tasks, started, done, height = view.stages[["tasks", "started", "ended", "height"]][
                    row
                ].tolist()
                ended_ms, since_ms = sim.task_sets[["ended_ms", "running_since_ms"]][row].tolist()
                times = {"ended_ms": ended_ms, "runningMs": (started - done) * now_ms - since_ms}
                statuses.append(task_set(str(row), tasks, started, done, **times, givesResult=height == 0))
            if job["unfinished_stages"] == 0:
                ended.add(job_id)
            yield change(
                f"{'query' if spark.fingerprint else 'job'}-{job_id}",
                *statuses,
                plan=spark.fingerprint,
                stages=len(spark.task_sets),
                has_ended=job_id in ended,
                arrival_ms=int(job["arrival_ms"]),
                weight=job["weight"],
                deadline_ms=None if math.isinf(job["deadline_ms"]) else int(job["deadline_ms"]),
            )


@pytest.mark.parametrize("seed", [0, 1])
def test_the_learning_scheduler_expects_the_same_work_and_makes_the_same_plans(jar, seed):
    episode = scenario_of(workload=(workload := drawn_stream(seed))).episode(0, seed=0)
    sim, ended, answer, likes = start(episode), set(), NO_ANSWER, set()
    known, planner = knowledge_at_start(sim, episode), PlanMaker(load_scheme("srpt", SchemeOptions()))
    while step(sim, answer):
        answer = compiled(least_work)(read_only(sim.visible), known)
        if sim.spark["planned_sets"] == 0:
            now_ms = int(sim.visible.state["now_ms"])
            in_jar = jar("plan", moment(*changes_in(sim, workload, ended), now_ms=now_ms))
            job_ids = [int(name.partition("-")[2]) for name in in_jar["work_left_ms"]]
            expected_ms = known.queries["work_left_ms"][job_ids]
            assert list(in_jar["work_left_ms"].values()) == pytest.approx(expected_ms.tolist())
            likes |= set(in_jar["like"].values())

            planner.apply(update := read_update(in_jar["to_planner"]))
            assert {name for name, _ in planner.plan(update)} <= set(in_jar["order"])
        assert str(answer.row) == in_jar["order"][sim.spark["planned_sets"]]
    assert len(likes) > 20
