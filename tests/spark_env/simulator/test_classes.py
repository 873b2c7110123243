"""Executor classes, on cases worked by hand. Tasks take a second, and there are no delays."""

import dataclasses

import numpy as np
import pytest

from spark_env.cluster.settings import Cluster
from spark_env.heuristics.registry import HEURISTICS
from spark_env.simulator.stepping import run_heuristic
from spark_env.support.errors import InputError
from spark_env.workload.generator import generate_workload
from spark_env.workload.jobs import Job, Stage, Workload
from tests.helpers import (
    episode_of,
    logged_run,
    random_jobs_and_episode,
    run_every_offer,
    scenario_of,
    stepwise,
)

LARGE_AND_SMALL = {"executors": 1, "exec_group_num": (2, 6), "exec_mems": (1, 0.25)}


def completions_s(jobs, arrival_ms=None, scheme="spark_fifo", **cluster):
    episode = episode_of(jobs, arrival_ms, **LARGE_AND_SMALL | cluster)
    return (run_heuristic(episode, HEURISTICS[scheme]).completion_ms / 1000).tolist()


def test_the_flags_make_classes():
    assert Cluster(exec_group_num=(3, 4), exec_cpus=(2, 1)).classes == ((3, 2, 1), (4, 1, 0.5))
    assert Cluster(exec_group_num=(3, 4)).exec_cap == 7
    assert [size for size, _, _ in Cluster(10, exec_mems=(1, 2, 3, 4)).classes] == [3, 3, 2, 2]
    assert Cluster().classes == ()
    with pytest.raises(InputError, match="exec_group_num has 2 and exec_mems has 1"):
        Cluster(exec_group_num=(3, 4), exec_mems=(1,))
    with pytest.raises(InputError, match="33 classes are too many"):
        Cluster(exec_group_num=(1,) * 33)


def test_tasks_run_only_where_they_fit():
    assert completions_s([[Stage(8, 1000, memory=0.25)]]) == [1]
    assert completions_s([[Stage(8, 1000, memory=0.26)]]) == [4]
    assert completions_s([[Stage(12, 1000, cpu=2)]], exec_cpus=(1, 2)) == [2]


def test_a_stage_that_fits_nowhere_is_refused_on_loading():
    workload = Workload(
        [Job("fine", [Stage(1, 1)]), Job("big", [Stage(1, 1), Stage(1, 1, memory=3)])], "w.json"
    )
    with pytest.raises(
        InputError, match=r"w\.json: job 'big': stage 1: asks for cpu 0 and memory 3, and fits no"
    ):
        scenario_of(workload=workload, exec_mems=(1, 2))
    assert scenario_of(workload=workload).cluster.classes == ()


def test_executors_that_fitted_nothing_are_offered_again():
    # The small ones wait out the first stage's 2 s. All 8 then share the second's 16 tasks.
    job = [Stage(4, 1000, memory=1), Stage(16, 1000, parents=[0], memory=0.1)]
    assert completions_s([job]) == [4]


def test_they_are_offered_to_other_jobs_too():
    # At 1 s, job 0's small executors fit nothing. At 2 s, job 1's last stage comes up for them.
    first = [Stage(6, 1000, memory=0.1), Stage(50, 1000, parents=[0], memory=1)]
    second = [Stage(3, 1000, cpu=2), Stage(14, 1000, parents=[0], memory=0.1)]
    cluster = {"exec_group_num": (2, 6, 1), "exec_mems": (1, 0.25, 0.25), "exec_cpus": (1, 1, 2)}
    assert completions_s([first, second], **cluster)[1] == 5


def test_heuristics_take_the_best_fit_and_fragmentation_is_measured():
    outcome = run_heuristic(episode_of([[Stage(7, 1000, memory=0.2)]], **LARGE_AND_SMALL), HEURISTICS["fair"])
    assert (outcome.held_memory_ms, outcome.used_memory_ms) == pytest.approx((6 * 250 + 1000, 7 * 200))


def test_tetris_takes_the_largest_dot_product():
    # Products: (1, 0.2) . 6 (1, 0.25) = 6.3, then (1, 0.9) . 2 (1, 1) = 3.8 against (1, 0.1) . 2 (1, 0.25).
    jobs = [[Stage(9, 1000, memory=0.1)], [Stage(4, 1000, memory=0.2)], [Stage(9, 1000, memory=0.9)]]
    _, log = logged_run(episode_of(jobs, **LARGE_AND_SMALL), "tetris")
    assert [(entry[1], entry[3]) for entry in log if entry[0] == 0] == [(8, 1), (4, 2), (2, 0)]


@pytest.mark.parametrize(("parents", "first_stage"), [([], 0), ([1], 1)])
def test_graphene_holds_troublesome_stages_until_all_can_start(parents, first_stage):
    # Stage 0 is long and stage 2 is memory-hungry. If 2 waits for 1, then 1 has to go first.
    job = [Stage(20, 1000), Stage(2, 1000), Stage(2, 1000, parents=parents, memory=0.9)]
    heuristic = HEURISTICS["graphene"].with_parameters((0.0, 0.5, 0.75))
    assert logged_run(episode_of([job], **LARGE_AND_SMALL), heuristic)[1][0][4] == first_stage


@pytest.mark.parametrize("scheme", HEURISTICS)
def test_every_heuristic_finishes_on_classes(scheme):
    for seed in range(40):
        _, episode = random_jobs_and_episode(seed, with_classes=True)
        completion_ms = run_heuristic(episode, HEURISTICS[scheme]).completion_ms
        assert (completion_ms >= 0).all()
        assert (
            run_every_offer(episode, stepwise(scheme, episode)).completion_ms.tolist()
            == completion_ms.tolist()
        )


@pytest.mark.parametrize("scheme", ["dynamic_partition", "srpt", "random"])
def test_one_class_changes_nothing(scheme):
    alike = scenario_of(exec_cap=30, num_stream_dags=10).episode(0, seed=1)
    one_class = alike._replace(cluster=dataclasses.replace(alike.cluster, exec_group_num=(30,)))
    first, second = (
        run_heuristic(episode, HEURISTICS[scheme]).completion_ms for episode in (alike, one_class)
    )
    assert first.tolist() == second.tolist()


def test_tpch_memory_is_even_over_0_to_1_and_follows_the_seed():
    def requests(seed):
        return [stage.memory for job in generate_workload(seed).jobs for stage in job.stages]

    assert requests(0) == requests(0) and requests(0)[:5] != requests(1)[:5]
    assert 0 < min(requests(0)) < max(requests(0)) <= 1
    assert np.percentile(requests(0), [25, 50, 75]) == pytest.approx([0.25, 0.5, 0.75], abs=0.05)


def test_work_that_comes_up_while_a_declined_executor_is_busy_still_reaches_it():
    def with_tasks_of_1_and_5_s(seed):
        second = [Stage(3, 1000, memory=1), Stage(10, 1000, parents=[0], cpu=2)]
        cluster = {"exec_group_num": (1, 2), "exec_mems": (1, 0.5), "exec_cpus": (1, 2)}
        episode = episode_of([[Stage(2, [1000, 5000], cpu=2)], second], executors=1, key=(seed,), **cluster)
        return run_heuristic(episode, HEURISTICS["spark_fifo"])

    outcome = next(ended for ended in map(with_tasks_of_1_and_5_s, range(99)) if ended.busy_ms == 19_000)
    # Both are declined at 1 s. From 3 s one runs the 10 tasks, and from 5 s the other shares the last 8.
    assert outcome.completion_ms.tolist() == [5000, 9000]


@pytest.mark.parametrize("scheme", ["dynamic_partition", "fair", "graphene"])
def test_shares_give_way_when_jobs_hold_each_others_executors(scheme):
    def wide(tasks, task_ms, *parents):
        return Stage(tasks, task_ms, parents=parents, cpu=2, memory=0.5)

    def deep(tasks, task_ms, *parents, memory=1):
        return Stage(tasks, task_ms, parents=parents, cpu=1, memory=memory)

    jobs = [
        [deep(2, 1000), wide(3, 100, 0)],
        [wide(2, 100)],
        [deep(3, 100), deep(1, 3000, 0), deep(1, 100, 0, 1), wide(4, 1000, 2)],
        [wide(1, 1000), deep(2, 3000, 0, memory=0.5), deep(3, 3000, 0, 1), wide(3, 1000, 0, 2)],
    ]
    cluster = {"exec_group_num": (2, 1), "exec_mems": (1, 0.5), "exec_cpus": (1, 2), "moving_delay": 2000}
    assert min(completions_s(jobs, [0, 0, 0, 500], scheme, **cluster)) > 0
