import numpy as np

from decima.schedulers.lookahead.bases import Contest
from spark_env.objectives.times import MeanCompletionTime
from spark_env.view.layout import JOB
from tests.decima.schedulers.lookahead.test_futures import begun, futures_of
from tests.helpers import chain, episode_of


def contest_that_the_policy_loses(jobs):
    episode = episode_of([chain(2)] * jobs, executors=4)
    futures = futures_of(begun(episode), episode)
    futures.costs = lambda base, answers, numbers, horizon_ms: np.full(
        (1, len(numbers)), 9.0 if base else 10.0
    )
    contest = Contest(futures, MeanCompletionTime())
    contest.meet(futures.view.jobs)
    for _ in range(5):
        contest.play_round()
    return contest


def job_of(work_ms):
    jobs = np.zeros(1, JOB)
    jobs["work_ms"] = work_ms
    return jobs


def test_a_few_jobs_are_too_little_evidence_to_leave_the_policy():
    assert contest_that_the_policy_loses(jobs=4).leader is None


def test_a_heuristic_leads_until_a_far_larger_job_arrives():
    contest = contest_that_the_policy_loses(jobs=5)
    contest.meet(job_of(5000))
    assert contest.leader is not None
    contest.meet(job_of(50_000))
    assert contest.leader is None and contest.is_open
