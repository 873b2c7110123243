"""Opens the checkpoints and runs from before networks had feature blocks or a shortlist."""

from collections.abc import Mapping
from typing import Any


def with_implied_architecture(settings: Mapping[str, Any]) -> dict[str, Any]:
    """The stored settings, and how the network worked where they lack one.

    `Architecture` then adds the blocks that their `stage_timing` and `class_choice` stand for.
    """
    return {"feature_blocks": ("base",), "shortlist": 0, **settings}
