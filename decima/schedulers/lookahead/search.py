"""The `lookahead` scheduler over one simulation."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from decima.policy.weights import Policy
from decima.schedulers.lookahead.answers import MOST_ANSWERS, add_answers
from decima.schedulers.lookahead.bases import Contest
from decima.schedulers.lookahead.budget import Budget
from decima.schedulers.lookahead.futures import Futures
from decima.schedulers.lookahead.race import race
from spark_env.objectives.objective import Costs, Objective
from spark_env.simulator.episode import Episode
from spark_env.simulator.state import AnySimulation
from spark_env.view.layout import Answer

_MOST_FUTURES = 256
_FOR_WHOLE_EPISODES = 4
"""An objective whose rollouts must run to the end gets this many times the budget."""
_HORIZON_FACTOR, _LEAST_HORIZON_FACTOR, _HORIZON_GROWTH = 0.7, 0.4, 0.35


class Trial(NamedTuple):
    """An answer that was played out."""

    answer: Answer
    futures: int
    expected_cost: float
    """That of the jobs in the system and the drawn ones, in the objective's unit."""


class Lookahead:
    """Calling it answers the open offer. `trials` then holds what it tried, with its base's answer first."""

    def __init__(
        self, sim: AnySimulation, episode: Episode, policy: Policy, objective: Objective, budget: float
    ) -> None:
        self.trials: list[Trial] = []
        self._futures = Futures(sim, episode, policy, objective)
        self._view = self._futures.view
        self._contest = Contest(self._futures, objective)
        self._budget = Budget(
            self._view, budget * (_FOR_WHOLE_EPISODES if objective.needs_whole_episodes else 1)
        )
        self._rounds_a_job = math.ceil(math.sqrt(budget))
        # Short rollouts pay for more races, but no number of them removes the error at the horizon.
        self._horizon_factor = max(_LEAST_HORIZON_FACTOR, _HORIZON_FACTOR * budget**_HORIZON_GROWTH)
        self._arrivals_and_departures = 0

    def __call__(self) -> Answer:
        self.trials = []
        new_jobs = self._futures.jobs.take_in_arrivals()
        if len(new_jobs):
            self._contest.meet(new_jobs)
        self._budget.earn(new_jobs, contest_is_open=self._contest.is_open)
        self._review_bases()
        base = self._contest.leader
        answer, rollout_work = self._futures.answer_of(base), self._futures.rollout_work.get(base, 0.0)
        return self._best_answer(answer) if self._budget.affords_race(answer, rollout_work) else answer

    def _review_bases(self) -> None:
        """Play rounds of the contest for each job that has come or gone, as far as the budget allows."""
        before = self._arrivals_and_departures
        self._arrivals_and_departures = 2 * self._futures.jobs.count - int(self._view.state["active_jobs"])
        for _ in range(self._rounds_a_job * (self._arrivals_and_departures - before)):
            if self._budget.for_contest <= 0 or not self._contest.is_open:
                return
            work_before = self._futures.work
            self._contest.play_round()
            self._budget.for_contest -= self._futures.work - work_before

    def _best_answer(self, own: Answer) -> Answer:
        futures, base = self._futures, self._contest.leader
        answers = np.empty((MOST_ANSWERS, len(own)), np.int64)
        answers[:2] = own, futures.answer_of(self._contest.best_heuristic if base is None else None)
        answers = answers[: add_answers(self._view, answers, 2)]
        if len(answers) == 1:
            return own
        horizon_ms, work_before = futures.horizon_ms(self._horizon_factor), futures.work

        def costs_of(racing: NDArray[np.int64], numbers: range) -> Costs:
            return futures.costs(base, answers[racing], numbers, horizon_ms)

        def may_go_on(played: int) -> bool:
            return played < _MOST_FUTURES and 2 * (futures.work - work_before) < self._budget.for_races

        result = race(len(answers), costs_of, may_go_on)
        self._budget.for_races -= futures.work - work_before
        columns = map(Answer._make, answers.tolist()), result.futures.tolist(), result.expected_costs.tolist()
        self.trials = list(map(Trial, *columns))
        return self.trials[result.winner].answer
