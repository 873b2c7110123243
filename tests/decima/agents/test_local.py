import operator
import os
import signal

import pytest

from decima.agents.local import Agents
from decima.agents.pool import AgentsFailed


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


def test_an_agent_that_hangs_is_replaced():
    notices = []
    with Agents(10, 1, notify=notices.append, timeout_s=2) as agents:
        assert agents.map(operator.mul, [2]) == [20]
        os.kill(agents.process_ids[0], signal.SIGSTOP)
        assert agents.map(operator.mul, [3, 4]) == [30, 40]
    assert notices == ["an agent was lost to a hang; running its work again"]


def test_an_agent_that_works_for_long_or_has_no_work_is_left_alone():
    with Agents("import time\nwhile time.process_time() < 2.5: pass", 2, timeout_s=1.5) as agents:
        before = agents.process_ids
        agents.map(exec, [{}])
        assert agents.process_ids == before
