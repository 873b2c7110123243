"""The experiment that sets the policy against every order of a few jobs."""

from itertools import permutations

import numpy as np

from decima.evaluation.statistics import paired_share
from decima.schedulers.schemes import PolicyScheme
from decima.schedulers.settings import LEARNED
from decima.studies.reproduce.findings import Section, plain_claim
from decima.studies.reproduce.lab import EXECUTORS, Lab, batch_episodes
from spark_env.heuristics.registry import HEURISTICS
from spark_env.objectives.outcome import Outcome
from spark_env.simulator.episode import Episode, start
from spark_env.simulator.stepping import play_out
from spark_env.workload.jobs import Job, Stage, Workload

_SEARCHED_BATCHES, _QUICK_JOBS, _FULL_JOBS = 12, 6, 7


def search(lab: Lab) -> Section:
    jobs, policy = (
        _FULL_JOBS if lab.options.full else _QUICK_JOBS,
        PolicyScheme.load(lab.checkpoint("default")),
    )
    plain = Workload(
        [
            Job(
                job.name,
                [Stage(each.tasks, each.nominal_task_ms, parents=each.parents) for each in job.stages],
            )
            for job in lab.workload.jobs
        ]
    )
    episodes = batch_episodes(plain, jobs, _SEARCHED_BATCHES, moving_delay=0, warmup_delay=0)
    outcomes = {
        "sjf_cp": [play_out(start(each), HEURISTICS["sjf_cp"]) for each in episodes],
        "best order": [best_order(each) for each in episodes],
        LEARNED: list(map(policy, episodes)),
    }
    shares = {name: paired_share(own, outcomes["best order"]) for name, own in outcomes.items()}
    rows = [["Scheme", "Mean (s)", "Mean over the best order's"]]
    rows += [
        [name, f"{np.mean([each.job_ms for each in own]) / jobs / 1000:.1f}", str(shares[name])]
        for name, own in outcomes.items()
    ]
    learned = shares[LEARNED]
    subject = "Small batches: Decima over the best order of jobs"
    claim = plain_claim(subject, "0.91 to 1", learned, learned.value - learned.interval <= 1)
    method = (
        f"{len(episodes)} batches of {jobs} jobs on {EXECUTORS} executors; the paper's had 10. Tasks take a "
        "fixed time, with no travel, cold starts or slow-down, so that the order matters most; the policy "
        "was not trained for this. The search tries every order, and gives each offer to the first job that "
        "can use it, along its critical path. It limits no job's parallelism, so it is no lower bound."
    )
    return Section("Against an exhaustive search", method, [claim], [rows], [])


def best_order(episode: Episode) -> Outcome:
    def in_order(ranks: tuple[int, ...]) -> Outcome:
        sim = start(episode)
        sim.arrivals["work_ms"] = ranks  # sjf_cp ranks jobs by this estimate, and tasks never read it.
        return play_out(sim, HEURISTICS["sjf_cp"])

    return min(
        map(in_order, permutations(range(len(episode.arrivals.time_ms)))), key=lambda each: each.job_ms
    )
