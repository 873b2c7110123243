"""The comparison that ends a training run, and its advice on which scheduler to use."""

import math
from collections.abc import Mapping

from decima.evaluation.compare import compare
from decima.evaluation.headings import how_to_run
from decima.evaluation.lineup import load_schemes
from decima.evaluation.statistics import Figures, figures_by_scheme
from decima.evaluation.tables import comparison_table
from decima.schedulers.schemes import PolicyScheme, Scheme
from decima.schedulers.settings import LEARNED, TUNED_HEURISTIC, SchemeOptions, untuned_schemes
from decima.schedulers.strongest import strongest_heuristic
from decima.training.settings import Recipe
from spark_env.objectives.objective import relative_cost
from spark_env.objectives.outcome import Outcome
from spark_env.scenario.scenario import Scenario

START = "start"
_JOBS = 2000
_FEWEST_EPISODES, _MOST_EPISODES = 6, 100
"""With fewer, an interval is so wide that no lead could be established."""


def closing_episodes(scenario: Scenario) -> int:
    return min(_MOST_EPISODES, max(_FEWEST_EPISODES, math.ceil(_JOBS / scenario.traffic.jobs)))


class ClosingComparison:
    """A trained policy beside the heuristics. Rows are added in turn, for a run that is short of time."""

    def __init__(self, scenario: Scenario, recipe: Recipe) -> None:
        scenario.check_figures()
        self._scenario, self._options = scenario, SchemeOptions(learn_obj=recipe.learn_obj)
        # An age penalty is for each time unit of the workload, and the table shows the figure without it.
        has_penalty = recipe.age_penalty != 0
        self._objective = recipe.objective(scenario.catalogue.time_unit_ms if has_penalty else 1000.0)
        self.arrivals = scenario.arrivals(closing_episodes(scenario))
        self.outcomes: dict[str, list[Outcome]] = {}
        self._descriptions = {START: "the checkpoint that this run started from"}

    def add_policy_and_untuned(self, checkpoint: str, network: str, start: PolicyScheme | None) -> None:
        names = (*untuned_schemes(self._scenario.cluster, self._objective), LEARNED)
        schemes = load_schemes(SchemeOptions(test_schemes=names, saved_model=checkpoint, network=(network,)))
        self._add(schemes | ({START: start} if start else {}))

    def add_strongest_tuned(self) -> None:
        strongest = strongest_heuristic(self._scenario, self._objective)
        self._add({TUNED_HEURISTIC: strongest})
        self._descriptions[TUNED_HEURISTIC] = f"{TUNED_HEURISTIC} ({how_to_run(strongest)})"

    def _add(self, schemes: Mapping[str, Scheme]) -> None:
        with_times_alone = self._objective.reads_job_attributes
        self.outcomes |= compare(
            self._scenario, self.arrivals, schemes, with_times_alone=with_times_alone
        ).outcomes

    def table(self) -> str:
        figures = figures_by_scheme(self.outcomes, self._scenario.cluster.exec_cap, self._options.objective)
        return comparison_table(figures, len(self.outcomes[LEARNED]), self._options.learn_obj, verdict=())

    def advice(self) -> str:
        figures = figures_by_scheme(self.outcomes, self._scenario.cluster.exec_cap, self._objective)
        return advice(figures, self._descriptions)


def advice(figures: Mapping[str, Figures], descriptions: Mapping[str, str]) -> str:
    """Which scheduler to use. A new policy is advised only if its lead is established."""
    costs = {name: row.cost or 0.0 for name, row in figures.items()}
    rival = min((name for name in costs if name != LEARNED), key=costs.__getitem__)
    share, named = abs(relative_cost(costs[LEARNED], costs[rival]) - 1), descriptions.get(rival, rival)
    if figures[rival].behind_best:
        return f"Use {LEARNED}: its cost is {share:.1%} below that of the next best, which is {named}."
    if figures[LEARNED].behind_best:
        return f"Use {named}: {LEARNED}'s cost is {f'{share:.1%} higher' if costs[rival] else 'higher'}."
    return f"Use {named}: {LEARNED} has no established lead over it."
