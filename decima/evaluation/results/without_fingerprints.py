"""Opens result folders whose results.json has no fingerprints, as release 0.1 wrote them.

Their spans can be checked only against their jobs.
"""

import numpy as np

from decima.evaluation.results.jobs_file import JobTimes
from decima.evaluation.results.spans_file import SPAN_FIELDS
from spark_env.jit import Records
from spark_env.support.limits import MAX_SPANS


def spans_follow_jobs(spans: Records, times: JobTimes) -> bool:
    """Whether each span lies within its job's life and, unless the recording was full, one ends that life."""
    _, job, start_ms, end_ms = (spans[name] for name in SPAN_FIELDS)
    completed = np.unique(job[end_ms == times.completion_ms[job]])
    are_within = np.all((times.arrival_ms[job] <= start_ms) & (end_ms <= times.completion_ms[job]))
    return bool(are_within) and (len(spans) >= MAX_SPANS or len(completed) == len(times.arrival_ms))
