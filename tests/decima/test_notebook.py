"""What a notebook's user does and sees, in a real kernel."""

import html
import re

import gymnasium
import numpy as np
import pytest
from jupyter_client.manager import KernelManager

import decima
from spark_env.envs.joined import parted
from spark_env.workload.recording import TaskSet
from tests.helpers import ROOT
from tests.spark_env.simulator.spark.recorded import application, query, workload_of

FEW = {"exec_cap": 6, "num_init_dags": 2, "num_stream_dags": 1, "tpch_size": ["2g"], "tpch_num": 3}


@pytest.fixture(scope="module")
def cell(tmp_path_factory):
    """Runs code, and gives what it shows by media type."""
    folder = tmp_path_factory.mktemp("kernel")
    kernel = KernelManager(ip="127.0.0.1", connection_file=str(folder / "kernel.json"))
    kernel.start_kernel(cwd=folder)
    client = kernel.blocking_client()
    client.start_channels()

    def run(code):
        messages = []
        reply = client.execute_interactive(code, output_hook=messages.append, timeout=600)["content"]
        assert reply["status"] == "ok", "\n".join(reply["traceback"])
        return next(
            (shown["content"]["data"] for shown in messages if shown["msg_type"] == "execute_result"), None
        )

    client.wait_for_ready(120)
    run(f"import sys; sys.path.insert(0, {str(ROOT)!r}); import decima; FEW = {FEW}")
    yield run
    client.stop_channels()
    kernel.shutdown_kernel(now=True)


def test_results_show_as_tables_pictures_and_pages(cell):
    table = cell("evaluation = decima.compare({'<b>': 'srpt', 'fair': 'fair'}, num_exp=2, **FEW); evaluation")
    assert re.search("<p>Job completion time .*<td>&lt;b&gt;</td>", table["text/html"])
    assert cell("decima.plot(evaluation)['jct_cdf']")["image/png"].startswith("iVBOR")
    assert '<img alt="jct_cdf"' in cell("decima.plot(evaluation)")["text/html"]
    page = cell(f"decima.report({str(ROOT / 'tests/release/v0_2/adaptive.zstd')!r})")["text/html"]
    assert 'id="answer"' in html.unescape(
        re.fullmatch('<iframe sandbox [^>]* srcdoc="([^"]*)"></iframe>', page)[1]
    )


def test_a_figure_is_as_wide_alone_as_among_the_others(cell):
    cell("figures = decima.plot(decima.compare(['fair'], num_exp=2, **FEW))")
    width = cell("get_ipython().display_formatter.format(figures['jct_cdf'])[1]['image/png']['width']")
    assert f'<img alt="jct_cdf" width="{width["text/plain"]}"' in cell("figures")["text/html"]


def test_jobs_show_what_they_hold(cell):
    cell("job = decima.Job('etl', [decima.Stage(3, 100), decima.Stage(2, 50, parents=[0])], weight=2)")
    assert [cell(code)["text/plain"] for code in ("job", "job.stages[1]", "decima.Workload([job])")] == [
        "<Job 'etl': stages=2, tasks=5, work_ms=400, weight=2.0>",
        "<Stage: tasks=2, nominal_task_ms=50, parents=[0]>",
        "<Workload of given jobs: jobs=1, mean_work_ms=400; 'etl'>",
    ]


def test_a_cells_class_is_an_objective_and_a_run_is_a_scheduler(cell):
    cell(
        "class Squares(decima.SumOverJobs):\n"
        "    def job_cost(self, outcome, job, age_ms): return (age_ms / 1e4) ** 2"
    )
    short = "num_ep=1, warm_start_iterations=0, weight_noise=0.05, units=1, validation_jobs=3, progress=False"
    cell(f"run = decima.train(learn_obj=Squares, {short}, **FEW)")
    assert (
        "Squares" in cell("decima.compare([run, 'fair'], learn_obj=Squares, num_exp=2, **FEW)")["text/html"]
    )


def test_a_usual_word_for_a_setting_leads_to_ours():
    with pytest.raises(decima.InputError, match="did you mean exec_cap"):
        decima.simulate("srpt", executors=5)


def test_a_schedule_lists_every_task_of_every_driver():
    one, other = application(1, "one"), application(2, "other")
    chain = query(one, 0, [100, 200], TaskSet([50], after=[0]))
    tasks = decima.simulate("srpt", workload_of(chain, query(other, 10, [70, 80]))).to_frame()
    assert list(tasks) == ["job", "name", "stage", "executor", "start_ms", "end_ms"]
    assert tasks.to_numpy().tolist() == [
        [0, "query-0", 0, 0, 0, 100],
        [1, "query-1", 0, 1, 10, 80],
        [1, "query-1", 0, 2, 10, 90],
        [0, "query-0", 0, 0, 100, 300],
        [0, "query-0", 1, 0, 300, 350],
    ]


@pytest.mark.parametrize("scheduler", ["srpt", "lookahead"])
def test_recorded_steps_replay_in_an_env_and_add_up_to_the_schedules_cost(scheduler):
    env = gymnasium.make("SparkScheduling-v0", strict=True, reward_scale=1000, **FEW)
    steps = decima.record(scheduler, env, episodes=2, seed=3)
    schedules = [decima.simulate(scheduler, episode=episode, seed=3, **FEW) for episode in (0, 1)]
    assert -steps["reward"].sum() == pytest.approx(3 * sum(schedule.mean_jct_s for schedule in schedules))
    assert (steps["terminated"].sum(), steps["truncated"].sum()) == (2, 0)
    observation, _ = env.reset(seed=3)
    for recorded, action, reward in zip(parted(steps), steps["action"], steps["reward"], strict=True):
        np.testing.assert_equal(recorded, observation)
        observation, replayed, terminated, *_ = env.step(action)
        assert replayed == reward
        if terminated:
            observation, _ = env.reset()


def test_a_wrapper_that_truncates_ends_the_recorded_episode(capsys):
    steps = decima.record(
        "fair", gymnasium.make("SparkScheduling-v0", max_episode_steps=3, **FEW), episodes=2
    )
    assert (steps["truncated"].tolist(), capsys.readouterr().err) == ([False, False, True] * 2, "")
