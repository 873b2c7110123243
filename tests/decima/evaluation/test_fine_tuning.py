"""The command with which `evaluate` ends where `learn` does not lead."""

import shlex

import pytest

from decima.cli import run_script
from decima.cli.flags import parse_flags
from decima.training.runs.resolving import resolve_run

LOCAL = "--workload tpch-local --exec_cap 10 --num_init_dags 1 --num_stream_dags 30"


def last_line(flags, tmp_path, capsys):
    more = ["--result_folder", str(tmp_path / "results")]
    assert run_script("evaluate", [*shlex.split(flags), *more]) == 0
    return capsys.readouterr().out.splitlines()[-1]


def run_of(command):
    _, name, *flags = shlex.split(command)
    return resolve_run(parse_flags(name, flags, "decima train"))


def test_the_command_trains_from_the_checkpoint_on_the_same_setting(tmp_path, capsys):
    flags = f"{LOCAL} --stream_interval 500 --learn_obj slowdown --test_schemes sptp learn"
    flags += " --saved_model makespan"
    run = run_of(last_line(flags, tmp_path, capsys))
    assert run.pretrained is not None and run.config.recipe.learn_obj == "slowdown"
    assert (run.config.scenario.cluster.exec_cap, run.config.scenario.traffic.stream_interval) == (10, 500)


def test_replayed_arrivals_become_a_stream_like_them(tmp_path, capsys):
    (arrivals := tmp_path / "arrivals.csv").write_text("episode,arrival_ms,job\n0,0,a\n0,4000,a\n0,6000,a\n")
    (jobs := tmp_path / "jobs.json").write_text(
        '{"format": 2, "jobs": [{"name": "a", "stages": [{"tasks": 1, "task_ms": 9}]}]}'
    )
    flags = f"--workload {jobs} --arrivals {arrivals} --test_schemes srpt learn"
    traffic = run_of(last_line(flags, tmp_path, capsys)).config.scenario.traffic
    assert (traffic.num_init_dags, traffic.num_stream_dags, traffic.stream_interval) == (1, 2, 3000)


@pytest.mark.parametrize("schemes", ["spark_fifo learn", "srpt fair", "learn"])
def test_there_is_none_where_learn_leads_or_has_no_rival(schemes, tmp_path, capsys):
    flags = f"--exec_cap 20 --num_init_dags 10 --num_stream_dags 0 --test_schemes {schemes}"
    assert last_line(flags, tmp_path, capsys).startswith("Wrote")
