"""Views made by hand, with no simulator."""

import numpy as np

from spark_env.cluster.settings import Cluster
from spark_env.jit import entry_point
from spark_env.simulator.catalogue import pack
from spark_env.view.layout import FROM_POOL, empty_view
from spark_env.view.updates import admit_job
from spark_env.workload.jobs import Job, Workload

admit = entry_point(admit_job)


def view_of(jobs, *, executors, time_unit_ms=1000.0, **cluster):
    """The jobs have just arrived, and the whole pool is on offer."""
    catalogue = pack(
        Workload([Job(f"job-{index}", stages) for index, stages in enumerate(jobs)]), Cluster(warmup_delay=0)
    )
    room = len(catalogue.jobs), len(catalogue.stages)
    view = empty_view(Cluster(executors, **cluster), time_unit_ms, catalogue.children, *room)
    for job in catalogue.jobs:
        admit(view, job, catalogue.stages)
    view.state["origin"], view.state["offer"] = FROM_POOL, executors
    view.classes["offered"] = view.classes["executors"]
    return view


def in_python(records):
    """A view or a memory whose fields can be read as attributes, so that kernels run on it uncompiled."""

    def with_attributes(part):
        if isinstance(part, np.void):
            return part.base.view(np.recarray)[0]
        return part.view(np.recarray) if part.dtype.names else part

    return records._make(map(with_attributes, records))
