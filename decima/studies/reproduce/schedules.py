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
    plain_claim,
    share,
    share_claim,
    table,
)
from decima.studies.reproduce.lab import CLASSES, EXECUTORS, Lab

_DEFAULT = {LEARNED: "default"}
_BASELINES = ("spark_fifo", "sjf_cp", "dynamic_partition", "fair", "naive_weighted_fair")
_LOADS = (0.2, 0.4, 0.6, 0.8)
_SIZE_GROUPS, _BUSIEST_SHARE = 5, 0.1
_PACKERS = ("tetris", TUNED_FAIR, "graphene", "srpt", "just_in_time")
_ALIBABA_LOAD = 0.4
# Their sizes are heavy-tailed: over a dozen episodes, luck decides whether the paper's claim holds.
_ALIBABA_EPISODES = 200


def batches(lab: Lab) -> Section:
    found = lab.compare((*_BASELINES, *_PACKERS), _DEFAULT, 50, num_init_dags=20, num_stream_dags=0)
    claims = [
        share_claim("Batches: Decima over tuned weighted fair", 0.79, share(found, LEARNED)),
        share_claim("Batches: FIFO over fair", 2.5, share(found, "spark_fifo", "fair")),
    ]
    method = (
        f"{_episodes(found)} batches of 20 jobs on {EXECUTORS} executors. The paper measured this on real "
        "Spark."
    )
    return Section(
        "Batched arrivals", method, claims, [table(found)], [completion_cdf(results_of(found.comparison))]
    )


def stream(lab: Lab) -> Section:
    found = lab.compare((TUNED_FAIR, "srpt"), _DEFAULT, 6, num_stream_dags=999, load=0.85)
    comparison = found.comparison
    outcomes = comparison.outcomes

    def share_among(chosen: list[np.ndarray], scheme: str = LEARNED) -> Share:
        own, fair = (
            [jct_s(each)[jobs] for each, jobs in zip(outcomes[name], chosen, strict=True)]
            for name in (scheme, TUNED_FAIR)
        )
        return share_of(own, fair)

    crowds = [present_on_arrival(each) for each in outcomes[TUNED_FAIR]]
    busiest = share_among([each >= np.quantile(each, 1 - _BUSIEST_SHARE) for each in crowds])
    work_s = np.array([job.work_ms for job in comparison.workload.jobs]) / 1000
    groups = np.array_split(np.argsort(work_s), _SIZE_GROUPS)
    in_group = [
        [np.isin(each.job_in_workload, group) for each in comparison.arrivals.values()] for group in groups
    ]
    by_size = {scheme: [share_among(chosen, scheme) for chosen in in_group] for scheme in outcomes}
    smallest, *_, largest = by_size[LEARNED]
    claims = [
        share_claim("Stream: Decima over tuned weighted fair", 0.71, share(found, LEARNED)),
        share_claim("Stream: the same in the busiest periods", 0.5, busiest),
        plain_claim(
            "Stream: which jobs gain",
            "the small ones",
            f"smallest fifth {smallest}, largest {largest}",
            smallest.value + smallest.interval < largest.value - largest.interval,
        ),
    ]
    sizes = [float(np.median(work_s[group])) for group in groups]
    pictures = [
        share_curves(
            sizes,
            by_size,
            TUNED_FAIR,
            "Job size (executor-seconds),\nas the median of each fifth",
            log_x=True,
        ),
        jobs_in_system({name: times[0] for name, times in results_of(comparison).times.items()}, 0),
    ]
    method = (
        f"{_episodes(found)} streams of 1,000 jobs on {EXECUTORS} executors, at an offered load of 85%. The "
        "busiest periods are the tenth of the arrivals that find the most jobs waiting under weighted_fair. "
        "The paper measured this on real Spark."
    )
    return Section("A continuous stream", method, claims, [table(found)], pictures)


def load(lab: Lab) -> Section:
    found = [
        lab.compare(("dynamic_partition", TUNED_FAIR, "srpt"), _DEFAULT, 12, num_stream_dags=200, load=each)
        for each in _LOADS
    ]
    schemes = list(found[0].figures)
    shares = {name: [share(each, name) for each in found] for name in schemes}
    rows = [["Offered load", *(f"{each:.0%}" for each in _LOADS)]]
    rows += [[f"{TUNED_FAIR}, mean (s)", *(f"{each.figures[TUNED_FAIR].mean_jct_s:.1f}" for each in found)]]
    rows += [[f"{name} over it", *map(str, own)] for name, own in shares.items() if name != TUNED_FAIR]
    picture = share_curves([100 * each for each in _LOADS], shares, TUNED_FAIR, "Offered load (%)")
    method = f"{_episodes(found[0])} streams of 201 jobs at each load, on {EXECUTORS} executors."
    return Section("A sweep of load", method, [], [rows], [picture])


def multi_resource(lab: Lab) -> Section:
    checkpoint = {LEARNED: "multi_resource"}
    found = lab.compare(_PACKERS, checkpoint, 12, stream_interval=12_000, **CLASSES)
    jobs = "TPC-H" if lab.options.job_folder else "synthetic in place of TPC-H"
    claims = [
        share_claim(f"Multi-resource, {jobs}: Decima over Graphene*", 0.57, share(found, LEARNED, "graphene"))
    ]
    tables = [table(found, "graphene", "TPC-H jobs" if lab.options.job_folder else "Synthetic jobs")]
    subject = "Multi-resource, Alibaba: Decima over Graphene*"
    method = (
        f"{_episodes(found)} streams of 201 jobs, one every 12 s, on four classes of 50 executors with "
        "memory 0.25 to 1. graphene is our reading of the paper's Graphene*, tuned by grid search."
    )
    if lab.alibaba is None:
        claims.append(Claim(subject, "0.68", "needs --alibaba FILE", Standing.NOT_RUN))
    else:
        theirs = lab.compare(
            _PACKERS,
            checkpoint,
            _ALIBABA_EPISODES,
            workload=lab.alibaba,
            load=_ALIBABA_LOAD,
            reoffer=False,
            **CLASSES,
        )
        claims.append(share_claim(subject, 0.68, share(theirs, LEARNED, "graphene")))
        tables.append(table(theirs, "graphene", "Alibaba jobs"))
        method += f" The Alibaba jobs come in {_episodes(theirs)} streams, at a load of {_ALIBABA_LOAD:.0%}."
        if lab.options.full and lab.options.alibaba_training is None:
            method += " The policy was trained on none of their kind."
    results = results_of(found.comparison)
    spans = {name: results.spans[0][name] for name in ("graphene", LEARNED)}
    times = {name: results.times[name][0] for name in spans}
    return Section(
        "Multi-resource clusters",
        method,
        claims,
        tables,
        [gantt_chart(spans, times, results.executors, results.classes, 0)],
    )


def _episodes(found: Evaluation) -> int:
    return len(found.comparison.arrivals)
