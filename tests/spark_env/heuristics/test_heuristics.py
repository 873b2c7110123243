"""Each heuristic on a case worked by hand. Tasks take a second, and there are no delays."""

import math
from collections import Counter

import pytest

from spark_env.heuristics.registry import HEURISTICS
from spark_env.heuristics.srpt import SrptParameters
from spark_env.simulator.stepping import run_heuristic
from spark_env.workload.jobs import Stage
from tests.helpers import chain, episode_of, logged_run


def first_round(scheme, jobs, executors, key=(0,)):
    """(job, stage, executors) for each answer to the opening offer."""
    _, log = logged_run(episode_of(jobs, executors=executors, key=key), scheme)
    return [tuple(entry[3:]) for entry in log if entry[0] == 0]


@pytest.mark.parametrize(
    ("scheme", "shares", "completion_s"),
    [
        # 72 tasks on all 12, then 24 on all 12.
        ("spark_fifo", [(0, 0, 12)], [6, 8]),
        ("sjf_cp", [(1, 0, 12)], [8, 2]),
        # 6 each for 4 s, and then the 48 tasks left on all 12.
        ("fair", [(0, 0, 6), (1, 0, 6)], [8, 4]),
        ("dynamic_partition", [(0, 0, 6), (1, 0, 6)], [8, 4]),
        # Work is 3 to 1, so both take 8 s.
        ("naive_weighted_fair", [(0, 0, 9), (1, 0, 3)], [8, 8]),
    ],
)
def test_a_large_job_and_a_small_one(scheme, shares, completion_s):
    jobs = [chain(72), chain(24)]
    assert first_round(scheme, jobs, 12) == shares
    outcome = run_heuristic(episode_of(jobs, executors=12), HEURISTICS[scheme])
    assert (outcome.completion_ms / 1000).tolist() == completion_s


@pytest.mark.parametrize(
    ("alpha", "shares"), [(-1.0, [(0, 0, 3), (1, 0, 7)]), (2.0, [(0, 0, 10)]), (-2.0, [(0, 0, 1), (1, 0, 9)])]
)
def test_weighted_fair_shares_follow_work_to_the_power_alpha(alpha, shares):
    # At work 4 to 1, the first job's share of 10 is 2, 9.4 or 0.6; with the work's offset, rounded up.
    assert (
        first_round(HEURISTICS["weighted_fair"].with_parameters([alpha]), [chain(96), chain(24)], 10)
        == shares
    )


def test_only_fair_caps_the_home_job():
    # Job 0 holds all 4 when job 1 arrives. At 1 s its first root is exhausted and its second is waiting.
    episode = episode_of([[Stage(4, 1000), Stage(8, 1000)], chain(8)], [0, 500], executors=4)
    answers = {}
    for scheme in ("dynamic_partition", "fair"):
        answers[scheme] = [entry[3:] for entry in logged_run(episode, scheme)[1] if entry[0] == 1000]
    assert answers == {"dynamic_partition": [[0, 1, 4]], "fair": [[0, 1, 2], [1, 0, 2]]}


def test_srpt_serves_the_shortest_up_to_its_cap_and_then_the_next():
    # cap = ceil(e^3.73 (W / 500)^0.52 2^-0.62): 14 at W = 126, and 28 at W = 501. The rest is declined.
    assert first_round("srpt", [chain(500), chain(125)], 50) == [(1, 0, 14), (0, 0, 28), (None, None, 8)]


@pytest.mark.parametrize("scheme", ["sjf_cp", "srpt"])
def test_the_critical_path_goes_first(scheme):
    job = [Stage(5, 1000), Stage(2, 1000), Stage(9, 1000, parents=[1])]
    assert first_round(scheme, [job], 1) == [(0, 1, 1)]


def test_random_is_even_over_candidates_and_counts():
    firsts = Counter(first_round("random", [chain(2), chain(2)], 2, key=(seed,))[0] for seed in range(400))
    assert sorted(firsts) == [(0, 0, 1), (0, 0, 2), (1, 0, 1), (1, 0, 2)]
    assert all(70 < count < 130 for count in firsts.values())


@pytest.mark.parametrize(("share", "answer"), [(0.0, [None, None, 6]), (0.5, [0, 1, 3]), (1.0, [0, 1, 6])])
def test_srpt_gives_a_job_over_its_cap_a_share_of_the_offer(share, answer):
    numbers = SrptParameters(log_cap=math.log(3.5), work_exponent=0.0, over_cap_share=share)
    episode = episode_of([[Stage(90, 1000), Stage(50, 1000)]], executors=10)
    log = logged_run(episode, HEURISTICS["srpt"].with_parameters(numbers))[1]
    assert [entry[3:] for entry in log[:2]] == [[0, 0, 4], answer]


@pytest.mark.parametrize("noise", [1.0, "none"])
def test_wrong_estimates_mislead_schedulers_but_leave_tasks_their_time(noise):
    def outcomes(scheme, **cluster):
        jobs = [chain(4, task_ms=1200), chain(5, task_ms=500)]
        episodes = (episode_of(jobs, executors=1, key=(seed,), **cluster) for seed in range(20))
        return {tuple(run_heuristic(episode, HEURISTICS[scheme]).completion_ms) for episode in episodes}

    assert outcomes("sjf_cp") == {(7300, 2500)}
    assert (4800, 7300) in outcomes("sjf_cp", duration_noise=noise)
    assert outcomes("spark_fifo", duration_noise=noise) == outcomes("spark_fifo") == {(4800, 7300)}
