"""The experiments that compare ways of training, all tested at high load."""

from collections.abc import Iterable

from decima.evaluation.evaluating import Evaluation
from decima.evaluation.plots.shares import share_bars
from decima.studies.reproduce.findings import (
    TUNED_FAIR,
    Claim,
    Section,
    share,
    share_claim,
    table,
    yes_or_no_claim,
)
from decima.studies.reproduce.lab import EXECUTORS, Lab

_REFERENCE = "high_load"
# Mean seconds in the paper. Our policy always sees the rate of past arrivals, like its "told the rate".
_PAPER_FAIR_S, _PAPER_TRAINED_S = 91.2, {_REFERENCE: 65.4, "light_load": 104.8, "mixed_load": 76.6}
_PAPERS_ABLATIONS = ("no_graph_embedding", "no_parallelism_control", "no_input_baseline", "batches_only")
_OUR_ABLATIONS = ("no_critic", "no_warm_start")
_METHOD = (
    "Each policy is one short run with one seed, from the recipe of its name, so the intervals cover the "
    "test episodes and not the luck of training. They are tested on {} streams of 201 jobs at an offered "
    f"load of 80%, on {EXECUTORS} executors."
)
_ABLATION_METHOD = (
    "The paper's method has no critic or warm start; ours keeps them in its other ablations. "
    "no_parallelism_control may not decline an offer either, since that also limits a job. Each policy is "
    "its run's best in validation."
)


def transfer(lab: Lab) -> Section:
    evaluation = _at_high_load(lab, _PAPER_TRAINED_S)
    claims = [
        share_claim(
            f"Tested at high load: {name} over tuned weighted fair",
            paper_s / _PAPER_FAIR_S,
            share(evaluation, name),
        )
        for name, paper_s in _PAPER_TRAINED_S.items()
    ]
    return _section("Training at one load, testing at another", evaluation, claims)


def ablations(lab: Lab) -> Section:
    evaluation = _at_high_load(lab, (_REFERENCE, *_PAPERS_ABLATIONS, *_OUR_ABLATIONS))
    shares = {name: share(evaluation, name) for name in _PAPERS_ABLATIONS}
    claims = [
        yes_or_no_claim(
            f"Ablation: {name} over tuned weighted fair", "above 1", ours, ours.value - ours.interval > 1
        )
        for name, ours in shares.items()
    ]
    section = _section("Ablations", evaluation, claims)
    shipped = "" if lab.options.full else " For the shipped no_input_baseline, that is the warm start."
    return section._replace(method=f"{section.method} {_ABLATION_METHOD}{shipped}")


def _at_high_load(lab: Lab, names: Iterable[str]) -> Evaluation:
    return lab.compare((TUNED_FAIR,), {name: name for name in names}, 20, num_stream_dags=200, load=0.8)


def _section(title: str, evaluation: Evaluation, claims: list[Claim]) -> Section:
    picture = share_bars(
        {name: share(evaluation, name) for name in evaluation.figures if name != TUNED_FAIR}, TUNED_FAIR
    )
    return Section(
        title, _METHOD.format(len(evaluation.comparison.arrivals)), claims, [table(evaluation)], [picture]
    )
