"""Opens the folders of runs from before some of today's settings existed."""

from typing import Any

from decima.policy.without_later_settings import with_implied_architecture
from spark_env.support.raw_settings import RawSettings


def with_implied_settings(stored: RawSettings) -> dict[str, Any]:
    """A config.json's settings that have a value, and how the run trained where it lacks a setting."""
    settings = {name: value for name, value in stored.items() if value is not None}
    implied = {
        "teacher": "just_in_time" if settings.get("stage_timing") else "srpt",
        "explore_chance": 1.0,
        "least_keep_chance": 1.0,
        "piece_decisions": 0,
        # These hold even if the run's log has since been imported again, with Spark's rules.
        "rules": "decima",
        "reoffer": False,
    }
    return with_implied_architecture(implied | settings)


def with_implied_progress(metadata: dict[str, Any]) -> dict[str, Any]:
    """A last.npz's progress. One that does not say has validated a p95 or a makespan episode by episode."""
    progress, learn_obj = metadata["progress"], metadata.get("settings", {}).get("learn_obj")
    is_comparable = learn_obj not in ("p95", "makespan") or not progress["validations"]
    return {"has_comparable_costs": is_comparable} | progress
