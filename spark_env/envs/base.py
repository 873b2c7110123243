"""What both envs share: episodes, rewards, masked actions and rendering."""

from abc import ABC, abstractmethod
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from spark_env.envs.observation import Buffers, ClusterColumns, StageColumns
from spark_env.scenario.reading import SCENARIO_SECTIONS, read_scenario
from spark_env.scenario.scenario import Scenario
from spark_env.simulator.episode import Episode, outcome, start
from spark_env.simulator.state import CUT_AT_HORIZON, AnySimulation
from spark_env.simulator.stepping import NO_ANSWER, step
from spark_env.support.errors import InputError, shown
from spark_env.support.limits import MAX_ARRIVAL_MS, MAX_EPISODE_JOBS
from spark_env.support.settings import is_number, names_in, refuse_unknown, whole_number
from spark_env.view.layout import NONE, Answer, ClusterView, read_only

Observation = dict[str, Any]
FIRST_CLASS_COLUMN = len(StageColumns._fields)
DECLINE = -1


class SchedulingEnv(gymnasium.Env[Observation, Any], ABC):
    """One step answers one offer that has a candidate."""

    metadata = {"render_modes": ["rgb_array"], "render_fps": 10}  # noqa: RUF012
    episode: Episode
    view: ClusterView
    _sim: AnySimulation
    _buffers: Buffers

    def __init__(
        self,
        *,
        render_mode: str | None = None,
        strict: bool = False,
        reward_scale: float = 100_000.0,
        time_limit_ms: int | None = None,
        **settings: Any,
    ) -> None:
        if "seed" in settings:
            raise InputError("an env takes its seed from reset(seed=...)")
        refuse_unknown(settings, names_in(*SCENARIO_SECTIONS))
        if render_mode not in (None, *self.metadata["render_modes"]):
            raise InputError(f"render_mode must be rgb_array or None, not {shown(render_mode)}")
        if not (is_number(reward_scale) and reward_scale > 0):
            raise InputError(f"reward_scale must be above 0, not {shown(reward_scale)}")
        self.render_mode, self._strict, self._reward_scale = render_mode, strict, reward_scale
        self._time_limit_ms = (
            None if time_limit_ms is None else whole_number("time_limit_ms", time_limit_ms, 0, MAX_ARRIVAL_MS)
        )
        self.scenario = Scenario.of(*read_scenario(settings))
        self._classes = max(1, len(self.scenario.cluster.classes))
        self._seed: int | None = None
        self._position, self._job_ms, self.is_running = -1, 0.0, False

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        """A seed starts that evaluation's episode 0, and each reset without one starts the next."""
        super().reset(seed=seed)
        refuse_unknown(options := options or {}, ["episode"])
        if seed is not None or self._seed is None:
            self._seed, self._position = int(self.np_random.integers(2**31)) if seed is None else seed, -1
        self._position = whole_number("episode", options.get("episode", self._position + 1), 0, 10**15)
        self.episode = self.scenario.episode(self._position, self._seed)
        if self._time_limit_ms is not None:
            self.episode = self.episode._replace(
                horizon_ms=int(self.episode.arrivals.time_ms[0]) + self._time_limit_ms
            )
        self._sim = start(self.episode, record_spans=self.render_mode is not None)
        self.view = read_only(self._sim.visible)
        self._buffers, self._job_ms = self._new_buffers(), 0.0
        self.is_running = step(self._sim, NO_ANSWER)
        return self._observe(), self._info(masked=False)

    def step(self, action: Any) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        if not self.is_running:
            raise gymnasium.error.ResetNeeded("no episode is running; call reset()")
        reply = self._decode(action)
        masked = reply is None
        if reply is None:
            if self._strict:
                raise InputError(f"the action {shown(action)} is masked. {self._legal_actions()}")
            reply = Answer(int(self._buffers.rows[self._open_positions()[0]]), int(self.view.state["offer"]))
        self.is_running = step(self._sim, reply)

        earlier_ms, self._job_ms = self._job_ms, float(self._sim.engine["job_ms"])
        observation, info, truncated = self._observe(), self._info(masked), False
        if not self.is_running:
            ended, truncated = outcome(self._sim), bool(self._sim.engine["status"] == CUT_AT_HORIZON)
            info |= {"mean_jct_s": ended.job_ms / 1000 / int(self.view.state["arrived_jobs"])}
        reward = (earlier_ms - self._job_ms) / self._reward_scale
        return observation, reward, not (self.is_running or truncated), truncated, info

    @property
    def arrival_ms(self) -> NDArray[np.int64]:
        """Of the jobs that have arrived, in order."""
        return self.view.jobs["arrival_ms"][: self.view.state["arrived_jobs"]].copy()

    @property
    def completion_ms(self) -> NDArray[np.int64]:
        """Of the same jobs; -1 for one that is unfinished."""
        return self.view.jobs["completion_ms"][: self.view.state["arrived_jobs"]].copy()

    def render(self) -> Any:
        if self.render_mode is None:
            return None
        from spark_env.simulator.gantt import render_so_far

        return render_so_far(self._sim, self.scenario.cluster)

    def _answer(self, position: int, executors: int, exec_class: int) -> Answer | None:
        """For the stage at this position in the observation. None if that is masked."""
        offer = int(self.view.state["offer"])
        if position == DECLINE:
            return None if self.view.state["stalled"] else Answer(NONE, offer)
        if (
            position >= self._buffers.sizes["stages"]
            or not self._buffers.stages[position, FIRST_CLASS_COLUMN + exec_class]
        ):
            return None
        return Answer(int(self._buffers.rows[position]), min(executors, offer), exec_class)

    def _open_positions(self) -> NDArray[np.intp]:
        return np.flatnonzero(
            self._buffers.stages[: self._buffers.sizes["stages"], FIRST_CLASS_COLUMN:].any(axis=1)
        )

    def _info(self, masked: bool) -> dict[str, Any]:
        return {"masked_action": masked, "time_ms": int(self.view.state["now_ms"])}

    def _stage_space(self, *rows: int) -> spaces.Box:
        return spaces.Box(0, MAX_EPISODE_JOBS, (*rows, FIRST_CLASS_COLUMN + self._classes))

    def _cluster_space(self) -> spaces.Box:
        return spaces.Box(0, MAX_EPISODE_JOBS, (len(ClusterColumns._fields) + self._classes,))

    @abstractmethod
    def _new_buffers(self) -> Buffers: ...

    @abstractmethod
    def _observe(self) -> Observation: ...

    @abstractmethod
    def _decode(self, action: Any) -> Answer | None: ...

    @abstractmethod
    def _legal_actions(self) -> str: ...
