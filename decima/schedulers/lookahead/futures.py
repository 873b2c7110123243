"""Says what the answers to a simulation's open offer would cost, if a given scheduler played on."""

import math
from collections.abc import Callable
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from decima.policy.actor import Actor
from decima.policy.choice import decide
from decima.policy.weights import Policy
from decima.schedulers.lookahead.costs import KnownJobs
from decima.schedulers.lookahead.rollouts import DECISION_WORK, NEEDS_LARGER_TAPE, STAY, Player, play_out
from spark_env.heuristics.heuristic import Heuristic
from spark_env.heuristics.just_in_time import JUST_IN_TIME
from spark_env.heuristics.memory import new_memory
from spark_env.jit.heartbeat import beat
from spark_env.objectives.objective import Costs, Objective
from spark_env.simulator.episode import Episode
from spark_env.simulator.futures.building import MOST_DRAWN_JOBS, new_fork
from spark_env.simulator.state import NEVER, AnySimulation
from spark_env.view.deciding import decider_address
from spark_env.view.layout import Answer, read_only

Base: TypeAlias = Heuristic | None
"""The scheduler that plays on in a rollout. None stands for the policy."""

_HORIZON = 0.9
"""The typical times alone that a rollout lasts, for one job. It grows with the root of their number."""
_POLICY_DECISION_WORK, _POLICY_STAGE_WORK, _SHORTLISTED_JOB_WORK, _FORECAST_STAGE_WORK = 4000, 100, 1000, 10
_CALL_WORK = 150_000
_LONGEST_HORIZON_MS = 2**50


class Futures:
    """One simulation's fork, with the memories of the schedulers that play in it."""

    def __init__(self, sim: AnySimulation, episode: Episode, policy: Policy, objective: Objective) -> None:
        self.view = read_only(sim.visible)
        self.jobs = KnownJobs(self.view, objective)
        self.work = 0
        """All that has been simulated so far, in rough nanoseconds. No clock is read."""
        self.rollout_work: dict[Base, float] = {}
        """What each base's latest rollouts took, on average."""
        self._sim, self._fork = sim, new_fork(sim, episode)
        self._plays_to_the_end = objective.needs_whole_episodes
        self._fork_view, self._fork_actor = read_only(self._fork.sim.visible), Actor(policy)
        actor = Actor(policy)
        seen = actor.new_memory(self.view, seed=0)
        self._deciders: dict[Base, Callable[[], Answer]] = {None: actor.decider_with(self.view, seen)}
        memories = (
            new_memory(self._fork_view, (), seed=0),
            self._fork_actor.new_memory(self._fork_view, seed=0),
        )
        self._blank_player = Player(0, False, DECISION_WORK, 0, 0, *memories, seen.features)
        self._players: dict[Base, Player] = {}

    def answer_of(self, base: Base) -> Answer:
        """What the base itself would answer to the open offer."""
        if base is not None and base not in self._deciders:
            self._deciders[base] = base.decider(self.view, seed=0)
        return self._deciders[base]()

    def horizon_ms(self, factor: float = 1.0) -> int:
        """The moment at which rollouts stop, and what is left is estimated. `factor` stretches them."""
        arrival_ms = self.view.jobs["arrival_ms"]
        # With no arrivals to draw, the end is near enough to be worth the exact answer.
        if self._plays_to_the_end or arrival_ms[0] == arrival_ms[self.jobs.count - 1]:
            return NEVER
        usual_times = factor * _HORIZON * math.sqrt(self.view.state["active_jobs"])
        ahead_ms = min(_LONGEST_HORIZON_MS, usual_times * self.jobs.usual_time_ms())
        return int(self.view.state["now_ms"]) + int(ahead_ms)

    def costs(self, base: Base, answers: ArrayLike, futures: range, horizon_ms: int) -> Costs:
        """The cost of each answer on each of these numbered futures, which all the answers share.

        The arrivals must have been taken in and, if the base is the policy, it must have seen this offer.
        """
        rows = np.array(answers, np.int64)
        stays = np.empty((len(rows), len(futures), self.view.state["active_jobs"] + MOST_DRAWN_JOBS), STAY)
        while True:
            work = play_out(self._sim, self._fork, self._player(base), rows, futures.start, horizon_ms, stays)
            if work != NEEDS_LARGER_TAPE:
                break
            player = self._player(None)
            self._players[None] = player._replace(
                actor=self._fork_actor.rewound(self._fork_view, player.actor)
            )
        self.work += work + _CALL_WORK
        self.rollout_work[base] = work / (len(rows) * len(futures))
        beat()
        return self.jobs.costs_of(stays)

    def _player(self, base: Base) -> Player:
        if base not in self._players:
            self._players[base] = self._policy_player() if base is None else self._heuristic_player(base)
        return self._players[base]

    def _policy_player(self) -> Player:
        has_shortlist = self._fork_actor.architecture.shortlist > 0
        return self._blank_player._replace(
            address=decider_address(decide, self.view, self._blank_player.actor),
            is_policy=True,
            decision_work=_POLICY_DECISION_WORK,
            stage_work=0 if has_shortlist else _POLICY_STAGE_WORK,
            job_work=_SHORTLISTED_JOB_WORK if has_shortlist else 0,
        )

    def _heuristic_player(self, heuristic: Heuristic) -> Player:
        memory = self._blank_player.heuristic._replace(parameters=np.array(heuristic.parameters, np.float64))
        return self._blank_player._replace(
            address=decider_address(heuristic.decide, self.view, memory),
            stage_work=_FORECAST_STAGE_WORK if heuristic.decide is JUST_IN_TIME.decide else 0,
            heuristic=memory,
        )
