import json
import math

import numpy as np
import pytest

from decima.evaluation.plots.learning import curves_of_run
from decima.policy.actor import ActingMode
from decima.policy.weights import Policy, as_layers
from decima.training.algorithm import diagnostics, rollouts
from decima.training.algorithm.diagnostics import approx_kl, measure_kl
from decima.training.algorithm.schedules import hyperparameters_at
from decima.training.algorithm.state import TrainingState
from decima.training.algorithm.unit import Unit
from decima.workers.in_process import InProcess
from tests.decima.training.small_runs import setup_of


def test_approx_kl_is_the_kl_when_the_sample_has_the_old_frequencies():
    # The old policy picks its two options with 3/4 and 1/4, and the new one with 1/2 each.
    old, new = np.log([0.75, 0.75, 0.75, 0.25]), np.log([0.5] * 4)
    assert approx_kl(old, new) == pytest.approx(0.75 * math.log(1.5) + 0.25 * math.log(0.5))


def test_the_kl_is_taken_on_the_opening_of_the_units_own_rollout():
    from decima.training.algorithm.gradient import estimates

    setup = setup_of()
    old = Policy(setup.config.architecture, TrainingState.initial(setup.config).weights)
    new = old._replace(weights=old.weights.copy())
    as_layers(new).count_logit[:] *= 100
    unit = Unit(old.weights, 0, 0, hyperparameters_at(setup.config.recipe, 0), 0.0)
    episode = unit.episode(setup)
    _, ((batch, *_), *_) = rollouts.play_rollouts(
        episode, old, ActingMode(explore=True, record=True), 1, keep_job_slots=False
    )
    opening = len(rollouts.opening_batch(episode, old, diagnostics._KL_SAMPLE_SLOTS).chosen.option)
    under_old, under_new = (estimates(policy, batch)[0][:opening] for policy in (old, new))
    assert measure_kl(InProcess(setup), unit, new.weights) == pytest.approx(
        approx_kl(under_old, under_new), rel=1e-3
    )


@pytest.mark.parametrize(("logged", "panels"), [({}, 2), ({"approx_kl": 0, "gradient_norm": 3}, 4)])
def test_the_curves_have_a_panel_for_each_diagnostic_that_any_line_has(tmp_path, logged, panels):
    basic = {"phase": "rl", "reward": -1, "entropy": 1, "wall_s": 0}
    lines = [basic | {"iteration": 1}, basic | {"iteration": 2} | logged]
    (tmp_path / "metrics.jsonl").write_text("".join(f"{json.dumps(line)}\n" for line in lines))
    assert len(curves_of_run(tmp_path).axes) == panels
