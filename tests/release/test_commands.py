"""Every flag of the release's commands, each with a legal value."""

import json
import re
import shlex
import socket
import subprocess
import sys
from pathlib import Path

import pytest

import decima
from decima.cli import main
from tests.release.observed import output_of

SYNTHETIC = "--tpch_size 2g 5g --tpch_num 5 --tpch_queries 1 3 --generator_seed 1"
CLUSTER = """
    --moving_delay 100 --warmup_delay 50 --level_mixing reference --duration_noise 0.1 --exec_group_num 2 3
    --exec_mems 0.5 1 --exec_cpus 1 2
"""
DRAWN = "--num_init_dags 2 --num_stream_dags 2 --seed 3"
RECIPE = """
    --width 16 --critic_width 16 --hold_back 1 --parallelism_control --class_choice true --stage_timing 1
    --learn_obj mean --age_penalty 0.01 --units 1 --rollouts 2 --piece_jobs 3 --warm_start_iterations 0
    --warm_start_lr 0.02 --teacher_holds_back 0.1 --critic_lr 0.001 --lr_decay_iterations 5
    --lr_final_share 0.5 --weight_averaging 0.9 --entropy_weight_init 0.01 --entropy_weight_min 0.002
    --entropy_weight_decay 0.001 --lambda_time 10 --discount_rate 0.01 --input_baseline 0 --graph_embedding 1
    --gamma 0.99 --diff_reward_enabled 1 --reset_prob 5e-7 --reset_prob_min 5e-8 --reset_prob_decay 4e-10
    --validation_interval 1 --validation_jobs 4 --convergence_window 10 --convergence_sigmas 0.4
"""
IGNORED_BY_BOTH = """
    --alibaba 0 --average_reward_storage_size 100000 --ba_size 64 --canvas_base -10 --check_interval 0.01
    --early_terminate 0 --eps 1e-6 --executor_data_point 5 10 20 --hid_dims 16 8 --job_input_dim 3
    --log_file_name log --master_gpu_fraction 0.5 --master_num_gpu 0 --max_depth 8 --new_dag_interval 10000
    --new_dag_interval_noise 1000 --node_input_dim 5 --num_proc 1 --num_stream_dags_grow 0.2
    --num_stream_dags_max 500 --output_dim 8 --query_type tpch --reward_scale 100000 --scheduler_type learn
    --var_num_dags 0 --worker_gpu_fraction 0.5 --worker_num_gpu 0
"""
IGNORED_BY_TRAIN = "--canvs_visualization 1 --num_exp 10 --result_folder unused --test_schemes learn"
IGNORED_BY_EVALUATE = """
    --diff_reward_enabled 0 --entropy_weight_decay 1e-3 --entropy_weight_init 1 --entropy_weight_min 0.0001
    --gamma 1 --lr 0.001 --model_folder unused --model_save_interval 1000 --num_agents 16
    --num_ep 100 --num_saved_models 1000 --reset_prob 0 --reset_prob_decay 0 --reset_prob_min 0
"""
MODELS = """
    batches_only default fine_tune general high_load light_load makespan mixed_load multi_resource no_critic
    no_graph_embedding no_input_baseline no_parallelism_control no_warm_start paper
"""
SCRIPTS = "train evaluate tune plot import_workload summary check_against_spark reproduce benchmark"
OTHER_SOURCES = ("--workload missing", "--job_folder missing")
STOPPED_BY_A_MISSING_FILE = [
    *(
        f"{command} {source}"
        for command in ("train --load 0.5", "evaluate", "tune", "summary", "plot --job any", "benchmark")
        for source in OTHER_SOURCES
    ),
    "evaluate --exec_cap 5 10 --level_mixing linear --duration_noise none --workload missing",
    "train --learn_obj makespan --level_mixing linear --duration_noise none --workload missing",
    "tune --exec_cap 5 --stream_interval 9000 --workload missing",
    """benchmark --job_folder missing --parts episode scaling throughput agents memory start_up gymnasium
        main_job time_to_quality distribution headline settings estimates""",
    """reproduce --alibaba missing --full --experiments batches stream load multi_resource transfer ablations
        search latency""",
]
"""Flags that are slow to carry out, or that exclude those of the other tests."""


def read(path):
    return json.loads(Path(path).read_text(encoding="utf-8"))


def assert_recorded(flags, settings):
    for name, *words in (flag.split() for flag in flags.split("--")[1:]):
        given = [word if word[0].isalpha() or word[-1] == "g" else float(word) for word in words]
        given = [1] if given in ([], ["true"]) else given
        assert settings[name] in (given, given[0]), name


def assert_noted(flags, notes):
    assert set(re.findall(r"--\w+", flags)) <= set(re.findall(r"--\w+", notes))


def test_train(capsys):
    settings = f"{SYNTHETIC} {CLUSTER} {DRAWN} --stream_interval 9000 {RECIPE}"
    output_of(
        f"""train {settings} --model model.toml --saved_model classes.npz --mix_workload every_key.json
        --model_folder new --resume 0 --num_ep 2 --early_stop 1 --time_budget 3600 --num_agents 1
        --model_save_interval 1 --num_saved_models 1 --agent_timeout 100 {IGNORED_BY_BOTH} {IGNORED_BY_TRAIN}
        """
    )
    saved = read("new/config.json")["settings"]
    assert_recorded(f"{settings} --lr 0.002", saved)
    assert [entry["weight"] for entry in saved["mix"]] == [2, 1, 1]
    assert [path.name for path in Path("new").glob("model_ep_*")] == ["model_ep_2.npz"]
    assert_noted(f"{IGNORED_BY_BOTH} {IGNORED_BY_TRAIN}", capsys.readouterr().err)


@pytest.mark.parametrize("model", MODELS.split())
def test_a_shipped_model_is_found(model, capsys):
    assert main(["train", "--model", model, "--exec_cap", "5", "--lr", "0.1", "--workload", "missing"]) == 2
    assert capsys.readouterr().err.splitlines()[-1].startswith("error: missing")


def test_evaluate(capsys):
    schemes = "weighted_fair srpt just_in_time graphene learn tests.release.test_python:ShortestFirst"
    settings = f"""
        {SYNTHETIC} {CLUSTER} {DRAWN} --stream_interval 9000 --fair_alpha -0.5 --graphene_numbers -0.4 0.3 0.5
        --srpt_numbers 3 0.5 0.5 -0.5 0.3 7 1 --just_in_time_numbers 2 0.5 0.5 -0.5 0.3 7 1 --num_exp 2
        --canvs_visualization 0 --pictured_episodes 1 --saved_model classes.npz --learn_obj mean
    """
    output_of(
        f"evaluate {settings} --test-schemes {schemes} --result_folder new --agent_timeout 100 "
        f"{IGNORED_BY_BOTH} {IGNORED_BY_EVALUATE}"
    )
    assert_recorded(settings, read("new/results.json")["settings"])
    assert list(read("new/results.json")["schemes"]) == schemes.split()
    assert_noted(f"{IGNORED_BY_BOTH} {IGNORED_BY_EVALUATE}", capsys.readouterr().err)


@pytest.mark.parametrize("pace", ["--arrivals arrivals.csv --arrival_speed 2", f"{DRAWN} --load 0.5"])
def test_evaluate_with_tuning(pace):
    tuning = "--test_schemes srpt --tune_srpt --tuning_jobs 1"
    output_of(f"evaluate --workload every_key.json {pace} {tuning} --canvs_visualization 0")
    assert len(read("results/results.json")["schedulers"]["srpt"]["parameters"]) == 7


@pytest.mark.parametrize("command", ["train", "evaluate"])
def test_dask_address(command, capsys):
    with socket.socket() as not_listening:
        not_listening.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{not_listening.getsockname()[1]}"
        flags = f"--workload every_key.json --dask_address {address} --agent_timeout 0.1"
        assert main([command, *flags.split()]) == 2
    assert re.search(f"{address}.*Dask scheduler", capsys.readouterr().err)


def test_tune():
    assert "--srpt_numbers" in output_of(f"tune {SYNTHETIC} {CLUSTER} {DRAWN} --load 0.5 --tuning_jobs 1")


@pytest.mark.parametrize("command", ["plot", "summary --exec_cap 5"])
def test_a_job_is_drawn(command):
    output_of(f"{command} {SYNTHETIC} --job synthetic-2g-3 --result_folder new")
    assert [path.name for path in Path("new").glob("[!.]*")] == ["dag_synthetic-2g-3.png"]


def test_import():
    output = output_of(
        """import spark.log --output imported.json --overwrite --list_left_out --window 0 100 --min_stages 2
        --max_stages 9 --max_work 100 --max_cpu 4 --max_memory 1 --max_jobs 1 --keep_names"""
    )
    assert [job["name"] for job in read("imported.json")["jobs"]] == ["app-job-0 tpch-q1"]
    assert "app-job-1" in output


def test_check_against_spark():
    events = Path("spark.log").read_text().splitlines(keepends=True)
    first_query = events[: 1 + next(index for index, line in enumerate(events) if "JobEnd" in line)]
    for run in ("profile", "alone", "fifo", "fair"):
        Path("spark", run).mkdir(parents=True)
        Path("spark", run, "log").write_text("".join(first_query))
    output = output_of(
        "check_against_spark --queries 1 --scale 0.01 --slots 2 --at_once 2 --adaptive 1 --reuse_logs "
        "--result_folder spark"
    )
    assert "tpch-q1" in output
    assert Path("spark/workload.json").exists()


def test_reproduce(trace_folder):
    alibaba = "--alibaba every_key.json --alibaba_training imported.json"
    output_of(
        f"reproduce --experiments latency --full 0 --job_folder {trace_folder} {alibaba} --result_folder ."
    )
    assert "Decision latency" in Path("report.html").read_text(encoding="utf-8")


def test_benchmark():
    output_of(
        "benchmark --parts episode --workload imported.json --saved_model plain.npz --output speed.json"
    )
    assert read("speed.json")["figures"][0]["value"] > 0


@pytest.mark.parametrize("command_line", STOPPED_BY_A_MISSING_FILE)
def test_other_flags_are_accepted(command_line, capsys):
    synthetic = SYNTHETIC if command_line.startswith("benchmark") else ""
    assert main(shlex.split(f"{command_line} {synthetic}")) == 2
    assert capsys.readouterr().err.splitlines()[-1].startswith("error: missing")


@pytest.mark.parametrize("script", SCRIPTS.split())
def test_each_command_has_its_script(script):
    path = Path(decima.__file__).parent.parent / "scripts" / f"{script}.py"
    assert "usage:" in subprocess.check_output([sys.executable, path, "--help"], text=True)


def test_version():
    assert output_of("--version") == f"decima {decima.__version__}\n"
