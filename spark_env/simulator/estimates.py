"""Spoils what schedulers believe about task times. The tasks still take their true time."""

import numpy as np
from numpy.typing import NDArray

from spark_env.cluster.settings import NO_ESTIMATES
from spark_env.simulator.catalogue import Catalogue
from spark_env.support.randomness import Key, generator


def with_blurred_estimates(
    catalogue: Catalogue, arriving: NDArray[np.int64], noise: float | str, key: Key
) -> Catalogue:
    """Make a catalogue of the arriving jobs, in which each has errors of its own."""
    blurred = catalogue.only(arriving)
    jobs, stages = blurred.jobs, blurred.stages
    if noise == NO_ESTIMATES:
        # All that is left is the workload's average task.
        for estimate in ("nominal_ms", "mean_ms", "slowdown"):
            stages[estimate] = np.average(
                catalogue.stages[estimate], axis=0, weights=catalogue.stages["tasks"]
            )
    else:
        factors = generator(*key, "estimates").lognormal(0.0, float(noise), len(stages))
        stages["nominal_ms"] *= factors
        stages["mean_ms"] *= factors[:, None]
    work_ms = np.add.reduceat(stages["tasks"] * stages["nominal_ms"], jobs["first_stage"])
    jobs["work_ms"] = jobs["unstarted_work_ms"] = work_ms
    return blurred
