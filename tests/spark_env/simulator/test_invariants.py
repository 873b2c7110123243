"""The simulator's counters and indexes against their definitions, on any DAG under any legal answers."""

from itertools import pairwise

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from spark_env.view.layout import CHANGED, ENGAGED, NONE, READY, Answer
from spark_env.workload.jobs import Stage
from tests.helpers import candidate_rows, episode_of, run_every_offer

# No class can stand in for all of the others.
CLASSES = {"exec_mems": (1, 0.5, 0.25), "exec_cpus": (1, 2, 1)}
REQUESTS = [(None, None), (1, 1), (2, 0.5), (1, 0.4), (1, 0.1)]
durations = st.lists(st.sampled_from([0, 1, 700, 1000, 2999]), min_size=1, max_size=3)


@st.composite
def dags(draw):
    """In any order of stages, with any number of sources and sinks."""
    order = draw(st.permutations(range(draw(st.integers(1, 7)))))
    stages = []
    for stage in range(len(order)):
        earlier = order[: order.index(stage)]
        cpu, memory = draw(st.sampled_from(REQUESTS))
        stages.append(
            Stage(
                draw(st.integers(1, 11)),
                {2: draw(durations), 6: draw(durations)},
                parents=draw(st.lists(st.sampled_from(earlier), max_size=3)) if earlier else [],
                first_task_ms=draw(durations),
                cpu=cpu,
                memory=memory,
            )
        )
    return stages


@st.composite
def jobs_and_episodes(draw):
    jobs = draw(st.lists(dags(), min_size=1, max_size=5))
    arrival_ms = sorted(draw(st.sampled_from([0, 1, 700, 3000, 9000])) for _ in jobs)
    sizes = draw(st.none() | st.lists(st.integers(1, 4), min_size=3, max_size=3))
    return jobs, episode_of(
        jobs,
        arrival_ms,
        executors=draw(st.integers(1, 13)),
        moving_delay=draw(st.sampled_from([0, 700])),
        warmup_delay=300,
        reoffer=draw(st.booleans()),
        **({"exec_group_num": sizes, **CLASSES} if sizes else {}),
    )


def open_promises(sim):
    arrived = sim.visible.state["arrived_stages"]
    for promise_id in [sim.engine["first_round_promise"], *sim.hidden_state["oldest_promise"][:arrived]]:
        while promise_id != NONE:
            yield sim.promises[promise_id]
            promise_id = sim.promises["next"][promise_id]


def fits(view, row):
    stage, classes = view.stages[row], view.classes
    return (stage["cpu"] <= classes["cpu"]) & (stage["memory"] <= classes["memory"]) | (len(classes) == 1)


def legal_classes(view, row):
    on_offer = np.flatnonzero(fits(view, row) & (view.classes["offered"] > 0))
    return [index for index in on_offer if not view.stages["chosen_classes"][row] >> index & 1]


def listed(view, job_id, which):
    rows, row = [], view.jobs["first"][job_id, which]
    while row != NONE:
        rows.append(int(row))
        row = view.stages["next"][row, which]
    return rows


def check_executors(sim):
    view, executors = sim.visible, sim.executors
    state, stages = view.state, view.stages
    assert view.classes["offered"].sum() == state["offer"]
    for executor in executors:
        for row in {executor["stage"], executor["destination"]} - {NONE}:
            assert fits(view, row)[executor["exec_class"]]
    travelling = np.count_nonzero(executors["destination"] != NONE)
    on_stage = executors["stage"][executors["stage"] != NONE]
    just_freed = state["home_job"] != NONE and view.jobs["completion_ms"][state["home_job"]] != NONE
    assert state["pooled"] + view.jobs["idle"].sum() + travelling + len(on_stage) + just_freed == len(
        executors
    )
    assert stages["executors"].tolist() == np.bincount(on_stage, minlength=len(stages)).tolist()
    assert (stages["ended"] <= stages["started"]).all() and (stages["started"] <= stages["tasks"]).all()
    assert (stages["started"] - stages["ended"]).sum() + travelling == sim.engine["events"]


def check_stages(sim, jobs):
    view, executors = sim.visible, sim.executors
    stages, travelling = view.stages, executors["destination"][executors["destination"] != NONE]
    spoken_for = stages["started"] + np.bincount(travelling, minlength=len(stages))
    incoming = np.bincount(stages["job"][travelling], minlength=len(jobs))
    for promise in open_promises(sim):
        if promise["stage"] != NONE:
            spoken_for[promise["stage"]] += promise["executors"]
            target = stages["job"][promise["stage"]]
            incoming[target] += promise["executors"] * (target != promise["home_job"])
    assert view.jobs["incoming"].tolist() == incoming.tolist()
    covered, finished = spoken_for >= stages["tasks"], stages["ended"] == stages["tasks"]

    expected = []
    for job_id, job in enumerate(jobs[: view.state["arrived_jobs"]]):
        first, ready, engaged = view.jobs["first_stage"][job_id], [], listed(view, job_id, ENGAGED)
        assert view.jobs["members"][job_id] == np.count_nonzero(executors["job"] == job_id)
        assert (view.jobs["completion_ms"][job_id] != NONE) == finished[first : first + len(job)].all()
        for row, stage in enumerate(job, first):
            parents = first + np.array(stage.parents, int)
            assert stages["started"][row] == 0 or finished[parents].all()
            if finished[parents].all() and stages["started"][row] < stage.tasks:
                ready.append(row)
            if row in engaged:
                assert not finished[row] and {*parents[~finished[parents]]} <= {
                    *engaged[: engaged.index(row)]
                }
            else:
                assert finished[row] or spoken_for[row] == 0
            allowed = (finished if view.state["stalled"] else covered)[parents].all()
            if allowed and not covered[row] and legal_classes(view, row):
                expected.append(row)
        assert sorted(listed(view, job_id, READY)) == ready
    assert candidate_rows(view).tolist() == expected
    assert view.state["candidates"] == len(expected)


def check_changes_are_listed(view, earlier_stages):
    """Every stage of a known job that differs from what the last decision saw is marked as changed."""
    known, latest = view.stages[: len(earlier_stages)], view.state["decisions"]
    progress = ["started", "ended", "uncovered", "executors"]
    has_progressed = known[progress] != earlier_stages[progress]
    for count in ("unfinished_parents", "uncovered_parents"):
        has_progressed |= (known[count] == 0) != (earlier_stages[count] == 0)
    choice = ["candidate", "chosen_classes"]
    for row in np.flatnonzero(has_progressed | (known[choice] != earlier_stages[choice])):
        changes = listed(view, known["job"][row], CHANGED)
        assert (view.stages["changed_at"][changes[changes.index(row) :]] == latest).all()


@settings(max_examples=200)
@given(jobs_and_episodes(), st.randoms(use_true_random=True))
def test_invariants_hold_on_any_dag_under_any_legal_answers(jobs_and_episode, random):
    (jobs, episode), times, seen = jobs_and_episode, [], []

    def scheduler(sim):
        view = sim.visible
        check_executors(sim)
        check_stages(sim, jobs)
        if seen:
            check_changes_are_listed(view, seen.pop())
        seen.append(view.stages[: view.state["arrived_stages"]].copy())
        times.append(view.state["now_ms"])
        rows, executors = candidate_rows(view).tolist(), random.randint(1, int(view.state["offer"]))
        if not rows or (not view.state["stalled"] and random.random() < 0.25):
            return Answer(NONE, executors)
        row = random.choice(rows)
        return Answer(row, executors, random.choice(legal_classes(view, row)))

    outcome = run_every_offer(episode, scheduler)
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
