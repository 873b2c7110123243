"""Refuses a workload with a stage that no executor can run."""

import numpy as np

from spark_env.cluster.settings import Cluster
from spark_env.simulator.catalogue import Catalogue
from spark_env.support.errors import InputError, shown
from spark_env.view.classes import fits


def check_fit(catalogue: Catalogue, cluster: Cluster) -> None:
    if not cluster.classes:
        return
    fitting = [fits(catalogue.stages, cpu, memory) for _, cpu, memory in cluster.classes]
    misfits = np.flatnonzero(~np.any(fitting, axis=0))
    if not len(misfits):
        return
    row = misfits[0]
    stage, job = catalogue.stages[row], np.searchsorted(catalogue.jobs["end_stage"], row, "right")
    classes = ", ".join(f"cpu {cpu:g} and memory {memory:g}" for _, cpu, memory in cluster.classes)
    raise InputError(
        f"job {shown(catalogue.names[job])}: stage {row - catalogue.jobs['first_stage'][job]}: "
        f"asks for cpu {stage['cpu']:g} and memory {stage['memory']:g}, and fits no executor ({classes})"
        + (f"; nor do {len(misfits) - 1:,} other stages" if len(misfits) > 1 else "")
    )
