"""Many SparkScheduling-v0 envs that step together, with their graphs joined into one."""

from copy import copy
from typing import Any

import gymnasium
import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from numpy.typing import NDArray

from spark_env.envs.actions import MASKED, answer_for, first_open
from spark_env.envs.base import Observation
from spark_env.envs.graph import GraphEnv
from spark_env.envs.joined import JoinedGraphs, joined_observation
from spark_env.envs.observation import Buffers, append_graph
from spark_env.jit import Records, entry_point, record
from spark_env.jit.shelves import taken
from spark_env.simulator.lockstep import Lockstep
from spark_env.simulator.state import AnySimulation
from spark_env.simulator.stepping import NO_ANSWER
from spark_env.support.errors import InputError, shown
from spark_env.support.settings import whole_number

_MOST_ENVS = 100_000
_SEEN = record(end_node=np.int64, end_edge=np.int64, time_ms=np.int64, job_ms=np.float64)
"""What was last observed of an env, beside its graph."""

_Step = tuple[Observation, NDArray[np.float64], NDArray[np.bool_], NDArray[np.bool_], dict[str, Any]]


class GraphVectorEnv(VectorEnv[Observation, Any, Any]):
    """It plays the episodes of Gymnasium's own vector of `GraphEnv`, and gives the same rewards."""

    metadata = GraphEnv.metadata | {"autoreset_mode": AutoresetMode.NEXT_STEP}

    def __init__(self, num_envs: int = 1, **settings: Any) -> None:
        self.num_envs = whole_number("num_envs", num_envs, 1, _MOST_ENVS)
        first = GraphEnv(**settings)
        self.envs = [copy(first) for _ in range(self.num_envs)]
        self.render_mode = first.render_mode
        self.single_observation_space, self.single_action_space = first.observation_space, first.action_space
        self.observation_space = JoinedGraphs(first.observation_space, self.num_envs)
        self.action_space = batch_space(first.action_space, self.num_envs)
        self._lockstep: Lockstep | None = None
        self._seen, self._is_over = np.zeros(self.num_envs, _SEEN), np.zeros(self.num_envs, np.bool_)
        self._is_metered = np.zeros(self.num_envs, np.bool_)
        self._room = np.zeros((self.num_envs, 2), np.int64)
        """The most nodes and edges that each env's episode can show."""

    def reset(
        self, *, seed: Any = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        """Reset every env. One seed gives env i that seed plus i, and a list gives each its own."""
        seeds = (
            seed
            if isinstance(seed, list)
            else [None if seed is None else seed + i for i in range(self.num_envs)]
        )
        if len(seeds) != self.num_envs:
            raise InputError(f"there are {len(seeds)} seeds for {self.num_envs} envs")
        for env, own_seed in zip(self.envs, seeds, strict=True):
            env.reset(seed=own_seed, options=options)
        observation = self._attach()
        self._seen["job_ms"] = 0.0
        return observation, self._infos(np.zeros(self.num_envs, np.bool_))

    def step(self, actions: Any) -> _Step:
        """An env whose episode ended at the last step ignores its action, and begins the next episode."""
        if (lockstep := self._lockstep) is None:
            raise gymnasium.error.ResetNeeded("no episode is running; call reset()")
        running, beginning = np.flatnonzero(~self._is_over), np.flatnonzero(self._is_over)
        is_masked, earlier_ms = self._decode(lockstep, actions, running), self._seen["job_ms"].copy()
        for place in lockstep.step(running):
            self.envs[place].playthrough.advance(NO_ANSWER)  # Another driver may follow.
            self._take_in(lockstep, place)
        for place in beginning.tolist():
            self.envs[place].reset()
            self._take_in(lockstep, place)
        observation, costs = self._observe(lockstep), self._seen["job_ms"] - earlier_ms
        for place in running[self._is_metered[running]].tolist():
            costs[place] = self.envs[place].playthrough.charge()
        costs[beginning] = 0.0
        # The first step of an episode also pays for the time before its first decision.
        self._seen["job_ms"][beginning] = 0.0
        return observation, (0.0 - costs) / self.envs[0].reward_scale, *self._endings(self._infos(is_masked))

    def render(self) -> tuple[Any, ...]:
        return tuple(env.render() for env in self.envs)

    def __getstate__(self) -> dict[str, Any]:
        """Leave out what is derived from the envs, whose copies have simulations of their own."""
        state = {name: value for name, value in vars(self).items() if name != "_buffers"}
        return state | {"_lockstep": self._lockstep is not None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state | {"_lockstep": None})
        if state["_lockstep"]:
            paid_ms = self._seen["job_ms"].copy()
            self._attach()
            self._seen["job_ms"] = paid_ms

    def _attach(self) -> Observation:
        self._lockstep = Lockstep([env.sim for env in self.envs])
        self._buffers = self.envs[0].buffers_for(0, 0)
        self._clusters = np.zeros((self.num_envs, len(self._buffers.cluster)), np.float32)
        for place in range(self.num_envs):
            self._take_in(self._lockstep, place)
        return self._observe(self._lockstep)

    def _take_in(self, lockstep: Lockstep, place: int) -> None:
        """Follow an env to its new simulation, and make room for that one's graphs."""
        env = self.envs[place]
        lockstep.sims.put(place, env.sim)
        self._is_over[place] = not env.playthrough.is_running
        self._is_metered[place], self._room[place] = (
            not env.playthrough.costs_job_time,
            env.most_nodes_and_edges,
        )
        nodes, edges = self._room.sum(axis=0).tolist()
        if nodes > len(self._buffers.rows) or edges > len(self._buffers.edges):
            self._buffers = env.buffers_for(2 * nodes, 2 * edges)

    def _decode(self, lockstep: Lockstep, actions: Any, places: NDArray[np.intp]) -> NDArray[np.bool_]:
        """Write each running env's answer, and say whose actions were masked."""
        numbers, space = np.asarray(actions), self.single_action_space
        if numbers.shape != (self.num_envs, 3) or numbers.dtype.kind not in "iu":
            raise InputError(
                f"actions must be whole numbers of shape ({self.num_envs}, 3), not {shown(actions)}"
            )
        numbers, is_masked = np.array(numbers, np.int64, order="C"), np.zeros(self.num_envs, np.bool_)
        lowest, counts = space.start, space.nvec  # type: ignore[attr-defined]
        if (is_outside := (numbers[places] < lowest) | (numbers[places] >= lowest + counts)).any():
            place = places[is_outside.any(axis=1)][0]
            raise InputError(
                f"env {place}: an action is (node, executors, class) in {space}, not {numbers[place]}"
            )
        sims = lockstep.sims
        _answer_each(
            sims.rows, sims.like, places, self._buffers, self._seen, numbers, lockstep.answers, is_masked
        )
        if self.envs[0].is_strict and is_masked.any():
            raise InputError(f"env {is_masked.argmax()}: the action {numbers[is_masked.argmax()]} is masked")
        return is_masked

    def _observe(self, lockstep: Lockstep) -> Observation:
        buffers, seen = self._buffers, self._seen
        _observe_each(lockstep.sims.rows, lockstep.sims.like, buffers, self._clusters, seen)
        nodes, edges = buffers.sizes.item()
        return joined_observation(
            buffers.stages[:nodes], buffers.edges[:edges], self._clusters, seen["end_node"], seen["end_edge"]
        )

    def _infos(self, is_masked: NDArray[np.bool_]) -> dict[str, Any]:
        infos = {"masked_action": is_masked, "time_ms": self._seen["time_ms"].copy()}
        return infos | {f"_{name}": np.ones(self.num_envs, np.bool_) for name in infos}

    def _endings(self, infos: dict[str, Any]) -> tuple[NDArray[np.bool_], NDArray[np.bool_], dict[str, Any]]:
        is_truncated = np.zeros(self.num_envs, np.bool_)
        for place in np.flatnonzero(self._is_over).tolist():
            playthrough = self.envs[place].playthrough
            is_truncated[place] = playthrough.is_truncated
            self._add_info(infos, {"mean_jct_s": playthrough.mean_jct_s()}, place)
        return self._is_over & ~is_truncated, is_truncated, infos


@entry_point
def _answer_each(
    rows: NDArray[np.int64],
    like: AnySimulation,
    places: NDArray[np.intp],
    buffers: Buffers,
    seen: Records,
    actions: NDArray[np.int64],
    answers: NDArray[np.int64],
    is_masked: NDArray[np.bool_],
) -> None:
    for place in places:
        view, action = taken(rows, place, like).visible, actions[place]
        nodes = (seen[place - 1].end_node if place else 0, seen[place].end_node)
        answer = answer_for(view, buffers, nodes, action[0], action[1], action[2])
        is_masked[place] = answer.executors == MASKED.executors
        answers[place, 0], answers[place, 1], answers[place, 2] = (
            first_open(view, buffers, nodes) if is_masked[place] else answer
        )


@entry_point
def _observe_each(
    rows: NDArray[np.int64],
    like: AnySimulation,
    buffers: Buffers,
    clusters: NDArray[np.float32],
    seen: Records,
) -> None:
    buffers.sizes.stages = buffers.sizes.edges = 0
    for place in range(len(rows)):
        sim, own = taken(rows, place, like), seen[place]
        append_graph(sim.visible, buffers, clusters[place], False)
        own.end_node, own.end_edge = buffers.sizes.stages, buffers.sizes.edges
        own.time_ms, own.job_ms = sim.visible.state.now_ms, sim.engine.job_ms
