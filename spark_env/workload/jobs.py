"""Stages, jobs and workloads. Each checks itself when it is made."""

from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from spark_env.errors import InputError, shown
from spark_env.limits import MAX_DURATION_MS, MAX_EPISODE_STAGES, MAX_STAGE_TASKS
from spark_env.settings import is_number, whole_number
from spark_env.workload.durations import Duration, as_levels, nominal_ms

if TYPE_CHECKING:
    import networkx


class Stage:
    """Tasks that may start once every stage in `parents` (indices within the job) has finished."""

    def __init__(
        self,
        tasks: int,
        task_ms: Duration | None = None,
        *,
        parents: Sequence[int] = (),
        first_task_ms: Duration | None = None,
        cold_task_ms: Duration | None = None,
        nominal_task_ms: float | None = None,
        name: str | None = None,
    ) -> None:
        self.tasks = whole_number("tasks", tasks, 1, MAX_STAGE_TASKS)
        if not isinstance(parents, list | tuple | range):
            raise InputError(f"parents must be a list of stage indices, not {shown(parents)}")
        self.parents = tuple(
            sorted({whole_number("a parent", each, 0, MAX_EPISODE_STAGES) for each in parents})
        )
        self.task_ms = as_levels("task_ms", task_ms)
        self.first_task_ms = as_levels("first_task_ms", first_task_ms)
        self.cold_task_ms = as_levels("cold_task_ms", cold_task_ms)
        if not (self.task_ms or self.first_task_ms or self.cold_task_ms):
            raise InputError("a stage needs at least one of task_ms, first_task_ms and cold_task_ms")
        if nominal_task_ms is None:
            nominal_task_ms = nominal_ms(self.tasks, self.cold_task_ms, self.first_task_ms, self.task_ms)
        elif not (is_number(nominal_task_ms) and 0 <= nominal_task_ms <= MAX_DURATION_MS):
            raise InputError(
                f"nominal_task_ms must be from 0 to {MAX_DURATION_MS:,}, not {shown(nominal_task_ms)}"
            )
        self.nominal_task_ms = float(nominal_task_ms)
        self.name = None if name is None else _checked_name(name)


class Job:
    """A DAG of stages, in any order. It may have several sinks or unconnected parts."""

    def __init__(self, name: str, stages: Sequence[Stage]) -> None:
        self.name = _checked_name(name)
        self.stages = tuple(stages)
        if not self.stages:
            raise InputError("a job needs at least one stage")
        for index, stage in enumerate(self.stages):
            if stage.parents and stage.parents[-1] >= len(self.stages):
                known = f"the job's stages are 0 to {len(self.stages) - 1}"
                raise InputError(f"stage {index}: unknown parent {stage.parents[-1]}; {known}")
        self.parents_first = self._topological_order()

    @cached_property
    def work_ms(self) -> float:
        """Nominal executor time of all tasks."""
        return sum(stage.tasks * stage.nominal_task_ms for stage in self.stages)

    def graph(self) -> "networkx.DiGraph":
        """Stage indices, with an edge from each parent to its child."""
        import networkx  # A third of a second to import, and most runs never need it.

        graph = networkx.DiGraph()
        graph.add_nodes_from(range(len(self.stages)))
        graph.add_edges_from(
            (parent, child) for child, stage in enumerate(self.stages) for parent in stage.parents
        )
        return graph

    def _topological_order(self) -> tuple[int, ...]:
        if all(parent < index for index, stage in enumerate(self.stages) for parent in stage.parents):
            return tuple(range(len(self.stages)))
        import networkx

        graph = self.graph()
        try:
            return tuple(networkx.topological_sort(graph))
        except networkx.NetworkXUnfeasible:
            cycle = [parent for parent, _ in networkx.find_cycle(graph)]
            raise InputError(f"stages {shown(cycle)} wait for each other in a cycle") from None


class Workload:
    """The jobs that may arrive. `origin` says where they came from, for headings."""

    def __init__(self, jobs: Sequence[Job], origin: str = "given jobs") -> None:
        self.jobs = tuple(jobs)
        self.origin = origin
        if not self.jobs:
            raise InputError("a workload needs at least one job")
        self._index_by_name = {job.name: index for index, job in enumerate(self.jobs)}
        if len(self._index_by_name) < len(self.jobs):
            [(name, count)] = Counter(job.name for job in self.jobs).most_common(1)
            raise InputError(f"{count} jobs are named {shown(name)}; names must differ")

    def index(self, name: str) -> int:
        if name not in self._index_by_name:
            known = f"the workload ({self.origin}) has jobs such as {shown(self.jobs[0].name)}"
            raise InputError(f"unknown job {shown(name)}; {known}")
        return self._index_by_name[name]

    @cached_property
    def mean_work_ms(self) -> float:
        return sum(job.work_ms for job in self.jobs) / len(self.jobs)


def _checked_name(name: str) -> str:
    if not isinstance(name, str) or not name.strip():
        raise InputError(f"a name must be text that is not blank, not {shown(name)}")
    if any("\ud800" <= character <= "\udfff" for character in name):
        raise InputError(f"the name {shown(name)} holds half of a Unicode surrogate pair")
    return name.strip()
