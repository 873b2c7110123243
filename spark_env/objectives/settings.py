"""The setting that names the objective."""

from dataclasses import dataclass

from spark_env.objectives.registry import MEAN, OBJECTIVES, objective_name
from spark_env.support.settings import Settings, setting


@dataclass(frozen=True)
class ObjectiveChoice(Settings):
    """Objective"""

    learn_obj: str = setting(
        MEAN, f"what to minimise: {', '.join(OBJECTIVES)}, or module:Class for your own", takes_class=True
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "learn_obj", objective_name(self.learn_obj))
