"""The shipped checkpoints, against the results recorded when they were made."""

import json
import re
from pathlib import Path

import pytest

import decima
from decima.policy.checkpoint import load_checkpoint
from decima.training.runs.recipes import config_from, read_model
from spark_env.scenario.reading import read_scenario
from tests.helpers import ROOT

RECORDED = json.loads((Path(__file__).parent / "pretrained_results.json").read_text())
CHECKPOINTS = sorted((ROOT / "pretrained").rglob("*.npz"))
WITHOUT_STAGE_TIMING = Path(__file__).parent / "classes_without_stage_timing.npz"
each_checkpoint = pytest.mark.parametrize("path", CHECKPOINTS, ids=lambda path: path.stem)


def replay(path):
    has_classes = load_checkpoint(path).policy.architecture.class_choice
    classes = {"exec_mems": [0.25, 0.5, 0.75, 1]} if has_classes else {}
    settings = {"exec_cap": 60, "num_init_dags": 5, "num_stream_dags": 15, "seed": 9} | classes
    return [decima.simulate(path, episode=number, **settings).mean_jct_s for number in range(3)]


@pytest.mark.parametrize("path", [*CHECKPOINTS, WITHOUT_STAGE_TIMING], ids=lambda path: path.stem)
def test_it_schedules_as_recorded(path):
    assert replay(path) == pytest.approx(RECORDED[path.stem], rel=1e-3)


def test_a_copy_of_the_default_of_release_0_2_keeps_its_decisions():
    assert replay(ROOT / "tests/release/v0_2/default.npz") == pytest.approx(
        RECORDED["default of 0.2"], abs=6e-4
    )


@each_checkpoint
def test_it_is_small_and_its_card_names_the_recipe_that_made_it(path):
    assert path.stat().st_size < 10**6
    *_, (model, goes_on) = re.findall(
        r"--model (\w+)( --saved_model)?", path.with_suffix(".md").read_text("utf-8")
    )
    values = read_model(model) | ({"warm_start_iterations": 0} if goes_on else {})
    config = config_from(values, read_scenario(values)[0])
    recipe = json.loads(json.dumps(config.as_recorded()))
    checkpoint = load_checkpoint(path)
    assert checkpoint.policy.architecture == config.architecture
    trained = checkpoint.metadata["settings"]
    assert {name for name in trained if name != "mix" and trained[name] != recipe[name]} <= {
        "seed",
        "generator_seed",
    }
    assert all(
        used.items() <= stated.items() for used, stated in zip(trained["mix"], recipe["mix"], strict=True)
    )


def test_the_makespan_checkpoint_finishes_batches_sooner_than_the_default():
    schedulers = {name: ROOT / "pretrained" / f"{name}.npz" for name in ("makespan", "default")}
    figures = decima.compare(schedulers, exec_cap=50, num_init_dags=20, num_stream_dags=0).figures
    assert figures["makespan"].makespan_s < 0.97 * figures["default"].makespan_s


def test_the_job_shop_checkpoint_beats_mwkr_on_shops_that_it_never_saw():
    shops = {"family": "job_shop", "generator_seed": 101, "num_init_dags": 10, "num_stream_dags": 0}
    schedulers = {"mwkr": "mwkr", "policy": ROOT / "pretrained" / "job_shop.npz"}
    figures = decima.compare(schedulers, num_exp=30, **shops).figures
    assert figures["policy"].makespan_s < 0.98 * figures["mwkr"].makespan_s


def test_learn_is_the_multi_resource_checkpoint_where_there_are_classes():
    settings = {"exec_group_num": [50] * 4, "stream_interval": 12_000, "num_stream_dags": 30, "num_exp": 4}
    schedulers = {"learn": "learn", "named": ROOT / "pretrained" / "multi_resource.npz", "srpt": "srpt"}
    learn, named, srpt = (row.mean_jct_s for row in decima.compare(schedulers, **settings).figures.values())
    assert learn == named < srpt
