"""A released feature never changes. features.json holds what release 0.1.0 showed in two episodes."""

import json
from pathlib import Path

import numpy as np
import pytest

from decima.policy import playing
from decima.policy.actor import ActingMode, Actor
from decima.policy.checkpoint import load_checkpoint
from spark_env.simulator.episode import start
from tests.helpers import ROOT, scenario_of

SETTINGS = {
    "tpch_size": ["2g", "10g"],
    "tpch_num": 6,
    "exec_group_num": [3, 4, 2],
    "exec_mems": [1, 0.5, 0.25],
    "exec_cpus": [1, 2, 1],
    "num_init_dags": 3,
    "num_stream_dags": 2,
    "stream_interval": 20_000,
}


def moments(tape):
    """The mean and the standard deviation of every column, over all decisions."""
    used = tape.used
    members = tape.members[: used["members"]]
    stages = [members["stage"][members["dag"] == dag] for dag in tape.jobs["dag"][: used["jobs"]]]
    tables = {
        "cluster": tape.cluster_features[: used["decisions"]],
        "stage": tape.stage_features[np.concatenate(stages)],
        "job": tape.job_features[: used["jobs"]],
        "candidate": tape.candidate_features[: used["candidates"]],
        "counts": tape.count_features[: used["counts"]],
        "hindsight": tape.job_hindsight[: used["jobs"]],
        "value_scale": tape.jobs["value_scale"][: used["jobs"], np.newaxis],
        "coming": tape.coming_arrivals[: used["decisions"]],
    }
    return {
        level: np.concatenate([table.mean(axis=0, dtype=float), table.std(axis=0, dtype=float)])
        for level, table in tables.items()
    }


def test_the_features_are_the_first_releases():
    policy = load_checkpoint(ROOT / "tests/release/v0_1/pretrained/multi_resource.npz").policy
    actor = Actor(policy, ActingMode(record=True, estimate_values=True))
    for seed in (1, 2):
        episode = scenario_of(**SETTINGS).episode(0, seed)
        late = episode.arrivals._replace(time_ms=episode.arrivals.time_ms + 5000)
        assert not list(playing.play(actor, start(episode._replace(arrivals=late))))
    released = json.loads(Path(__file__).with_name("features.json").read_text())
    for level, values in moments(actor.tape).items():
        assert values == pytest.approx(released[level], abs=1e-5), level
