"""Every decision and completion time in these cases was measured in decima-sim."""

import json
from pathlib import Path

import numpy as np
import pytest

from spark_env.cluster.settings import Cluster
from spark_env.heuristics.registry import HEURISTICS
from spark_env.scenario.arrivals import read_arrivals
from spark_env.simulator.arrivals import Arrivals
from spark_env.simulator.catalogue import pack
from spark_env.simulator.episode import Episode
from spark_env.simulator.stepping import run_heuristic
from spark_env.view.layout import NONE, Answer
from spark_env.workload.json_file import read_workload
from spark_env.workload.trace_folder import read_trace_folder
from tests.helpers import ROOT, TRACES, candidate_rows, logged_run, needs_traces

FOLDER = Path(__file__).parent / "conformance"
CASES = [json.loads(line) for line in (FOLDER / "cases.jsonl").read_text().splitlines()]
WORKLOAD = read_workload(FOLDER / "workload.json")
CATALOGUE = pack(WORKLOAD, Cluster())


def scripted(sim):
    rows, decision, offer = (
        candidate_rows(sim.visible),
        sim.visible.state["decisions"],
        sim.visible.state["offer"],
    )
    if not len(rows):
        return Answer(NONE, offer)
    return Answer(rows[decision * 7919 % len(rows)], 1 + decision * 31 % offer)


@pytest.mark.parametrize("number", range(120))
def test_case(number):
    case = CASES[number]
    times, names = zip(*case["arrivals"], strict=True)
    arrivals = Arrivals(np.array(times), np.array([WORKLOAD.index(name) for name in names]))
    episode = Episode(CATALOGUE, Cluster(case["executors"]), arrivals, (0,))
    is_scripted = case["scheduler"] == "scripted"
    outcome, log = logged_run(episode, scripted if is_scripted else case["scheduler"])
    assert log == case["decisions"]
    assert outcome.completion_ms.tolist() == case["completion_ms"]
    if not is_scripted:
        assert (
            run_heuristic(episode, HEURISTICS[case["scheduler"]]).completion_ms.tolist()
            == case["completion_ms"]
        )


@needs_traces
@pytest.mark.parametrize(
    ("name", "decima_sim_s", "tolerance", "shares"),
    [
        ("stream", 60.7, 0.03, {"fair": 0.89, "srpt": 0.82}),
        ("batch", 123.9, 0.01, {"fair": 1.0, "srpt": 0.78}),
    ],
)
def test_benchmark_figures_on_the_traces(name, decima_sim_s, tolerance, shares):
    workload = read_trace_folder(TRACES)
    catalogue, cluster = pack(workload, Cluster()), Cluster(50, level_mixing="reference")
    episodes = read_arrivals(ROOT / "benchmark" / f"{name}.csv", workload)

    def mean_s(scheme):
        outcomes = [
            run_heuristic(Episode(catalogue, cluster, arrivals, (n,)), HEURISTICS[scheme])
            for n, arrivals in episodes.items()
        ]
        return np.mean([ended.completion_ms - ended.arrival_ms for ended in outcomes]) / 1000

    baseline_s = mean_s("dynamic_partition")
    assert baseline_s == pytest.approx(decima_sim_s, rel=tolerance)
    assert {scheme: mean_s(scheme) / baseline_s for scheme in shares} == pytest.approx(shares, abs=0.015)
