"""The `lookahead` scheduler over one simulation: it spends its budget on the decisions that matter most."""

from typing import NamedTuple

import numpy as np

from decima.policy.weights import Policy
from decima.schedulers.lookahead.answers import MOST_ANSWERS, add_answers
from decima.schedulers.lookahead.bases import Contest
from decima.schedulers.lookahead.futures import Futures
from decima.schedulers.lookahead.race import race
from decima.schedulers.lookahead.rollouts import DECISION_WORK, EVENT_WORK, STAGE_WORK
from spark_env.objectives.objective import Costs, Objective
from spark_env.simulator.episode import Episode
from spark_env.simulator.state import AnySimulation
from spark_env.view.layout import NONE, Answer

_WORK_FACTOR = 480
"""At a budget of 1, rollouts may take this many times the work of simulating the episode once."""
_LEAST_JOB_WORK = 40_000
"""A tiny job earns this much, or it could not pay for a single race."""
_CONTEST_SHARE = 0.3
_FEWEST_FUTURES, _MOST_FUTURES = 8, 64
_ROLLOUTS_IN_A_RACE = 24
_BUSY_JOBS = 5
_FADING = 0.02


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
        self._futures = Futures(sim, episode, policy, objective)
        self._view, self._contest = self._futures.view, Contest(self._futures, objective)
        self._work_factor = budget * _WORK_FACTOR
        self.trials: list[Trial] = []
        # Work is earned into savings and the contest's account. Each decision moves some savings to spending.
        self._savings = self._for_contest = self._spending = 0.0
        self._rollout_work = self._usual_stake = 0.0
        self._last_round = (0, 0)

    def __call__(self) -> Answer:
        self.trials = []
        self._earn()
        self._review_bases()
        answer = self._futures.answer_of(self._contest.leader)
        stake = self._relative_stake(answer)
        self._release_savings(stake)
        if self._spending <= _ROLLOUTS_IN_A_RACE * self._rollout_work / stake:
            return answer
        return self._best_answer(answer)

    def _earn(self) -> None:
        """Earn the work for this decision, and for the tasks and stages of any new jobs."""
        work = DECISION_WORK
        if self._view.state["arrived_jobs"] > self._futures.jobs.count:
            new = self._futures.jobs.take_in_arrivals()
            by_job = EVENT_WORK * new["unstarted_tasks"] + STAGE_WORK * new["unfinished_stages"]
            work += int(np.maximum(by_job, _LEAST_JOB_WORK).sum())
        contest_share = _CONTEST_SHARE if self._contest.is_open else 0.0
        self._for_contest += self._work_factor * work * contest_share
        self._savings += self._work_factor * work * (1 - contest_share)

    def _review_bases(self) -> None:
        """Play a round of the contest whenever a job has come or gone, or several for an opening batch."""
        jobs = self._futures.jobs.count, int(self._view.state["active_jobs"])
        rounds = max(1, jobs[0] - self._last_round[0]) if jobs != self._last_round else 0
        for _ in range(rounds):
            if not (self._for_contest > 0 and self._contest.is_open):
                return
            work_before, self._last_round = self._futures.work, jobs
            self._contest.play_round()
            self._for_contest -= self._futures.work - work_before

    def _relative_stake(self, answer: Answer) -> float:
        """How much this decision should matter, against recent ones. More jobs and more work raise it."""
        state, stake = self._view.state, float(min(_BUSY_JOBS, self._view.state["active_jobs"]))
        stage = self._view.stages[answer.row]
        work_ms = 0.0 if answer.row == NONE else float(stage["uncovered"] * stage["nominal_ms"])
        stake *= (work_ms + 1 + int(state["offer"] * state["moving_delay_ms"])) ** 0.25
        self._usual_stake += (stake - self._usual_stake) * max(_FADING, 1 / (1 + int(state["decisions"])))
        return stake / self._usual_stake

    def _release_savings(self, stake: float) -> None:
        """Spread the savings over the decisions that the jobs in the system should still need."""
        state = self._view.state
        stages_left = int(
            self._view.jobs["unfinished_stages"][self._view.active[: state["active_jobs"]]].sum()
        )
        decisions_a_stage = (int(state["decisions"]) + 20) / (int(state["arrived_stages"]) - stages_left + 10)
        released = self._savings * min(1.0, stake / (1 + decisions_a_stage * stages_left))
        self._savings -= released
        self._spending += released

    def _best_answer(self, own: Answer) -> Answer:
        futures, base = self._futures, self._contest.leader
        answers = np.empty((MOST_ANSWERS, len(own)), np.int64)
        answers[:2] = own, futures.answer_of(self._contest.best_heuristic if base is None else None)
        answers = answers[: add_answers(self._view, answers, 2)]
        if len(answers) == 1:
            return own
        horizon_ms, work_before = futures.horizon_ms(), futures.work

        def costs_of(racing: np.ndarray, numbers: range) -> Costs:
            return futures.costs(base, answers[racing], numbers, horizon_ms)

        def may_go_on(played: int) -> bool:
            is_affordable = 2 * (futures.work - work_before) < self._spending
            return played < _FEWEST_FUTURES or (played < _MOST_FUTURES and is_affordable)

        result, work = race(len(answers), costs_of, may_go_on), futures.work - work_before
        self._spending -= work
        self._rollout_work = work / int(result.futures.sum())
        columns = map(Answer._make, answers.tolist()), result.futures.tolist(), result.expected_costs.tolist()
        self.trials = list(map(Trial, *columns))
        return self.trials[result.winner].answer
