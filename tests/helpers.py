import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from spark_env.cluster.settings import Cluster
from spark_env.heuristics.registry import HEURISTICS
from spark_env.objectives.outcome import Outcome
from spark_env.scenario.reading import read_scenario
from spark_env.scenario.scenario import Scenario
from spark_env.simulator.arrivals import Arrivals
from spark_env.simulator.catalogue import pack
from spark_env.simulator.episode import Episode, outcome, start
from spark_env.simulator.stepping import NO_ANSWER, step
from spark_env.view.layout import NONE, Answer, read_only
from spark_env.workload.jobs import Job, Stage, Workload

ROOT = Path(__file__).parent.parent
TRACES = os.environ.get("DECIMA_TPCH_TRACES")
needs_traces = pytest.mark.skipif(not TRACES, reason="set DECIMA_TPCH_TRACES to decima-sim's trace folder")


def episode_of(jobs, arrival_ms=None, *, executors, key=(0,), moving_delay=0, warmup_delay=0, **cluster):
    """Each job arrives once. There are no delays unless they are asked for."""
    named = [Job(f"job-{index}", stages) for index, stages in enumerate(jobs)]
    arrivals = Arrivals(np.array(arrival_ms or [0] * len(jobs)), np.arange(len(jobs)))
    cluster = Cluster(executors, moving_delay, warmup_delay, **cluster)
    return Episode(pack(Workload(named), cluster), cluster, arrivals, key)


def outcome_of(arrival_ms, completion_ms, end_ms=None):
    """Only the jobs' times are filled in."""
    return Outcome(np.array(arrival_ms), np.array(completion_ms), end_ms or max(completion_ms), 0, 0, 0, None)


def in_seconds(episode):
    """With a time unit that does not depend on the jobs."""
    return episode._replace(catalogue=episode.catalogue._replace(time_unit_ms=1000.0))


def chain(*task_counts, task_ms=1000):
    return [
        Stage(tasks, task_ms, parents=[index - 1] if index else []) for index, tasks in enumerate(task_counts)
    ]


def random_stages(random, most_stages=7):
    """A DAG out of topological order, often with several sinks, and with sampled durations."""
    count = random.integers(1, most_stages + 1)
    order = random.permutation(count).tolist()
    return [
        Stage(
            int(random.integers(1, 12)),
            {2: random.integers(0, 900, 3), 6: random.integers(0, 2000, 3)},
            parents=[other for other in order[: order.index(stage)] if random.random() < 0.35],
            first_task_ms=int(random.integers(0, 1500)),
        )
        for stage in range(count)
    ]


def random_jobs_and_episode(seed, with_classes=False):
    random = np.random.default_rng(seed)
    jobs = [random_stages(random) for _ in range(random.integers(1, 7))]
    arrival_ms = np.sort(random.integers(0, 4, len(jobs)) * random.choice([1, 3000])).tolist()
    executors, moving_delay = int(random.integers(1, 14)), int(random.choice([0, 700]))
    classes = {}
    if with_classes:
        # No class can stand in for all of the others.
        classes = {
            "exec_group_num": random.integers(1, 5, 3).tolist(),
            "exec_mems": (1, 0.5, 0.25),
            "exec_cpus": (1, 2, 1),
        }
        for stage in (stage for job in jobs for stage in job):
            stage.cpu, stage.memory = [(1, 1), (2, 0.5), (1, 0.4), (1, 0.1), (None, None)][random.integers(5)]
    return jobs, episode_of(
        jobs,
        arrival_ms,
        executors=executors,
        moving_delay=moving_delay,
        warmup_delay=300,
        key=(seed,),
        **classes,
    )


def scenario_of(**settings):
    return Scenario.of(*read_scenario(settings))


def candidate_rows(view):
    return np.flatnonzero(view.stages["candidate"])


def run_every_offer(episode, scheduler):
    """`scheduler(sim)` answers every offer, even one that has no candidate."""
    sim, answer = start(episode, record_spans=True), NO_ANSWER
    while step(sim, answer, skip_forced=False):
        answer = scheduler(sim)
    return outcome(sim)


def stepwise(name, episode):
    """A heuristic as a scheduler for `run_every_offer`."""
    heuristic, deciders = HEURISTICS[name] if isinstance(name, str) else name, []

    def answer(sim):
        if not deciders:
            deciders.append(heuristic.decider(read_only(sim.visible), episode.action_seed()))
        return deciders[0]() if sim.visible.state["candidates"] else Answer(NONE, sim.visible.state["offer"])

    return answer


def logged_run(episode, scheduler):
    """The outcome, and [time, offer, candidates, job, stage, executors promised] for each decision."""
    log, is_heuristic = [], isinstance(scheduler, str | tuple)
    scheduler = stepwise(scheduler, episode) if is_heuristic else scheduler

    def logging(sim):
        view = sim.visible
        row, executors, _ = answer = scheduler(sim)
        job = stage = None
        if row != NONE:
            job = int(view.stages["job"][row])
            stage = int(row - view.jobs["first_stage"][job])
            executors = min(executors, view.stages["uncovered"][row])
        log.append(
            [int(view.state[name]) for name in ("now_ms", "offer", "candidates")]
            + [job, stage, int(executors)]
        )
        return answer

    return run_every_offer(episode, logging), log


def script(name, *flags):
    return [sys.executable, str(ROOT / "scripts" / f"{name}.py"), *map(str, flags)]


def run_python(code, **options):
    environment = os.environ | {"PYTHONPATH": str(ROOT)} | options.pop("env", {})
    done = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, env=environment, **options
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()
