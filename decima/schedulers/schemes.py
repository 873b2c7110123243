"""Schedulers of every kind behind one interface, by the names that `--test_schemes` takes."""

import hashlib
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NoReturn, Protocol, Self, TypeAlias

from decima.policy.checkpoint import find_checkpoint, is_pretrained
from decima.policy.networks import actor_of, run_episodes
from decima.policy.own_network.loading import runnable_policy
from decima.policy.settings import URGENCY_BLOCK
from decima.policy.weights import Policy
from decima.schedulers.labels import HEURISTIC_NAMES
from decima.schedulers.learning_srpt.scheme import LearningSrpt
from decima.schedulers.lookahead.budget import LookaheadParameters
from decima.schedulers.lookahead.search import Lookahead
from decima.schedulers.parameters import named_parameters
from decima.schedulers.python_scheme import PythonScheme, checked_scheduler, import_scheduler
from decima.schedulers.settings import (
    LEARNED,
    LEARNING_SRPT,
    LOOKAHEAD,
    SPARK_FAIR,
    SPARK_POOLS,
    TUNED_HEURISTIC,
    WITH_POLICY,
    SchemeOptions,
)
from spark_env.cluster.settings import Cluster
from spark_env.heuristics.heuristic import Evolution, GridSearch, Heuristic, Parameters, Range
from spark_env.heuristics.registry import HEURISTICS
from spark_env.heuristics.srpt import SRPT, under_rules
from spark_env.objectives.objective import Objective
from spark_env.objectives.outcome import Outcome
from spark_env.simulator.episode import Episode
from spark_env.simulator.spark.pools import AS_RECORDED, SchedulingMode, read_pool_file
from spark_env.simulator.state import AnySimulation
from spark_env.simulator.stepping import run_decider, run_heuristic, run_spark_mode
from spark_env.support.errors import InputError, shown
from spark_env.view.layout import Answer, read_only
from spark_env.view.python_scheduler import Scheduler
from spark_env.workload.job_attributes import STATED_ATTRIBUTES
from spark_env.workload.recording import FAIR, FIFO

SchedulerLike: TypeAlias = str | Path | Scheduler | type[Scheduler]
"""A scheme's name, the path of a checkpoint or a run folder, or a scheduler of your own."""

_PRETRAINED = "default"
_SPARK_MODES = {
    "spark_fifo": (FIFO, HEURISTICS["spark_fifo"]),
    SPARK_FAIR: (
        FAIR,
        HEURISTICS["fair"]._replace(description="Spark's FAIR mode, with a pool for each query"),
    ),
    SPARK_POOLS: (AS_RECORDED, HEURISTICS["fair"]._replace(description="the recorded mode and pools")),
}


class Scheme(Protocol):
    """A scheduler that is ready to run. Calling it plays a whole episode."""

    def __call__(self, episode: Episode, *, record_spans: bool = False) -> Outcome: ...

    def decider(self, sim: AnySimulation, episode: Episode) -> Callable[[], Answer]:
        """A function that answers whatever offer is open, in a simulation that someone else steps."""

    def provenance(self) -> dict[str, Any]:
        """What it is, for results.json."""

    @property
    def attributes_read(self) -> Collection[str]:
        """Which of a job's weight and deadline it may read."""

    @property
    def is_random(self) -> bool:
        """Whether identical episodes may end differently."""


@dataclass(frozen=True)
class HeuristicScheme:
    """A compiled heuristic, under its name in the registry."""

    name: str
    heuristic: Heuristic
    chosen: frozenset[str] = field(default=frozenset(), kw_only=True)
    """The parameters that the user or tuning has set. The others have their defaults."""

    def __call__(self, episode: Episode, *, record_spans: bool = False) -> Outcome:
        return run_heuristic(episode, self.under(episode.cluster.rules).heuristic, record_spans=record_spans)

    def decider(self, sim: AnySimulation, episode: Episode) -> Callable[[], Answer]:
        return self.under(episode.cluster.rules).heuristic.decider(
            read_only(sim.visible), episode.action_seed()
        )

    def provenance(self) -> dict[str, Any]:
        description, parameters = self.heuristic.description, self.parameters._asdict()
        return {"kind": "heuristic", "name": self.name, "description": description, "parameters": parameters}

    def under(self, rules: str) -> Self:
        """The scheme as it runs under these rules. Under Spark's, it has caps only if they were chosen."""
        if "log_cap" in self.chosen:
            return self
        return replace(self, heuristic=under_rules(self.heuristic, rules))

    @property
    def attributes_read(self) -> Collection[str]:
        return self.heuristic.attributes_read

    @property
    def is_random(self) -> bool:
        return self.heuristic.is_random

    @property
    def parameters(self) -> Parameters:
        return self.heuristic.parameters

    @property
    def ranges(self) -> dict[str, Range]:
        return self.heuristic.ranges

    @property
    def tuning(self) -> Evolution | GridSearch | None:
        return self.heuristic.tuning

    @property
    def is_left_to_tune(self) -> bool:
        return self.heuristic.is_tunable and not self.chosen

    def with_parameters(self, values: Sequence[float]) -> Self:
        return replace(self, heuristic=self.heuristic.with_parameters(values), chosen=frozenset(self.ranges))


Tunable: TypeAlias = HeuristicScheme | PythonScheme
"""The kinds of scheme that can have parameters."""


class UnchosenHeuristic(HeuristicScheme):
    """Holds the place of the strongest heuristic, until there is a scenario to choose it for."""

    def under(self, rules: str) -> NoReturn:
        raise InputError(
            f"{self.name} has no jobs to be tuned for here; name the heuristic and the parameters "
            "that evaluate prints for it"
        )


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
    """A learned policy, which does not explore."""

    name: str
    """A pretrained checkpoint's name, or else its path."""
    is_pretrained: bool
    policy: Policy
    group: str | None = None
    """The label of the runs that differ from this one only in their seeds."""

    is_random = False

    @classmethod
    def load(cls, file_or_name: str | Path, networks: Collection[str] = ()) -> "PolicyScheme":
        """Load a checkpoint of the built-in network, or of one of these."""
        path = find_checkpoint(str(file_or_name))
        is_shipped, policy = is_pretrained(path), runnable_policy(path, networks)
        return cls(path.stem if is_shipped else str(path), is_shipped, policy)

    @property
    def attributes_read(self) -> Collection[str]:
        return STATED_ATTRIBUTES if URGENCY_BLOCK in self.policy.architecture.feature_blocks else ()

    @property
    def absolute_name(self) -> str:
        """A name that finds this checkpoint from any working folder."""
        return self.name if self.is_pretrained else str(Path(self.name).absolute())

    def __call__(self, episode: Episode, *, record_spans: bool = False) -> Outcome:
        return run_episodes([episode], self.policy, with_spans=int(record_spans))[0]

    def decider(self, sim: AnySimulation, episode: Episode) -> Callable[[], Answer]:
        return actor_of(self.policy).decider(read_only(sim.visible), episode.action_seed())

    def provenance(self) -> dict[str, Any]:
        facts = {"kind": "checkpoint", "name": self.name, "fingerprint": weights_fingerprint(self.policy)}
        return (
            facts
            if self.policy.architecture.is_built_in
            else facts | {"network": self.policy.architecture.network}
        )


@dataclass(frozen=True, kw_only=True)
class LookaheadScheme(PolicyScheme):
    """A search that starts from a policy and from heuristics, and plays their answers out."""

    objective: Objective
    parameters: LookaheadParameters

    def __call__(self, episode: Episode, *, record_spans: bool = False) -> Outcome:
        return run_decider(episode, self.decider, record_spans=record_spans)

    def decider(self, sim: AnySimulation, episode: Episode) -> Lookahead:
        return Lookahead(sim, episode, self.policy, self.objective, self.parameters.budget)

    def provenance(self) -> dict[str, Any]:
        return super().provenance() | {"kind": LOOKAHEAD, "parameters": self.parameters._asdict()}


def load_scheme(scheduler: SchedulerLike, options: SchemeOptions) -> Scheme:
    """The scheme, with the checkpoint or the parameters that the options give it. Nothing is tuned here."""
    if isinstance(scheduler, Path):
        return PolicyScheme.load(scheduler, options.network)
    if not isinstance(scheduler, str):
        return PythonScheme(checked_scheduler(scheduler, repr(scheduler)))
    if scheduler == LEARNED:
        return PolicyScheme.load(options.saved_model or _PRETRAINED, options.network)
    if scheduler == LOOKAHEAD:
        parameters = LookaheadParameters(**named_parameters(options).get(LOOKAHEAD, {}))
        learned = PolicyScheme.load(options.saved_model or _PRETRAINED)
        return LookaheadScheme(**vars(learned), objective=options.objective, parameters=parameters)
    if ":" in scheduler:
        import_scheduler(scheduler)
        listed = replace(options, test_schemes=(*options.test_schemes, scheduler))
        scheme, given = PythonScheme(scheduler), named_parameters(listed).get(scheduler)
        return scheme.with_parameters(scheme.parameters._replace(**given)) if given else scheme
    if scheduler == LEARNING_SRPT:
        return LearningSrpt()
    if scheduler == TUNED_HEURISTIC:
        return UnchosenHeuristic(scheduler, SRPT)
    if scheduler in _SPARK_MODES:
        mode, heuristic = _SPARK_MODES[scheduler]
        has_pool_file = scheduler == SPARK_POOLS and options.pool_file is not None
        pools = read_pool_file(str(options.pool_file)) if has_pool_file else None
        return SparkScheme(scheduler, heuristic, SchedulingMode(mode, pools))
    if scheduler in HEURISTICS:
        heuristic, given = HEURISTICS[scheduler], named_parameters(options).get(scheduler, {})
        heuristic = heuristic.with_parameters(heuristic.parameters._replace(**given))
        return HeuristicScheme(scheduler, heuristic, chosen=frozenset(given))
    if Path(scheduler).exists():
        raise InputError(
            f"{scheduler}: give a checkpoint as label={scheduler} or, in Python, as a pathlib.Path"
        )
    known = ", ".join([*HEURISTIC_NAMES, *WITH_POLICY])
    raise InputError(
        f"unknown scheme {shown(scheduler)}; the schemes are {known}, and module:Class for your own"
    )


def weights_fingerprint(policy: Policy) -> str:
    return hashlib.sha256(policy.weights.tobytes()).hexdigest()[:16]
