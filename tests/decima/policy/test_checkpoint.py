import json

import numpy as np
import pytest

from decima.policy.checkpoint import Checkpoint, find_checkpoint, load_checkpoint, save_checkpoint
from decima.policy.settings import Architecture
from decima.policy.weights import random_policy
from spark_env.support.errors import InputError

POLICY = random_policy(Architecture(32, 16, hold_back=False), np.random.default_rng(0))


@pytest.fixture
def path(tmp_path):
    save_checkpoint(tmp_path / "model_ep_5.npz", Checkpoint(POLICY, {"note": 1}, {"extra": np.arange(3)}))
    return tmp_path / "model_ep_5.npz"


def test_a_checkpoint_comes_back_whole(path):
    policy, metadata, arrays = load_checkpoint(path)
    assert policy.architecture == POLICY.architecture
    assert policy.weights.tobytes() == POLICY.weights.tobytes()
    assert (metadata["note"], arrays["extra"].tolist()) == (1, [0, 1, 2])


@pytest.mark.parametrize(
    ("metadata", "arrays", "message"),
    [
        ({"format": 2}, {}, "format 2 is newer"),
        ({"features": 99}, {}, "features of version 99"),
        ({"architecture": {"depth": 3}}, {}, "unknown architecture"),
        ({}, {"count_logit": np.full((33, 1), np.nan, np.float32)}, "count_logit holds NaN"),
        (
            {},
            {"count_logit": np.zeros((3, 1), np.float32)},
            r"count_logit should be float32 of shape \(33, 1\)",
        ),
        ({}, {"count_logit": np.array([{}], object)}, "plain arrays"),
    ],
)
def test_bad_checkpoints_are_named(path, metadata, arrays, message):
    with np.load(path) as file:
        content = dict(file) | arrays
    content["metadata"] = json.dumps(json.loads(content["metadata"].item()) | metadata)
    np.savez(path, **content)
    with pytest.raises(InputError, match=rf"model_ep_5\.npz: .*{message}"):
        load_checkpoint(path)


def test_a_truncated_checkpoint_is_named(path):
    path.write_bytes(path.read_bytes()[:5000])
    with pytest.raises(InputError, match="cut short"):
        load_checkpoint(path)


def test_a_failed_write_keeps_the_old_checkpoint(path, monkeypatch):
    def full_disk(_):
        raise OSError(28, "No space left on device")

    before = path.read_bytes()
    monkeypatch.setattr("os.fsync", full_disk)
    with pytest.raises(OSError, match=r"No space left.*model_ep_5\.npz"):
        save_checkpoint(path, Checkpoint(POLICY, {}, {}))
    assert (path.read_bytes(), list(path.parent.iterdir())) == (before, [path])


def test_finding_checkpoints(path):
    assert find_checkpoint(str(path.with_suffix(""))) == path
    with pytest.raises(InputError, match=r"no such checkpoint.*model_ep_5\.npz.*Pretrained: .*default"):
        find_checkpoint(str(path.with_name("model_ep_10000")))
