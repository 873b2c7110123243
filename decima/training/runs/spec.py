"""All that a training run is asked to do."""

from collections.abc import Callable
from typing import NamedTuple

from decima.policy.weights import Policy
from decima.training.algorithm.teachers import TunedTeacher
from decima.training.runs.settings import RunOptions
from decima.training.settings import TrainConfig
from decima.workers.settings import AgentOptions
from spark_env.workload.jobs import Workload


class RunSpec(NamedTuple):
    config: TrainConfig
    options: RunOptions
    agent_options: AgentOptions
    workload: Workload
    pretrained: Policy | None
    tune_teacher: Callable[[TrainConfig, Workload], TunedTeacher | None]
    """Tuning belongs to evaluation, which builds on training."""
