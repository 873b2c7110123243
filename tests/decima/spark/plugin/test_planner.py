"""The planner, on updates made by hand and from the simulator. No test here needs Spark."""

import json
import os
import subprocess
import sys

import numpy as np
import pytest

from decima.schedulers.schemes import load_scheme
from decima.schedulers.settings import SchemeOptions
from decima.spark.plugin.message_handler import MessageHandler
from decima.spark.plugin.messages import PROTOCOL, DriverUpdate, ExpectedQuery, ExpectedStage
from decima.spark.plugin.plan_maker import PlanMaker
from spark_env.simulator.episode import start
from spark_env.simulator.stepping import NO_ANSWER, step
from spark_env.view.layout import NONE
from spark_env.workload.recording import TaskSet
from tests.helpers import ROOT, scenario_of
from tests.spark_env.simulator.spark.recorded import application, query, workload_of

OPTIONS = SchemeOptions()
APP = application(6)


def waiting(name, stage, tasks, **fields):
    return ExpectedQuery(name, 0, [ExpectedStage(tasks, 1000.0, task_set=f"{stage}.0")], [0], **fields)


def update(*changed, running=None, now_ms=0, slots=6):
    return DriverUpdate(now_ms, slots, True, running or [query.name for query in changed], changed)


def planned(planner, message):
    planner.apply(message)
    return planner.plan(message)


def drawn_workload():
    random, queries = np.random.default_rng(0), []
    for arrival_ms in [0, *np.sort(random.integers(0, 40_000, 24)).tolist()]:
        sets = []
        for index, tasks in enumerate(random.permutation(12)[: random.integers(1, 6)] + 1):
            after = [parent for parent in range(index) if random.random() < 0.5]
            sets.append(
                TaskSet([int(random.integers(100, 900))] * tasks, after=after, delay_ms=40 * bool(after))
            )
        queries.append(query(APP, arrival_ms, *sets))
        queries[-1].weight, queries[-1].deadline_ms = random.choice([1, 8]), random.choice([3000, 9000])
    return workload_of(*queries)


def update_of(sim, workload, ended):
    """What a jar would send that knew every query. `ended` has those whose end it has sent."""
    view, changed = sim.visible, []
    for job_id in sorted(set(range(view.state["arrived_jobs"])) - ended):
        job, recorded = view.jobs[job_id], workload.jobs[job_id]
        rows = range(job["first_stage"], job["end_stage"])
        submitted = sim.task_sets["in_submission_order"][rows][
            : sim.queries["submitted_sets"][job_id]
        ].tolist()
        stages = []
        for place, row in enumerate(rows):
            fields = ["tasks", "nominal_ms", "started", "ended", "last_start_ms"]
            tasks, task_ms, *progress = view.stages[fields][row].tolist()
            name = f"{row}.0" if place in submitted else None
            stages.append(ExpectedStage(tasks, task_ms, recorded.stages[place].parents, name, *progress))
        changed.append(
            ExpectedQuery(
                f"q{job_id}", recorded.arrival_ms, stages, submitted, recorded.weight, recorded.deadline_ms
            )
        )
        if job["unfinished_stages"] == 0:
            ended.add(job_id)
    running = [f"q{job_id}" for job_id in view.active[: view.state["active_jobs"]]]
    return update(*changed, running=running, now_ms=int(view.state["now_ms"]))


class LeastWork:
    def __init__(self):
        self.seen = []

    def schedule(self, snapshot):
        self.seen.append(snapshot._replace(jobs=[job._replace(name="") for job in snapshot.jobs]))
        job = min((job for job in snapshot.jobs if job.candidates), key=lambda job: job.unstarted_work_ms)
        return job.candidates[0], min(2, snapshot.offer)


@pytest.mark.parametrize("scheduler", ["weighted_srpt", "edf", "fair", "learn", LeastWork])
def test_it_makes_the_simulators_plans(scheduler):
    workload, twins = (
        drawn_workload(),
        [LeastWork(), LeastWork()] if scheduler is LeastWork else [scheduler] * 2,
    )
    episode = scenario_of(workload=workload).episode(0, seed=0)
    sim, planner, ended, plans = start(episode), PlanMaker(load_scheme(twins[0], OPTIONS)), set(), 0
    decide, is_running = (
        load_scheme(twins[1], OPTIONS).decider(sim, episode),
        step(sim, NO_ANSWER),
    )
    while is_running:
        live, simulated = planned(planner, update_of(sim, workload, ended)), []
        while is_running and (
            not simulated or sim.spark["planned_sets"] == len(simulated) < 6 > sim.visible.state["offer"]
        ):
            row, executors, _ = answer = decide()
            tasks, uncovered = sim.visible.stages[["tasks", "uncovered"]][row].tolist()
            simulated.append((f"{row}.0", tasks if executors >= uncovered else executors))
            is_running = step(sim, answer)
        assert live == [entry for entry in simulated if entry[0] != f"{NONE}.0"]
        plans += len(live) > 1
    assert plans > 30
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


def test_a_users_class_keeps_its_state_and_its_job_numbers_while_old_queries_are_forgotten():
    class Newest:
        calls = 0

        def schedule(self, snapshot):
            self.calls, self.numbers = self.calls + 1, [job.number for job in snapshot.jobs]
            return snapshot.candidates[-1], snapshot.offer

    planner = PlanMaker(load_scheme(scheduler := Newest(), OPTIONS))
    planner.apply(update(waiting("old", 10**6, 1), last := waiting("q1", 1, 9)))
    for number in range(2, 120):
        ended = last._replace(stages=[last.stages[0]._replace(started=9, ended=9)])
        last = waiting(f"q{number}", number, 9)
        assert planned(planner, update(ended, last, running=["old", last.name])) == [(f"{number}.0", 6)]
    assert (scheduler.calls, scheduler.numbers, len(planner._finished)) == (118, [0, 119], 100)


def test_a_query_whose_end_was_never_sent_is_not_planned():
    planner = PlanMaker(load_scheme("srpt", OPTIONS))
    planner.apply(update(waiting("lost", 0, 1)))
    assert planned(planner, update(waiting("a", 1, 9))) == [("1.0", 6)]


@pytest.mark.parametrize(("scheduler", "read"), [("fair", []), ("edf", ["deadline"]), ("learn", [])])
def test_it_says_what_its_scheduler_reads(scheduler, read):
    assert MessageHandler(greeting(scheduler=scheduler)).welcome["reads"] == read


def line_of(message):
    changed = [
        {
            "name": name,
            "arrival_ms": 0,
            "submitted": submitted,
            "stages": [stage._asdict() for stage in stages],
        }
        for name, _, stages, submitted, *_ in message.changed
    ]
    return json.dumps(message._asdict() | {"changed": changed}).encode()


def greeting(**settings):
    return {"protocol": PROTOCOL, "settings": settings}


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
        assert (json.loads(planner.stdout.read())["plan"], planner.wait()) == (None, 0)
