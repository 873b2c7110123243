"""The experiments that compare the shipped policies with the heuristics."""

import numpy as np

from decima.evaluation.evaluating import Evaluation
from decima.evaluation.plots.completion import completion_cdf, jobs_in_system
from decima.evaluation.plots.gantt import gantt_chart
from decima.evaluation.plots.shares import share_curves
from decima.evaluation.results.schedules import results_of
from decima.evaluation.statistics import Share, jct_s, present_on_arrival, share_of
from decima.schedulers.settings import LEARNED
from decima.studies.reproduce.findings import (
    TUNED_FAIR,
    Claim,
    Section,
    Standing,
    share,
    share_claim,
    table,
    yes_or_no_claim,
)
from decima.studies.reproduce.lab import CLASSES, EXECUTORS, Lab

_DEFAULT = {LEARNED: "default"}
_BASELINES = ("spark_fifo", "sjf_cp", "dynamic_partition", "fair", "naive_weighted_fair")
_LOADS = (0.2, 0.4, 0.6, 0.8)
_SIZE_GROUPS, _BUSIEST_SHARE = 5, 0.1
_PACKERS = ("tetris", TUNED_FAIR, "graphene", "srpt", "just_in_time")
_ON_SPARK = "The paper measured this on real Spark."
_ALIBABA_LOAD = 0.4
# Their sizes are heavy-tailed: over a dozen episodes, luck decides whether the paper's claim holds.
_ALIBABA_EPISODES = 200


def batches(lab: Lab) -> Section:
    evaluation = lab.compare((*_BASELINES, *_PACKERS), _DEFAULT, 50, num_init_dags=20, num_stream_dags=0)
    claims = [
        share_claim("Batches: Decima over tuned weighted fair", 0.79, share(evaluation, LEARNED)),
        share_claim("Batches: FIFO over fair", 2.5, share(evaluation, "spark_fifo", "fair")),
    ]
    method = f"{_episodes(evaluation)} batches of 20 jobs on {EXECUTORS} executors. {_ON_SPARK}"
    picture = completion_cdf(results_of(evaluation.comparison))
    return Section("Batched arrivals", method, claims, [table(evaluation)], [picture])


def stream(lab: Lab) -> Section:
    evaluation = lab.compare((TUNED_FAIR, "srpt"), _DEFAULT, 6, num_stream_dags=999, load=0.85)
    comparison = evaluation.comparison
    outcomes = comparison.outcomes

    def share_among(chosen: list[np.ndarray], scheme: str = LEARNED) -> Share:
        ours, fair = (
            [jct_s(outcome)[jobs] for outcome, jobs in zip(outcomes[name], chosen, strict=True)]
            for name in (scheme, TUNED_FAIR)
        )
        return share_of(ours, fair)

    crowds = [present_on_arrival(outcome) for outcome in outcomes[TUNED_FAIR]]
    busiest = share_among([crowd >= np.quantile(crowd, 1 - _BUSIEST_SHARE) for crowd in crowds])
    work_s = np.array([job.work_ms for job in comparison.workload.jobs]) / 1000
    groups = np.array_split(np.argsort(work_s), _SIZE_GROUPS)
    in_group = [
        [np.isin(arrivals.job_in_workload, group) for arrivals in comparison.arrivals.values()]
        for group in groups
    ]
    by_size = {scheme: [share_among(chosen, scheme) for chosen in in_group] for scheme in outcomes}
    smallest, *_, largest = by_size[LEARNED]
    claims = [
        share_claim("Stream: Decima over tuned weighted fair", 0.71, share(evaluation, LEARNED)),
        share_claim("Stream: the same in the busiest periods", 0.5, busiest),
        yes_or_no_claim(
            "Stream: which jobs gain",
            "the small ones",
            f"smallest fifth {smallest}, largest {largest}",
            smallest.value + smallest.interval < largest.value - largest.interval,
        ),
    ]
    sizes = [float(np.median(work_s[group])) for group in groups]
    size_label = "Job size (executor-seconds),\nas the median of each fifth"
    pictures = [
        share_curves(sizes, by_size, TUNED_FAIR, size_label, log_x=True),
        jobs_in_system({name: times[0] for name, times in results_of(comparison).times.items()}, 0),
    ]
    method = (
        f"{_episodes(evaluation)} streams of 1,000 jobs on {EXECUTORS} executors, at an offered load of 85%. "
        "The busiest periods are the tenth of the arrivals that find the most jobs waiting under "
        f"weighted_fair. {_ON_SPARK}"
    )
    return Section("A continuous stream", method, claims, [table(evaluation)], pictures)


def load(lab: Lab) -> Section:
    heuristics = ("dynamic_partition", TUNED_FAIR, "srpt")
    by_load = [lab.compare(heuristics, _DEFAULT, 12, num_stream_dags=200, load=load) for load in _LOADS]
    shares = {name: [share(evaluation, name) for evaluation in by_load] for name in by_load[0].figures}
    fair_s = [evaluation.figures[TUNED_FAIR].mean_jct_s for evaluation in by_load]
    rows = [["Offered load", *(f"{load:.0%}" for load in _LOADS)]]
    rows += [[f"{TUNED_FAIR}, mean (s)", *(f"{mean_s:.1f}" for mean_s in fair_s)]]
    rows += [[f"{name} over it", *map(str, row)] for name, row in shares.items() if name != TUNED_FAIR]
    picture = share_curves([100 * load for load in _LOADS], shares, TUNED_FAIR, "Offered load (%)")
    method = f"{_episodes(by_load[0])} streams of 201 jobs at each load, on {EXECUTORS} executors."
    return Section("Several loads", method, [], [rows], [picture])


def multi_resource(lab: Lab) -> Section:
    checkpoint = {LEARNED: "multi_resource"}
    evaluation = lab.compare(_PACKERS, checkpoint, 12, stream_interval=12_000, **CLASSES)
    jobs = "TPC-H" if lab.options.job_folder else "synthetic in place of TPC-H"
    claims = [
        share_claim(
            f"Multi-resource, {jobs}: Decima over Graphene*", 0.57, share(evaluation, LEARNED, "graphene")
        )
    ]
    tables = [table(evaluation, "graphene", "TPC-H jobs" if lab.options.job_folder else "Synthetic jobs")]
    subject = "Multi-resource, Alibaba: Decima over Graphene*"
    method = (
        f"{_episodes(evaluation)} streams of 201 jobs, one every 12 s, on four classes of 50 executors with "
        "memory 0.25 to 1. graphene is our reading of the paper's Graphene*, tuned by grid search."
    )
    if lab.alibaba is None:
        claims.append(Claim(subject, "0.68", "needs --alibaba FILE", Standing.NOT_RUN))
    else:
        traffic = {"workload": lab.alibaba, "load": _ALIBABA_LOAD, "reoffer": False}
        theirs = lab.compare(_PACKERS, checkpoint, _ALIBABA_EPISODES, **traffic, **CLASSES)
        claims.append(share_claim(subject, 0.68, share(theirs, LEARNED, "graphene")))
        tables.append(table(theirs, "graphene", "Alibaba jobs"))
        method += f" The Alibaba jobs come in {_episodes(theirs)} streams, at a load of {_ALIBABA_LOAD:.0%}."
        if lab.options.full and lab.options.alibaba_training is None:
            method += " The policy was trained on none of their kind."
    results = results_of(evaluation.comparison)
    spans = {name: results.spans[0][name] for name in ("graphene", LEARNED)}
    times = {name: results.times[name][0] for name in spans}
    chart = gantt_chart(spans, times, results.executors, results.classes, 0)
    return Section("Multi-resource clusters", method, claims, tables, [chart])


def _episodes(evaluation: Evaluation) -> int:
    return len(evaluation.comparison.arrivals)
