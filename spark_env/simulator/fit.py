"""Which executor classes a stage fits, worked out before an episode starts."""

import numpy as np
from numpy.typing import NDArray

from spark_env.cluster import Cluster
from spark_env.errors import InputError, shown
from spark_env.jit import Records
from spark_env.simulator.catalogue import Catalogue
from spark_env.simulator.state import EXECUTOR_CLASS


def class_records(cluster: Cluster) -> Records:
    classes = cluster.classes or [(cluster.exec_cap, 0.0, 0.0)]
    return np.array([(*each, 0, 0) for each in classes], EXECUTOR_CLASS)


def fitting_classes(stages: Records, cluster: Cluster) -> NDArray[np.int64]:
    fitting = np.full(len(stages), int(not cluster.classes))
    for number, each in enumerate(cluster.classes):
        fitting[(stages["cpu"] <= each.cpu) & (stages["memory"] <= each.memory)] |= 1 << number
    return fitting


def check_fit(catalogue: Catalogue, cluster: Cluster) -> None:
    misfits = np.flatnonzero(fitting_classes(catalogue.stages, cluster) == 0)
    if not len(misfits):
        return
    stage, job = (
        catalogue.stages[misfits[0]],
        np.searchsorted(catalogue.jobs["end_stage"], misfits[0], "right"),
    )
    classes = ", ".join(f"cpu {each.cpu:g} and memory {each.memory:g}" for each in cluster.classes)
    raise InputError(
        f"job {shown(catalogue.names[job])}: stage {misfits[0] - catalogue.jobs['first_stage'][job]}: "
        f"asks for cpu {stage['cpu']:g} and memory {stage['memory']:g}, and fits no executor ({classes})"
        + (f"; nor do {len(misfits) - 1:,} other stages" if len(misfits) > 1 else "")
    )
