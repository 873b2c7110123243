import operator
import os

import pytest

from decima.training.agents import Agents, AgentsFailed


def test_results_come_in_the_order_of_the_arguments():
    with Agents(10, 2) as agents:
        assert agents.map(operator.mul, range(9), size=float) == list(range(0, 90, 10))


def test_work_that_always_fails_is_reported_and_leaves_no_process():
    notices = []
    with (
        Agents(1, 1, notify=notices.append) as agents,
        pytest.raises(AgentsFailed, match="ZeroDivisionError"),
    ):
        agents.map(operator.truediv, [0])
    assert len(notices) == 3
    with pytest.raises(ProcessLookupError):
        os.kill(agents.process_ids[0], 0)
