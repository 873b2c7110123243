"""The experiment that times single decisions."""

import time

import numpy as np

from decima.policy.weights import is_critic_weight
from decima.schedulers.schemes import PolicyScheme
from decima.studies.reproduce.findings import Section, yes_or_no_claim
from decima.studies.reproduce.lab import Lab, batch_episodes
from spark_env.simulator.episode import Episode, start
from spark_env.simulator.stepping import NO_ANSWER, step

_LATENCY_JOBS = (1, 10, 100)
_PAPER_LATENCY_MS = 15


def latency(lab: Lab) -> Section:
    scheme = PolicyScheme.load(lab.checkpoint("default"))
    rows, slowest_ms = [["Jobs in the batch", "Decisions", "Median (ms)", "p99 (ms)"]], 0.0
    for jobs in _LATENCY_JOBS:
        times_ms = [
            time_ms
            for episode in batch_episodes(lab.workload, jobs, 200 // jobs)
            for time_ms in _decision_ms(scheme, episode)
        ]
        median_ms, p99_ms = np.percentile(times_ms, [50, 99])
        rows.append([str(jobs), f"{len(times_ms):,}", f"{median_ms:.3f}", f"{p99_ms:.3f}"])
        slowest_ms = max(slowest_ms, p99_ms)
    claim = yes_or_no_claim(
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


def _decision_ms(scheme: PolicyScheme, episode: Episode) -> list[float]:
    sim = start(episode)
    decide, answer, times_ms = scheme.decider(sim, episode), NO_ANSWER, []
    while step(sim, answer):
        started = time.perf_counter()
        answer = decide()
        times_ms.append(1000 * (time.perf_counter() - started))
    return times_ms
