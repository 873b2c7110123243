import operator
import os
import signal
import threading

import pytest

from decima.workers.local import Agents
from decima.workers.pool import AgentsFailed, UnitFailed
from spark_env.support.errors import InputError
from tests.decima.workers import units


def test_results_come_in_the_order_of_the_arguments():
    with Agents(10, 2) as agents:
        assert agents.map(operator.mul, range(9), size=float) == list(range(0, 90, 10))


@pytest.mark.parametrize(
    ("death", "status"), [("os._exit(3)", 3), ("os.kill(os.getpid(), signal.SIGINT); time.sleep(9)", -2)]
)
def test_work_that_always_kills_its_agent_is_reported_and_leaves_no_process(death, status):
    notices, code = [], f"import os, signal, time; print('last words', flush=True); {death}"
    with (
        Agents(code, 1, notify=notices.append) as agents,
        pytest.raises(AgentsFailed, match=f"exit status {status}\nlast words"),
    ):
        agents.map(exec, [{}])
    assert len(notices) == 3
    with pytest.raises(ProcessLookupError):
        os.kill(agents.process_ids[0], 0)


def test_an_exception_is_reported_once_and_its_agent_lives(tmp_path):
    with Agents(tmp_path / "log", 1) as agents:
        units.check_each_fault_is_reported_once(agents, tmp_path / "log")


def test_work_that_cannot_travel_is_reported_once():
    notices = []
    with pytest.raises(InputError, match="does not pickle"):
        Agents(threading.Lock(), 1)
    with Agents(units.Unreadable(), 1, notify=notices.append) as agents:
        with pytest.raises(InputError, match="does not pickle"):
            agents.map(lambda setup, argument: 0, [1])
        with pytest.raises(UnitFailed, match="unreadable"):
            agents.map(operator.mul, [1])
    assert notices == []


def test_a_failure_ends_the_other_work(tmp_path):
    notices = []
    with Agents(tmp_path / "log", 2, notify=notices.append) as agents:
        units.check_a_failure_ends_the_other_work(agents, tmp_path / "log")
    assert notices == []


def test_a_stop_ends_all_work(tmp_path):
    notices, stop = [], threading.Event()
    with Agents(tmp_path / "log", 2, stop, notices.append) as agents:
        units.check_a_stop_ends_all_work(agents, tmp_path / "log", stop)
    assert notices == []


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
