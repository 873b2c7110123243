"""The view seam: every scheme decides on a view built by hand, and a view shows no hidden state."""

from types import SimpleNamespace

import numpy as np
import pytest

from decima.schedulers.schemes import load_scheme
from decima.schedulers.settings import LEARNED, SchemeOptions
from spark_env.heuristics.registry import HEURISTICS
from spark_env.jit import kernel, new_record, record
from spark_env.simulator.episode import start
from spark_env.simulator.stepping import NO_ANSWER, step
from spark_env.view.candidates import nth_candidate
from spark_env.view.deciding import answer_of, decider_address
from spark_env.view.layout import NONE, Answer, read_only
from spark_env.workload.jobs import Stage
from tests.helpers import candidate_rows, chain, episode_of, in_seconds, run_every_offer
from tests.views import in_python, view_of

# The large job has a long root and a short one, which has a child.
JOBS = [[Stage(40, 9000), Stage(2, 1000), Stage(5, 1000, parents=[1])], chain(3)]
SCHEMES = [*HEURISTICS, LEARNED, "examples.my_scheduler:SmallestFirst"]


def contents(view):
    return [part.tobytes() for part in view[:-1]]


def first_answer(scheme, view):
    names_and_seed = episode_of(JOBS, executors=1)
    only_the_view = SimpleNamespace(visible=view)
    return load_scheme(scheme, SchemeOptions()).decider(only_the_view, names_and_seed)()


@pytest.mark.parametrize("classes", [{}, {"exec_mems": (1, 0.5)}], ids=["alike", "classes"])
@pytest.mark.parametrize("scheme", SCHEMES)
def test_every_scheme_decides_on_a_view_built_by_hand_and_leaves_it_alone(scheme, classes):
    view = view_of(JOBS, executors=8, **classes)
    before = contents(view)
    row, executors, exec_class = first_answer(scheme, view)
    assert row in (0, 1, 3) and 1 <= executors <= 8 and NONE <= exec_class < len(view.classes)
    assert contents(view) == before


@pytest.mark.parametrize(
    ("scheme", "answer"), [("spark_fifo", (0, 8)), ("fair", (0, 4)), ("sjf_cp", (3, 8)), ("srpt", (3, 3))]
)
def test_the_answers_follow_from_the_view_alone(scheme, answer):
    # srpt's cap is ceil(e^3.73 (4 / 500)^0.52 2^-0.62).
    assert first_answer(scheme, view_of(JOBS, executors=8))[:2] == answer


@kernel
def decline_as_remembered(view, memory):
    return answer_of(NONE, memory.executors, NONE)


def test_a_scheduler_has_an_address_for_each_type_of_memory():
    view = view_of(JOBS, executors=8)
    narrow, wide, narrow_again = (
        decider_address(decline_as_remembered, view, new_record(record(executors=width)))
        for width in (np.int8, np.int64, np.int8)
    )
    assert narrow == narrow_again != wide


def test_a_view_cannot_be_written_to_and_costs_no_copy():
    sim = start(episode_of(JOBS, executors=8))
    view = read_only(sim.visible)
    step(sim, NO_ANSWER)
    assert (view.state["offer"], candidate_rows(view).tolist()) == (8, [0, 1, 3])
    for part, field in ((view.state, "offer"), (view.jobs, "idle"), (view.stages, "tasks"), (view.active, 0)):
        with pytest.raises(ValueError, match="read-only"):
            part[field] = 0


def test_a_view_shows_neither_coming_jobs_nor_when_running_tasks_will_end():
    def views_until(moment_ms, later_job, later_ms, key):
        jobs = [[Stage(6, [5000, 9000]), Stage(6, 50, parents=[0])], chain(3, task_ms=7000), later_job]
        episode = in_seconds(episode_of(jobs, [0, 1000, later_ms], executors=30, key=key))
        seen, true_ends = [], set()

        def first_candidate(sim):
            seen.append(contents(sim.visible))
            true_ends.add(sim.engine["busy_ms"])
            rows = candidate_rows(sim.visible)
            return Answer(rows[0] if len(rows) else NONE, sim.visible.state["offer"])

        run_every_offer(episode._replace(horizon_ms=moment_ms), first_candidate)
        return seen, max(true_ends)

    first, first_busy_ms = views_until(4999, chain(1), 5000, (0,))
    other, other_busy_ms = views_until(4999, chain(900), 70_000, (1,))
    assert len(first) > 3 and first == other and first_busy_ms != other_busy_ms


@pytest.mark.parametrize("stages", [33, 1100])
def test_candidates_of_a_large_job_are_found_by_position(stages):
    random = np.random.default_rng(stages)
    job = [Stage(1, 1, parents=[0] if index > 0 and random.random() < 0.6 else []) for index in range(stages)]
    view = in_python(view_of([chain(1), job], executors=1))
    rows = candidate_rows(view).tolist()
    assert [nth_candidate(view, position) for position in range(len(rows) + 1)] == [*rows, NONE]
