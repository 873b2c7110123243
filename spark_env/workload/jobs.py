"""Stages, jobs and workloads. Each checks itself when it is made."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

from spark_env.cluster.settings import CLASS_SETTINGS, Cluster
from spark_env.support.errors import InputError, first_few, located, shown
from spark_env.support.limits import MAX_ARRIVAL_MS, MAX_DURATION_MS, MAX_EPISODE_STAGES, MAX_STAGE_TASKS
from spark_env.support.settings import is_number, refuse_unknown, whole_number
from spark_env.support.text_files import one_spelling
from spark_env.workload.durations import Duration, as_levels, nominal_ms
from spark_env.workload.job_attributes import (
    STATED_ATTRIBUTES,
    AttributeReader,
    Faults,
    checked_deadline,
    checked_weight,
    first_faults,
)
from spark_env.workload.recording import RecordedApplication, RecordedQuery

if TYPE_CHECKING:
    import networkx

JOB_TIMES = ("arrival_ms", "recorded_jct_ms")


class Stage:
    """Tasks that may start once every stage in `parents` (indices within the job) has finished."""

    ATTRIBUTES = (
        "name",
        "parents",
        "tasks",
        "task_ms",
        "first_task_ms",
        "cold_task_ms",
        "nominal_task_ms",
        "cpu",
        "memory",
    )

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
        cpu: float | None = None,
        memory: float | None = None,
    ) -> None:
        self.tasks = whole_number("tasks", tasks, 1, MAX_STAGE_TASKS)
        if not isinstance(parents, list | tuple | range):
            raise InputError(f"parents must be a list of stage indices, not {shown(parents)}")
        self.parents = tuple(
            sorted({whole_number("a parent", parent, 0, MAX_EPISODE_STAGES) for parent in parents})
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
        for request, amount in (("cpu", cpu), ("memory", memory)):
            if amount is not None and not (is_number(amount) and amount >= 0):
                raise InputError(f"{request} must be a number that is not negative, not {shown(amount)}")
        self.cpu, self.memory = cpu, memory

    def __repr__(self) -> str:
        name = "" if self.name is None else f" {shown(self.name)}"
        tasks = f"tasks={self.tasks}, nominal_task_ms={self.nominal_task_ms:.0f}"
        return f"<Stage{name}: {tasks}, parents={shown(list(self.parents))}>"

    def attributes(self) -> dict[str, Any]:
        """The arguments that make this stage, without those that are implied."""
        given = {key: value for key in self.ATTRIBUTES if (value := getattr(self, key)) not in (None, {})}
        if self.nominal_task_ms == nominal_ms(
            self.tasks, self.cold_task_ms, self.first_task_ms, self.task_ms
        ):
            del given["nominal_task_ms"]
        return given


class Job:
    """A DAG of stages, in any order. It may have several sinks or unconnected parts."""

    def __init__(
        self,
        name: str,
        stages: Sequence[Stage],
        *,
        arrival_ms: int | None = None,
        recorded_jct_ms: int | None = None,
        spark: RecordedQuery | None = None,
        weight: float | None = None,
        deadline_ms: float | None = None,
    ) -> None:
        self.weight = None if weight is None else checked_weight(weight)
        self.deadline_ms = None if deadline_ms is None else checked_deadline(deadline_ms)
        """The time that it may take, counted from its arrival."""
        self.attribute_faults: Faults = {}
        """What its file gave as a weight or a deadline that could not be read as one."""
        self.spark = spark
        """What Spark's rules run in place of the stages' samples."""
        self.arrival_ms = _optional_time("arrival_ms", arrival_ms)
        self.recorded_jct_ms = _optional_time("recorded_jct_ms", recorded_jct_ms)
        self.name = _checked_name(name)
        self.stages = tuple(stages)
        if not all(isinstance(stage, Stage) for stage in self.stages):
            raise InputError("a job's stages must be Stage objects")
        if not self.stages:
            raise InputError("a job needs at least one stage")
        for index, stage in enumerate(self.stages):
            if stage.parents and stage.parents[-1] >= len(self.stages):
                known = f"the job's stages are 0 to {len(self.stages) - 1}"
                raise InputError(f"stage {index}: unknown parent {stage.parents[-1]}; {known}")
        self.parents_first = self._topological_order()

    def __repr__(self) -> str:
        facts: dict[str, Any] = {
            "stages": len(self.stages),
            "tasks": sum(stage.tasks for stage in self.stages),
        }
        facts |= {"work_ms": round(self.work_ms), "arrival_ms": self.arrival_ms, **self.job_attributes}
        listed = ", ".join(f"{name}={value}" for name, value in facts.items() if value is not None)
        return f"<Job {shown(self.name)}: {listed}>"

    @cached_property
    def task_slots(self) -> tuple[int, ...]:
        """The slots that a task of each stage takes. Only a recorded resource profile makes it over 1."""
        task_sets = self.spark.task_sets if self.spark else ()
        return tuple(
            task_sets[index].task_slots if index < len(task_sets) else 1 for index in range(len(self.stages))
        )

    @cached_property
    def work_ms(self) -> float:
        """Nominal executor time of all tasks. A task counts once for each slot that it takes."""
        widths = zip(self.stages, self.task_slots, strict=True)
        return sum(stage.tasks * slots * stage.nominal_task_ms for stage, slots in widths)

    @property
    def job_attributes(self) -> dict[str, Any]:
        """Its weight and its deadline, where it has them."""
        return {name: value for name in STATED_ATTRIBUTES if (value := getattr(self, name)) is not None}

    def heights(self) -> list[int]:
        """For each stage, the edges on its longest path to a sink."""
        heights = [0] * len(self.stages)
        for child in reversed(self.parents_first):
            for parent in self.stages[child].parents:
                heights[parent] = max(heights[parent], heights[child] + 1)
        return heights

    @classmethod
    def from_graph(cls, graph: "networkx.DiGraph", name: str | None = None) -> "Job":
        """Make a job of a graph. A node holds `Stage`'s arguments, and has an edge to each child."""
        if not graph.is_directed():
            raise InputError("a job's graph must be directed")
        index = {node: position for position, node in enumerate(graph)}
        stages, reader = [], AttributeReader("a job's graph")
        for node, attributes in graph.nodes(data=True):
            given: dict[str, Any] = {key: attributes[key] for key in Stage.ATTRIBUTES if key in attributes}
            reader.pass_over((key for key in attributes if key not in given), "in a node")
            given["parents"] = [index[parent] for parent in graph.predecessors(node)]
            with located(f"node {shown(node)}"):
                stages.append(Stage(given.pop("tasks", None), **given))
        reader.pass_over(
            (key for *_, attributes in graph.edges(data=True) for key in attributes), "in an edge"
        )
        others = {str(key): value for key, value in graph.graph.items() if key not in ("name", *JOB_TIMES)}
        name = name or graph.name or "job"
        values, faults = reader.read(f"job {shown(name)}", others.items(), "in the graph")
        job = cls(name, stages, **{key: graph.graph.get(key) for key in JOB_TIMES} | values)
        job.attribute_faults = faults
        reader.note()
        return job

    def to_graph(self) -> "networkx.DiGraph":
        """The graph that `from_graph` reads. Its nodes are the stages' indices."""
        import networkx  # A third of a second to import, and most runs never need it.

        times = {key: getattr(self, key) for key in JOB_TIMES}
        graph = networkx.DiGraph(name=self.name, **times, **self.job_attributes)
        for index, stage in enumerate(self.stages):
            graph.add_node(
                index, **{key: value for key, value in stage.attributes().items() if key != "parents"}
            )
        graph.add_edges_from(
            (parent, child) for child, stage in enumerate(self.stages) for parent in stage.parents
        )
        return graph

    def _topological_order(self) -> tuple[int, ...]:
        if all(parent < index for index, stage in enumerate(self.stages) for parent in stage.parents):
            return tuple(range(len(self.stages)))
        import networkx

        graph = self.to_graph()
        try:
            return tuple(networkx.topological_sort(graph))
        except networkx.NetworkXUnfeasible:
            cycle = [parent for parent, _ in networkx.find_cycle(graph)]
            raise InputError(f"stages {shown(cycle)} wait for each other in a cycle") from None


class Workload:
    """The jobs that may arrive. `origin` says where they came from, for headings."""

    CLUSTER_SETTINGS = ("rules", "reoffer", "exec_cap", "moving_delay", "warmup_delay", *CLASS_SETTINGS)

    def __init__(
        self,
        jobs: Sequence[Job],
        origin: str = "given jobs",
        cluster: Mapping[str, Any] | None = None,
        learn_obj: str | None = None,
    ) -> None:
        with located("cluster"):
            refuse_unknown(cluster or {}, self.CLUSTER_SETTINGS)
            checked = Cluster(**(cluster or {}))
        self.cluster: dict[str, Any] = {name: getattr(checked, name) for name in cluster or {}}
        """Settings of the cluster that the jobs were recorded on."""
        self.learn_obj = learn_obj
        """The built-in objective that a replay of its arrivals is judged by, unless another is asked for."""
        self.jobs = tuple(jobs)
        self.origin = origin
        if not all(isinstance(job, Job) for job in self.jobs):
            raise InputError("a workload's jobs must be Job objects")
        if not self.jobs:
            raise InputError("a workload needs at least one job")
        timed = [job.arrival_ms is not None for job in self.jobs]
        self.has_arrivals = all(timed)
        if any(timed) and not self.has_arrivals:
            raise InputError(
                f"job {shown(self.jobs[timed.index(False)].name)} has no arrival_ms, though others do"
            )
        self._index_by_name = {job.name: index for index, job in enumerate(self.jobs)}
        if len(self._index_by_name) < len(self.jobs):
            [(name, count)] = Counter(job.name for job in self.jobs).most_common(1)
            raise InputError(f"{count} jobs are named {shown(name)}; names must differ")

    def __repr__(self) -> str:
        names = first_few([shown(job.name) for job in self.jobs])
        sizes = f"jobs={len(self.jobs)}, mean_work_ms={self.mean_work_ms:.0f}"
        return f"<Workload of {self.origin}: {sizes}; {names}>"

    def index(self, name: str) -> int:
        """Find a job by any Unicode spelling of its name. Of jobs spelt two ways, the exact one wins."""
        if name in self._index_by_name:
            return self._index_by_name[name]
        alike = self._indices_by_spelling.get(one_spelling(name), []) if isinstance(name, str) else []
        if len(alike) > 1:
            spellings = " or ".join(ascii(self.jobs[index].name) for index in alike)
            raise InputError(f"the job {name!a} may be {spellings}; spell it as one of them")
        if not alike:
            known = f"the workload ({self.origin}) has jobs such as {shown(self.jobs[0].name)}"
            raise InputError(f"unknown job {shown(name)}; {known}")
        return alike[0]

    @cached_property
    def _indices_by_spelling(self) -> dict[str, list[int]]:
        indices = defaultdict(list)
        for index, job in enumerate(self.jobs):
            indices[one_spelling(job.name)].append(index)
        return dict(indices)

    @property
    def is_recorded(self) -> bool:
        """Whether it comes from a real system, whose time scale need not be TPC-H's."""
        return self.has_arrivals or bool(self.cluster)

    @cached_property
    def applications(self) -> tuple[RecordedApplication, ...]:
        """The Spark applications that the jobs ran in."""
        return tuple(dict.fromkeys(job.spark.application for job in self.jobs if job.spark))

    @property
    def allocation(self) -> dict[str, Any]:
        """The cluster settings for dynamic allocation that its first application shows."""
        if not self.applications:
            return {}
        first = self.applications[0]
        # exec_cap is the ceiling, so that a what-if can pass the recorded one.
        entries = [
            f"{name}={text}" for name, text in first.allocation_settings.items() if name != "maxExecutors"
        ]
        startup = {} if first.executor_startup_ms is None else {"executor_startup": first.executor_startup_ms}
        return {"allocation_settings": tuple(entries), "executor_slots": first.executor_slots, **startup}

    @property
    def attribute_faults(self) -> Faults:
        """The first malformed weight and deadline among its jobs."""
        return first_faults(job.attribute_faults for job in self.jobs)

    @cached_property
    def mean_work_ms(self) -> float:
        return sum(job.work_ms for job in self.jobs) / len(self.jobs)


def _optional_time(name: str, time_ms: int | None) -> int | None:
    return None if time_ms is None else whole_number(name, time_ms, 0, MAX_ARRIVAL_MS)


def _checked_name(name: str) -> str:
    if not isinstance(name, str) or not name.strip():
        raise InputError(f"a name must be text that is not blank, not {shown(name)}")
    if any("\ud800" <= character <= "\udfff" for character in name):
        raise InputError(f"the name {shown(name)} holds half of a Unicode surrogate pair")
    return name.strip()
