"""What is written is read back the same, whatever the names. Result folders are in test_results.py."""

import csv
import json

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from decima.policy.checkpoint import find_checkpoint, load_checkpoint, save_checkpoint
from decima.training.runs.recipes import read_model
from spark_env.scenario.arrivals import read_arrivals
from spark_env.support.limits import MAX_ARRIVAL_MS, MAX_DURATION_MS
from spark_env.workload.jobs import Job, Stage, Workload
from spark_env.workload.json_file import read_workload, workload_text
from tests.strategies import job_names, labels

few = settings(max_examples=40)
distinct_names = st.lists(job_names, min_size=1, max_size=3, unique_by=str.strip)
samples = st.lists(st.integers(0, MAX_DURATION_MS), min_size=1, max_size=3)
durations = samples | st.dictionaries(st.integers(1, 200), samples, min_size=1, max_size=2)
requests = st.none() | st.floats(0, 100)


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("round_trips") / "file"


@st.composite
def workloads(draw):
    def stage(index):
        return Stage(
            draw(st.integers(1, 1000)),
            draw(durations),
            parents=draw(st.lists(st.integers(0, index - 1), max_size=2)) if index else [],
            first_task_ms=draw(st.none() | durations),
            cold_task_ms=draw(st.none() | durations),
            nominal_task_ms=draw(requests),
            name=draw(st.none() | job_names),
            cpu=draw(requests),
            memory=draw(requests),
        )

    times = st.integers(0, MAX_ARRIVAL_MS) if draw(st.booleans()) else st.none()
    jobs = [
        Job(
            name,
            [*map(stage, range(draw(st.integers(1, 3))))],
            arrival_ms=draw(times),
            recorded_jct_ms=draw(times),
        )
        for name in draw(distinct_names)
    ]
    return Workload(
        jobs, cluster=draw(st.dictionaries(st.sampled_from(["exec_cap", "moving_delay"]), st.integers(1, 99)))
    )


def as_values(workload):
    def values(stage):
        return {
            name: {level: samples.tolist() for level, samples in value.items()}
            if isinstance(value, dict)
            else value
            for name, value in vars(stage).items()
        }

    jobs = [
        (job.name, job.arrival_ms, job.recorded_jct_ms, [*map(values, job.stages)]) for job in workload.jobs
    ]
    return workload.cluster, jobs


@few
@given(workloads())
@example(Workload([Job(name, [Stage(1, 1)]) for name in ("caf\u00e9", "cafe\u0301")]))
def test_a_workload_file(path, workload):
    path.write_text("".join(workload_text(workload)))
    assert as_values(read_workload(path)) == as_values(workload)


@few
@given(
    distinct_names,
    st.integers(0, MAX_ARRIVAL_MS),
    st.sampled_from(",;\t"),
    st.sampled_from(["utf-8", "utf-16"]),
)
@example(["x" * 140_000, "cr\rname", "caf\u00e9", "cafe\u0301"], 0, ",", "utf-8")
def test_an_arrivals_file(path, names, time_ms, delimiter, encoding):
    with path.open("w", newline="", encoding=encoding) as file:
        csv.writer(file, delimiter=delimiter).writerows(
            [("job", "arrival_ms"), *((name, time_ms) for name in names)]
        )
    [arrivals] = read_arrivals(path, Workload([Job(name, [Stage(1, 1)]) for name in names])).values()
    assert arrivals.job_in_workload.tolist() == list(range(len(names)))
    assert arrivals.time_ms.tolist() == [time_ms] * len(names)


@few
@given(labels, st.integers(0, 2**31))
def test_a_model_file(path, workload_file, seed):
    quoted = json.dumps(workload_file, ensure_ascii=False).replace("\x7f", r"\u007f")
    path.write_bytes(f"[jobs]\nworkload = {quoted}\ngenerator_seed = {seed}\n".encode())
    assert read_model(str(path)) == {"workload": workload_file, "generator_seed": seed}


@few
@given(st.dictionaries(labels, labels | st.just("\udcff") | st.floats(allow_nan=False), max_size=3))
def test_a_checkpoints_metadata(path, settings):
    checkpoint = load_checkpoint(find_checkpoint("default"))
    save_checkpoint(path, checkpoint._replace(metadata={"settings": settings}))
    assert load_checkpoint(path).metadata["settings"] == settings
