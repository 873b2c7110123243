"""Seeded property tests: the simulator's counters against their definitions, under random legal answers."""

from itertools import pairwise

import numpy as np
import pytest

from spark_env.simulator.state import NONE
from spark_env.simulator.stepping import Answer, run_stepwise
from tests.helpers import candidate_rows, random_jobs_and_episode


def open_promises(sim):
    for promise_id in [sim.state["first_round_promise"], *sim.stages["oldest_promise"]]:
        while promise_id != NONE:
            yield sim.promises[promise_id]
            promise_id = sim.promises["next"][promise_id]


def legal_classes(sim, row):
    stage, classes = sim.stages[row], sim.classes
    fits = (stage["cpu"] <= classes["cpu"]) & (stage["memory"] <= classes["memory"])
    return [
        each
        for each in np.flatnonzero(fits & (classes["offered"] > 0))
        if not stage["chosen_classes"] >> each & 1
    ]


def check_state(sim, jobs):
    assert sim.classes["offered"].sum() == sim.state["offer"]
    for executor in sim.executors:
        for row in {executor["stage"], executor["destination"]} - {NONE}:
            assert all(
                sim.stages[row][each] <= sim.classes[executor["exec_class"]][each]
                for each in ("cpu", "memory")
            )
    stages, executors = sim.stages, sim.executors
    travelling = executors["destination"][executors["destination"] != NONE]
    on_stage = executors["stage"][executors["stage"] != NONE]
    just_freed = (
        sim.state["offer"] > 0
        and sim.state["home_job"] != NONE
        and sim.jobs["completion_ms"][sim.state["home_job"]] != NONE
    )
    assert sim.state["pooled"] + sim.jobs["idle"].sum() + len(travelling) + len(on_stage) + just_freed == len(
        executors
    )
    assert stages["executors"].tolist() == np.bincount(on_stage, minlength=len(stages)).tolist()
    assert (stages["ended"] <= stages["started"]).all() and (stages["started"] <= stages["tasks"]).all()
    assert (stages["started"] - stages["ended"]).sum() + len(travelling) == sim.state["events"]

    spoken_for = stages["started"] + np.bincount(travelling, minlength=len(stages))
    incoming = np.bincount(stages["job"][travelling], minlength=len(jobs))
    for promise in open_promises(sim):
        if promise["stage"] != NONE:
            spoken_for[promise["stage"]] += promise["executors"]
            target = stages["job"][promise["stage"]]
            incoming[target] += promise["executors"] * (target != promise["home_job"])
    assert sim.jobs["incoming"].tolist() == incoming.tolist()
    covered, finished = spoken_for >= stages["tasks"], stages["ended"] == stages["tasks"]

    expected = []
    for job_id, job in enumerate(jobs[: sim.state["arrived_jobs"]]):
        first = sim.jobs["first_stage"][job_id]
        assert sim.jobs["members"][job_id] == np.count_nonzero(executors["job"] == job_id)
        assert (sim.jobs["completion_ms"][job_id] != NONE) == finished[first : first + len(job)].all()
        for row, stage in enumerate(job, first):
            parents = first + np.array(stage.parents, int)
            assert stages["started"][row] == 0 or finished[parents].all()
            allowed = (finished if sim.state["stalled"] else covered)[parents].all()
            if allowed and not covered[row] and legal_classes(sim, row):
                expected.append(row)
    assert candidate_rows(sim).tolist() == expected
    assert sim.state["candidates"] == len(expected)


@pytest.mark.parametrize("with_classes", [False, True])
@pytest.mark.parametrize("seed", range(100))
def test_invariants_hold_under_random_legal_answers(seed, with_classes):
    jobs, episode = random_jobs_and_episode(seed, with_classes)
    random, times = np.random.default_rng(seed), []

    def scheduler(sim):
        check_state(sim, jobs)
        times.append(sim.state["now_ms"])
        rows = candidate_rows(sim)
        declines = not len(rows) or (not sim.state["stalled"] and random.random() < 0.25)
        executors = random.integers(1, sim.state["offer"] + 1)
        if declines:
            return Answer(NONE, executors)
        row = random.choice(rows)
        return Answer(row, executors, random.choice(legal_classes(sim, row)))

    outcome = run_stepwise(episode, scheduler)
    assert times == sorted(times)
    assert (outcome.completion_ms >= outcome.arrival_ms).all()
    assert outcome.job_ms == (outcome.completion_ms - outcome.arrival_ms).sum()
    spans = np.sort(outcome.spans, order=["executor", "start_ms", "end_ms"])
    assert (spans["end_ms"] - spans["start_ms"]).sum() == outcome.busy_ms
    assert (spans["start_ms"] >= outcome.arrival_ms[spans["job"]]).all()
    assert (spans["end_ms"] <= outcome.completion_ms[spans["job"]]).all()
    for earlier, later in pairwise(spans):
        if earlier["executor"] == later["executor"]:
            gap_ms = episode.cluster.moving_delay * (earlier["job"] != later["job"])
            assert later["start_ms"] >= earlier["end_ms"] + gap_ms
