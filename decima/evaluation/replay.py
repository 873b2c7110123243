"""Replays an imported log as it ran, and measures how far that is from the record."""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from decima.schedulers.schemes import Scheme
from spark_env.cluster.settings import NO_ESTIMATES, SPARK_RULES, Cluster
from spark_env.objectives.outcome import Outcome
from spark_env.scenario.scenario import Scenario
from spark_env.scenario.settings import AUTO, Replay, ScenarioSpec
from spark_env.simulator.spark.pools import AS_RECORDED, SchedulingMode, read_pool_file
from spark_env.simulator.stepping import run_spark_mode
from spark_env.workload.jobs import Workload

POOR_ERROR = 0.15
"""Above this replay error, no prediction from the log should be trusted."""


class ReplayedLog(NamedTuple):
    """A log's recorded query times beside their replay, both in the order of the recorded arrivals."""

    recorded_ms: NDArray[np.int64]
    outcome: Outcome

    @property
    def replayed_ms(self) -> NDArray[np.int64]:
        return self.outcome.completion_ms - self.outcome.arrival_ms

    @property
    def error(self) -> float:
        """The sum over queries of |replayed - recorded|, over the sum of recorded."""
        return float(np.abs(self.replayed_ms - self.recorded_ms).sum() / max(1, self.recorded_ms.sum()))

    @property
    def is_poor(self) -> bool:
        return self.error > POOR_ERROR


def recorded_scenario(workload: Workload, submission: str = AUTO, *, has_estimates: bool = True) -> Scenario:
    """A Spark log's own arrivals, on its own executors. Its cluster is ready for dynamic allocation."""
    cluster = replace(Cluster(**workload.cluster), rules=SPARK_RULES, **workload.allocation)
    if not has_estimates:
        cluster = replace(cluster, duration_noise=NO_ESTIMATES)
    replay = Replay(submission=submission)
    spec = ScenarioSpec(None, cluster, replay=replay, replays_recording=True, on_recorded_executors=True)
    return Scenario.of(spec, workload)


def replay(
    recorded: Scenario | Workload,
    pool_file: str | None = None,
    *,
    plugged_in: Scheme | None = None,
    record_spans: bool = False,
) -> ReplayedLog:
    """Replay a log under its recorded mode and pools, or under the scheduler that the plug-in ran."""
    scenario = recorded if isinstance(recorded, Scenario) else recorded_scenario(recorded)
    [episode] = scenario.episodes(scenario.arrivals(1))
    jobs = [scenario.workload.jobs[job] for job in episode.arrivals.job_in_workload]
    mode = SchedulingMode(AS_RECORDED, None if pool_file is None else read_pool_file(pool_file))
    play = plugged_in or partial(run_spark_mode, mode=mode)
    outcome = play(episode, record_spans=record_spans)
    return ReplayedLog(np.array([job.recorded_jct_ms or 0 for job in jobs], np.int64), outcome)
