"""The planner, on updates made by hand and from the simulator. No test here needs Spark."""

import json
import os
import subprocess
import sys
import weakref

import numpy as np
import pytest

from decima.schedulers.schemes import load_scheme
from decima.schedulers.settings import SchemeOptions
from decima.spark.plugin.message_handler import MessageHandler
from decima.spark.plugin.messages import PROTOCOL, DriverUpdate, TaskSetStatus
from decima.spark.plugin.plan_maker import PlanMaker
from spark_env.simulator.episode import start
from spark_env.simulator.stepping import NO_ANSWER, step
from spark_env.view.layout import NONE
from spark_env.workload.fingerprints import fingerprint_of
from spark_env.workload.recording import TaskSet
from tests.decima.spark.plugin.live import decisions
from tests.helpers import ROOT, scenario_of
from tests.spark_env.simulator.spark.recorded import application, query, workload_of

OPTIONS = SchemeOptions()
APP = application(6)


def sql_plan(table):
    return [("Scan " + table, "", 0)]


def earlier(table, *tasks_of_stages, task_ms=1000):
    sets = [
        TaskSet([task_ms] * tasks, after=[index - 1] if index else [])
        for index, tasks in enumerate(tasks_of_stages)
    ]
    return query(APP, 0, *sets, fingerprint=fingerprint_of(sql_plan(table)))


def update(*task_sets, plans=None, ended=(), now_ms=0, slots=6):
    plans = {name: sql_plan(table) for name, table in (plans or {}).items()}
    return DriverUpdate(now_ms, slots, True, list(task_sets), plans, list(ended), [])


def waiting(name, stage, tasks, **fields):
    return TaskSetStatus(name, f"{stage}.0", fields.pop("submitted_ms", 0), tasks, **fields)


def over(name, stage, tasks, task_ms=1000):
    return waiting(name, stage, tasks, started=tasks, ended=tasks, ended_ms=tasks * task_ms, is_over=True)


def plan_maker_of(scheduler, *jobs):
    return PlanMaker(load_scheme(scheduler, OPTIONS), workload_of(*jobs) if jobs else None)


def planned(planner, message):
    planner.apply(message)
    return [(entry.task_set.id, entry.tasks) for entry in planner.plan(message)]


def work_left_s(planner, name):
    return planner.running[name].expected_dag.unstarted_work_ms / 1000


def drawn_workload():
    """Each task of a stage takes the same time, so that the planner has nothing to learn as they run."""
    random, queries = np.random.default_rng(0), []
    for number, arrival_ms in enumerate([0, *np.sort(random.integers(0, 40_000, 24)).tolist()]):
        sets = []
        for index, tasks in enumerate(random.permutation(12)[: random.integers(1, 6)] + 1):
            after = [parent for parent in range(index) if random.random() < 0.5]
            sets.append(
                TaskSet([int(random.integers(100, 900))] * tasks, after=after, delay_ms=40 * bool(after))
            )
        queries.append(
            query(APP, arrival_ms, *sets, fingerprint=fingerprint_of(sql_plan("t" * (number + 1))))
        )
    return workload_of(*queries)


def update_of(view, statuses):
    """All that a driver would know. `statuses` keeps the task sets in the order of their submission."""
    state = view.state
    for stage in view.stages[: state["arrived_stages"]]:
        if stage["unfinished_parents"] == 0:
            arrival_ms, (tasks, started, ended) = (
                view.jobs[stage["job"]]["arrival_ms"],
                stage[["tasks", "started", "ended"]].tolist(),
            )
            statuses[int(stage["row"])] = waiting(
                f"q{stage['job']}",
                stage["row"],
                tasks,
                submitted_ms=int(arrival_ms),
                started=started,
                ended=ended,
                ended_ms=round(ended * stage["nominal_ms"]),
                last_launch_ms=int(stage["last_start_ms"]),
            )
    plans = {f"q{job}": "t" * (job + 1) for job in range(state["arrived_jobs"])}
    return update(*statuses.values(), plans=plans, now_ms=int(state["now_ms"]))


class LeastWork:
    def __init__(self):
        self.seen = []

    def schedule(self, snapshot):
        self.seen.append(snapshot._replace(jobs=[job._replace(name="") for job in snapshot.jobs]))
        job = min((job for job in snapshot.jobs if job.candidates), key=lambda job: job.unstarted_work_ms)
        return job.candidates[0], min(2, snapshot.offer)


@pytest.mark.parametrize("scheduler", ["srpt", "fair", "learn", LeastWork])
def test_it_makes_the_simulators_plans(scheduler):
    workload, twins = (
        drawn_workload(),
        [LeastWork(), LeastWork()] if scheduler is LeastWork else [scheduler] * 2,
    )
    episode = scenario_of(workload=workload).episode(0, seed=0)
    sim, planner, statuses, plans = start(episode), PlanMaker(load_scheme(twins[0], OPTIONS), workload), {}, 0
    decide, is_running = (
        load_scheme(twins[1], OPTIONS).decider(sim, episode),
        step(sim, NO_ANSWER),
    )
    while is_running:
        live, simulated = planned(planner, update_of(sim.visible, statuses)), []
        while is_running and (
            not simulated or sim.spark["planned_sets"] == len(simulated) < 6 > sim.visible.state["offer"]
        ):
            row, executors, _ = answer = decide()
            tasks, uncovered = sim.visible.stages[["tasks", "uncovered"]][row].tolist()
            simulated.append((f"{row}.0", tasks if executors >= uncovered else executors))
            is_running = step(sim, answer)
        assert live == [entry for entry in simulated if entry[0] != f"{NONE}.0"]
        plans += len(live) > 1
    assert plans > 40
    if scheduler is LeastWork:
        assert twins[0].seen == twins[1].seen


@pytest.mark.parametrize("scheduler", ["srpt", "edf"])
def test_a_heuristic_has_no_cap_unless_it_is_given_one(scheduler):
    def plan_with(**settings):
        handler = MessageHandler(greeting(scheduler=scheduler, **settings))
        message = update(waiting("a", 0, 200), waiting("b", 1, 300), slots=100)
        return handler.handle(line_of(message))["plan"]

    assert plan_with() == [("0.0", 100)]
    assert plan_with(parameters=f"{scheduler}.log_cap=0")[0][1] < 100


def test_queries_whose_plans_look_alike_are_told_apart_by_their_task_counts():
    planner = plan_maker_of("srpt", earlier("t", 4, 2, 90), earlier("t", 4, 8, 1), earlier("t", 40, 2))
    planner.apply(
        update(waiting("a", 0, 40), over("b", 1, 4), over("c", 2, 4), plans=dict.fromkeys("abc", "t"))
    )
    assert planned(planner, update(waiting("b", 3, 2), waiting("c", 4, 8)))[0] == ("4.0", 6)
    assert [work_left_s(planner, name) for name in "abc"] == [42, 92, 9]


def test_a_plan_that_comes_late_still_counts_and_another_tables_does_not():
    planner = plan_maker_of("srpt", earlier("t", 4, 96))
    planner.apply(update(waiting("late", 0, 4), waiting("other", 1, 4), plans={"other": "u"}))
    assert work_left_s(planner, "late") == 8
    planner.apply(update(plans={"late": "t"}))
    assert [work_left_s(planner, name) for name in ("late", "other")] == [100, 8]


def test_a_query_that_has_grown_is_expected_to_stay_larger():
    planner = plan_maker_of("srpt", earlier("t", 4, 10))
    planner.apply(update(waiting("a", 0, 16), plans={"a": "t"}))
    assert work_left_s(planner, "a") == 16 + 20


def test_an_unknown_query_falls_behind_as_it_is_served():
    planner = plan_maker_of("srpt")
    assert planned(planner, update(waiting("a", 0, 2), waiting("b", 1, 3)))[0][0] == "0.0"
    assert planned(planner, update(waiting("a", 0, 2, started=1, running_ms=9000)))[0][0] == "1.0"


def test_a_retry_and_a_stage_too_many_make_a_known_query_a_guess():
    planner = plan_maker_of("learn", earlier("t", 4, 2))
    failed = waiting("a", 1, 2, started=1, is_over=True)
    retry = waiting("a", 0, 1)._replace(id="0.1")
    assert planned(planner, update(over("a", 0, 4), failed, retry, plans={"a": "t"})) == [("0.1", 1)]
    assert planner.running["a"].expected_dag.earlier_run is None


def test_a_stage_that_comes_before_its_recorded_parent_can_run():
    planner = plan_maker_of("srpt", earlier("t", 2, 30))
    message = update(waiting("a", 0, 30), waiting("a", 1, 2), plans={"a": "t"}, slots=40)
    assert dict(planned(planner, message)) == {"0.0": 30, "1.0": 2}


def test_a_users_class_keeps_its_state_and_its_job_numbers_while_old_queries_are_forgotten():
    class Newest:
        calls = 0

        def schedule(self, snapshot):
            self.calls, self.numbers = self.calls + 1, [job.number for job in snapshot.jobs]
            return snapshot.candidates[-1], snapshot.offer

    planner = plan_maker_of(scheduler := Newest())
    planner.apply(update(waiting("old", 10**6, 1), waiting("q1", 1, 9)))
    first = weakref.ref(planner.running["q1"].query)
    for number in range(2, 120):
        last, name = f"q{number - 1}", f"q{number}"
        message = update(over(last, number - 1, 9), waiting(name, number, 9), ended=[last])
        assert planned(planner, message) == [(f"{number}.0", 6)]
    assert (scheduler.calls, scheduler.numbers, first()) == (118, [0, 119], None)


def line_of(message):
    return json.dumps(
        message._asdict() | {"task_sets": [status._asdict() for status in message.task_sets]}
    ).encode()


def greeting(**settings):
    return {"protocol": PROTOCOL, "application": "app-1", "settings": settings}


def test_the_decision_log_says_what_came_first_and_why(tmp_path):
    for _ in range(2):
        handler = MessageHandler(greeting(scheduler="fair", decisionLog=str(tmp_path / "log")))
        reply = handler.handle(line_of(update(waiting("query-1", 7, 40), waiting("query-2", 8, 2), now_ms=5)))
    assert reply == {"plan": [("7.0", 3), ("8.0", 2)]}
    first, again = decisions(tmp_path / "log")
    assert (first["format"], first["application"], first["queries"], first["plan"]) == (
        1,
        "app-1",
        2,
        [["query-1", "7.0", 3], ["query-2", "8.0", 2]],
    )
    assert again["first"] == {
        "query": "query-1",
        "stage": "7.0",
        "tasks": 3,
        "work_left_s": 80,
        "like": None,
        "why": "It has 80.0 slot-seconds of work left, guessed from its work so far. "
        "The scheduler put it before 1 with less, of 1 waiting beside it.",
    }


def test_the_process_keeps_prints_out_of_its_answers_and_ends_with_its_input_even_when_stuck(tmp_path):
    (tmp_path / "mine.py").write_text(
        "import sys\n"
        "class Stuck:\n"
        "    def schedule(self, snapshot):\n"
        "        print('tensorflow' in sys.modules, flush=True)\n"
        "        while True: pass\n"
    )
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    command, environment = (
        [sys.executable, "-m", "decima.spark.plugin.planner"],
        os.environ | {"PYTHONPATH": str(ROOT)},
    )
    with subprocess.Popen(command, cwd=tmp_path, env=environment, bufsize=0, **pipes) as planner:
        planner.stdin.write(json.dumps(greeting(scheduler="mine:Stuck")).encode() + b"\n")
        planner.stdin.write(line_of(update(waiting("a", 0, 1))) + b"\n")
        assert planner.stderr.readline() == b"False\n"
        planner.stdin.close()
        assert (planner.stdout.read(), planner.wait()) == (b'{"plan": null}\n', 0)
