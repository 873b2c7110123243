"""A simulation is a value: a copy plays on as the original would, and neither disturbs the other."""

import copy
import pickle
from random import Random

import numba
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from spark_env.heuristics.registry import HEURISTICS
from spark_env.jit import map_arrays
from spark_env.simulator.drivers import split_by_driver
from spark_env.simulator.episode import outcome, start
from spark_env.simulator.forking import fork
from spark_env.simulator.stepping import NO_ANSWER, play_to_end, step
from spark_env.view.layout import Answer, read_only
from tests.helpers import candidate_rows, random_jobs_and_episode, scenario_of
from tests.spark_env.simulator.spark.recorded import DYNAMIC, recorded_workloads

COPIERS = {"fork": fork, "deepcopy": copy.deepcopy, "pickle": lambda sim: pickle.loads(pickle.dumps(sim))}


def first_driver(workload, flags):
    return split_by_driver(scenario_of(workload=workload, **flags).episode(0, seed=0))[0].episode


episodes = st.builds(
    lambda seed, with_classes: random_jobs_and_episode(seed, with_classes)[1],
    st.integers(0, 999),
    st.booleans(),
) | st.builds(
    first_driver,
    recorded_workloads(),
    st.sampled_from([{}, {"submission": "script"}, {"exec_cap": 5, **DYNAMIC}, {"duration_noise": 0.5}]),
)


def play_at_random(sim, seed, decisions=10**9):
    """Answer offers, starting with the open one. Return whether another is open."""
    random, view = Random(seed), read_only(sim.visible)
    for _ in range(decisions):
        if not step(sim, Answer(random.choice(candidate_rows(view)), random.randint(1, view.state["offer"]))):
            return False
    return True


def parts_of(value):
    parts = []
    map_arrays(parts.append, value)
    return parts


def contents(sim):
    return [part.tobytes() for part in parts_of(sim._replace(spans=sim.spans[: sim.engine["spans"]]))]


def result(sim):
    return [
        part.tolist() if isinstance(part, np.ndarray) else part
        for part in outcome(sim)._replace(job_attributes=None)
    ]


@settings(max_examples=60)
@given(episodes, st.integers(0, 12), st.sampled_from(list(COPIERS.values())))
def test_a_copy_made_at_any_decision_plays_on_identically_and_independently(episode, decisions, copier):
    sim, never_copied = (start(episode, record_spans=True) for _ in range(2))
    fixed = [part.tobytes() for part in parts_of(sim) if not part.flags.writeable]
    is_open = all([step(one, NO_ANSWER) and play_at_random(one, 0, decisions) for one in (sim, never_copied)])  # noqa: C419
    twin, stray = copier(sim), copier(sim)
    before = contents(twin)
    if is_open:
        play_at_random(stray, 2)
        play_at_random(sim, 1)
        assert contents(twin) == before
        play_at_random(twin, 1)
        play_at_random(never_copied, 1)
    assert result(twin) == result(sim) == result(never_copied)
    assert [part.tobytes() for part in parts_of(sim) if not part.flags.writeable] == fixed


@pytest.mark.parametrize("rules", ["decima", "spark"])
@pytest.mark.parametrize("how", COPIERS)
def test_a_copy_shares_only_what_never_changes_and_needs_no_compiling(rules, how):
    episode = scenario_of(rules=rules, tpch_num=2, num_init_dags=3, num_stream_dags=3).episode(0, seed=0)
    sim = start(episode, record_spans=True)
    assert step(sim, NO_ANSWER) and play_at_random(sim, 0, decisions=3)
    twin = COPIERS[how](sim)
    assert numba.typeof(twin) == numba.typeof(sim) and len(twin.spans) == len(sim.spans)
    assert not any(part.flags.writeable for part in parts_of(twin.fixed))
    for original, copied in zip(parts_of(sim), parts_of(twin), strict=True):
        assert (original is copied) == (how != "pickle" and not original.flags.writeable)
    assert len(pickle.dumps(sim)) < sim.spans.nbytes / 10
    ends = [play_to_end(one, HEURISTICS["srpt"]).completion_ms.tolist() for one in (twin, sim)]
    assert ends[0] == ends[1] and min(ends[0]) > 0
