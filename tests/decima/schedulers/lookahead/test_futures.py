"""A drawn future follows the simulator's rules, and knows nothing that a scheduler may not."""

from random import Random

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from decima.schedulers.lookahead.futures import Futures
from decima.schedulers.schemes import PolicyScheme
from spark_env.heuristics.registry import HEURISTICS
from spark_env.objectives.times import MeanCompletionTime
from spark_env.simulator.episode import outcome, start
from spark_env.simulator.forking import fork
from spark_env.simulator.state import NEVER
from spark_env.simulator.stepping import NO_ANSWER, step
from spark_env.view.layout import NONE, Answer
from spark_env.workload.jobs import Stage
from tests.helpers import candidate_rows, chain, episode_of, random_stages
from tests.spark_env.simulator.test_forking import episodes

POLICY, SRPT = PolicyScheme.load("default").policy, HEURISTICS["srpt"]
CLASSES = {"exec_group_num": (3, 2), "exec_mems": (1, 0.5)}


def begun(episode):
    sim = start(episode)
    step(sim, NO_ANSWER)
    return sim


def futures_of(sim, episode):
    futures = Futures(sim, episode, POLICY, MeanCompletionTime())
    futures.jobs.take_in_arrivals()
    return futures


def own_costs(futures, base, count=1, horizon_ms=NEVER):
    futures.jobs.take_in_arrivals()
    futures.answer_of(base)
    return futures.costs(base, [NO_ANSWER], range(count), horizon_ms)[0]


@pytest.mark.parametrize("base", [SRPT, None], ids=["srpt", "policy"])
@pytest.mark.parametrize("cluster", [{"moving_delay": 700}, {"rules": "spark"}, CLASSES], ids=str)
@pytest.mark.parametrize("seed", range(4))
def test_where_nothing_is_random_every_rollout_foretells_the_episode(base, cluster, seed):
    random = np.random.default_rng(seed)
    jobs = [
        [
            Stage(stage.tasks, int(random.integers(10**4, 10**6)), parents=stage.parents)
            for stage in random_stages(random)
        ]
        for _ in range(4)
    ]
    episode = episode_of(jobs, executors=5, **cluster)
    futures, foretold, goes_on = futures_of(sim := begun(episode), episode), [], True
    while goes_on:
        in_system = sim.visible.active[: sim.visible.state["active_jobs"]].copy()
        foretold.append((in_system, own_costs(futures, base)[0]))
        goes_on = step(sim, futures.answer_of(base))
    completion_ms = outcome(sim).completion_ms
    assert [cost for _, cost in foretold] == [completion_ms[in_system].sum() for in_system, _ in foretold]


def with_another_future(sim):
    """Change all that is yet to happen, and nothing that has."""
    other, now_ms = fork(sim), sim.visible.state["now_ms"]
    other.engine["duration_seed"] += 1
    other.engine["next_arrival_ms"] = now_ms + 1
    other.hidden_state["duration_seed"] += 1
    other.hidden_state["true_end_ms"] += 12345
    events = other.events[: other.engine["events"]]
    events[:] = events[::-1].copy()
    is_travel = not hasattr(sim, "spark_fixed") and sim.executors["destination"][events["subject"]] != NONE
    events["time_ms"] += np.where(is_travel, 0, 777)
    arrivals = sim.fixed.arrivals.copy()
    to_come = np.setdiff1d(
        np.arange(len(arrivals)), sim.visible.jobs["position"][: sim.visible.state["arrived_jobs"]]
    )
    arrivals[to_come] = arrivals[0]
    changed = {"fixed": other.fixed._replace(arrivals=arrivals)}
    arrivals.flags.writeable = False
    if hasattr(sim, "spark_fixed"):
        tasks = sim.spark_fixed.tasks.copy()
        tasks["hold_ms"] += 999
        tasks.flags.writeable = False
        changed["spark_fixed"] = sim.spark_fixed._replace(tasks=tasks)
    return other._replace(**changed)


@settings(max_examples=80, deadline=None)
@given(episodes, st.integers(0, 15), st.sampled_from([SRPT, None]))
def test_no_cost_depends_on_what_is_yet_to_happen(episode, decisions, base):
    random, sim = Random(0), begun(episode)
    for _ in range(decisions):
        answer = Answer(
            random.choice(candidate_rows(sim.visible)), random.randint(1, sim.visible.state["offer"])
        )
        if not step(later := fork(sim), answer):
            break
        sim = later
    both = [own_costs(futures_of(world, episode), base, count=3) for world in (sim, with_another_future(sim))]
    assert both[0].tolist() == both[1].tolist()


@pytest.mark.parametrize("noise", [0.8, "none"])
def test_task_times_are_believed_to_be_what_the_estimates_say(noise):
    episode = episode_of(
        [chain(1, task_ms=1000), chain(1, task_ms=9000)],
        [0, 10**6],
        executors=1,
        duration_noise=noise,
        key=(1,),
    )
    sim = begun(episode)
    estimate_ms = sim.visible.stages["nominal_ms"][0]
    assert abs(estimate_ms - 1000) > 50
    assert own_costs(futures_of(sim, episode), SRPT) == pytest.approx([estimate_ms], abs=1.5)


def test_a_task_that_has_run_for_long_is_drawn_among_the_long_ones():
    jobs = [[Stage(1, [10, 10, 5000, 5000])], chain(1, task_ms=1)]
    for key in range(20):
        episode = episode_of(jobs, [0, 1000], executors=2, key=(key,))
        step(sim := begun(episode), Answer(0, 1))
        if sim.visible.state["active_jobs"] == 2:
            break
    assert own_costs(futures_of(sim, episode), SRPT, count=20).min() >= 5000


def test_jobs_are_drawn_at_the_rate_so_far():
    episode = episode_of([chain(1, task_ms=10)] * 41, list(range(0, 41_000, 1000)), executors=4)
    sim = begun(episode)
    for row in range(40):
        step(sim, Answer(row, 1))
    costs_ms = own_costs(futures_of(sim, episode), SRPT, count=400, horizon_ms=43_000)
    assert costs_ms.mean() / 10 == pytest.approx(1 + 3, rel=0.07)
