"""The settings that decide the network's shape."""

import operator
from dataclasses import dataclass

from spark_env.support.errors import InputError
from spark_env.support.settings import Reasons, Settings, setting

LANES = 16
"""The compiled actor computes this many outputs of a layer at once."""
CLASSES_BLOCK = "classes"
"""The block that `class_choice` adds."""
URGENCY_BLOCK = "urgency"
"""The block that is added for an objective which reads the jobs' attributes."""
BUILT_IN = "built_in"


@dataclass(frozen=True)
class Architecture(Settings):
    """Network"""

    width: int = setting(16, "size of every embedding; a multiple of 16", minimum=LANES, maximum=512)
    critic_width: int = setting(
        16, "size of the critic's layers; a multiple of 16", minimum=LANES, maximum=512
    )
    shortlist: int = setting(
        6,
        "candidates of each job that the policy weighs; at 0 it weighs all, and is slow on large jobs",
        minimum=0,
        maximum=1_000_000,
    )
    hold_back: bool = setting(True, "the policy may decline an offer")
    parallelism_control: bool = setting(True, "the policy chooses how many; at 0 it gives all that it can")
    class_choice: bool = setting(
        False, "the policy sees and chooses executor classes; at 0 it takes the best fit"
    )
    stage_timing: bool = setting(False, "adds to the base features when stages will be ready; for long tasks")
    feature_blocks: tuple[str, ...] = setting(
        ("relative", "start_up", "blocking"),
        "the blocks of features that the policy sees; the two flags above each add one",
    )
    network: str = setting(
        BUILT_IN, "module:Class of a Keras model of your own, which sees those features", takes_class=True
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        blocks = list(self.feature_blocks)
        if self.stage_timing and "base" in blocks:
            blocks.append("timing")
        if self.class_choice:
            blocks.append(CLASSES_BLOCK)
        object.__setattr__(self, "feature_blocks", tuple(dict.fromkeys(blocks)))
        if self.width % LANES or self.critic_width % LANES:
            raise InputError(f"widths must be multiples of {LANES}, not {self.width} and {self.critic_width}")

    @property
    def is_built_in(self) -> bool:
        return self.network == BUILT_IN

    @property
    def compiled_widths(self) -> tuple[int, int]:
        """The widths of the compiled actor and critic. For a user's network they only write the features."""
        return (self.width, self.critic_width) if self.is_built_in else (0, 0)

    def extends(self, other: "Architecture") -> bool:
        """Whether it is the same network, with at most another shortlist and more blocks of features."""
        shape = operator.attrgetter("width", "critic_width", "hold_back", "parallelism_control", "network")
        kept = len(other.feature_blocks) if self.is_built_in else None  # A user's layers cannot be widened.
        keeps_blocks = self.feature_blocks[:kept] == other.feature_blocks
        return shape(self) == shape(other) and keeps_blocks and self.class_choice >= other.class_choice

    def unused(self) -> Reasons:
        if not self.is_built_in:
            yield "the network has widths of its own", ("width", "critic_width")
        if not self.hold_back:
            yield "the policy may not hold back", ["teacher_holds_back"]
        if self.stage_timing and "timing" not in self.feature_blocks:
            yield "the relative features already say when stages will be ready", ["stage_timing"]


@dataclass(frozen=True)
class SavedModel(Settings):
    """Checkpoint"""

    saved_model: str | None = setting(
        None, "the policy's file, run folder or pretrained name; else default, multi_resource or job_shop"
    )
