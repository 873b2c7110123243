"""Holds the TensorFlow network and the compiled actor together."""

import copy
from dataclasses import replace

import numpy as np
import pytest

from decima.policy import network, playing
from decima.policy.actor import ActingMode, Actor
from decima.policy.batch import to_batch
from decima.policy.features.base import BaseJob
from decima.policy.settings import Architecture
from decima.policy.thinning import thinned
from decima.policy.weights import Layers, as_layers, is_graph_weight, random_policy
from decima.training.algorithm.gradient import distributions, loss_gradient
from decima.training.algorithm.targets import Targets
from spark_env.simulator.episode import outcome, start
from spark_env.workload.jobs import Stage
from tests.helpers import chain, episode_of, random_jobs_and_episode, random_stages

EXPLORING = ActingMode(explore=True, record=True, estimate_values=True)
WHOLE = Architecture(shortlist=0)
TIMED = Architecture(class_choice=True, stage_timing=True, feature_blocks=("base",))


def opinionated(architecture=Architecture(), seed=0):  # noqa: B008
    """Random weights whose probabilities are far from even."""
    policy = random_policy(architecture, np.random.default_rng(seed))
    layers = as_layers(policy)
    for layer in (layers.hold_back_logit, layers.candidate_logit, layers.count_logit):
        layer *= 20
    return policy


def play(episode, policy, mode=EXPLORING, rollout=0):
    """An actor whose tape holds the whole episode."""
    actor = Actor(policy, mode, tape_slots=200_000)
    assert not list(playing.play(actor, start(episode), episode.action_seed(rollout)))
    return actor


def forward(policy, batch):
    outputs = network.outputs_on_batch(policy.architecture, policy.weights, batch)
    choices, values = (
        distributions.choices(outputs, batch),
        distributions.values(outputs, batch).decisions.numpy(),
    )
    return choices.log_probability.numpy(), choices.entropy.numpy(), values


@pytest.mark.parametrize(
    "architecture",
    [
        Architecture(),
        Architecture(shortlist=1),
        WHOLE,
        Architecture(48, 16, hold_back=False),
        Architecture(class_choice=True),
        Architecture(feature_blocks=("base",)),
        TIMED,
    ],
)
@pytest.mark.parametrize("seed", range(6))
def test_the_actor_agrees_with_tensorflow(architecture, seed):
    policy = opinionated(architecture, seed)
    tape = play(random_jobs_and_episode(seed, with_classes=seed >= 3)[1], policy).tape
    decisions = tape.decisions[: tape.used["decisions"]]
    log_probability, _, values = forward(policy, to_batch(tape))
    assert log_probability == pytest.approx(np.log(decisions["probability"]), abs=2e-4)
    assert values == pytest.approx(decisions["value"], rel=1e-4, abs=1e-3)


@pytest.mark.parametrize(
    "stages", [random_stages(np.random.default_rng(3), 30), chain(*[1] * 200)], ids=["tangled", "deep"]
)
def test_embeddings_equal_a_plain_recursion(stages):
    policy, episode = opinionated(WHOLE), episode_of([stages], executors=1)._replace(horizon_ms=0)
    layers, actor = as_layers(policy), play(episode, policy)
    # The first view lists the job's stages, sinks first.
    order = episode.catalogue.stages["sinks_first"]
    features = dict(zip(order, actor.tape.stage_features, strict=False))

    def dense(layer, *inputs):
        return np.clip(np.concatenate([*inputs, [1]]) @ layer.astype(float), 0, 6)

    def embedding(stage):
        children = [embedding(child) for child, other in enumerate(stages) if stage in other.parents]
        mean_child = np.mean(children, axis=0) if children else np.zeros(policy.architecture.width)
        return dense(layers.stage_merge, dense(layers.stage_input, features[stage]), mean_child)

    expected = np.array([embedding(stage) for stage in order])
    batch = to_batch(actor.tape)
    in_tensorflow = network.embed(
        network.split_layers(policy.architecture, policy.weights), batch.graphs, batch.layout
    ).stages.numpy()
    assert in_tensorflow[batch.layout.member_stage[batch.layout.member_dag == 0]] == pytest.approx(
        expected, abs=1e-4
    )
    assert actor.activations.stages[: len(stages)] == pytest.approx(expected, abs=1e-4)


def test_batched_equals_one_by_one():
    policy, (_, episode) = opinionated(), random_jobs_and_episode(4)
    together = forward(policy, to_batch(play(episode, policy).tape))
    actor, sim, alone = Actor(policy, EXPLORING, tape_slots=4096), start(episode), []
    actor.tape = actor.tape._replace(decisions=actor.tape.decisions[:1])
    for tape in playing.play(actor, sim, episode.action_seed(0)):
        alone.append(forward(policy, to_batch(tape)))
    alone.append(forward(policy, to_batch(actor.tape)))
    assert len(alone) == len(together[0]) > 20
    assert np.concatenate(alone, axis=1) == pytest.approx(np.array(together), rel=1e-4, abs=2e-4)


def test_sampled_frequencies_match_the_softmax():
    policy, draws = random_policy(Architecture(), np.random.default_rng(1)), 4000
    for layer in (as_layers(policy).candidate_logit, as_layers(policy).count_logit):
        layer *= 45
    episode = episode_of([[Stage(3, 100), Stage(40, 9000)], chain(2)], executors=3, moving_delay=9)._replace(
        horizon_ms=0
    )
    actor, firsts = Actor(policy, EXPLORING, tape_slots=200_000), []
    for rollout in range(draws):
        firsts.append(int(actor.tape.used["decisions"]))
        assert not list(playing.play(actor, start(episode), episode.action_seed(rollout)))
    batch = to_batch(actor.tape)
    counts = np.zeros(len(batch.chosen.option), int)
    counts[batch.chosen.grant_decision] = batch.chosen.grant_option
    _, example, seen = np.unique(
        (batch.chosen.option * 10 + counts)[firsts], return_index=True, return_counts=True
    )
    probability = np.exp(forward(policy, batch)[0][firsts][example])
    assert len(seen) == 3 + 3 + 2
    assert probability.sum() == pytest.approx(1, abs=1e-5)
    assert probability.max() > 2 * probability.min()
    assert (np.abs(seen - draws * probability) < 4 * np.sqrt(draws * probability)).all()


def random_targets(batch):
    random, sizes = (
        np.random.default_rng(0),
        (
            len(batch.chosen.option),
            len(batch.chosen.option),
            len(batch.layout.job_dag),
            len(batch.chosen.option),
        ),
    )
    return Targets(*(random.normal(size=size).astype(np.float32) for size in sizes))


def gradient_on(policy, batch, with_critic=True):
    return loss_gradient(policy, batch, random_targets(batch), 0.1, with_critic)[0]


def test_every_parameter_gets_a_gradient():
    policy = opinionated(WHOLE)
    # A unit that is off has no gradient, so take weights that keep every unit on.
    for layer in as_layers(policy):
        if layer.shape[1] > 1:
            layer[:-1] *= 0.15
            layer[-1] = 2
    episodes = [random_jobs_and_episode(seed)[1] for seed in range(4)]
    episodes[0] = episodes[0]._replace(cluster=replace(episodes[0].cluster, reoffer=True))
    batches = [to_batch(play(episode, policy).tape) for episode in episodes]
    gradient = as_layers(
        policy._replace(weights=sum(np.abs(gradient_on(policy, batch)) for batch in batches))
    )
    for name, layer in zip(Layers._fields, gradient, strict=True):
        # Adding a constant to every count's logit changes nothing.
        assert (layer[:-1] if name == "count_logit" else layer).all(), name


def test_the_gradient_matches_finite_differences():
    policy = opinionated()
    batch = to_batch(play(random_jobs_and_episode(4)[1], policy).tape)
    advantages, *_, weights = random_targets(batch)
    gradient = gradient_on(policy, batch, with_critic=False)

    def loss(step):
        log_probability, entropy, _ = forward(policy._replace(weights=policy.weights + step), batch)
        return -np.sum(advantages * log_probability + 0.1 * weights * entropy, dtype=float)

    step = 3e-4 * gradient / np.linalg.norm(gradient)
    assert (loss(step) - loss(-step)) / 2 == pytest.approx(gradient @ step, rel=0.03)


@pytest.mark.parametrize("scaled", ["outputs", "everything"])
@pytest.mark.parametrize("explore", [True, False])
def test_huge_logits_give_legal_actions_and_no_nan(scaled, explore):
    policy = opinionated()
    for layer in as_layers(policy):
        layer *= 1e30 if scaled == "everything" or layer.shape[1] == 1 else 1
    for seed in range(10):
        actor, sim = (
            Actor(policy, EXPLORING._replace(explore=explore)),
            start(random_jobs_and_episode(seed)[1]),
        )
        # The simulator refuses any illegal answer.
        assert not list(playing.play(actor, sim))
        assert (outcome(sim).completion_ms >= 0).all()
        batch = to_batch(actor.tape)
        assert np.isfinite(forward(policy, batch)[:2]).all()
        assert np.isfinite(gradient_on(policy, batch)).all()


def test_a_batch_with_no_edges_and_no_grants():
    policy = opinionated()
    as_layers(policy).hold_back_logit[-1] = 1000
    as_layers(policy).count_logit[:] = 0
    actor = Actor(policy, ActingMode(record=True, estimate_values=True))
    actor.tape = actor.tape._replace(decisions=actor.tape.decisions[:1])
    episode = episode_of([[Stage(9, 1000), Stage(9, 1000)]], executors=9)
    batches = [to_batch(tape) for tape in playing.play(actor, start(episode))]
    assert (len(batches[1].graphs.edge_child), len(batches[1].chosen.grant_decision)) == (0, 0)
    assert np.isfinite(gradient_on(policy, batches[1])).all()


def test_no_graph_embedding_also_hides_stage_timing():
    policy = opinionated(TIMED)
    batch = to_batch(play(random_jobs_and_episode(4, with_classes=True)[1], policy).tape)
    changed = copy.deepcopy(batch)
    changed.graphs.job_features[:, len(BaseJob._fields) :][:, :2] += 1
    changed.graphs.candidate_features[:, :3] += 1
    blind = policy._replace(
        weights=np.where(is_graph_weight(policy.architecture), np.float32(0), policy.weights)
    )
    assert forward(policy, changed)[0].tolist() != forward(policy, batch)[0].tolist()
    assert forward(blind, changed)[0].tolist() == forward(blind, batch)[0].tolist()


@pytest.mark.parametrize("seed", range(6))
def test_a_thinned_tape_gives_its_decisions_what_the_whole_tape_did(seed):
    policy = opinionated(seed=seed)
    tape = play(random_jobs_and_episode(seed)[1], policy).tape
    is_kept = np.arange(tape.used["decisions"]) % 4 == 0
    thin = thinned(tape, is_kept)
    expected = np.array(forward(policy, to_batch(tape)))[:, is_kept]
    assert np.array(forward(policy, to_batch(thin))) == pytest.approx(expected, rel=1e-4, abs=2e-4)
    assert {*thin.members["stage"], *thin.edges["child"]} == set(range(thin.used["stages"]))
    assert set(thin.jobs["dag"]) == set(range(thin.used["dags"]))
