"""The settings that decide a run's weights. This module stays light, so that `--help` is instant."""

import math
from dataclasses import asdict, dataclass
from typing import Any, NamedTuple

from decima.policy.settings import Architecture
from spark_env.cluster.settings import Cluster
from spark_env.objectives.objective import Objective
from spark_env.objectives.registry import OBJECTIVES, objective_class
from spark_env.objectives.settings import ObjectiveChoice
from spark_env.objectives.times import MeanCompletionTime
from spark_env.scenario.settings import ScenarioSpec, Variation
from spark_env.support.errors import InputError
from spark_env.support.settings import Reasons, Settings, borrowed, setting
from spark_env.workload.settings import JobSource

MEASURED = "measured"
"""The teacher that is picked afresh for each episode."""

FOR_EXPLORING_CHOICES = (
    *("critic_lr", "critic_width", "entropy_weight_init", "entropy_weight_min", "entropy_weight_decay"),
    *("lambda_horizon", "lambda_time", "discount_horizon", "discount_rate", "gamma", "diff_reward_enabled"),
    *("explore_chance", "least_keep_chance", "input_baseline"),
)


class Horizons(NamedTuple):
    """How far returns look ahead, in the workload's time unit."""

    discount_rate: float
    lambda_time: float
    completion_time: float


@dataclass(frozen=True)
class Recipe(ObjectiveChoice):
    """Learning (times are in the workload's time unit, about a second on TPC-H)"""

    age_penalty: float = setting(
        0.0, "a job's cost per unit of time grows by this per unit of age", minimum=0, maximum=1000
    )
    units: int = setting(8, "arrival sequences per update", minimum=1, maximum=100_000)
    rollouts: int = setting(
        3, "rollouts of each sequence, or pairs of them with weight_noise", minimum=2, maximum=1000
    )
    piece_jobs: int = setting(16, "train on pieces of the stream this long; 0 for all of it", minimum=0)
    piece_decisions: int = setting(
        2500, "halve a piece while dynamic_partition needs more decisions for it; 0 for no limit", minimum=0
    )
    warm_start_iterations: int = setting(80, "iterations that imitate a teacher before RL", minimum=0)
    warm_start_lr: float = setting(0.01, "learning rate of the warm start", minimum=0, maximum=10)
    teacher: str = setting(
        MEASURED,
        "the scheme, checkpoint or module:Class that the warm start imitates; measured is the best heuristic",
        takes_class=True,
    )
    teacher_holds_back: float = setting(0.02, "share of imitated choices that decline", minimum=0, maximum=1)
    weight_noise: float = setting(
        0.0,
        "above 0, RL explores with this much noise in the weights, and needs no critic",
        minimum=0,
        maximum=10,
    )
    lr: float = setting(0.004, "Adam's first learning rate in RL", minimum=0, maximum=10)
    critic_lr: float = setting(0.006, "the same for the critic; 0 trains without one", minimum=0, maximum=10)
    lr_decay_iterations: int = setting(350, "RL iterations over which both rates fall", minimum=0)
    lr_final_share: float = setting(0.05, "the share of each rate that is then left", minimum=0, maximum=1)
    weight_averaging: float = setting(
        0.98, "decay of the average of weights that is saved", minimum=0, maximum=0.9999
    )
    entropy_weight_init: float = setting(0.005, "first weight of the entropy bonus", minimum=0, maximum=1000)
    entropy_weight_min: float = setting(0.001, "its last weight", minimum=0, maximum=1000)
    entropy_weight_decay: float = setting(1e-5, "what it falls by each iteration", minimum=0)
    lambda_horizon: float = setting(
        0.2, "completion times over which returns give way to the critic", minimum=1e-6, maximum=1e6
    )
    discount_horizon: float = setting(
        4.0,
        "completion times over which the future is discounted by a factor of e",
        minimum=1e-6,
        maximum=1e6,
    )
    lambda_time: float | None = setting(None, "a fixed time in place of lambda_horizon", minimum=0.001)
    discount_rate: float | None = setting(
        None, "a fixed discount per unit of time in place of discount_horizon", minimum=0, maximum=1000
    )
    explore_chance: float = setting(
        0.35, "chance that a decision explores and is trained on", minimum=0.001, maximum=1
    )
    least_keep_chance: float = setting(
        0.2,
        "chance that a choice the policy was sure of is trained on; 1 keeps all",
        minimum=0.001,
        maximum=1,
    )
    input_baseline: bool = setting(True, "compare each rollout with the others at the same moment")
    graph_embedding: bool = setting(True, "at 0, nothing passes along edges or up to jobs and the cluster")
    mix_workload: str | None = setting(None, "a second workload file, for mix entries that ask for it")
    gamma: float = setting(1.0, "further discount per decision", minimum=0, maximum=1)
    diff_reward_enabled: bool = setting(False, "subtract the long-run average from rewards")
    reset_prob: float = setting(0.0, "chance per ms that a training episode ends", minimum=0, maximum=1)
    reset_prob_min: float = setting(0.0, "its last value", minimum=0, maximum=1)
    reset_prob_decay: float = setting(0.0, "what it falls by each iteration", minimum=0)

    def __post_init__(self) -> None:
        super().__post_init__()
        if objective_class(self.learn_obj).needs_whole_episodes and (
            self.diff_reward_enabled or self.reset_prob
        ):
            raise InputError(
                f"learn_obj {self.learn_obj} needs diff_reward_enabled 0 and reset_prob 0: "
                "with either, good and bad schedules get the same return"
            )

    @property
    def has_critic(self) -> bool:
        return self.critic_lr > 0 and not self.weight_noise

    @property
    def is_differential(self) -> bool:
        """Whether rewards are differential. A critic whose horizon follows the episode cannot learn those."""
        return self.diff_reward_enabled and (self.discount_rate is not None or not self.has_critic)

    def objective(self, time_unit_ms: float) -> Objective:
        return objective_class(self.learn_obj)(time_unit_ms, self.age_penalty)

    def horizons(self, completion_time: float) -> Horizons:
        """The horizons for an episode whose jobs take about this many time units."""
        discount_rate = 1 / (self.discount_horizon * completion_time)
        lambda_time = self.lambda_time or self.lambda_horizon * completion_time
        return Horizons(
            discount_rate if self.discount_rate is None else self.discount_rate,
            lambda_time if self.has_critic else math.inf,
            completion_time,
        )

    def rl_iterations(self, iterations: int) -> int:
        """How many of a run's first iterations are RL. Negative during the warm start."""
        return iterations - self.warm_start_iterations

    def rl_done(self, iterations: int) -> int:
        return max(0, self.rl_iterations(iterations))

    def unused(self) -> Reasons:
        if self.warm_start_iterations == 0:
            yield "there is no warm start", ("warm_start_lr", "teacher", "teacher_holds_back")
        if self.piece_jobs == 0:
            yield "it trains on whole episodes", ["piece_decisions"]
        if self.weight_noise:
            yield "--weight_noise is above 0", FOR_EXPLORING_CHOICES
        elif not self.has_critic:
            yield "there is no critic", ("lambda_time", "lambda_horizon", "critic_width")
        if self.lambda_time is not None:
            yield "--lambda_time takes its place", ["lambda_horizon"]
        if self.discount_rate is not None:
            yield "--discount_rate takes its place", ["discount_horizon"]
        if self.diff_reward_enabled and not self.is_differential:
            yield "the critic takes its place, unless --discount_rate is given", ["diff_reward_enabled"]
        if self.lr_decay_iterations == 0:
            yield "the learning rate does not fall", ["lr_final_share"]
        if self.reset_prob == 0:
            yield "--reset_prob is 0", ("reset_prob_min", "reset_prob_decay")
        if self.learn_obj in OBJECTIVES and not isinstance(self.objective(1.0), MeanCompletionTime):
            yield f"the objective is {self.learn_obj}", ["age_penalty"]


@dataclass(frozen=True)
class Checks(Settings):
    """Validation and convergence"""

    validation_interval: int = setting(50, "RL iterations between validations", minimum=1)
    validation_jobs: int = setting(3000, "jobs in the validation episodes", minimum=1, maximum=10_000_000)
    convergence_window: int = setting(
        200, "RL iterations over which reward and entropy must be flat", minimum=4
    )
    convergence_sigmas: float = setting(0.5, "drift that counts as flat, in standard deviations", minimum=0)


@dataclass(frozen=True)
class MixEntry(Variation):
    """One kind of training episode. Each list is drawn from evenly; an empty one leaves the flag's value."""

    weight: float = setting(1.0, "how often it is drawn", minimum=1e-6, maximum=1e6)
    generator_seed: tuple[int, ...] = borrowed(
        JobSource, "generator_seed", (), "synthetic jobs in place of the run's own"
    )
    generator_seeds: int = setting(0, "as a generator_seed of 1 to this number", minimum=0, maximum=10_000)
    uses_mix_workload: bool = setting(False, "the jobs of mix_workload in place of the run's own")
    family: tuple[str, ...] = borrowed(
        JobSource, "family", (), "families, each with every generator_seed and its own cluster"
    )
    rules: tuple[str, ...] = borrowed(Cluster, "rules", (), "for generated jobs")

    def __post_init__(self) -> None:
        super().__post_init__()
        if (self.family or self.rules) and not self.seeds:
            raise InputError("a mix entry with family or rules needs a generator_seed")
        if self.family and not self.load and self.num_stream_dags != (0,):
            raise InputError(
                "a mix entry with family needs a load, as each family has a time scale of its own"
            )

    @property
    def seeds(self) -> tuple[int, ...]:
        return (*self.generator_seed, *range(1, self.generator_seeds + 1))


@dataclass(frozen=True)
class TrainConfig:
    """Everything that decides the weights."""

    scenario: ScenarioSpec
    architecture: Architecture
    recipe: Recipe
    checks: Checks
    mix: tuple[MixEntry, ...] = ()

    def __post_init__(self) -> None:
        if not (self.architecture.is_built_in or self.recipe.graph_embedding):
            raise InputError(
                "graph_embedding 0 is for the built-in network; yours can leave out the edges itself"
            )

    def as_recorded(self) -> dict[str, Any]:
        """Every setting by name, for the run's files."""
        learning = vars(self.architecture) | vars(self.recipe) | vars(self.checks)
        return self.scenario.as_recorded() | learning | {"mix": list(map(asdict, self.mix))}
