from decima.training.algorithm.teachers import teacher_for
from spark_env.heuristics.mwkr import MWKR
from spark_env.heuristics.srpt import SRPT
from spark_env.objectives.times import MeanCompletionTime
from spark_env.simulator.stepping import run_heuristic
from spark_env.workload.jobs import Stage
from tests.helpers import chain, episode_of


def test_the_measured_teacher_beats_the_named_one_where_its_caps_are_wrong():
    episode = episode_of(
        [chain(40, task_ms=100), chain(50, task_ms=100), chain(60, task_ms=100)], executors=40
    )
    episode = episode._replace(catalogue=episode.catalogue._replace(time_unit_ms=1e5))
    named, measured = (teacher_for(episode, name, MeanCompletionTime()) for name in ("srpt", "measured"))
    assert named.parameters == SRPT.parameters.for_time_unit(1e5)
    assert run_heuristic(episode, measured).job_ms < run_heuristic(episode, named).job_ms


def test_a_named_teacher_may_have_no_parameters():
    assert teacher_for(episode_of([chain(1)], executors=1), "mwkr", MeanCompletionTime()) == MWKR


def test_it_is_just_in_time_where_the_longest_path_is_not_the_one_with_most_work():
    job = [Stage(2, 1000), Stage(30, 100, parents=[0]), Stage(2, 1000), Stage(1, 2900, parents=[2])]
    teacher = teacher_for(episode_of([job], executors=2), "measured", MeanCompletionTime())
    assert teacher.decide != SRPT.decide
