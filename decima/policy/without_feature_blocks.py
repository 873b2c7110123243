"""Opens the checkpoints and runs of release 0.1, whose settings list no feature blocks."""

from collections.abc import Mapping
from typing import Any


def with_implied_blocks(settings: Mapping[str, Any]) -> dict[str, Any]:
    """The stored settings, with `base` as their block if they list none.

    `Architecture` then adds the blocks that their `stage_timing` and `class_choice` stand for.
    """
    return {"feature_blocks": ("base",), **settings}
