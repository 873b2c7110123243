"""A result folder's results.json: each scheme's figures, and what the other files must hold."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from decima.evaluation.series import AXES, LOAD, Axis, Series
from decima.evaluation.statistics import Figures, TimeFigures, baseline_among
from decima.support.files import write_json
from spark_env.cluster.settings import ExecutorClass
from spark_env.objectives.registry import MEAN
from spark_env.scenario.settings import Pace
from spark_env.support.errors import InputError, located, shown
from spark_env.support.limits import MAX_EVALUATION_JOBS, MAX_EXECUTORS
from spark_env.support.settings import is_number, whole_number
from spark_env.support.text_files import check_format, read_json
from spark_env.workload.jobs import Job, Stage

FORMAT = 2
RESULTS = "results.json"
_LONGEST_S = 2**63 / 1000


class Provenance(NamedTuple):
    """What really ran. It is written for people, and never read back."""

    settings: dict[str, Any]
    workload: dict[str, Any]
    schedulers: dict[str, dict[str, Any]]
    """Each scheme's parameters or checkpoint, by its label."""


class Summary(NamedTuple):
    """What results.json says of one evaluation."""

    figures: dict[str, Figures]
    episodes: int
    executors: int
    classes: tuple[ExecutorClass, ...]
    pictured_job: Job | None
    fingerprints: dict[str, str]
    """A hash of the numbers in each other file, by its name. Old folders have none."""
    objective: str = MEAN
    seeds: Mapping[str, dict[str, Figures]] = {}
    """For each scheme that is a group of runs, the figures of each of them."""

    @property
    def runs(self) -> dict[str, Figures]:
        """What the other files have rows for: each seed of a group, and each other scheme."""
        return {
            run: figures
            for row, row_figures in self.figures.items()
            for run, figures in self.seeds.get(row, {row: row_figures}).items()
        }


def write_summary(folder: Path, summary: Summary, offered_load: float | None, provenance: Provenance) -> None:
    document = {
        "format": FORMAT,
        "objective": summary.objective,
        "schemes": _as_entries(summary.figures),
        "seeds": {label: _as_entries(runs) for label, runs in summary.seeds.items()},
        "baseline": baseline_among(list(summary.figures)),
        "episodes": summary.episodes,
        "executors": summary.executors,
        "classes": [exec_class._asdict() for exec_class in summary.classes],
        "offered_load": offered_load,
        **provenance._asdict(),
        "pictured_job": summary.pictured_job and _outline(summary.pictured_job),
        "fingerprints": summary.fingerprints,
    }
    write_json(folder / RESULTS, document)


def write_series(folder: Path, series: Series, first_value: float, provenance: Provenance) -> None:
    document = {
        "format": FORMAT,
        "objective": series.objective,
        series.axis.column: first_value,
        "schemes": _as_entries(series.figures[first_value]),
        series.axis.key: {value: _as_entries(figures) for value, figures in series.figures.items()},
        "workload": provenance.workload,
        "fingerprints": {},
    }
    write_json(folder / RESULTS, document)


def _as_entries(figures: Mapping[str, Figures]) -> dict[str, Any]:
    return {scheme: row._asdict() for scheme, row in figures.items()}


def _outline(job: Job) -> dict[str, Any]:
    stages = [
        {"name": stage.name, "parents": stage.parents, "tasks": stage.tasks, "task_ms": stage.nominal_task_ms}
        for stage in job.stages
    ]
    return {"name": job.name, "stages": stages, "task_slots": job.task_slots}


def read_results_file(folder: Path) -> Summary | Series:
    with located(folder / RESULTS):
        check_format(document := read_json(folder / RESULTS), FORMAT)
        try:
            axis = next((axis for axis in AXES if axis.key in document), None)
            return _summary(document) if axis is None else _series(document, axis)
        except (AttributeError, KeyError, TypeError, ValueError) as error:
            cause = error if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
            raise InputError(f"not a Decima result ({cause})") from None


def _summary(document: dict[str, Any]) -> Summary:
    job = None
    if (outline := document["pictured_job"]) is not None:
        job = Job(outline["name"], [Stage(**stage) for stage in outline["stages"]])
        slots = zip(job.stages, outline.get("task_slots", job.task_slots), strict=True)
        job.task_slots = tuple(whole_number("task_slots", count, 1, MAX_EXECUTORS) for _, count in slots)
    return Summary(
        _figures(document["schemes"]),
        whole_number("episodes", document["episodes"], 1, MAX_EVALUATION_JOBS),
        whole_number("executors", document["executors"], 1, MAX_EXECUTORS),
        tuple(map(_executor_class, document["classes"])),
        job,
        dict(document.get("fingerprints", {})),
        _objective(document),
        {label: _figures(runs) for label, runs in document.get("seeds", {}).items()},
    )


def _series(document: dict[str, Any], axis: Axis) -> Series:
    by_value = {_value_on_axis(text, axis): _figures(schemes) for text, schemes in document[axis.key].items()}
    schemes = _figures(document["schemes"]).keys()
    if not by_value or any(figures.keys() != schemes for figures in by_value.values()):
        raise InputError(f'"{axis.key}" must give every scheme at each of its values')
    return Series(axis, by_value, _objective(document))


def _value_on_axis(text: str, axis: Axis) -> float:
    if axis is LOAD:
        return Pace(float(text)).load or 0.0
    return whole_number("a size", int(text), 1, MAX_EXECUTORS)


def _objective(document: dict[str, Any]) -> str:
    if not isinstance(name := document.get("objective", MEAN), str):
        raise InputError(f"objective is {shown(name)}")
    return name


def _figures(entries: dict[str, Any]) -> dict[str, Figures]:
    figures = {
        scheme: Figures(**{name: value for name, value in entry.items() if name in Figures._fields})
        for scheme, entry in entries.items()
    }
    if not figures:
        raise InputError("it has no schemes")
    for scheme, row in figures.items():
        for name in TimeFigures._fields:
            if not (is_number(value := getattr(row, name)) and 0 <= value <= _LONGEST_S):
                raise InputError(f"{name} of {shown(scheme)} is {shown(value)}")
        for name in Figures._fields[len(TimeFigures._fields) :]:
            if not ((value := getattr(row, name)) is None or isinstance(value, bool) or is_number(value)):
                raise InputError(f"{name} of {shown(scheme)} is {shown(value)}")
    return figures


def _executor_class(entry: dict[str, Any]) -> ExecutorClass:
    executors, cpu, memory = ExecutorClass(**entry)
    if not (is_number(cpu) and is_number(memory)):
        raise InputError(f"a class is {shown(entry)}")
    return ExecutorClass(whole_number("a class's executors", executors, 0, MAX_EXECUTORS), cpu, memory)
