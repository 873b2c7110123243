"""With a shortlist, the policy weighs a few of each job's candidates, and visits few of its stages."""

from dataclasses import replace

import numpy as np
import pytest

from decima.policy.actor import ActingMode, Actor
from decima.policy.features.memory import JOB_SUMMARY
from decima.policy.playing import play
from decima.policy.settings import Architecture
from decima.policy.weights import random_policy
from spark_env.heuristics.registry import HEURISTICS
from spark_env.jit import entry_point
from spark_env.simulator.episode import start
from spark_env.simulator.stepping import run_stepwise
from spark_env.view.classes import smallest_of
from spark_env.view.layout import NONE, read_only
from spark_env.workload.jobs import Stage
from tests.helpers import chain, episode_of, random_jobs_and_episode

SHORT = random_policy(Architecture(shortlist=2, class_choice=True), np.random.default_rng(0))
WHOLE = SHORT._replace(architecture=replace(SHORT.architecture, shortlist=0))
smallest_class = entry_point(smallest_of)


def first_tape(stages, policy, mode=ActingMode(record=True)):  # noqa: B008
    actor = Actor(policy, mode)
    assert not list(play(actor, start(episode_of([stages], executors=4))))
    return actor.tape


def test_it_holds_the_candidates_with_the_longest_paths_ahead():
    stages = [Stage(1, 30), Stage(1, 10), Stage(1, 20), Stage(1, 5), Stage(1, 90, parents=[3])]
    for policy, rows in ((SHORT, [3, 0]), (WHOLE, [0, 1, 2, 3])):
        candidates = first_tape(stages, policy).candidates[:5]
        assert candidates["row"][candidates["job"] == 0].tolist() == rows


def test_its_best_stands_in_for_a_teachers_stage_that_is_not_on_it():
    stages = [Stage(1, 10), Stage(1, 20), Stage(1, 30)]
    teaching = ActingMode(record=True, teacher=HEURISTICS["spark_fifo"])
    for policy, row in ((SHORT, 2), (WHOLE, 0)):
        tape = first_tape(stages, policy, teaching)
        assert tape.candidates["row"][tape.decisions["candidate"][0]] == row


@pytest.mark.parametrize("seed", range(30))
def test_summaries_kept_up_from_changes_are_those_of_the_whole_job(seed):
    sim = start(random_jobs_and_episode(seed, with_classes=seed >= 20)[1])
    view = read_only(sim.visible)
    actors = Actor(SHORT, ActingMode(explore=True)), Actor(WHOLE)
    short, whole = memories = [actor.new_memory(view, seed) for actor in actors]
    ask_short, ask_whole = (
        actor.decider_with(view, kept) for actor, kept in zip(actors, memories, strict=True)
    )

    def decide(_):
        answer, _ = ask_short(), ask_whole()
        active = view.active[: view.state["active_jobs"]]
        for name in set(JOB_SUMMARY.names) - {"shortlisted", "next_ready_in_ms"}:
            assert short.features.jobs[name][active] == pytest.approx(
                whole.features.jobs[name][active], abs=0.02
            )
        for job in active:
            stages = view.stages[view.jobs["first_stage"][job] : view.jobs["end_stage"][job]]
            work_ms = (stages["tasks"] - stages["started"]) * stages["nominal_ms"]
            best_fits = [smallest_class(view, classes) for classes in stages["fitting_classes"]]
            by_class_ms = np.bincount(best_fits, work_ms, len(view.classes))
            assert short.features.work_by_class_ms[job] == pytest.approx(by_class_ms, abs=0.02)
        assert (short.features.jobs["shortlisted"] == np.minimum(view.jobs["candidates"], 2))[active].all()
        assert answer.row == NONE or view.stages["candidate"][answer.row]
        return answer

    assert run_stepwise(sim, decide).decisions > 0


@pytest.mark.parametrize(
    "job_of",
    [
        lambda size: chain(*[2] * size),
        lambda size: [Stage(1, 10), *(Stage(2, 10 + stage, parents=[0]) for stage in range(size))],
    ],
    ids=["chain", "fan"],
)
def test_ten_times_the_stages_take_about_ten_times_the_slots(job_of):
    def slots(size):
        actor = Actor(SHORT, ActingMode(record=True), tape_slots=200_000)
        assert not list(play(actor, start(episode_of([job_of(size)], executors=4))))
        return sum(actor.tape.used[kind] for kind in ("stages", "edges", "members", "candidates"))

    assert slots(500) < 13 * slots(50)
