import os
from types import SimpleNamespace

import pytest

from decima.evaluation import first_run
from decima.policy.settings import Architecture
from decima.schedulers.schemes import PolicyScheme
from tests.helpers import scenario_of


def note_process(_episode, policy):
    policy.note.write_text(str(os.getpid()))
    raise ValueError("this need not stop the evaluation")


@pytest.mark.parametrize("is_first_run", [True, False])
def test_only_a_first_run_starts_a_second_process_and_it_may_fail(monkeypatch, tmp_path, is_first_run):
    monkeypatch.setattr(first_run, "usable_cores", lambda: 2)
    monkeypatch.setattr(first_run, "awaits_first_compile", lambda _: is_first_run)
    monkeypatch.setattr(first_run, "_compile_actor", note_process)
    policy = SimpleNamespace(architecture=Architecture(), note=tmp_path / "process")
    first_run.compile_side_by_side(scenario_of(tpch_num=1), [PolicyScheme("any", False, policy)])
    others = {path.read_text() for path in tmp_path.iterdir()} - {str(os.getpid())}
    assert len(others) == is_first_run
