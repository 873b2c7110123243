"""The experiments on how good, and how quick, a decision can be."""

import time
from itertools import permutations

import numpy as np

from decima.evaluation.schemes import LEARNED, PolicyScheme
from decima.evaluation.statistics import paired_share
from decima.policy.weights import is_critic_weight
from decima.reproduce.findings import Section, plain_claim
from decima.reproduce.lab import EXECUTORS, Lab
from spark_env.heuristics import HEURISTICS
from spark_env.heuristics.registry import play_out
from spark_env.scenario import Scenario
from spark_env.simulator.episode import Episode, Outcome, start
from spark_env.simulator.state import NONE
from spark_env.simulator.stepping import step
from spark_env.workload import Job, Stage, Workload

_SEARCHED_BATCHES, _QUICK_JOBS, _FULL_JOBS = 12, 6, 7
_LATENCY_JOBS = (1, 10, 100)
_PAPER_LATENCY_MS = 15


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
    episodes = _batches(plain, jobs, _SEARCHED_BATCHES, moving_delay=0, warmup_delay=0)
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
        sim.jobs["work_ms"] = ranks  # sjf_cp ranks jobs by this estimate, and tasks never read it.
        return play_out(sim, HEURISTICS["sjf_cp"])

    return min(
        map(in_order, permutations(range(len(episode.arrivals.time_ms)))), key=lambda each: each.job_ms
    )


def latency(lab: Lab) -> Section:
    scheme = PolicyScheme.load(lab.checkpoint("default"))
    rows, slowest_ms = [["Jobs in the batch", "Decisions", "Median (ms)", "p99 (ms)"]], 0.0
    for jobs in _LATENCY_JOBS:
        times_ms = [
            each
            for episode in _batches(lab.workload, jobs, 200 // jobs)
            for each in _decision_ms(scheme, episode)
        ]
        median_ms, p99_ms = np.percentile(times_ms, [50, 99])
        rows.append([str(jobs), f"{len(times_ms):,}", f"{median_ms:.3f}", f"{p99_ms:.3f}"])
        slowest_ms = max(slowest_ms, p99_ms)
    claim = plain_claim(
        "Time for a decision",
        f"under {_PAPER_LATENCY_MS} ms",
        f"p99 at most {slowest_ms:.2f} ms",
        slowest_ms < _PAPER_LATENCY_MS,
    )
    weights = np.count_nonzero(~is_critic_weight(scheme.policy.architecture))
    method = (
        f"Wall time of each decision, called from Python on this machine. The policy has {weights:,} "
        "weights, and the paper's 12,736."
    )
    return Section("Decision latency", method, [claim], [rows], [])


def _batches(workload: Workload, jobs: int, count: int, **cluster: int) -> list[Episode]:
    scenario = Scenario(
        {"workload": workload, **cluster, "exec_cap": EXECUTORS, "num_init_dags": jobs, "num_stream_dags": 0}
    )
    return [scenario.episode(number, scenario.traffic.seed) for number in range(count)]


def _decision_ms(scheme: PolicyScheme, episode: Episode) -> list[float]:
    sim = start(episode)
    advise, reply, times_ms = scheme.adviser(sim, episode), (NONE, 0, NONE), []
    while step(sim, *reply, True):
        started = time.perf_counter()
        reply = advise()
        times_ms.append(1000 * (time.perf_counter() - started))
    return times_ms
