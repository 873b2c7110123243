"""What both envs share: episodes, rewards, masked actions, rendering and copying."""

from abc import ABC, abstractmethod
from copy import deepcopy
from typing import Any, Self

import gymnasium
import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from spark_env.envs.actions import MASKED, answer_for, first_open
from spark_env.envs.observation import Buffers, ClusterColumns, ObjectiveColumns, StageColumns
from spark_env.envs.playthrough import Playthrough
from spark_env.objectives.registry import MEAN, objective_class
from spark_env.objectives.settings import ObjectiveChoice
from spark_env.scenario.attribute_checks import attributes_read_by
from spark_env.scenario.job_attributes import with_times_alone
from spark_env.scenario.reading import SCENARIO_SECTIONS, read_scenario
from spark_env.scenario.scenario import Scenario
from spark_env.scenario.settings import DRAWN_BY
from spark_env.simulator.episode import Episode
from spark_env.simulator.state import AnySimulation
from spark_env.support.errors import InputError, shown
from spark_env.support.limits import MAX_ARRIVAL_MS, MAX_EPISODE_JOBS
from spark_env.support.notices import notice
from spark_env.support.raw_settings import RawSettings, note_unused
from spark_env.support.settings import is_number, names_in, refuse_unknown, whole_number
from spark_env.view.layout import Answer, ClusterView, read_only

Observation = dict[str, Any]
_REWARD_TIME_UNIT_MS = 100_000.0
# Every observation has each job's age, which is all that p95 needs.
_COLUMNS_BY_OBJECTIVE = {
    "p95": (),
    "weighted": ("weight",),
    "slowdown": ("time_alone",),
    "deadline": ("has_deadline", "time_to_deadline", "time_past_deadline", "time_alone"),
}


class SchedulingEnv(gymnasium.Env[Observation, Any], ABC):
    """One step answers one offer that has a candidate."""

    metadata = {"render_modes": ["rgb_array"], "render_fps": 10}  # noqa: RUF012
    view: ClusterView
    playthrough: Playthrough
    _buffers: Buffers

    def __init__(
        self,
        *,
        render_mode: str | None = None,
        strict: bool = False,
        learn_obj: str = MEAN,
        reward_scale: float | None = None,
        time_limit_ms: int | None = None,
        **settings: Any,
    ) -> None:
        if "seed" in settings:
            raise InputError("an env takes its seed from reset(seed=...)")
        refuse_unknown(settings, names_in(*SCENARIO_SECTIONS))
        if render_mode not in (None, *self.metadata["render_modes"]):
            raise InputError(f"render_mode must be rgb_array or None, not {shown(render_mode)}")
        if reward_scale is not None and not (is_number(reward_scale) and reward_scale > 0):
            raise InputError(f"reward_scale must be above 0, not {shown(reward_scale)}")
        self.render_mode, self.is_strict = render_mode, strict
        self.learn_obj = ObjectiveChoice(learn_obj).learn_obj
        if reward_scale is None and self.learn_obj == MEAN:
            reward_scale = _REWARD_TIME_UNIT_MS
        # By default only times are scaled, since a count of late jobs or a slowdown is small already.
        self._objective = objective_class(self.learn_obj)(1.0 if reward_scale else _REWARD_TIME_UNIT_MS)
        self.reward_scale = reward_scale or 1.0
        self._objective_columns = _columns_for(self.learn_obj)
        self._time_limit_ms = (
            None if time_limit_ms is None else whole_number("time_limit_ms", time_limit_ms, 0, MAX_ARRIVAL_MS)
        )
        self.scenario = Scenario.of(*read_scenario(settings))
        self.scenario.check_objective(self.learn_obj)
        _note_unused(settings, self.scenario, self.learn_obj)
        self._classes = max(1, len(self.scenario.cluster.classes))
        self._seed: int | None = None
        self._position, self.is_running = -1, False

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        """Start episode 0 of the evaluation with this seed or, without one, the next episode."""
        super().reset(seed=seed)
        refuse_unknown(options := options or {}, ["episode"])
        if seed is not None or self._seed is None:
            self._seed, self._position = int(self.np_random.integers(2**31)) if seed is None else seed, -1
        self._position = whole_number("episode", options.get("episode", self._position + 1), 0, 10**15)
        episode = self.scenario.episode(self._position, self._seed)
        if self._time_limit_ms is not None:
            episode = episode._replace(horizon_ms=int(episode.arrivals.time_ms[0]) + self._time_limit_ms)
        if self._objective.reads_job_attributes:
            episode = with_times_alone(episode)
        self.playthrough = Playthrough(episode, self._objective, record_spans=self.render_mode is not None)
        self.is_running = self.playthrough.is_running
        self._attach_view()
        return self._observe(), self._info(masked=False)

    def step(self, action: Any) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        if not self.is_running:
            raise gymnasium.error.ResetNeeded("no episode is running; call reset()")
        answer = self._decode(action)
        masked = answer is None
        if answer is None:
            if self.is_strict:
                raise InputError(f"the action {shown(action)} is masked. {self._legal_actions()}")
            answer = first_open(self.view, self._buffers, self._nodes)
        playthrough, sim = self.playthrough, self.playthrough.sim
        playthrough.advance(answer)
        self.is_running = playthrough.is_running
        if playthrough.sim is not sim:  # It is the next driver's turn.
            self._attach_view()

        reward = (0.0 - playthrough.charge()) / self.reward_scale  # Negation would give -0.0.
        observation, info = self._observe(), self._info(masked)
        if self.is_running:
            return observation, reward, False, False, info
        info["mean_jct_s"] = playthrough.mean_jct_s()
        return observation, reward, not playthrough.is_truncated, playthrough.is_truncated, info

    @property
    def episode(self) -> Episode:
        """The episode that the view shows. Of several Spark drivers, it is the present one's part."""
        return self.playthrough.episode

    @property
    def arrival_ms(self) -> NDArray[np.int64]:
        """The arrival times of the jobs that have arrived, in order."""
        return self.playthrough.outcome().arrival_ms

    @property
    def completion_ms(self) -> NDArray[np.int64]:
        """The completion times of the same jobs, with -1 for one that is unfinished."""
        return self.playthrough.outcome().completion_ms

    def render(self) -> Any:
        if self.render_mode is None:
            return None
        from spark_env.simulator.gantt import render_so_far

        return render_so_far(self.playthrough.sim, self.episode.cluster)

    def __getstate__(self) -> dict[str, Any]:
        """Leave out the view, which must alias the copy's own simulation, and what is derived from it."""
        return {name: value for name, value in vars(self).items() if name not in ("view", "_buffers")}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        if "playthrough" in state:
            self._attach_view()
            self._observe()  # Actions and masks refer to the buffers.

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        """An independent env, with a fork of the simulation. It shares what never changes."""
        memo.update({id(shared): shared for shared in (self.spec, self.scenario)})
        copy = memo[id(self)] = object.__new__(type(self))
        copy.__setstate__(deepcopy(self.__getstate__(), memo))
        return copy

    @property
    def sim(self) -> AnySimulation:
        return self.playthrough.sim

    def _attach_view(self) -> None:
        self.view = read_only(self.playthrough.sim.visible)
        self._buffers = self._new_buffers()

    def _answer(self, position: int, executors: int, exec_class: int) -> Answer | None:
        """The answer that serves the stage at this position in the observation, or None if it is masked."""
        answer = answer_for(self.view, self._buffers, self._nodes, position, executors, exec_class)
        return None if answer is MASKED else answer

    @property
    def _nodes(self) -> tuple[int, int]:
        return 0, self._buffers.sizes["stages"]

    def _open_positions(self) -> NDArray[np.intp]:
        stages = self._buffers.stages[: self._buffers.sizes["stages"]]
        return np.flatnonzero(stages[:, -self._classes :].any(axis=1))

    def _info(self, masked: bool) -> dict[str, Any]:
        return {"masked_action": masked, "time_ms": int(self.view.state["now_ms"])}

    def _stage_space(self, *rows: int) -> spaces.Box:
        columns = len(StageColumns._fields) + len(self._objective_columns) + self._classes
        return spaces.Box(0, MAX_EPISODE_JOBS, (*rows, columns))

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


def _columns_for(learn_obj: str) -> tuple[str, ...]:
    """The `ObjectiveColumns` that this objective needs. A user's own may need any of them."""
    if not objective_class(learn_obj).reads_job_attributes:
        return ()
    return _COLUMNS_BY_OBJECTIVE.get(learn_obj, ObjectiveColumns._fields)


def _note_unused(settings: RawSettings, scenario: Scenario, learn_obj: str) -> None:
    """Name the settings that have no effect, and any weights or deadlines in files that go unread."""
    ignored = {name: flag for name, flag in DRAWN_BY.items() if name not in attributes_read_by(learn_obj)}
    reason = f"rewards and observations follow learn_obj {learn_obj}"
    note_unused(settings, [(reason, ignored.values())], scenario.spec.unused(scenario.workload))
    stated = scenario.job_attributes
    if in_files := [name for name, flag in ignored.items() if name in stated and settings.get(flag) is None]:
        notice(f"the jobs' {' and '.join(in_files)} can have no effect ({reason})")
