"""Shares out the work that rollouts may take. It is earned as jobs arrive, so no coming job pays for any."""

from typing import Annotated, NamedTuple

import numpy as np

from decima.schedulers.lookahead.answers import is_contested
from decima.schedulers.lookahead.rollouts import DECISION_WORK, EVENT_WORK, STAGE_WORK
from spark_env.heuristics.heuristic import Range
from spark_env.jit import Records
from spark_env.view.layout import NONE, Answer, ClusterView

_WORK_FACTOR = 2400
"""At a budget of 1, rollouts may take this many times the work of simulating the episode once."""
_LEAST_JOB_WORK = 40_000
"""A tiny job counts as this much, or it could not pay for a single race."""
_CONTEST_SHARE = 0.15
_ROLLOUTS_IN_A_RACE = 12
_UNCONTESTED_STAKE = 0.12
"""What a race gains at an offer that is not contested, over what it gains at one that is."""
_EARLY_BONUS = 2
"""Savings go faster than evenly, as a job's early decisions have the longer rollouts."""
_FADING = 0.02
_PRIOR_DECISIONS, _PRIOR_STAGES = 20, 10


class LookaheadParameters(NamedTuple):
    budget: Annotated[float, Range(0, 1000)] = 1.0
    """The simulated work that its rollouts may take, over the default."""


class Budget:
    """Work goes to the contest between bases, and to savings that each decision releases some of."""

    def __init__(self, view: ClusterView, scale: float) -> None:
        self.for_contest = self.for_races = 0.0
        self._view, self._work_factor = view, scale * _WORK_FACTOR
        self._savings = self._usual_stake = 0.0

    def earn(self, new_jobs: Records, *, contest_is_open: bool) -> None:
        """Earn the work for one decision, and for the tasks and stages of these jobs."""
        work = DECISION_WORK
        if len(new_jobs):
            by_job = EVENT_WORK * new_jobs["unstarted_tasks"] + STAGE_WORK * new_jobs["unfinished_stages"]
            work += int(np.maximum(by_job, _LEAST_JOB_WORK).sum())
        earned = self._work_factor * work
        to_contest = _CONTEST_SHARE * earned if contest_is_open else -max(0.0, self.for_contest)
        self.for_contest += to_contest
        self._savings += earned - to_contest

    def affords_race(self, answer: Answer, rollout_work: float) -> bool:
        """Release savings for the decision to which the base gives this answer, and say if they suffice."""
        stake = self._relative_stake(answer)
        released = self._savings * min(1.0, _EARLY_BONUS * stake / (1 + self._decisions_left()))
        self._savings -= released
        self.for_races += released
        return self.for_races > _ROLLOUTS_IN_A_RACE * rollout_work / stake

    def _relative_stake(self, answer: Answer) -> float:
        """How much this decision should matter, against recent ones. Rival jobs and more work raise it."""
        state, stage = self._view.state, self._view.stages[answer.row]
        work_ms = 0.0 if answer.row == NONE else float(stage["uncovered"] * stage["nominal_ms"])
        travel_ms = int(state["offer"] * state["moving_delay_ms"])
        stake = (1 + work_ms + travel_ms) ** 0.25 * (1.0 if is_contested(self._view) else _UNCONTESTED_STAKE)
        self._usual_stake += (stake - self._usual_stake) * max(_FADING, 1 / (1 + int(state["decisions"])))
        return stake / self._usual_stake

    def _decisions_left(self) -> float:
        """Those that the jobs in the system should still need, at the rate for each stage so far."""
        state, view = self._view.state, self._view
        stages_left = int(view.jobs["unfinished_stages"][view.active[: state["active_jobs"]]].sum())
        stages_done = int(state["arrived_stages"]) - stages_left
        return stages_left * (int(state["decisions"]) + _PRIOR_DECISIONS) / (stages_done + _PRIOR_STAGES)
