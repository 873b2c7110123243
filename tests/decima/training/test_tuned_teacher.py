import pytest

from decima.schedulers.schemes import HeuristicScheme
from decima.training.algorithm.teachers import run_teacher
from decima.training.runs.resolving import resolve_quietly
from decima.training.runs.run import run_training
from spark_env.heuristics.srpt import SRPT
from spark_env.workload.jobs import Job, Stage, Workload
from tests.helpers import chain

TINY_BESIDE_LARGE = Workload(
    [
        Job("two stages", [Stage(5, 1), Stage(3, 1, parents=[0])]),
        Job("one stage", [Stage(5, 1)]),
        Job("large", [Stage(30, 2000), Stage(20, 1000, parents=[0])]),
    ]
)
FLAGS = {"workload": TINY_BESIDE_LARGE, "exec_cap": 10, "load": 0.5}


def teacher_with(**changes):
    spec = resolve_quietly(FLAGS | changes)
    return run_teacher(spec.config, spec.workload, None)


def test_it_teaches_only_where_tuning_clearly_helps(monkeypatch):
    monkeypatch.setattr("decima.schedulers.strongest._SECONDS_FOR_A_TRY", 0.003)
    assert teacher_with().name in ("srpt", "just_in_time")
    assert teacher_with(moving_delay=0, warmup_delay=0) is None


@pytest.mark.parametrize(
    "changes",
    [
        {"warm_start_iterations": 19},
        {"learn_obj": "p95"},
        {"num_init_dags": 301},
        {"workload": Workload([Job("deep", chain(*[1] * 100))])},
        {"model": "general", "teacher": "measured"},
    ],
    ids=lambda changes: next(iter(changes)),
)
def test_some_runs_spend_no_time_on_it(changes, monkeypatch):
    monkeypatch.setattr(
        "decima.training.algorithm.teachers.strongest_heuristic", lambda *_: pytest.fail("It tuned.")
    )
    assert teacher_with(**changes) is None


def test_a_run_imitates_it_and_looks_for_it_only_while_it_has_a_warm_start_to_do(tmp_path, monkeypatch):
    short = {"warm_start_iterations": 2, "num_ep": 0, "units": 1, "validation_jobs": 1, "num_agents": 0}
    asked = []

    def weights(folder, teacher, **changes):
        spec = resolve_quietly(FLAGS | short | {"model_folder": str(tmp_path / folder), **changes})
        monkeypatch.setattr(
            "decima.training.runs.run.run_teacher", lambda *_: asked.append(folder) or teacher
        )
        return run_training(spec, progress=False)[1].state.weights.tobytes()

    narrow = HeuristicScheme("srpt", SRPT).with_parameters((-5, 0, 0, 0, 0, 7, 0))
    assert weights("tuned", narrow) != weights("untuned", None)
    weights("tuned", narrow, resume=True, num_ep=1)
    assert asked == ["tuned", "untuned"]
