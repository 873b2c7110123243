"""The relative features depend on what is in view, and on nothing else."""

import numpy as np
import pytest

from decima.policy.actor import ActingMode, Actor
from decima.policy.features import blocking, relative, start_up
from decima.policy.features.scales import compared
from decima.policy.playing import play
from decima.policy.settings import Architecture
from decima.policy.weights import random_policy
from spark_env.simulator.episode import start
from spark_env.workload.jobs import Job, Stage
from tests.helpers import chain, episode_of, random_jobs_and_episode

RELATIVE_COLUMNS = len(relative.RelativeCluster._fields)
LEVELS = {
    "stage": "stages",
    "cluster": "decisions",
    "job": "jobs",
    "candidate": "candidates",
    "count": "counts",
}


def features_of(episode, class_choice=False):
    policy = random_policy(Architecture(class_choice=class_choice), np.random.default_rng(0))
    actor = Actor(policy, ActingMode(explore=True, record=True), tape_slots=200_000)
    assert not list(play(actor, start(episode)))
    tape = actor.tape
    return {level: getattr(tape, f"{level}_features")[: tape.used[slots]] for level, slots in LEVELS.items()}


@pytest.mark.parametrize("seed", range(8))
def test_they_ignore_the_workloads_time_unit_and_stay_in_range(seed):
    episode = random_jobs_and_episode(seed, with_classes=seed >= 4)[1]
    other = episode._replace(catalogue=episode.catalogue._replace(time_unit_ms=1e9))
    first, second = (features_of(played, class_choice=seed >= 4) for played in (episode, other))
    for level in LEVELS:
        assert first[level].tolist() == second[level].tolist()
        assert np.abs(first[level]).max() < 8


def test_they_are_the_same_for_jobs_a_thousand_times_as_long():
    def scaled(by):
        jobs = [
            [Stage(9, 700 * by), Stage(2, 30 * by), Stage(4, 90 * by, parents=[0, 1])],
            chain(5, task_ms=by),
        ]
        return features_of(episode_of(jobs, [0, 500 * by], executors=4, moving_delay=200 * by))

    short, long = scaled(1), scaled(1000)
    for level in LEVELS:
        assert long[level] == pytest.approx(short[level], abs=1e-4)


def test_two_jobs_worked_by_hand():
    seen = features_of(episode_of([chain(16, task_ms=1000), chain(4, task_ms=1000)], executors=4))
    cluster = relative.RelativeCluster(*seen["cluster"][0, :RELATIVE_COLUMNS])
    large, small = (
        relative.RelativeJob(*row) for row in seen["job"][:2, : len(relative.RelativeJob._fields)]
    )
    assert (large.work_to_least, small.work_to_least) == pytest.approx((2.5 / 3, 0))
    assert (large.demand_ahead, large.demand_behind) == pytest.approx((0, -2.5))
    assert (small.demand_ahead, small.demand_behind) == pytest.approx((-2.5, 2.5 / 3))
    assert (large.parallelism, small.parallelism) == pytest.approx((2.5 / 3, 0))
    assert cluster.demand == pytest.approx(compared(20, 4))
    # Alone, they would take 1 + 4 and 1 + 1 seconds, and the later one counts for a little more.
    assert cluster.backlog == pytest.approx(compared(5, 5 ** (0.95 / 1.95) * 2 ** (1 / 1.95)))
    assert (cluster.recent_load, cluster.arrivals_seen) == pytest.approx((-1.5, 0))


def test_what_starting_up_costs_worked_by_hand():
    job = [
        Stage(8, 1000, first_task_ms=1500, cold_task_ms=4000),
        Stage(4, 100, parents=[0], first_task_ms=300),
    ]
    seen = features_of(episode_of([job] * 2, executors=4, moving_delay=1000))

    def columns(level, kind, row=0):
        first = len(relative.BLOCK.columns(level.replace("count", "counts")))
        return kind(*seen[level][row, first : first + len(kind._fields)])

    work_ms = Job("job", job).work_ms
    assert columns("job", start_up.JobStartUp) == pytest.approx((compared(4 * 700, work_ms) + 1, 0), abs=1e-6)
    # Joining from the pool costs the travel and the cold start: 1 + 3 seconds.
    candidate = columns("candidate", start_up.CandidateStartUp)
    assert candidate[:2] == pytest.approx((compared(4, 1) + 1, compared(4, 8) + 1.5))
    # A second executor saves about 8 / 2 ** 2 seconds, and its 4 hold up one other job on 4 executors.
    two = columns("count", start_up.CountStartUp, row=1)
    assert (two.stage_waste, two.stage_gain_to_cost) == pytest.approx(
        (compared(8, 8) + 1, compared(2, 1) - 1)
    )


def test_what_a_grant_blocks_worked_by_hand():
    # Alone, the job would take 1 + 12 / 4 seconds.
    seen = features_of(episode_of([chain(12, task_ms=1000)], executors=4))
    cluster = blocking.ClusterBlocking(*seen["cluster"][0, -len(blocking.ClusterBlocking._fields) :])
    assert (cluster.share_free_soon, cluster.blocked_time) == pytest.approx((1.5, -2.5))
    assert cluster.usual_parallelism == pytest.approx(compared(3, 4) + 1)
    # Two executors would stay for 6 seconds, so each counts as 6 / (6 + 4) blocked.
    two = blocking.CountBlocking(*seen["count"][1, -len(blocking.CountBlocking._fields) :])
    assert two.stay_to_usual == pytest.approx(compared(6**0.5, 4**0.5))
    assert (two.share_left, two.left_to_usual) == pytest.approx((compared(2.8, 1), compared(2.8, 3)))


def test_the_recent_load_is_the_streams():
    episode = episode_of([chain(2, task_ms=1000)] * 200, range(0, 200_000, 1000), executors=4)
    last = relative.RelativeCluster(*features_of(episode)["cluster"][-1, :RELATIVE_COLUMNS])
    assert last.recent_load - 1 == pytest.approx(compared(0.5, 1), abs=0.08)


def test_comparing_is_odd_bounded_and_near_the_logarithm():
    assert (compared(0, 0), compared(7, 7)) == (0, 0)
    assert (compared(1, 0), compared(0, 1), compared(-1e-9, 1)) == pytest.approx((2.5, -2.5, -2.5))
    assert compared(11, 10) == -compared(10, 11) == pytest.approx(0.625 * np.log(1.1), rel=1e-3)
