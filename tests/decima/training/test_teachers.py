import numpy as np
import pytest

import decima
from decima.policy.checkpoint import find_checkpoint, load_checkpoint
from decima.schedulers.schemes import load_scheme
from decima.schedulers.settings import SchemeOptions
from decima.training.algorithm import rollouts
from decima.training.algorithm.teachers import teacher_for
from decima.training.runs.metrics import read_metrics
from spark_env.heuristics.mwkr import MWKR
from spark_env.heuristics.srpt import SRPT
from spark_env.objectives.times import MeanCompletionTime
from spark_env.simulator.stepping import run_heuristic
from spark_env.support.errors import InputError
from spark_env.workload.jobs import Stage
from tests.decima.training.small_runs import SMALL, one_unit, setup_of
from tests.helpers import chain, episode_of

SHORT = SMALL | {"units": 2, "num_ep": 0, "num_agents": 0, "validation_jobs": 24, "progress": False}


def named(name):
    return load_scheme(name, SchemeOptions())


class LargestFirst:
    def schedule(self, snapshot):
        return max(snapshot.candidates, key=lambda stage: stage.tasks * stage.task_ms), snapshot.offer


def test_the_measured_teacher_beats_the_named_one_where_its_caps_are_wrong():
    episode = episode_of(
        [chain(40, task_ms=100), chain(50, task_ms=100), chain(60, task_ms=100)], executors=40
    )
    episode = episode._replace(catalogue=episode.catalogue._replace(time_unit_ms=1e5))
    srpt, measured = (teacher_for(episode, given, MeanCompletionTime()) for given in (named("srpt"), None))
    assert srpt.parameters == SRPT.parameters.for_time_unit(1e5)
    assert run_heuristic(episode, measured).job_ms < run_heuristic(episode, srpt).job_ms


def test_a_named_teacher_may_have_no_parameters():
    assert teacher_for(episode_of([chain(1)], executors=1), named("mwkr"), MeanCompletionTime()) == MWKR


def test_it_is_just_in_time_where_the_longest_path_is_not_the_one_with_most_work():
    job = [Stage(2, 1000), Stage(30, 100, parents=[0]), Stage(2, 1000), Stage(1, 2900, parents=[2])]
    teacher = teacher_for(episode_of([job], executors=2), None, MeanCompletionTime())
    assert teacher.decide != SRPT.decide


@pytest.mark.parametrize("rules", ["decima", "spark"])
def test_a_teacher_that_is_asked_from_python_teaches_what_it_does_when_compiled(rules, monkeypatch):
    class FromPython:
        decider = named("dynamic_partition").decider

    monkeypatch.setattr(rollouts, "TAPE_SLOTS", 1000)
    setup = setup_of(rules=rules)
    compiled, asked = (
        one_unit(setup._replace(teacher=teacher), imitate=True)
        for teacher in (named("dynamic_partition"), FromPython)
    )
    assert compiled.gradient.any() and compiled.gradient.tobytes() == asked.gradient.tobytes()


@pytest.mark.parametrize("teacher", ["sjf_cp", "weighted_fair", "learn", "lookahead", "general"])
def test_any_scheme_or_checkpoint_can_teach(teacher, tmp_path):
    small = SHORT | {"num_init_dags": 2, "tpch_size": ["2g"]}
    decima.train(**small, teacher=teacher, warm_start_iterations=1, model_folder=tmp_path)
    (line,) = read_metrics(tmp_path)
    assert 0 < line["policy_loss"] < 10 and line["policy_gradient_norm"] > 0


def test_a_warm_start_that_makes_validation_worse_is_dropped(tmp_path, capsys):
    teaching = {"teacher": LargestFirst, "warm_start_iterations": 12}
    decima.train(**SHORT | teaching, saved_model="default", model_folder=tmp_path)
    assert "the warm start made validation worse" in capsys.readouterr().err
    start, last = (load_checkpoint(path) for path in (find_checkpoint("default"), tmp_path / "last.npz"))
    assert np.array_equal(last.arrays["live_weights"], start.policy.weights)


def test_an_unknown_teacher_is_refused_before_a_folder_is_made(tmp_path):
    with pytest.raises(InputError, match="teacher: unknown scheme 'srtp'"):
        decima.train(**SHORT, teacher="srtp", model_folder=tmp_path / "run")
    assert not (tmp_path / "run").exists()
