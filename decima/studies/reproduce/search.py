"""The experiment that sets the policy against every order of a few jobs."""

from itertools import permutations

import numpy as np

from decima.evaluation.statistics import paired_share
from decima.schedulers.schemes import PolicyScheme
from decima.schedulers.settings import LEARNED
from decima.studies.reproduce.findings import Section, yes_or_no_claim
from decima.studies.reproduce.lab import EXECUTORS, Lab, batch_episodes
from spark_env.heuristics.registry import HEURISTICS
from spark_env.objectives.outcome import Outcome
from spark_env.simulator.episode import Episode
from spark_env.simulator.stepping import run_heuristic
from spark_env.workload.jobs import Job, Stage, Workload

_SEARCHED_BATCHES, _QUICK_JOBS, _FULL_JOBS = 12, 6, 7


def search(lab: Lab) -> Section:
    jobs = _FULL_JOBS if lab.options.full else _QUICK_JOBS
    policy = PolicyScheme.load(lab.checkpoint("default"))
    workload = Workload(list(map(_with_fixed_task_times, lab.workload.jobs)))
    episodes = batch_episodes(workload, jobs, _SEARCHED_BATCHES, moving_delay=0, warmup_delay=0)
    outcomes = {
        "sjf_cp": [run_heuristic(episode, HEURISTICS["sjf_cp"]) for episode in episodes],
        "best order": list(map(best_order, episodes)),
        LEARNED: list(map(policy, episodes)),
    }
    shares = {name: paired_share(played, outcomes["best order"]) for name, played in outcomes.items()}
    rows = [["Scheme", "Mean (s)", "Mean over the best order's"]]
    rows += [
        [name, f"{np.mean([outcome.job_ms for outcome in played]) / jobs / 1000:.1f}", str(shares[name])]
        for name, played in outcomes.items()
    ]
    learned = shares[LEARNED]
    subject = "Small batches: Decima over the best order of jobs"
    claim = yes_or_no_claim(subject, "0.91 to 1", learned, learned.value - learned.interval <= 1)
    method = (
        f"{len(episodes)} batches of {jobs} jobs on {EXECUTORS} executors; the paper's had 10. Tasks take a "
        "fixed time, with no travel, cold starts or slow-down, so that the order matters most; the policy "
        "was not trained for this. The search tries every order, and gives each offer to the first job that "
        "can use it, along its critical path. It limits no job's parallelism, so it is no lower bound."
    )
    return Section("Against an exhaustive search", method, [claim], [rows], [])


def _with_fixed_task_times(job: Job) -> Job:
    stages = [Stage(stage.tasks, stage.nominal_task_ms, parents=stage.parents) for stage in job.stages]
    return Job(job.name, stages)


def best_order(episode: Episode) -> Outcome:
    def in_order(ranks: tuple[int, ...]) -> Outcome:
        ranked = episode.catalogue.only(episode.arrivals.job_in_workload)
        ranked.jobs["work_ms"] = ranks  # sjf_cp ranks jobs by this estimate, and tasks never read it.
        arrivals = episode.arrivals._replace(job_in_workload=np.arange(len(ranks)))
        return run_heuristic(episode._replace(catalogue=ranked, arrivals=arrivals), HEURISTICS["sjf_cp"])

    orders = permutations(range(len(episode.arrivals.time_ms)))
    return min(map(in_order, orders), key=lambda outcome: outcome.job_ms)
