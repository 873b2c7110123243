"""The part of a simulation that never changes, under either rule set."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from spark_env.jit import Record, Records, record

OPTIONS = record(
    reference_mixing=np.bool_,  # A job's width picks between levels as in decima-sim.
    records_tasks=np.bool_,  # Each task gets a span of its own.
)
LEVEL = record(executors=np.int32, samples=np.int32, first_sample=np.int64)


class Fixed(NamedTuple):
    """An episode's jobs and task times. Every array is read-only, and forks share it."""

    options: Record
    arrivals: Records
    """Every job as it is on arrival. Only the view has the true `arrival_ms` of a script's query."""
    job_attributes: Records
    """The same jobs' weights, deadlines and times alone, for the outcome."""
    stage_templates: Records
    """The stages of `arrivals`, which are copied into the view as their job arrives."""
    hidden_templates: Records
    """The hidden state of the same stages."""
    levels: Records
    samples: NDArray[np.int32]
