"""The rules that the conformance cases do not reach."""

import numpy as np
import pytest

from spark_env.heuristics.registry import HEURISTICS
from spark_env.simulator.stepping import run_heuristic
from spark_env.support.errors import InputError, StallError
from spark_env.view.layout import NONE, Answer
from spark_env.workload.jobs import Stage
from tests.helpers import candidate_rows, chain, episode_of, run_every_offer

FIFO = HEURISTICS["spark_fifo"]


def test_a_stall_is_broken_by_offering_idle_executors():
    episode = episode_of([chain(4), chain(1, 1, 1, 2, task_ms=500)], [0, 1], executors=3, moving_delay=2000)
    stalled = []

    def last_candidate(sim):
        rows = candidate_rows(sim.visible)
        stalled.append(sim.visible.state["stalled"])
        return Answer(rows[-1] if len(rows) else NONE, sim.visible.state["offer"])

    assert (run_every_offer(episode, last_candidate).completion_ms > 0).all()
    assert any(stalled)


def test_declining_every_offer_ends_with_an_error():
    with pytest.raises(StallError, match="declined every offer, with job 0 unfinished"):
        run_every_offer(
            episode_of([chain(2)], executors=2), lambda sim: Answer(NONE, sim.visible.state["offer"])
        )


@pytest.mark.parametrize("answer", [Answer(1, 1), Answer(7, 1), Answer(-2, 1), Answer(0, 0), Answer(0, 3)])
def test_an_illegal_answer_is_refused(answer):
    with pytest.raises(ValueError, match="a scheduler must answer"):
        run_every_offer(episode_of([chain(2, 2)], executors=2), lambda _: answer)


def test_cold_first_and_steady_durations():
    kinds = {"task_ms": 1, "first_task_ms": 20, "cold_task_ms": 300}
    # The second root follows straight on, as first. The child becomes ready on an idle executor, as cold.
    job = [Stage(3, **kinds), Stage(2, **kinds), Stage(2, parents=[0, 1], **kinds)]
    outcome = run_heuristic(episode_of([job], executors=1, moving_delay=4000), FIFO)
    assert outcome.completion_ms.tolist() == [4000 + 302 + 21 + 301]


def test_several_sinks_and_stages_out_of_order():
    job = [Stage(1, 10, parents=[2]), Stage(1, 500, parents=[2]), Stage(1, 1000), Stage(1, 7)]
    assert run_heuristic(episode_of([job], executors=4), FIFO).completion_ms.tolist() == [1500]


@pytest.mark.parametrize(
    ("executors", "mixing", "upper_share"),
    [
        (3, "linear", 0),
        (4, "reference", 0),
        (5, "linear", 0.25),
        (5, "reference", 0.75),
        (8, "reference", 1),
        (9, "linear", 1),
    ],
)
def test_level_mixing(executors, mixing, upper_share):
    tasks = 40_000
    episode = episode_of([[Stage(tasks, {4: 100, 8: 200})]], executors=executors, level_mixing=mixing)
    assert run_heuristic(episode, FIFO).busy_ms / tasks == pytest.approx(100 + 100 * upper_share, abs=1)


def test_samples_are_drawn_evenly():
    tasks = 90_000
    outcome = run_heuristic(episode_of([[Stage(tasks, [0, 10, 1000])]], executors=3), FIFO)
    assert outcome.busy_ms / tasks == pytest.approx(1010 / 3, rel=0.02)


def test_schedulers_meet_the_same_duration_noise():
    jobs = [[Stage(50, list(range(1, 999))), Stage(9, [5, 700], parents=[0])]] * 3
    busy = {run_heuristic(episode_of(jobs, executors=4), rule).busy_ms for rule in HEURISTICS.values()}
    assert len(busy) == 1
    assert run_heuristic(episode_of(jobs, executors=4, key=(1,)), FIFO).busy_ms not in busy


def test_a_horizon_cuts_the_episode():
    outcome = run_heuristic(episode_of([chain(1), chain(5)], executors=1)._replace(horizon_ms=2500), FIFO)
    assert (outcome.completion_ms.tolist(), outcome.end_ms, outcome.job_ms) == ([1000, -1], 2500, 3500)


@pytest.mark.parametrize(
    ("jobs", "executors", "completion_ms"),
    [
        ([chain(*[1] * 200)], 3, 200_000),
        ([[*(Stage(1, 10) for _ in range(1999)), Stage(1, 5, parents=range(1999))]], 1, 19_995),
        ([chain(1_000_000, task_ms=3)], 10_000, 300),
    ],
    ids=["depth 200", "2,000 stages", "a million tasks on 10,000 executors"],
)
def test_large_jobs(jobs, executors, completion_ms):
    assert run_heuristic(episode_of(jobs, executors=executors), FIFO).completion_ms.tolist() == [
        completion_ms
    ]


def repeated(stages, arrival_ms):
    episode = episode_of([stages], executors=2)
    return episode._replace(arrivals=type(episode.arrivals)(arrival_ms, np.zeros(len(arrival_ms), int)))


def test_a_stream_of_50_000_jobs():
    outcome = run_heuristic(repeated(chain(2, 2), np.arange(50_000) * 3000), HEURISTICS["dynamic_partition"])
    assert (outcome.completion_ms - outcome.arrival_ms == 2000).all()


def test_an_episode_past_the_limits_is_refused():
    with pytest.raises(InputError, match="10,000,000,000 tasks, and the limit is 2,000,000,000"):
        run_heuristic(repeated(chain(10**8), np.zeros(100, int)), FIFO)


@pytest.mark.parametrize(("reoffer", "completion_ms"), [(False, 9000), (True, 5000)])
def test_reoffer_brings_pooled_executors_back_when_a_stage_finishes(reoffer, completion_ms):
    """At first only one executor is taken, and the other is left in the pool."""

    def greedy_after_the_start(sim):
        rows, state = candidate_rows(sim.visible), sim.visible.state
        if not len(rows) or (state["now_ms"] == 0 and state["decisions"] > 0):
            return Answer(NONE, state["offer"])
        return Answer(rows[0], 1 if state["now_ms"] == 0 else state["offer"])

    episode = episode_of([chain(1, 8)], executors=2, reoffer=reoffer)
    assert run_every_offer(episode, greedy_after_the_start).completion_ms.tolist() == [completion_ms]
