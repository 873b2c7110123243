"""Says how to fine-tune `learn` for a setting in which it does not lead."""

from dataclasses import replace

from decima.evaluation.evaluating import Evaluation
from decima.schedulers.settings import LEARNED, TuneOptions
from decima.support.flag_text import as_flags, as_words, scenario_flags
from spark_env.scenario.episodes import traffic_like
from spark_env.scenario.scenario import Scenario

_SECONDS = 120


def needs_fine_tuning(evaluation: Evaluation) -> bool:
    """Whether the table has `learn` as one checkpoint, with no established lead over the best heuristic."""
    figures, kinds = evaluation.figures, evaluation.provenance.schedulers
    heuristics = [figures[label] for label in kinds if kinds[label]["kind"] == "heuristic"]
    if not heuristics or kinds.get(LEARNED, {}).get("kind") != "checkpoint":
        return False
    best = min(heuristics, key=lambda row: row.cost or 0.0)
    return not (best.behind_best and (figures[LEARNED].cost or 0.0) < (best.cost or 0.0))


def fine_tuning_flags(evaluation: Evaluation, scenario: Scenario) -> list[str]:
    """The flags of `train` for this setting. Replayed arrivals become drawn ones like them."""
    spec, learned = scenario.spec, evaluation.provenance.schedulers[LEARNED]
    if spec.replays_recording or spec.replay.arrivals is not None:
        spec = replace(
            spec, traffic=traffic_like(list(evaluation.comparison.arrivals.values()), spec.traffic)
        )
    return [
        f"--saved_model {as_words(learned['name'])}",
        *([f"--network {network}"] if (network := learned.get("network")) else []),
        *as_flags(TuneOptions(learn_obj=evaluation.objective)),
        *scenario_flags(spec, scenario.workload),
        f"--time_budget {_SECONDS}",
    ]
