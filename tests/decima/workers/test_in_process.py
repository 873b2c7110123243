import os
import threading
from types import SimpleNamespace

import pytest

from decima.workers.in_process import InProcess
from decima.workers.pool import Interrupted
from spark_env.jit.heartbeat import beat


def test_work_stops_at_its_next_heartbeat():
    stop, steps = threading.Event(), []

    def work(_setup, _argument):
        for step in range(5):
            beat()
            steps.append(step)
            if step == 2:
                stop.set()

    with pytest.raises(Interrupted):
        InProcess(None, stop).map(work, [None])
    assert steps == [0, 1, 2]


def test_an_exception_keeps_its_own_traceback():
    def divide(setup, argument):
        return setup / argument

    assert InProcess(6).map(divide, [2, 3]) == [3, 2]
    with pytest.raises(ZeroDivisionError) as error:
        InProcess(6).map(divide, [0])
    assert error.traceback[-1].name == "divide"


def test_an_agents_environment_holds_only_while_the_pool_is_open(monkeypatch):
    monkeypatch.setenv("TF_ENABLE_ONEDNN_OPTS", "1")
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    before = dict(os.environ)
    with InProcess(None):
        assert (os.environ["TF_ENABLE_ONEDNN_OPTS"], os.environ["CUDA_VISIBLE_DEVICES"]) == ("0", "-1")
    assert dict(os.environ) == before


@pytest.mark.parametrize("program_came_first", [True, False])
def test_there_is_a_note_only_if_the_program_loaded_tensorflow_itself(monkeypatch, program_came_first):
    monkeypatch.setattr(InProcess, "_has_loaded_tensorflow", False)
    modules, notes = {"tensorflow": None} if program_came_first else {}, []
    monkeypatch.setattr("decima.workers.in_process.sys", SimpleNamespace(modules=modules))
    for _ in range(2):
        with InProcess(None, notify=notes.append):
            modules["tensorflow"] = None
    assert len(notes) == (2 if program_came_first else 0)
