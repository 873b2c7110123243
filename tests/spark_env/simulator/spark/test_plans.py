"""Schedulers under Spark's rules: what they are asked, what their plans do, and what no plan can break."""

import gymnasium
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import decima
from spark_env.heuristics.registry import HEURISTICS
from spark_env.simulator.drivers import run_each_driver
from spark_env.simulator.episode import outcome, start
from spark_env.simulator.spark.pools import AS_RECORDED, PLANNED, SchedulingMode
from spark_env.simulator.stepping import NO_ANSWER, step
from spark_env.view.layout import NONE, Answer
from spark_env.workload.recording import TaskSet
from tests.helpers import candidate_rows, scenario_of
from tests.spark_env.simulator.spark.recorded import (
    DYNAMIC,
    application,
    ends,
    query,
    recorded_workloads,
    workload_of,
)

ONE_AT_A_TIME = [(0, 0), (1, 1), (2, 2), (3, 3), (4, 4)]
SYNTHETIC = {
    "rules": "spark",
    "exec_cap": 20,
    "num_init_dags": 4,
    "num_stream_dags": 4,
    "tpch_size": ["2g", "5g"],
}


class Planner:
    """Plans the jobs that it is given, in that order, each with its count, and declines the rest."""

    def __init__(self, *counts):
        self.counts, self.snapshots = counts, []

    def schedule(self, snapshot):
        self.snapshots.append(snapshot)
        candidates = {stage.job: stage for stage in snapshot.candidates}
        return next(
            ((candidates[job], min(n, snapshot.offer)) for job, n in self.counts if job in candidates), None
        )


def two_queries(slots):
    app = application(slots)
    return query(app, 0, [10**5] * 9), query(app, 0, [1000] * 6)


@pytest.mark.parametrize(
    ("counts", "waves"),
    [([(1, 1), (0, 3)], 6), ([(1, 2), (0, 2)], 3), ([(0, 1), (1, 3)], 2), ([(1, 1), (0, 1)], 2)],
)
def test_a_slot_goes_to_the_first_stage_under_its_count_or_else_to_the_first(counts, waves):
    assert ends(Planner(*counts), *two_queries(ONE_AT_A_TIME))[1] // 1000 == waves


def test_a_stage_overshoots_its_count_when_many_slots_are_free_at_once():
    assert ends(Planner((0, 1), (1, 3)), *two_queries(4))[1] == 10**5 + 2000


def test_declining_idles_no_slot():
    assert ends(Planner(), *two_queries(4), max_wait=0) == ends("spark_fifo", *two_queries(4))


def starved(slots):
    """A query of 12 tasks arrives behind one that a plan can prefer for 100 s."""
    app = application(slots)
    return query(app, 0, [1000] * 100 * slots), query(app, 1, [1000] * 12)


@pytest.mark.parametrize(
    ("slots", "settings", "end_s"),
    [(2, {}, 73), (2, {"max_wait": 4500}, 17), (12, {"max_wait": 4500}, 9), (2, {"max_wait": 0}, 106)],
)
def test_a_query_that_has_waited_for_the_bound_keeps_half_an_equal_share(slots, settings, end_s):
    assert ends(Planner((0, slots)), *starved(slots), **settings)[1] == 1000 * end_s


def test_overdue_queries_take_turns_and_their_waits_add_up_over_stages():
    app = application(1)
    two_stages = query(app, 1, [1000], TaskSet([1000], after=[0]))
    queries = query(app, 0, [1000] * 50), query(app, 1, [1000] * 3), two_stages
    assert ends(Planner((0, 1)), *queries, max_wait=4500)[1:] == [10_000, 9000]


def test_sparks_own_modes_have_no_bound():
    assert ends("spark_fifo", *starved(2), max_wait=4500)[1] == 106_000


def test_the_whole_cluster_is_offered_and_only_submitted_stages_are_candidates():
    app, planner = application(3), Planner((1, 1), (0, 1))
    first = query(app, 0, [100] * 4, TaskSet([100], delay_ms=500), TaskSet([100], after=[0]))
    ends(planner, first, query(app, 50, [100] * 5))
    asked = [
        (seen.now_ms, seen.offer, [stage[:2] for stage in seen.candidates]) for seen in planner.snapshots
    ]
    assert asked[:3] == [(0, 3, [(0, 0)]), (100, 3, [(0, 0), (1, 0)]), (100, 2, [(0, 0)])]
    assert all(stage.ready for seen in planner.snapshots for stage in seen.candidates)
    assert [job.executors for job in planner.snapshots[2].jobs] == [0, 1]


@pytest.mark.parametrize("scheme", [*HEURISTICS, "learn"])
def test_every_scheme_runs_and_repeats_itself(scheme):
    first, again = (decima.simulate(scheme, tuning_jobs=8, **SYNTHETIC) for _ in range(2))
    assert np.array_equal(first.completion_ms, again.completion_ms)
    assert np.all(first.completion_ms > first.arrival_ms)


@pytest.mark.parametrize("scheme", ["srpt", "learn"])
def test_the_graph_env_gives_a_schemes_own_schedule_and_its_cost(scheme):
    env, total, ended = gymnasium.make("SparkScheduling-v0", reward_scale=1, **SYNTHETIC), 0.0, False
    act = decima.env_agent(scheme, env)
    env.reset(seed=3)
    while not ended:
        _, reward, ended, _, _ = env.step(act())
        total += reward
    schedule = decima.simulate(scheme, seed=3, **SYNTHETIC)
    assert np.array_equal(env.unwrapped.completion_ms, schedule.completion_ms)
    assert -total == (schedule.completion_ms - schedule.arrival_ms).sum()


def test_the_flat_env_replays_a_log_draws_it_and_counts_the_drivers_time():
    app = application(ONE_AT_A_TIME)
    workload = workload_of(query(app, 0, [100] * 9, end_delay_ms=40), query(app, 0, [100] * 6))
    env = gymnasium.make("SparkSchedulingFlat-v0", workload=workload, reward_scale=1, render_mode="rgb_array")
    env.reset(seed=0)
    total, ended = 0.0, False
    while not ended:
        assert env.render().ndim == 3
        _, reward, ended, _, _ = env.step(np.flatnonzero(env.unwrapped.action_masks())[-1])
        total += reward
    assert -total == env.unwrapped.completion_ms.sum() > 0


@settings(max_examples=150)
@given(
    recorded_workloads(),
    st.sampled_from(
        [{}, {"exec_cap": 3}, {"exec_cap": 5, **DYNAMIC}, {"num_init_dags": 2, "num_stream_dags": 3}]
    ),
    st.sampled_from([PLANNED, PLANNED, "FIFO", "FAIR", AS_RECORDED]),
    st.randoms(use_true_random=False),
)
def test_every_task_runs_once_on_a_slot_of_its_own_under_any_answers(workload, flags, mode, random):
    episode = scenario_of(workload=workload, **flags).episode(0, seed=0)

    def run(part):
        sim, answer = start(part, record_spans=True, mode=SchedulingMode(mode)), NO_ANSWER
        while step(sim, answer):
            stages, rows = sim.visible.stages, candidate_rows(sim.visible)
            assert np.all(stages["unfinished_parents"][rows] == 0)
            assert np.all(stages["started"][rows] < stages["tasks"][rows])
            answer = Answer(random.choice([NONE, *rows]), random.randint(1, int(sim.visible.state["offer"])))
        stages = sim.visible.stages
        assert np.all((stages["ended"] == stages["tasks"]) & (stages["uncovered"] == 0))
        assert not (
            sim.visible.jobs["incoming"].any() or sim.running_tasks.any() or stages["executors"].any()
        )
        return outcome(sim)

    ended = run_each_driver(episode, run)
    assert ended.job_ms == (ended.completion_ms - ended.arrival_ms).sum()
    for position, job in enumerate(episode.arrivals.job_in_workload):
        spark, done_ms = workload.jobs[job].spark, []
        for task_set in spark.task_sets:
            ready_ms = max((done_ms[parent] for parent in task_set.after), default=0) + task_set.delay_ms
            done_ms.append(ready_ms + (task_set.pause_ms.cumsum() + task_set.task_ms).max())
        assert ended.completion_ms[position] - ended.arrival_ms[position] >= max(done_ms) + spark.end_delay_ms
    spans = np.sort(ended.spans, order=["executor", "start_ms", "end_ms"])
    follows = spans["executor"][1:] == spans["executor"][:-1]
    assert np.all(spans["start_ms"][1:][follows] >= spans["end_ms"][:-1][follows])
    assert (spans["end_ms"] - spans["start_ms"]).sum() == ended.busy_ms
    if flags:
        assert (
            ended.busy_ms <= ended.slot_ms <= episode.cluster.exec_cap * (ended.end_ms - ended.arrival_ms[0])
        )
