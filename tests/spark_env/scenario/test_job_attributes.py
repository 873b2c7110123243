"""Weights, deadlines and times alone, from files, flags and Python."""

import json

import networkx
import numpy as np
import pytest

import decima
from spark_env.heuristics.registry import HEURISTICS
from spark_env.scenario.job_attributes import with_times_alone
from spark_env.simulator.stepping import run_heuristic
from spark_env.workload.jobs import Job, Stage, Workload
from spark_env.workload.json_file import read_workload, workload_text
from tests.helpers import scenario_of

NO_DELAYS = {"moving_delay": 0, "warmup_delay": 0}


def written(tmp_path, *keys):
    jobs = [
        {"name": f"j{number}", "stages": [{"tasks": 1, "task_ms": 5}], **extra}
        for number, extra in enumerate(keys)
    ]
    (tmp_path / "jobs.json").write_text(json.dumps({"format": 1, "jobs": jobs}))
    return tmp_path / "jobs.json"


def outcome_of(scenario, purpose="evaluate", scheme="dynamic_partition"):
    [episode] = scenario.episodes(scenario.arrivals(1), purpose)
    return run_heuristic(with_times_alone(episode), HEURISTICS[scheme])


def test_attributes_survive_a_file_and_a_graph(tmp_path, capsys):
    workload = read_workload(written(tmp_path, {"Weight": 2.5, "deadline_ms": 900}, {"weight": None}))
    (tmp_path / "again.json").write_text("".join(workload_text(workload)))
    jobs = [Job.from_graph(job.to_graph()) for job in read_workload(tmp_path / "again.json").jobs]
    assert [job.job_attributes for job in jobs] == [{"weight": 2.5, "deadline_ms": 900}, {}]
    assert not capsys.readouterr().err


@pytest.mark.parametrize(
    ("keys", "note"),
    [
        ({"weight": "high"}, "weight must be a number from 1e-12 to 1e+12, not 'high'"),
        ({"weight": 0}, "weight must be"),
        ({"weight": True}, "weight must be"),
        ({"deadline_ms": -1}, "deadline_ms must be"),
        ({"deadline": "friday"}, "'deadline' is 'friday', but only the key deadline_ms is read"),
        ({"deadline_s": 3}, "only the key deadline_ms"),
        ({"wieght": 3}, "only the key weight"),
    ],
)
def test_a_file_that_opened_before_gets_one_note_and_still_opens(tmp_path, capsys, keys, note):
    assert [job.job_attributes for job in read_workload(written(tmp_path, keys, keys)).jobs] == [{}, {}]
    [line] = capsys.readouterr().err.splitlines()
    assert note in line and "job 'j0'" in line and "of 2 jobs is left out" in line


def test_python_refuses_an_unusable_weight_but_a_graph_may_have_its_own(capsys):
    with pytest.raises(decima.InputError, match="weight must be"):
        Job("a", [Stage(1, 1)], weight=-1)
    graph = networkx.DiGraph(weight="heavy")
    graph.add_node(0, tasks=1, task_ms=1)
    assert Job.from_graph(graph).weight is None and "heavy" in capsys.readouterr().err


def test_an_arrivals_file_comes_before_the_job_and_the_job_before_the_flags(tmp_path, capsys):
    (tmp_path / "a.csv").write_text(
        "arrival_ms;job;Weight;deadline_ms\n90;j1\n0;j0;1,5;\n30;j0;;40\n60;j0;1,500;x\n"
    )
    workload = written(tmp_path, {"weight": 3, "deadline_ms": 7}, {})
    given = {"arrivals": tmp_path / "a.csv", "job_weights": [9], "deadline_factors": [4]}
    outcome = outcome_of(scenario := scenario_of(workload=workload, **given, **NO_DELAYS))
    assert (outcome.weight.tolist(), outcome.deadline_ms.tolist()) == ([1.5, 3, 3, 9], [7, 40, 7, 20])
    assert capsys.readouterr().err.count("line 5") == 2
    tuned = [outcome_of(scenario, f"tune {number}") for number in range(9)]
    assert {pair for outcome in tuned for pair in zip(outcome.weight, outcome.deadline_ms, strict=True)} == {
        *zip(outcome.weight, outcome.deadline_ms, strict=True)
    }


@pytest.mark.parametrize(
    ("columns", "cells", "objective", "message"),
    [
        ("weight", "1.000", "weighted", "weight '1.000' may have thousands or decimals; write 1000 or 1 "),
        (
            "weight",
            '"1,125"',
            "weighted",
            "weight '1,125' may have thousands or decimals; write 1125 or 1.1250",
        ),
        ("weight", "0", "weighted", "weight must be a number from"),
        ("deadline_ms", '"20,000"', "deadline", "deadline_ms '20,000' may have thousands or decimals"),
        ("deadline_ms", "20 s", "deadline", "deadline_ms must be a plain number, .* not '20 s'"),
        ("weight,Weight", "2,3", "weighted", "weight is given twice, as '2' and '3'"),
        ("dedline", "9", "deadline", "'dedline' is '9', but only the key deadline_ms is read"),
    ],
)
def test_a_malformed_cell_is_refused_by_what_would_read_it(tmp_path, columns, cells, objective, message):
    (tmp_path / "a.csv").write_text(f"arrival_ms,job,{columns}\n0,j0\n0,j0,{cells}\n")
    scenario = scenario_of(workload=written(tmp_path, {}), arrivals=tmp_path / "a.csv")
    with pytest.raises(decima.InputError, match=rf"a\.csv: line 3: {message}.*learn_obj {objective}"):
        scenario.check_objective(objective)
    scenario.check_objective("slowdown")
    scenario.check_figures()


class Anything(decima.SumOverJobs):
    def job_cost(self, outcome, job, age_ms):
        return age_ms


def test_figures_are_not_computed_from_the_other_jobs_values(tmp_path):
    workload = read_workload(written(tmp_path, {"deadline_ms": 900}, {"deadline_ms": "20,000", "height": 2}))
    scenario = scenario_of(workload=Workload(workload.jobs[::-1]))
    message = r"jobs\.json: job 'j1': deadline_ms must be .* not '20,000'"
    with pytest.raises(decima.InputError, match=message):
        scenario.check_figures()
    with pytest.raises(decima.InputError, match=message):
        scenario.check_objective(f"{__name__}:Anything")
    scenario.check_attributes(["weight"], "weighted_srpt")


@pytest.mark.parametrize(("last_row", "faults"), [("0,j1,5", []), ("0,j0,5", []), ("0,j1,", ["weight"])])
def test_an_arrivals_file_may_give_a_value_in_place_of_a_malformed_one(tmp_path, last_row, faults):
    (tmp_path / "a.csv").write_text(f"arrival_ms,job,weight\n0,j0,2\n{last_row}\n")
    workload = written(tmp_path, {}, {"weight": "heavy"})
    assert list(scenario_of(workload=workload, arrivals=tmp_path / "a.csv").attribute_faults) == faults


@pytest.mark.parametrize("rules", ["decima", "spark"])
def test_the_time_alone_is_that_of_a_job_on_an_empty_cluster(rules):
    jobs = {
        "tpch_size": ["2g", "10g"],
        "exec_cap": 8,
        "rules": rules,
        "num_init_dags": 1,
        "num_stream_dags": 9,
    }
    sparse, crowded = (
        outcome_of(scenario_of(**jobs, stream_interval=interval_ms)) for interval_ms in (1e9, 100)
    )
    assert sparse.time_alone_ms.tolist() == (sparse.completion_ms - sparse.arrival_ms).tolist()
    assert crowded.time_alone_ms.tolist() == sparse.time_alone_ms.tolist()


def test_drawing_attributes_changes_no_schedule_and_a_python_scheduler_sees_them():
    seen, settings = set(), {"tpch_size": "2g", "num_stream_dags": 10}

    class Notes:
        def schedule(self, snapshot):
            seen.update((job.weight, np.isfinite(job.deadline_ms)) for job in snapshot.jobs)
            return snapshot.candidates[0], snapshot.offer

    drawn = decima.simulate(Notes, **settings, job_weights=[2, 5], deadline_factors=3)
    assert seen == {(2, True), (5, True)}
    assert drawn.completion_ms.tolist() == decima.simulate(Notes, **settings).completion_ms.tolist()


def job(name, tasks, **job_attributes):
    return Job(name, [Stage(tasks, 1000)], arrival_ms=0, **job_attributes)


@pytest.mark.parametrize("rules", ["decima", "spark"])
@pytest.mark.parametrize(
    ("scheme", "jobs", "order"),
    [
        ("weighted_srpt", [job("a", 2), job("b", 6, weight=9), job("c", 9, weight=2)], "bac"),
        ("sptp", [job("a", 5), job("b", 2), job("c", 9)], "bac"),
        ("oldest_first", [job("a", 9), job("b", 5), job("c", 1)], "abc"),
        # c cannot be on time, so it goes last with d, which has no deadline and less work.
        (
            "edf",
            [
                job("a", 2, deadline_ms=30e3),
                job("b", 9, deadline_ms=20e3),
                job("c", 5, deadline_ms=4e3),
                job("d", 1),
            ],
            "badc",
        ),
        ("least_slack", [job("a", 1, deadline_ms=20e3), job("b", 20, deadline_ms=22e3)], "ba"),
    ],
)
def test_each_baseline_keeps_its_classic_order(rules, scheme, jobs, order):
    cluster = {"rules": "spark"} if rules == "spark" else NO_DELAYS
    [episode] = (scenario := scenario_of(workload=Workload(jobs), exec_cap=1, **cluster)).episodes(
        scenario.arrivals(1)
    )
    spans = run_heuristic(episode, HEURISTICS[scheme], record_spans=True).spans
    assert "".join(dict.fromkeys(jobs[job].name for job in spans["job"])) == order
