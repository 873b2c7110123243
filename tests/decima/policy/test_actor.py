from dataclasses import replace

import numpy as np
import pytest

from decima.policy.actor import ActingMode, Actor
from decima.policy.playing import play, run_policy
from decima.policy.settings import Architecture
from decima.policy.weights import as_layers, random_policy
from spark_env.heuristics.just_in_time import JUST_IN_TIME
from spark_env.heuristics.registry import HEURISTICS
from spark_env.heuristics.srpt import SRPT
from spark_env.simulator.episode import outcome, start
from spark_env.simulator.stepping import run_heuristic
from spark_env.view.layout import NONE
from spark_env.workload.jobs import Stage
from tests.helpers import chain, episode_of, in_seconds, random_jobs_and_episode

POLICY = random_policy(Architecture(), np.random.default_rng(0))
TIMED = Architecture(class_choice=True, stage_timing=True, feature_blocks=("base",))
TIMED_POLICY = random_policy(TIMED, np.random.default_rng(0))


def tape_of(episode, mode, policy=POLICY):
    actor = Actor(policy, mode._replace(record=True))
    assert not list(play(actor, start(episode)))
    return actor.tape


@pytest.mark.parametrize("policy", [POLICY, TIMED_POLICY], ids=["plain", "timed"])
@pytest.mark.parametrize("seed", range(30))
def test_reusing_embeddings_changes_nothing(seed, policy):
    results = []
    for decisions_on_a_tape in (1, 10**9):
        actor, sim = (
            Actor(policy, ActingMode(explore=True, record=True)),
            start(random_jobs_and_episode(seed)[1]),
        )
        actor.tape = actor.tape._replace(decisions=actor.tape.decisions[:decisions_on_a_tape])
        probabilities = [tape.decisions["probability"][0] for tape in play(actor, sim)]
        probabilities += actor.tape.decisions["probability"][: actor.tape.used["decisions"]].tolist()
        results.append((probabilities, outcome(sim).completion_ms.tolist()))
    assert results[0] == results[1]


def test_decisions_that_do_not_explore_are_the_plain_policys_and_stay_off_the_tape():
    # The first decision always explores. Here it has only one answer.
    episode = episode_of([chain(1), *[chain(9, 4, 7)] * 5], range(0, 6000, 1000), executors=6)

    def played(explore_chance):
        actor = Actor(POLICY, ActingMode(explore=True, record=True, explore_chance=explore_chance))
        sim = start(episode)
        assert not list(play(actor, sim))
        return actor.tape.used["decisions"], outcome(sim).completion_ms.tolist()

    plain = run_policy(episode, POLICY).completion_ms.tolist()
    assert played(0.0) == (1, plain)
    decisions, completions = played(1.0)
    assert decisions > 10 and completions != plain


@pytest.mark.parametrize(
    ("jobs", "executors"),
    [
        ([chain(*[2] * 200)], 3),
        ([[*(Stage(1, 10) for _ in range(1999)), Stage(1, 5, parents=range(1999))]], 2),
        ([[Stage(1, 10, parents=range(stage)) for stage in range(200)]], 2),
        ([chain(1_000_000, 20_000)], 10_000),
        ([chain(1, task_ms=0)] * 300, 1),
    ],
    ids=["depth 200", "2,000 stages", "20,000 edges", "10,000 executors", "instant jobs"],
)
def test_one_set_of_weights_serves_any_size(jobs, executors):
    episode = episode_of(jobs, executors=executors)
    result = run_policy(episode, POLICY)
    assert (result.completion_ms >= 0).all()
    assert result.busy_ms == run_heuristic(episode, HEURISTICS["spark_fifo"]).busy_ms


@pytest.mark.parametrize("seed", range(40))
def test_a_policy_that_always_holds_back_never_idles_the_cluster(seed):
    policy = random_policy(Architecture(), np.random.default_rng(seed))
    as_layers(policy).hold_back_logit[-1] = 1e9
    jobs, episode = random_jobs_and_episode(seed)
    # Until this last arrival there is no stall to come to the rescue.
    arrival_ms = [*episode.arrivals.time_ms.tolist(), 10**9]
    episode = episode_of([*jobs, chain(1)], arrival_ms, executors=episode.cluster.exec_cap, moving_delay=700)
    assert run_policy(episode, policy).completion_ms[:-1].max() < 10**7


def test_the_non_exploring_count_is_the_median():
    even = POLICY._replace(weights=np.zeros_like(POLICY.weights))
    tape = tape_of(episode_of([[Stage(7, 10), Stage(7, 10)]], executors=20), ActingMode(), even)
    assert tape.counts["executors"][tape.decisions["count"][0]] == 4


@pytest.mark.parametrize("policy", [POLICY, TIMED_POLICY], ids=["plain", "timed"])
def test_the_policy_sees_neither_the_future_nor_drawn_durations(policy):
    def seen_before(moment_ms, later_job, later_ms, key):
        jobs = [
            [Stage(6, [5000, 9000]), Stage(6, 50, parents=[0])],
            chain(3, task_ms=7000),
            chain(4, task_ms=7000),
            later_job,
        ]
        episode = episode_of(jobs, [0, 1000, 2000, later_ms], executors=30, key=key)
        tape = tape_of(
            in_seconds(episode)._replace(horizon_ms=moment_ms),
            ActingMode(),
            policy,
        )
        used = tape.used
        assert used["decisions"] >= 3
        features = (
            tape.stage_features[: used["stages"]],
            tape.job_features[: used["jobs"]],
            tape.cluster_features[: used["decisions"]],
            tape.candidate_features[: used["candidates"]],
        )
        return [table.tolist() for table in features]

    assert seen_before(4999, chain(1), 5000, (0,)) == seen_before(4999, chain(900, 900), 70_000, (1,))


def test_imitation_records_the_teachers_choice():
    tape = tape_of(episode_of([chain(500), chain(125)], executors=50), ActingMode(explore=True, teacher=SRPT))
    first = tape.decisions[0]
    assert first["candidate"] != NONE
    # srpt gives the second job 14, and the nearest count on the ladder is 15.
    assert (tape.candidates["row"][first["candidate"]], tape.counts["executors"][first["count"]]) == (1, 15)


@pytest.mark.parametrize(("class_choice", "classes"), [(True, {0, 1}), (False, {1})])
def test_only_classes_that_fit_are_scored(class_choice, classes):
    policy = random_policy(Architecture(class_choice=class_choice), np.random.default_rng(0))
    episode = episode_of([[Stage(9, 10, memory=0.4)]], executors=6, exec_mems=(1, 0.5, 0.25))
    counts = tape_of(episode, ActingMode(), policy).counts[: 2 * len(classes)]
    assert (set(counts["exec_class"]), set(counts["decision"])) == (classes, {0})


def test_without_parallelism_control_a_stage_gets_all_that_it_can_take():
    policy = random_policy(Architecture(parallelism_control=False), np.random.default_rng(0))
    tape = tape_of(episode_of([chain(7)], executors=20), ActingMode(explore=True), policy)
    assert tape.counts["executors"][: tape.used["counts"]].tolist() == [7]


@pytest.mark.parametrize("seed", range(20))
def test_just_in_time_teaches_only_choices_that_the_policy_has(seed):
    episode = random_jobs_and_episode(seed, with_classes=True)[1]
    tape = tape_of(episode, ActingMode(explore=True, teacher=JUST_IN_TIME), TIMED_POLICY)
    decisions = tape.decisions[: tape.used["decisions"]]
    assert (decisions["may_hold_back"] | (decisions["candidate"] != NONE)).all()


def second_decision_behind(parent_ms, policy, mode):
    """The one about a stage whose parent has just been given its executor."""
    episode = episode_of(
        [[Stage(1, parent_ms), Stage(4, 1000, parents=[0])]], executors=8, exec_mems=(1, 0.5)
    )
    tape = tape_of(in_seconds(episode), mode, policy)
    return tape, tape.decisions[1]


def test_a_policy_with_stage_timing_is_taught_not_to_send_executors_far_ahead():
    teaching = ActingMode(teacher=JUST_IN_TIME)
    assert second_decision_behind(500, TIMED_POLICY, teaching)[1]["candidate"] != NONE
    assert second_decision_behind(60_000, TIMED_POLICY, teaching)[1]["candidate"] == NONE
    assert second_decision_behind(60_000, POLICY, ActingMode(teacher=SRPT))[1]["candidate"] != NONE


def test_stage_timing_shows_a_candidate_how_long_its_parent_will_run():
    tape, _ = second_decision_behind(60_000, TIMED_POLICY, ActingMode())
    ready_in, early, slack = tape.candidate_features[1, :3]
    assert (ready_in, early, slack) == pytest.approx(0.5 * np.log([60.05, 60.05, 0.05]) + [1, 1, 0])


def test_a_policy_that_cannot_hold_back_is_taught_to_send_them_after_all():
    policy = TIMED_POLICY._replace(architecture=replace(TIMED_POLICY.architecture, hold_back=False))
    assert second_decision_behind(60_000, policy, ActingMode(teacher=JUST_IN_TIME))[1]["candidate"] != NONE
