import subprocess
import sys

import numpy as np
import pytest

import decima
from decima.policy.weights import is_critic_weight, is_graph_weight
from decima.training.algorithm.weight_noise import cost_differences
from decima.training.runs.metrics import read_metrics
from tests.decima.training.small_runs import SMALL, contents, one_unit, setup_of

NOISY = {"weight_noise": 0.1, "warm_start_iterations": 0}


def test_cost_differences_worked_by_hand():
    shares = np.array([0.2, -0.4, 0.0])
    scale = np.sqrt(0.2 / 3) + 0.02
    assert cost_differences(np.array([11.0, -12, 0]), np.array([9.0, -8, 0])) == pytest.approx(shares / scale)


@pytest.mark.parametrize("graph_embedding", [True, False])
def test_only_the_weights_that_the_policy_uses_move(graph_embedding):
    setup = setup_of(**NOISY, graph_embedding=graph_embedding)
    architecture = setup.config.architecture
    is_fixed = is_critic_weight(architecture) | (is_graph_weight(architecture) & (not graph_embedding))
    assert ((one_unit(setup).gradient == 0) == is_fixed).all()


def test_it_learns_from_random_weights_and_reports_an_entropy(tmp_path):
    decima.train(**SMALL, **NOISY, lr=0.02, num_ep=40, num_agents=0, model_folder=tmp_path, progress=False)
    metrics = read_metrics(tmp_path)
    first, last = (np.mean([line["reward"] for line in lines]) for lines in (metrics[:5], metrics[-5:]))
    assert last > first + 0.1
    assert all(0 < line["entropy"] < 10 and "policy_loss" not in line for line in metrics)


def test_the_bytes_are_the_same_for_any_agents_and_stops(tmp_path):
    def trained(name, *sittings):
        for agents, iterations in sittings:
            folder = tmp_path / name
            given = {"num_agents": agents, "num_ep": iterations, "resume": folder.exists()}
            decima.train(
                **SMALL, **NOISY, **given, validation_interval=2, model_folder=folder, progress=False
            )
        return contents(tmp_path / name)

    assert trained("alone", (0, 4)) == trained("shared", (2, 2), (1, 4))


def test_fine_tuning_does_not_load_tensorflow(tmp_path):
    program = f"""
import sys, decima
decima.train(**{SMALL}, saved_model="default", num_ep=1, num_agents=0, model_folder={str(tmp_path)!r})
assert "tensorflow" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", program], check=True, capture_output=True)
