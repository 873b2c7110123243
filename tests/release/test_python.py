"""A program that uses every name in the release's docs/reference/python.md and docs/research/gymnasium.md."""

import json
from pathlib import Path

import gymnasium
import networkx
import numpy as np
import pytest
from matplotlib.figure import Figure

import decima
import spark_env  # noqa: F401

NAMES = """
    STOP Choice Evaluation Event Figures InputError IterationDone Job JobView RunError Schedule Scheduler
    Snapshot Stage StageView Started StopReason Stopped TrainingRun Validation Workload compare env_agent
    load_workload plot simulate train
"""
FIGURES = """
    mean_jct_s median_jct_s p99_jct_s makespan_s utilisation memory_fragmentation keeps_up difference_s
    difference_interval_s
"""
GRAPH_ENV, FLAT_ENV = "SparkScheduling-v0", "SparkSchedulingFlat-v0"
REPLAY = {"workload": "every_key.json", "arrivals": "arrivals.csv", "arrival_speed": 2}
SYNTHETIC = {"tpch_size": ["2g"], "tpch_num": 5, "tpch_queries": [1, 3], "generator_seed": 1}
CLUSTER = {"moving_delay": 100, "warmup_delay": 50, "level_mixing": "reference", "duration_noise": 0.1}
CLASSES = {"exec_group_num": [2, 3], "exec_mems": [0.5, 1], "exec_cpus": [1, 2]}
DRAWN = {"num_init_dags": 2, "num_stream_dags": 2}


class ShortestFirst:
    def schedule(self, snapshot: decima.Snapshot) -> decima.Choice:
        job = min((job for job in snapshot.jobs if job.candidates), key=lambda job: job.unstarted_work_ms)
        return max(job.candidates, key=lambda stage: stage.ready), snapshot.offer


def fields(view, names):
    return tuple(getattr(view, name) for name in names.split())


def two_stages():
    scan = decima.Stage(3, 1000, name="scan", cpu=1, memory=0.75)
    join = decima.Stage(
        tasks=2, task_ms=500, parents=[0], first_task_ms=[500], cold_task_ms={1: 500}, nominal_task_ms=400
    )
    return decima.Job("report", [scan, join], arrival_ms=0, recorded_jct_ms=2000)


def test_every_name_is_offered():
    assert set(NAMES.split()) <= {name for name in decima.__all__ if hasattr(decima, name)} & {*dir(decima)}
    reasons = ("converged", "collapsed", "num_ep", "time_budget", "interrupted", "callback")
    assert [decima.StopReason[reason.upper()] for reason in reasons] == list(reasons)


def test_a_scheduler_sees_every_field_and_may_give_every_kind_of_answer():
    snapshots = []

    class OneAtATime:
        def schedule(self, snapshot):
            snapshots.append(snapshot)
            stage = snapshot.candidates[0]
            return (stage, 1, stage.classes[-1]) if stage.ready else None

    scheduler: decima.Scheduler = OneAtATime()
    workload = decima.Workload([two_stages()])
    schedule = decima.simulate(scheduler, workload, episode=0, moving_delay=0, warmup_delay=0, **CLASSES)
    assert isinstance(schedule, decima.Schedule)
    assert (schedule.names, schedule.arrival_ms.tolist()) == (("report",), [0])
    assert (schedule.completion_ms.tolist(), schedule.mean_jct_s) == ([3500], 3.5)

    snapshot = snapshots[0]
    [job] = snapshot.jobs
    assert (type(snapshot), type(job)) == (decima.Snapshot, decima.JobView)
    assert type(job.stages[0]) is decima.StageView
    assert fields(snapshot, "now_ms executors offer stalled candidates") == (0, 5, 5, False, job.stages[:1])
    classes = [fields(kind, "executors cpu memory offered") for kind in snapshot.classes]
    assert classes == [(2, 1, 0.5, 2), (3, 2, 1, 3)]
    assert fields(job, "number name arrival_ms work_ms unstarted_work_ms") == (0, "report", 0, 3800, 3800)
    assert fields(job, "candidates is_home executors") == (job.stages[:1], False, 0)
    counts = "job number children tasks started_tasks finished_tasks uncovered_tasks"
    assert [fields(stage, counts) for stage in job.stages] == [
        (0, 0, (1,), 3, 0, 0, 3),
        (0, 1, (), 2, 0, 0, 2),
    ]
    assert fields(job.stages[0], "ready cpu memory task_ms classes") == (True, 1, 0.75, 1000, (1,))
    assert fields(job.stages[1], "ready cpu memory task_ms classes") == (False, 0, 0, 400, ())


def test_errors_have_their_types():
    class Declines:
        def schedule(self, snapshot):
            return None

    with pytest.raises(decima.InputError, match="exec_cap"):
        decima.simulate("srpt", exec_cap=0)
    with pytest.raises(decima.RunError):
        decima.simulate(Declines, decima.Workload([two_stages()]))


def test_jobs_go_to_graphs_and_back():
    graph = networkx.DiGraph([("scan", "join")])
    graph.nodes["scan"].update(tasks=3, task_ms=1000)
    graph.nodes["join"].update(tasks=2, task_ms=500)
    job = decima.Job.from_graph(decima.Job.from_graph(graph).to_graph())
    assert list(job.to_graph().edges) == [(0, 1)]
    assert dict(job.to_graph().nodes(data="tasks")) == {0: 3, 1: 2}
    assert isinstance(decima.plot(subject=job)["dag"], Figure)


def test_an_evaluation_is_printed_saved_and_drawn():
    workload = decima.load_workload(source=None, **SYNTHETIC)
    schedulers = {"base": "fair", "mine": ShortestFirst, "file": Path("plain.npz"), "folder": Path("run")}
    settings = {"num_exp": 2, "pictured_episodes": 1, "agent_timeout": 30, "seed": 3, "load": 0.5}
    evaluation = decima.compare(schedulers=schedulers, workload=workload, **settings, **CLASSES, **DRAWN)
    assert isinstance(evaluation, decima.Evaluation)
    assert all(label in str(evaluation) for label in schedulers)
    evaluation.save(folder="saved")
    saved = json.loads(Path("saved/results.json").read_text())["schemes"]
    assert list(saved) == list(evaluation.figures) == list(schedulers)
    for label, figures in evaluation.figures.items():
        assert isinstance(figures, decima.Figures)
        assert fields(figures, FIGURES) == tuple(saved[label][name] for name in FIGURES.split())
    assert decima.plot(evaluation).keys() >= {"jct_cdf", "gantt_0", "jobs_in_system_0", "dag"}
    listed = decima.compare(["srpt", ShortestFirst()], num_exp=1, **REPLAY)
    assert list(listed.figures) == ["srpt", "ShortestFirst"]


def test_training_reports_to_callbacks_and_stops_when_asked():
    events = []

    def stop_in_rl(event: decima.Event):
        events.append(event)
        return decima.STOP if isinstance(event, decima.IterationDone) and event.phase == "rl" else None

    run = decima.train(
        workload=decima.load_workload("every_key.json"),
        callbacks=[stop_in_rl],
        progress=False,
        model="base.toml",
        model_folder="new",
        warm_start_iterations=1,
        num_agents=1,
        **DRAWN,
    )
    assert isinstance(run, decima.TrainingRun)
    assert fields(run, "folder checkpoint") == (Path("new"), Path("new/best.npz"))
    assert fields(run, "stop_reason iterations") == (decima.StopReason.CALLBACK, 2)
    assert [type(event) for event in events] == [decima.Started, *[decima.IterationDone] * 2, decima.Stopped]
    assert [event.iteration for event in events] == [0, 1, 2, 2]
    assert events[-1].reason == "callback"
    lines = [json.loads(line) for line in Path("new/metrics.jsonl").read_text().splitlines()]
    for event, line in zip(events[1:3], lines, strict=True):
        assert event.phase == line["phase"]
        assert fields(event, "reward entropy") == pytest.approx((line["reward"], line["entropy"]), rel=1e-3)
    assert isinstance(events[1].validation, decima.Validation)
    assert fields(events[1].validation, "relative_cost mean_jct_s") == pytest.approx(
        (-lines[0]["validation_reward"], lines[0]["validation_jct_s"]), rel=1e-3
    )
    assert isinstance(decima.plot(run)["learning_curves"], Figure)


@pytest.mark.parametrize("scheduler", ["learn", "just_in_time", ShortestFirst])
@pytest.mark.parametrize(
    "settings",
    [REPLAY | {"exec_cap": 4}, SYNTHETIC | CLUSTER | CLASSES | DRAWN | {"stream_interval": 9000}],
    ids=["replayed", "drawn"],
)
def test_the_graph_env_gives_the_completion_times_of_simulate(scheduler, settings):
    env = gymnasium.make(GRAPH_ENV, reward_scale=1000, strict=True, render_mode="rgb_array", **settings)
    numbers = {"just_in_time_numbers": [3, 0.5, 0.5, -0.5, 0.3, 7, 1]} if scheduler == "just_in_time" else {}
    act = decima.env_agent(scheduler=scheduler, env=env, **numbers)
    observation, _ = env.reset(seed=4, options={"episode": 1})
    assert isinstance(observation["graph"], gymnasium.spaces.GraphInstance)
    assert observation in env.observation_space
    total, terminated = 0, False
    while not terminated:
        _, reward, terminated, _, info = env.step(act())
        total += reward
    schedule = decima.simulate(scheduler, episode=1, seed=4, **settings, **numbers)
    assert env.unwrapped.arrival_ms.tolist() == schedule.arrival_ms.tolist()
    assert env.unwrapped.completion_ms.tolist() == schedule.completion_ms.tolist()
    assert info["mean_jct_s"] == pytest.approx(schedule.mean_jct_s) == -total / len(schedule.names)


def test_the_flat_env_masks_hides_truncates_and_renders():
    env = gymnasium.make(
        FLAT_ENV,
        workload=decima.load_workload("tpch-local"),
        num_init_dags=5,
        load=0.5,
        max_candidates=2,
        shares=3,
        time_limit_ms=3000,
        render_mode="rgb_array",
    )
    observation, info = env.reset(seed=0)
    assert (observation["candidates"].shape, observation["cluster"].shape) == ((2, 13), (6,))
    assert env.action_space == gymnasium.spaces.Discrete(7)
    assert info["hidden_candidates"] >= 3
    terminated = truncated = False
    while not (terminated or truncated):
        *_, terminated, truncated, info = env.step(np.flatnonzero(env.unwrapped.action_masks())[-1])
    assert (terminated, info["time_ms"], info["masked_action"]) == (False, 3000, False)
    assert env.render().shape[2] == 3


def test_a_strict_env_refuses_a_masked_action(trace_folder):
    env = gymnasium.make(FLAT_ENV, strict=True, job_folder=trace_folder, **DRAWN)
    env.reset(seed=0)
    with pytest.raises(decima.InputError, match="masked"):
        env.step(env.action_space.n - 1)
