"""Works out which malformed weights and deadlines a run would meet, and which of the two it reads."""

from collections.abc import Collection

import numpy as np

from spark_env.objectives.registry import OBJECTIVES, objective_class
from spark_env.scenario.episodes import listed_attributes
from spark_env.simulator.arrivals import Arrivals
from spark_env.workload.job_attributes import STATED_ATTRIBUTES, Faults, first_faults
from spark_env.workload.jobs import Workload


def attributes_read_by(learn_obj: str) -> Collection[str]:
    """The attributes that an objective reads. A user's may read both, unless it says that it reads none."""
    objective = objective_class(learn_obj)
    if learn_obj not in OBJECTIVES and objective.reads_job_attributes:
        return STATED_ATTRIBUTES
    return [objective.needs_term] if objective.needs_term else []


def faults_left_by(replayed: Collection[Arrivals], workload: Workload) -> Faults:
    """The workload's faults, less those for which an arrivals file always gives a value in their place."""
    faults = workload.attribute_faults
    if not faults or all(arrivals.job_attributes is None for arrivals in replayed):
        return faults
    jobs = np.concatenate([arrivals.job_in_workload for arrivals in replayed])
    is_blank = np.isnan(np.concatenate(list(map(listed_attributes, replayed))))
    return first_faults(
        {attribute: fault}
        for column, attribute in enumerate(STATED_ATTRIBUTES)
        for job in np.unique(jobs[is_blank[:, column]])
        if (fault := workload.jobs[job].attribute_faults.get(attribute))
    )
