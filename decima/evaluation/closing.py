"""The comparison that ends a training run, and its advice on which scheduler to use."""

import math
from collections.abc import Mapping, Sequence

from decima.evaluation.compare import compare
from decima.evaluation.intervals import paired_difference
from decima.evaluation.lineup import load_schemes
from decima.evaluation.statistics import figures_by_scheme, scores_of
from decima.evaluation.tables import comparison_table
from decima.schedulers.parameters import with_parameters
from decima.schedulers.schemes import HeuristicScheme, PolicyScheme, Scheme
from decima.schedulers.settings import LEARNED, SchemeOptions, default_schemes
from decima.schedulers.tuning import Tuner, affordable_jobs
from decima.support.flag_text import as_flags
from decima.training.settings import Recipe
from spark_env.objectives.objective import Objective, relative_cost
from spark_env.objectives.outcome import Outcome
from spark_env.scenario.scenario import Scenario

START = "start"
_JOBS, _TUNING_JOBS = 2000, 300
_FEWEST_EPISODES, _MOST_EPISODES = 6, 100
"""With fewer, an interval is so wide that no lead could be established."""


def closing_episodes(scenario: Scenario) -> int:
    return min(_MOST_EPISODES, max(_FEWEST_EPISODES, math.ceil(_JOBS / scenario.traffic.jobs)))


def strongest_tuned(scenario: Scenario, objective: Objective) -> HeuristicScheme:
    jobs = affordable_jobs(scenario.workload, _TUNING_JOBS)
    return HeuristicScheme(*Tuner(scenario, jobs, objective).strongest())


class ClosingComparison:
    """Rows are added in turn, so that a run that is short of time can show those that it has."""

    def __init__(self, scenario: Scenario, recipe: Recipe) -> None:
        self._scenario, self._options = scenario, SchemeOptions(learn_obj=recipe.learn_obj)
        # An age penalty is for each time unit of the workload, and the table shows the figure without it.
        self._objective = recipe.objective(scenario.catalogue.time_unit_ms)
        self.arrivals = scenario.arrivals(closing_episodes(scenario))
        self.outcomes: dict[str, list[Outcome]] = {}
        self._flags: dict[str, list[str]] = {}

    def add_policy_and_untuned(self, checkpoint: str, start: PolicyScheme | None) -> None:
        names = default_schemes(self._scenario.cluster, self._objective)
        schemes = load_schemes(SchemeOptions(test_schemes=names, saved_model=checkpoint))
        self._add(schemes | ({START: start} if start else {}))

    def add_strongest_tuned(self) -> None:
        tuned = strongest_tuned(self._scenario, self._objective)
        self._add({(label := f"{tuned.name}, tuned"): tuned})
        options = SchemeOptions(test_schemes=(tuned.name,))
        self._flags[label] = as_flags(with_parameters(options, tuned.name, tuned.heuristic.parameters))

    def _add(self, schemes: Mapping[str, Scheme]) -> None:
        with_times_alone = self._objective.reads_job_attributes
        self.outcomes |= compare(
            self._scenario, self.arrivals, schemes, with_times_alone=with_times_alone
        ).outcomes

    def table(self) -> str:
        figures = figures_by_scheme(self.outcomes, self._scenario.cluster.exec_cap, self._options.objective)
        return comparison_table(figures, len(self.arrivals), self._options.learn_obj, with_lead=False)

    def advice(self) -> str:
        scores = {name: scores_of(self._objective, each) for name, each in self.outcomes.items()}
        return advice(
            {name: (each.values * each.weights).tolist() for name, each in scores.items()}, self._flags
        )


def advice(costs: Mapping[str, Sequence[float]], flags: Mapping[str, Sequence[str]]) -> str:
    """From each scheme's cost in each episode. A new policy is advised only if its lead is established."""
    rival = min((name for name in costs if name != LEARNED), key=lambda name: sum(costs[name]))
    own, other = costs[LEARNED], costs[rival]
    differences = [mine - theirs for mine, theirs in zip(own, other, strict=True)]
    difference, interval = paired_difference(differences, [1] * len(own), scale=max(other))
    is_established = len(own) > 1 and abs(difference) > (interval or 0)
    share = abs(relative_cost(sum(own), sum(other)) - 1)
    named = "the checkpoint that this run started from" if rival == START else rival
    if is_established and difference < 0:
        return f"Use {LEARNED}: its cost is {share:.1%} below that of the next best, which is {named}."
    how = f" ({' '.join(flags[rival])})" if rival in flags else ""
    margin = f"{share:.1%} " if sum(other) else ""
    why = f"'s cost is {margin}higher" if is_established else " has no established lead over it"
    return f"Use {named}{how}: {LEARNED}{why}."
