"""Schedulers of every kind behind one interface, by the names that `--test_schemes` takes."""

import dataclasses
import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol, TypeAlias

from decima.policy.actor import Actor
from decima.policy.checkpoint import find_checkpoint, load_checkpoint
from decima.policy.playing import run_policy
from decima.policy.weights import Policy
from decima.schedulers.parameters import given_parameters, names_to_tune, tunable_named, with_parameters
from decima.schedulers.python_scheme import PythonScheme, checked_scheduler, import_scheduler
from decima.schedulers.settings import LEARNED, SPARK_FAIR, SPARK_POOLS, SchemeOptions
from decima.schedulers.tuning import Tuner
from decima.support.files import shipped_folder
from spark_env.cluster.settings import Cluster
from spark_env.heuristics.heuristic import Heuristic
from spark_env.heuristics.registry import HEURISTICS
from spark_env.objectives.outcome import Outcome
from spark_env.objectives.registry import MEAN, check_job_attributes
from spark_env.scenario.scenario import Scenario
from spark_env.simulator.episode import Episode
from spark_env.simulator.spark.pools import AS_RECORDED, SchedulingMode, read_pool_file
from spark_env.simulator.stepping import run_heuristic, run_spark_mode
from spark_env.support.errors import InputError, shown
from spark_env.view.layout import Answer, ClusterView
from spark_env.view.python_scheduler import Scheduler
from spark_env.workload.recording import FAIR, FIFO

SchedulerLike: TypeAlias = str | Path | Scheduler | type[Scheduler]
"""A scheme's name, the path of a checkpoint or a run folder, or a scheduler of your own."""

_PRETRAINED, _PRETRAINED_FOR_CLASSES = "default", "multi_resource"
_SPARK_MODES = {
    "spark_fifo": (FIFO, HEURISTICS["spark_fifo"]),
    SPARK_FAIR: (
        FAIR,
        HEURISTICS["fair"]._replace(description="Spark's FAIR mode, with a pool for each query"),
    ),
    SPARK_POOLS: (AS_RECORDED, HEURISTICS["fair"]._replace(description="the recorded mode and pools")),
}


class Scheme(Protocol):
    def __call__(self, episode: Episode, *, record_spans: bool = False) -> Outcome: ...

    def decider(self, view: ClusterView, episode: Episode) -> Callable[[], Answer]:
        """Gives its answer to whatever offer the view shows, in an episode that someone else steps."""

    def provenance(self) -> dict[str, Any]:
        """What it is, for results.json."""


@dataclass(frozen=True)
class HeuristicScheme:
    name: str
    heuristic: Heuristic

    def __call__(self, episode: Episode, *, record_spans: bool = False) -> Outcome:
        return run_heuristic(episode, self.heuristic, record_spans=record_spans)

    def decider(self, view: ClusterView, episode: Episode) -> Callable[[], Answer]:
        return self.heuristic.decider(view, episode.action_seed())

    def provenance(self) -> dict[str, Any]:
        description, parameters = self.heuristic.description, self.heuristic.parameters._asdict()
        return {"kind": "heuristic", "name": self.name, "description": description, "parameters": parameters}


@dataclass(frozen=True)
class SparkScheme(HeuristicScheme):
    """One of Spark's own modes. Its heuristic stands in for it where only answers to offers can be given."""

    mode: SchedulingMode

    def __call__(self, episode: Episode, *, record_spans: bool = False) -> Outcome:
        if episode.cluster.has_spark_rules:
            return run_spark_mode(episode, self.mode, record_spans=record_spans)
        self.check_rules(episode.cluster)
        return super().__call__(episode, record_spans=record_spans)

    def check_rules(self, cluster: Cluster) -> None:
        if not cluster.has_spark_rules and self.name not in HEURISTICS:
            raise InputError("it needs --rules spark; the nearest scheme under decima's rules is fair")


@dataclass(frozen=True)
class PolicyScheme:
    name: str
    """A pretrained checkpoint's name, or else its path."""
    is_pretrained: bool
    policy: Policy
    group: str | None = None
    """The label of the runs that differ from this one only in their seeds."""

    @classmethod
    def load(cls, file_or_name: str | Path) -> "PolicyScheme":
        path = find_checkpoint(str(file_or_name))
        is_pretrained = path.parent == shipped_folder("pretrained")
        return cls(path.stem if is_pretrained else str(path), is_pretrained, load_checkpoint(path).policy)

    @property
    def absolute_name(self) -> str:
        """It finds this checkpoint from any working folder."""
        return self.name if self.is_pretrained else str(Path(self.name).absolute())

    def __call__(self, episode: Episode, *, record_spans: bool = False) -> Outcome:
        return run_policy(episode, self.policy, record_spans=record_spans)

    def decider(self, view: ClusterView, episode: Episode) -> Callable[[], Answer]:
        return Actor(self.policy).decider(view, episode.action_seed())

    def provenance(self) -> dict[str, Any]:
        fingerprint = hashlib.sha256(self.policy.weights.tobytes()).hexdigest()[:16]
        return {"kind": "checkpoint", "name": self.name, "fingerprint": fingerprint}


def fitted(options: SchemeOptions, scenario: Scenario) -> SchemeOptions:
    """Fill in the checkpoint and the parameters that the options leave to the cluster and to tuning."""
    if options.saved_model is None and len(scenario.cluster.classes) > 1:
        options = dataclasses.replace(options, saved_model=_PRETRAINED_FOR_CLASSES)
    check_job_attributes(options.learn_obj, scenario.job_attributes)
    # In ms, the mean's costs are whole numbers, so no rounding can break a tie.
    objective = None if options.learn_obj == MEAN else options.objective
    tuner, names = Tuner(scenario, options.tuning_jobs, objective), names_to_tune(options)
    options = dataclasses.replace(options, tune_srpt=False)
    for name in names:
        options = with_parameters(options, name, tuner.tuned(tunable_named(name) or HEURISTICS[name], name))
    return options


def with_classes_tuned(
    schemes: dict[str, Scheme], options: SchemeOptions, scenario: Scenario
) -> dict[str, Scheme]:
    """For classes that were given in Python, which have no name by which `fitted` could know them."""
    tuner = Tuner(scenario, options.tuning_jobs, options.objective)
    return schemes | {
        label: each.with_parameters(tuner.tuned(each, label))
        for label, each in schemes.items()
        if options.tune_srpt and isinstance(each, PythonScheme) and not each.values and each.is_tunable
    }


def load_scheme(scheduler: SchedulerLike, options: SchemeOptions) -> Scheme:
    if isinstance(scheduler, Path):
        return PolicyScheme.load(scheduler)
    if not isinstance(scheduler, str):
        return PythonScheme(checked_scheduler(scheduler, repr(scheduler)))
    if scheduler == LEARNED:
        return PolicyScheme.load(options.saved_model or _PRETRAINED)
    if ":" in scheduler:
        import_scheduler(scheduler)
        given = given_parameters(
            dataclasses.replace(options, test_schemes=(*options.test_schemes, scheduler)), scheduler
        )
        return PythonScheme(scheduler).with_parameters(given or ())
    if scheduler in _SPARK_MODES:
        mode, heuristic = _SPARK_MODES[scheduler]
        has_pool_file = scheduler == SPARK_POOLS and options.pool_file is not None
        pools = read_pool_file(str(options.pool_file)) if has_pool_file else None
        return SparkScheme(scheduler, heuristic, SchedulingMode(mode, pools))
    if scheduler in HEURISTICS:
        heuristic = HEURISTICS[scheduler]
        parameters = given_parameters(options, scheduler) or heuristic.parameters
        return HeuristicScheme(scheduler, heuristic.with_parameters(parameters))
    if Path(scheduler).exists():
        raise InputError(
            f"{scheduler}: give a checkpoint as label={scheduler} or, in Python, as a pathlib.Path"
        )
    known = ", ".join([*HEURISTICS | _SPARK_MODES, LEARNED])
    raise InputError(
        f"unknown scheme {shown(scheduler)}; the schemes are {known}, and module:Class for your own"
    )
