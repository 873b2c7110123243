"""The features seam: a new feature is one block, and a checkpoint's shape follows from its list of them."""

import ast
import json
from dataclasses import replace

import numpy as np
import pytest

import decima
from decima.policy.actor import ActingMode, Actor
from decima.policy.batch import to_batch
from decima.policy.checkpoint import Checkpoint, load_checkpoint, save_checkpoint
from decima.policy.features import registry
from decima.policy.playing import play
from decima.policy.settings import Architecture
from decima.policy.weights import as_layers, is_graph_weight, layer_shapes, random_policy, with_added_blocks
from decima.training.algorithm.gradient import estimates
from decima.training.runs.resolving import resolve_run
from spark_env.simulator.episode import start
from spark_env.support.errors import InputError
from spark_env.view.layout import read_only
from spark_env.workload.jobs import Stage
from tests.decima.training.small_runs import SMALL
from tests.helpers import ROOT, random_jobs_and_episode
from tests.manual import add_module, line_added_to
from tests.views import view_of

WITH_DEPTH = Architecture(feature_blocks=("base", "depth"))


@pytest.fixture
def saved(tmp_path, monkeypatch):
    module = add_module("how_to", "decima/policy/features/depth.py", tmp_path, monkeypatch)
    [name] = ast.literal_eval(line_added_to("how_to", "decima/policy/features/registry.py"))
    monkeypatch.setitem(registry.BLOCKS, name, module.BLOCK)
    policy = random_policy(WITH_DEPTH, np.random.default_rng(0))
    save_checkpoint(tmp_path / "deep.npz", Checkpoint(policy, {}, {}))
    yield tmp_path / "deep.npz"
    registry.columns_of.cache_clear()


def test_a_new_block_reaches_the_checkpoint_the_actor_and_tensorflow(saved):
    with np.load(saved) as file:
        assert json.loads(file["metadata"].item())["architecture"]["feature_blocks"] == ["base", "depth"]
    policy = load_checkpoint(saved).policy
    assert (
        as_layers(policy).stage_input.shape[0]
        == layer_shapes(Architecture(feature_blocks=("base",))).stage_input[0] + 1
    )
    hidden = as_layers(policy._replace(weights=is_graph_weight(WITH_DEPTH))).stage_input
    assert hidden[-2].all() and not hidden[0].any()

    actor = Actor(policy, ActingMode(explore=True, record=True))
    job = [Stage(9, 1000), Stage(2, 500, parents=[0]), Stage(4, 80, parents=[1]), Stage(3, 10)]
    actor.decider(read_only(view_of([job], executors=6)), seed=1)()
    assert actor.tape.stage_features[:4, -1].tolist() == pytest.approx([0, 0, 1 / 2, 2 / 3])
    probability = np.exp(estimates(policy, to_batch(actor.tape))[0])
    assert probability == pytest.approx(actor.tape.decisions["probability"][:1], rel=1e-4)


@pytest.mark.parametrize("seed", range(3))
def test_a_policy_with_added_blocks_decides_and_values_as_before(seed):
    policy = random_policy(Architecture(feature_blocks=("base",)), np.random.default_rng(seed))
    wider = with_added_blocks(policy, replace(policy.architecture, stage_timing=True, class_choice=True))
    assert len(wider.weights) > len(policy.weights)

    def decisions(candidate):
        actor = Actor(
            candidate, ActingMode(explore=True, record=True, estimate_values=True), tape_slots=200_000
        )
        assert not list(play(actor, start(random_jobs_and_episode(seed)[1])))
        return actor.tape.decisions[["probability", "value"]][: actor.tape.used["decisions"]].tolist()

    assert decisions(wider) == decisions(policy)


def test_fine_tuning_may_add_blocks_but_not_drop_them(tmp_path):
    spec = resolve_run({"saved_model": "general", "stage_timing": True, "tpch_num": 1})
    assert spec.config.architecture.feature_blocks == ("base", "timing")
    (tmp_path / "mine.toml").write_text('extends = "broad"\nclass_choice = true')
    spec = resolve_run({"saved_model": "default", "model": str(tmp_path / "mine.toml"), "tpch_num": 1})
    assert spec.config.architecture.feature_blocks == ("relative", "start_up", "blocking", "classes")
    spec = resolve_run({"saved_model": "default", "feature_blocks": ("relative", "start_up", "timing")})
    assert spec.config.architecture.feature_blocks == ("relative", "start_up", "blocking", "timing")
    with pytest.raises(InputError, match="give --feature_blocks base NAME"):
        resolve_run({"saved_model": "general", "feature_blocks": ("relative",), "tpch_num": 1})


def test_the_flags_that_added_a_block_also_resume_its_run(tmp_path):
    flags = SMALL | {"saved_model": "default", "feature_blocks": ("relative", "start_up"), "num_agents": 0}
    decima.train(**flags, num_ep=0, model_folder=tmp_path)
    assert decima.train(**flags, num_ep=1, model_folder=tmp_path, resume=True).iterations == 1


def test_a_block_that_this_version_lacks_is_named(saved, monkeypatch):
    monkeypatch.delitem(registry.BLOCKS, "depth")
    registry.columns_of.cache_clear()
    with pytest.raises(InputError, match=r"deep\.npz: unknown feature block 'depth'; this version has base"):
        load_checkpoint(saved)


@pytest.mark.parametrize(
    ("name", "blocks"), [("high_load", ("base",)), ("multi_resource", ("base", "timing", "classes"))]
)
def test_a_checkpoint_that_lists_no_blocks_has_the_blocks_of_its_flags(name, blocks):
    checkpoint = load_checkpoint(ROOT / f"tests/release/v0_1/pretrained/{name}.npz")
    assert "feature_blocks" not in checkpoint.metadata["architecture"]
    assert checkpoint.policy.architecture.feature_blocks == blocks
