"""The training loop, with its units run in this process."""

import numpy as np
import pytest

from decima.policy.playing import run_policy
from decima.policy.weights import Policy, as_layers, is_graph_weight, random_policy
from decima.training.algorithm.convergence import Verdict
from decima.training.algorithm.diagnostics import Diagnostics
from decima.training.algorithm.events import STOP, IterationDone, StopReason
from decima.training.algorithm.loop import train
from decima.training.algorithm.schedules import hyperparameters_at
from decima.training.algorithm.setup import training_episode, validation_episodes
from decima.training.algorithm.state import TrainingState
from decima.training.algorithm.stopping import Limits
from decima.training.algorithm.update import update
from decima.training.algorithm.validation import Validator
from decima.training.runs.metrics import metrics_line
from decima.workers.in_process import InProcess
from spark_env.heuristics.registry import BASELINE, HEURISTICS
from spark_env.objectives.objective import SumOverJobs
from spark_env.objectives.registry import OBJECTIVES
from spark_env.simulator.stepping import run_heuristic
from spark_env.workload.families import generate_family
from tests.decima.training.small_runs import one_unit, setup_of

QUICK_VERDICT = {"units": 1, "warm_start_iterations": 0, "lr_decay_iterations": 0, "validation_interval": 10}
QUICK_VERDICT |= {"convergence_window": 20, "convergence_sigmas": 1, "entropy_weight_decay": 0}


def run(setup, limits, pretrained=None, callbacks=()):
    events, pool, state = [], InProcess(setup), TrainingState.initial(setup.config, pretrained)
    stopped = train(setup, state, pool, Validator(setup, pool), limits, [*callbacks, events.append])
    return stopped, [event for event in events if isinstance(event, IterationDone)]


def test_the_default_recipe_learns_and_rl_improves_on_the_warm_start():
    setup = setup_of(units=4, warm_start_iterations=40, lr_decay_iterations=120, validation_interval=40)
    stopped, _ = run(setup, Limits(120, when_flat=False))
    untrained, warm_start, *_, last = (validation.relative_cost for validation in stopped.state.validations)
    assert last < warm_start - 0.01 < untrained - 0.2
    assert last < 0.95


def test_the_papers_recipe_learns():
    setup = setup_of("paper", units=2, rollouts=4, lr=0.005, entropy_weight_init=0.05, validation_interval=80)
    stopped, iterations = run(setup, Limits(80, when_flat=False))
    assert not any(done.schedule.imitate for done in iterations)
    assert stopped.state.validations[-1].relative_cost < 0.8 * stopped.state.validations[0].relative_cost


def test_a_run_that_cannot_learn_says_so_unless_its_length_is_fixed():
    setup = setup_of(**QUICK_VERDICT, lr=0)
    stopped, _ = run(setup, Limits(200))
    assert (stopped.reason, stopped.verdict) == (StopReason.COLLAPSED, Verdict.NEVER_LEARNED)
    longer = stopped.state.iteration + 3
    stopped, iterations = run(setup, Limits(longer, when_flat=False))
    assert (stopped.reason, len(iterations)) == (StopReason.NUM_EP, longer)


def test_a_trained_policy_that_stays_flat_has_converged():
    setup = setup_of(**QUICK_VERDICT, lr=0)
    pretrained = random_policy(setup.config.architecture, np.random.default_rng(0))
    assert run(setup, Limits(200), pretrained)[0].reason == StopReason.CONVERGED


def test_huge_logits_drop_no_iteration():
    setup = setup_of(units=2, warm_start_iterations=0)
    policy = random_policy(setup.config.architecture, np.random.default_rng(0))
    for layer in (as_layers(policy).candidate_logit, as_layers(policy).count_logit):
        layer *= 1e31
    stopped, iterations = run(setup, Limits(3), policy)
    assert [done.report.non_finite_units for done in iterations] == [0, 0, 0]
    assert np.isfinite(stopped.state.weights).all()


@pytest.mark.parametrize("bad_value", [np.nan, np.inf])
def test_a_non_finite_gradient_is_reported_and_never_applied(bad_value):
    setup = setup_of(warm_start_iterations=0)
    config, good = setup.config, one_unit(setup)
    bad = good._replace(gradient=good.gradient.copy())
    bad.gradient[7] = bad_value
    before, schedule = TrainingState.initial(config), hyperparameters_at(config.recipe, 0)

    after, report = update(config, before, schedule, [bad, good])
    assert report.non_finite_units == 1
    assert (
        after.weights.tobytes()
        == update(config, before, schedule, [good])[0].weights.tobytes()
        != before.weights.tobytes()
    )
    after, _ = update(config, before, schedule, [bad])
    assert (after.iteration, after.weights.tobytes()) == (1, before.weights.tobytes())


@pytest.mark.parametrize("model", ["default", "paper"])
def test_episode_ends_act_under_every_recipe_and_differential_rewards_where_they_do_no_harm(model):
    def unit(**changes):
        return one_unit(
            setup_of(model, **{"reset_prob": 0, "diff_reward_enabled": 0} | changes), average_cost_rate=3
        )

    plain = unit()
    assert unit(reset_prob=1e-4).statistics.jobs < plain.statistics.jobs
    acts = unit(diff_reward_enabled=1).gradient.tobytes() != plain.gradient.tobytes()
    assert acts == (model == "paper")
    fixed = [unit(discount_rate=0.004, diff_reward_enabled=enabled).gradient.tobytes() for enabled in (0, 1)]
    assert fixed[0] != fixed[1]


def test_a_mix_of_families_brings_each_ones_cluster_under_either_rules():
    entry = {"family": ["fan", "gates"], "generator_seed": [1, 2], "rules": ["decima", "spark"], "load": 0.7}
    setup = setup_of(mix=[entry | {"num_stream_dags": 30, "burst_size": 1000}])
    episodes = [training_episode(setup, iteration, 0, 0) for iteration in range(80)]
    sizes = {
        workload.origin: workload.cluster["exec_cap"]
        for workload in map(generate_family, ["fan", "gates"] * 2, [1, 1, 2, 2])
    }
    assert {
        (episode.catalogue.origin, episode.cluster.exec_cap, episode.cluster.rules) for episode in episodes
    } == {(*size, rules) for size in sizes.items() for rules in entry["rules"]}
    assert all(
        episode.cluster.has_spark_rules == (episode.catalogue.spark is not None) for episode in episodes
    )
    assert sum(episode.arrivals.time_ms[-1] == 0 for episode in episodes) > 70
    assert np.isfinite(one_unit(setup).gradient).all()


def test_a_mix_draws_each_entry_by_its_weight():
    mix = [
        {"weight": 3, "exec_cap": [7, 9]},
        {"exec_cap": 40, "num_stream_dags": 400, "load": 0.5, "generator_seed": 2},
    ]
    setup = setup_of(mix=mix, piece_jobs=0)
    episodes = [training_episode(setup, iteration, 0, 0) for iteration in range(400)]
    sizes = [episode.cluster.exec_cap for episode in episodes]
    assert [sizes.count(size) for size in (7, 9, 40)] == pytest.approx([150, 150, 100], abs=30)
    stream = episodes[sizes.index(40)]
    assert stream.catalogue is setup.generated[None, 2, None].catalogue
    assert stream.catalogue.jobs["work_ms"].mean() * 400 / (
        40 * stream.arrivals.time_ms[-1]
    ) == pytest.approx(0.5, rel=0.2)


def test_without_graph_embedding_its_weights_stay_at_zero():
    setup = setup_of(graph_embedding=0, units=1, warm_start_iterations=1)
    weights = run(setup, Limits(2))[0].state.weights
    through_the_graph = is_graph_weight(setup.config.architecture)
    assert not weights[through_the_graph].any() and weights[~through_the_graph].all()


def test_the_input_dependent_baseline_can_be_left_out():
    assert one_unit(setup_of(input_baseline=0)).gradient.tobytes() != one_unit(setup_of()).gradient.tobytes()


def test_a_callback_sees_validations_and_can_stop_the_run():
    setup, events = setup_of(units=1, warm_start_iterations=1, validation_interval=2), []
    stopped, _ = run(
        setup, Limits(), None, [lambda event: STOP if event.iteration == 4 else 7, events.append]
    )
    assert [(type(event).__name__, event.iteration, event.validation is not None) for event in events] == [
        ("Started", 0, True),
        *(("IterationDone", iteration, iteration % 2 == 1) for iteration in range(1, 5)),
        ("Stopped", 4, True),
    ]
    assert (stopped.reason, stopped.resume_state.is_validated) == (StopReason.CALLBACK, False)


class Lateness(SumOverJobs):
    """The time that jobs spend in the system beyond their first 20 seconds."""

    def job_cost(self, outcome, job, age_ms):
        return np.maximum(age_ms - 20_000, 0) / self.time_unit_ms


def test_a_new_objective_is_one_class(monkeypatch):
    monkeypatch.setitem(OBJECTIVES, "lateness", Lateness)
    settings = {"units": 2, "warm_start_iterations": 0, "validation_jobs": 12}
    setup = setup_of(learn_obj="lateness", **settings)
    state = run(setup, Limits(3))[0].state
    assert state.weights.tobytes() != run(setup_of(**settings), Limits(3))[0].state.weights.tobytes()

    def lateness_ms(schedule):
        outcomes = map(schedule, validation_episodes(setup, 0))
        return sum(
            np.maximum(outcome.completion_ms - outcome.arrival_ms - 20_000, 0).sum() for outcome in outcomes
        )

    policy = Policy(setup.config.architecture, state.averaged_weights)
    own_ms = lateness_ms(lambda episode: run_policy(episode, policy))
    reference_ms = lateness_ms(lambda episode: run_heuristic(episode, HEURISTICS[BASELINE]))
    assert state.validation_at(3).relative_cost == pytest.approx(own_ms / reference_ms)


def metrics_of_one_update(**changes):
    setup = setup_of(units=1, warm_start_iterations=0, validation_jobs=1, **changes)
    return metrics_line(setup.config, run(setup, Limits(1))[1][0], 0)


def test_approx_kl_grows_with_the_square_of_the_step_and_ignores_the_critic():
    none, small, double = (metrics_of_one_update(lr=lr)["approx_kl"] for lr in (0, 1e-4, 2e-4))
    assert none == 0 < small
    assert double == pytest.approx(4 * small, rel=0.1)


def test_a_run_without_a_critic_leaves_out_its_diagnostics():
    assert set(Diagnostics._fields) - set(metrics_of_one_update(critic_lr=0)) == {
        "value_loss",
        "explained_variance",
    }
