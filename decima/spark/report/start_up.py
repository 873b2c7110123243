"""Starts a what-if's executors as late as the recorded ones. Otherwise any change would save that wait."""

import math
from dataclasses import replace

import numpy as np

from decima.spark.report.applications import LoggedApplication
from spark_env.cluster.settings import Cluster
from spark_env.scenario.scenario import Scenario
from spark_env.support.limits import MAX_DURATION_MS

_LONGEST_START_UP_MS = 120_000
"""An executor that joins later than this is taken to come from autoscaling."""


def on_fixed_executors(application: LoggedApplication, executors: int, executor_slots: int) -> Scenario:
    scenario, shares = application.scenario.resized(executors * executor_slots), _shares_up(application)
    if scenario.recording is None or shares[0] == 1:
        return scenario
    first_ms = application.queries[0].job.arrival_ms or 0
    counts = [(first_ms + at, math.ceil(share * executors) * executor_slots) for at, share in shares.items()]
    recording = scenario.recording._replace(slot_counts=(np.array(counts),))
    return replace(scenario, spec=replace(scenario.spec, on_recorded_executors=True), recording=recording)


def first_executors(application: LoggedApplication) -> int:
    """How many executors were up when its first query came."""
    return math.ceil(_shares_up(application)[0] * application.executors)


def executor_startup_ms(application: LoggedApplication) -> int:
    """How long an executor takes to start: as recorded, or at least as long as the first query waited."""
    if (recorded_ms := application.record.executor_startup_ms) is not None:
        return recorded_ms
    waited_ms = next(time_ms for time_ms, slots in application.record.slots if slots)
    return min(max(waited_ms, Cluster.executor_startup), MAX_DURATION_MS)


def _shares_up(application: LoggedApplication) -> dict[int, float]:
    """The share of a fixed cluster that is up from each moment on, counted from its first query."""
    shares, highest, most_slots = {0: 0.0}, 0.0, application.record.most_slots
    for time_ms, slots in application.record.slots:
        if (since_ms := max(0, time_ms - application.queries[0].record.submitted_ms)) >= _LONGEST_START_UP_MS:
            break
        # Dynamic allocation asks for more as it goes, so only its first executor shows the wait.
        highest = max(highest, float(slots > 0) if application.is_dynamic else slots / most_slots)
        shares[since_ms] = highest
    return shares | {_LONGEST_START_UP_MS: 1.0}
