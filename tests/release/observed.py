"""Observes the behaviour that v0_1/recorded.json holds the release's values of."""

import contextlib
import hashlib
import io
import json
import random
import shlex
from pathlib import Path

import gymnasium
import numpy as np

import decima
import spark_env  # noqa: F401
from decima.cli import main

HEURISTICS = (
    *("spark_fifo", "dynamic_partition", "fair", "naive_weighted_fair", "weighted_fair", "sjf_cp", "srpt"),
    *("just_in_time", "random", "tetris", "graphene"),
)
SHIPPED_CHECKPOINTS = (
    *("batches_only", "default", "high_load", "light_load", "makespan", "mixed_load", "multi_resource"),
    *("no_critic", "no_graph_embedding", "no_input_baseline", "no_parallelism_control", "no_warm_start"),
)
STILL_SHIPPED = {"default": "general", "makespan": "makespan"}
"""The release's checkpoints, by their names today. The others were replaced, and a user's copy stands in."""
SCHEDULERS = {
    **{name: (name, {}) for name in HEURISTICS},
    "weighted_fair": ("weighted_fair", {"fair_alpha": -0.6}),
    "graphene": ("graphene", {"graphene_numbers": [-0.4, 0.3, 0.5]}),
    "declining srpt": ("srpt", {"srpt_numbers": [2.5, 0.4, 0.6, -0.5, 0.2, 5, 0]}),
    **{
        name: ("learn", {"saved_model": STILL_SHIPPED.get(name, f"pretrained/{name}.npz")})
        for name in SHIPPED_CHECKPOINTS
    },
    **{name: (Path(name), {}) for name in ("plain.npz", "classes.npz", "run", "run/model_ep_2.npz")},
}

_FEW_QUERIES = {"tpch_size": ["2g", "20g"], "tpch_num": 10}
_STREAM = {"exec_cap": 24, "num_init_dags": 3, "num_stream_dags": 20, "stream_interval": 15000}
_CLASSES = {"exec_group_num": [5, 4, 3], "exec_mems": [1, 0.5, 0.25], "exec_cpus": [1, 2, 1]}
_BUSY = {"num_init_dags": 4, "num_stream_dags": 25, "load": 0.8}
SETTINGS = {
    "batch": ({}, {"exec_cap": 50, "num_init_dags": 12, "num_stream_dags": 0}),
    "stream": ({}, {"exec_cap": 50, "num_init_dags": 1, "num_stream_dags": 30, "seed": 7, "episode": 2}),
    "classes": (_FEW_QUERIES, _STREAM | {"exec_mems": [0.25, 0.5, 0.75, 1]}),
    "noisy estimates": (_FEW_QUERIES, _STREAM | {"duration_noise": 0.5}),
    "no estimates": (_FEW_QUERIES, _STREAM | {"duration_noise": "none"}),
    "reference mixing": (_FEW_QUERIES | {"generator_seed": 3}, _STREAM | {"level_mixing": "reference"}),
    "tpch-local": ({"source": "tpch-local"}, _BUSY),
    "imported.json": ({"source": "imported.json"}, {}),
    "every_key.json": ({"source": "every_key.json"}, {"exec_mems": [0.5, 1]}),
    "arrivals.csv": ({"source": "every_key.json"}, {"arrivals": "arrivals.csv", "episode": 1}),
    "random DAGs": (1, _BUSY | {"exec_cap": 9, "moving_delay": 700, "warmup_delay": 300}),
    "random DAGs, no delays": (2, _BUSY | {"exec_cap": 30, "moving_delay": 0, "warmup_delay": 0}),
    "random DAGs, classes": (3, _BUSY | _CLASSES),
    "random DAGs, classes, noise": (4, _BUSY | _CLASSES | {"duration_noise": 0.5, "moving_delay": 100}),
}
"""The arguments of load_workload, or the seed of a random workload, and then the other settings."""

_TUNING = "tune --tpch_size 2g --tpch_num 6 --exec_cap 12 --num_init_dags 2 --num_stream_dags 6 --load 0.7"
TUNINGS = {"plain": f"{_TUNING} --tuning_jobs 1", "classes": f"{_TUNING} --tuning_jobs 1 --exec_mems 0.5 1"}

_SHORT = _FEW_QUERIES | {"exec_cap": 10, "num_init_dags": 2, "num_stream_dags": 3}
ENVS = {
    f"{env_id}, {name}": (env_id, _SHORT | settings)
    for env_id in ("SparkScheduling-v0", "SparkSchedulingFlat-v0")
    for name, settings in {
        "plain": {},
        "classes and noise": {"exec_mems": [0.5, 1], "duration_noise": 0.5},
        "no estimates, truncated": {"duration_noise": "none", "time_limit_ms": 60_000},
    }.items()
}


def recorded(*keys):
    found = json.loads(Path("recorded.json").read_text())
    for key in keys:
        found = found[key]
    return found


def output_of(command_line):
    with contextlib.redirect_stdout(io.StringIO()) as output:
        assert main(shlex.split(command_line)) == 0
    return output.getvalue()


def schedules(setting):
    """For each scheduler, the mean completion time and a digest of every job's times."""
    source, settings = SETTINGS[setting]
    workload = _random_workload(source) if isinstance(source, int) else decima.load_workload(**source)
    summaries = {}
    for label, (scheduler, scheme_settings) in SCHEDULERS.items():
        schedule = decima.simulate(scheduler, workload, **settings, **scheme_settings)
        times = [schedule.names, schedule.arrival_ms, schedule.completion_ms]
        summaries[label] = f"{schedule.mean_jct_s:.3f} {_digest(times)}"
    return summaries


def tuned_numbers(tuning):
    """The numbers among the flags that tune suggests for evaluate."""
    suggestion = output_of(TUNINGS[tuning]).splitlines()[-1]
    flags = [flag.split() for flag in suggestion.split(" --")[1:]]
    return {name: list(map(float, words)) for name, *words in flags if name.endswith(("_alpha", "_numbers"))}


def env_episode(case):
    """Digests of an episode of seeded actions, a few of which are masked."""
    env_id, settings = ENVS[case]
    env, draw = gymnasium.make(env_id, reward_scale=1, **settings), random.Random(0)
    observation, _ = env.reset(seed=5)
    observations, steps, has_ended = [], [], False
    while not has_ended:
        if "graph" in observation:
            graph = observation["graph"]
            observations += [graph.nodes, graph.edge_links, observation["cluster"]]
            legal = np.argwhere(graph.nodes[:, 12:]).tolist()
            node, exec_class = draw.choice([*legal, *legal, (-1, 0), (0, 0)])
            action = np.array([node, draw.randint(1, 10), exec_class])
        else:
            mask = env.unwrapped.action_masks()
            observations += [observation["candidates"], observation["cluster"], mask]
            action = draw.choice([*np.flatnonzero(mask).tolist(), len(mask) - 1])
        observation, reward, terminated, truncated, info = env.step(action)
        steps.append([round(reward), terminated, truncated, info["time_ms"], info["masked_action"]])
        has_ended = terminated or truncated
    return {
        "steps": len(steps),
        "mean_jct_s": round(info["mean_jct_s"], 6),
        "observations": _digest(observations),
        "rewards": _digest(steps),
    }


def _digest(arrays):
    return hashlib.sha256(json.dumps([np.asarray(array).tolist() for array in arrays]).encode()).hexdigest()[
        :8
    ]


def _random_workload(seed):
    """DAGs out of topological order. Their mean durations are fractions, so the order of a sum matters."""
    draw = random.Random(seed)

    def stage(earlier):
        cpu, memory = draw.choice([(1, 1), (2, 0.5), (1, 0.4), (1, 0.1), (None, None)])
        return decima.Stage(
            draw.randint(1, 25),
            {level: [draw.randint(0, 3000) for _ in range(draw.choice([3, 7]))] for level in (2, 6)},
            parents=[other for other in earlier if draw.random() < 0.3],
            first_task_ms=draw.choice([None, draw.randint(0, 4000)]),
            cpu=cpu,
            memory=memory,
        )

    def stages(count):
        order = draw.sample(range(count), count)
        return [stage(order[: order.index(index)]) for index in range(count)]

    return decima.Workload([decima.Job(f"job-{index}", stages(draw.randint(1, 16))) for index in range(12)])
