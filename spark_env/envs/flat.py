"""SparkSchedulingFlat-v0: the candidates as a padded array, and one Discrete action."""

from numbers import Integral
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from spark_env.envs.actions import DECLINE
from spark_env.envs.base import Observation, SchedulingEnv
from spark_env.envs.observation import Buffers, new_buffers, observe
from spark_env.support.errors import InputError, shown
from spark_env.support.settings import whole_number
from spark_env.view.layout import Answer


class FlatEnv(SchedulingEnv):
    """Observes a fixed number of candidates, each in a slot.

    Action 0 declines. `1 + (slot * classes + class) * shares + k` gives (k + 1) / shares of the offer.
    """

    def __init__(self, *, max_candidates: int = 64, shares: int = 4, **settings: Any) -> None:
        super().__init__(**settings)
        self._slots = whole_number("max_candidates", max_candidates, 1, 100_000)
        self._shares = whole_number("shares", shares, 1, 1000)
        self._actions = 1 + self._slots * self._classes * self._shares
        self.action_space = spaces.Discrete(self._actions)
        self.observation_space = spaces.Dict(
            {"candidates": self._stage_space(self._slots), "cluster": self._cluster_space()}
        )

    def action_masks(self) -> NDArray[np.bool_]:
        if self._seed is None:
            raise gymnasium.error.ResetNeeded("there is no mask before reset()")
        mask = np.empty(self._actions, bool)
        mask[0] = not (self.is_running and self.view.state["stalled"])
        mask[1:] = self._buffers.stages[:, -self._classes :].astype(bool).repeat(self._shares)
        return mask

    def _new_buffers(self) -> Buffers:
        return new_buffers(self.view, self._slots, 0, self._objective_columns)

    def _observe(self) -> Observation:
        self._buffers.stages.fill(0)
        observe(self.view, self._buffers, True)
        return {"candidates": self._buffers.stages.copy(), "cluster": self._buffers.cluster.copy()}

    def _info(self, masked: bool) -> dict[str, Any]:
        info = super()._info(masked)
        info["hidden_candidates"] = max(0, int(self.view.state["candidates"]) - self._slots)
        return info

    def _decode(self, action: Any) -> Answer | None:
        number = action[()] if isinstance(action, np.ndarray) else action
        if not (isinstance(number, Integral) and 0 <= int(number) < self._actions):
            raise InputError(
                f"an action is a whole number from 0 to {self._actions - 1}, not {shown(action)}"
            )
        if number == 0:
            return self._answer(DECLINE, 0, 0)
        option, share = divmod(int(number) - 1, self._shares)
        slot, exec_class = divmod(option, self._classes)
        offered = int(self.view.classes["offered"][exec_class])
        return self._answer(slot, -(-offered * (share + 1) // self._shares), exec_class)

    def _legal_actions(self) -> str:
        return f"The legal actions are {np.flatnonzero(self.action_masks()).tolist()}"
