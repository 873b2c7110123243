"""Looks for every kind of symptom, simulates each remedy, and ranks them beside the advice on size."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from decima.spark.report.applications import LoggedApplication
from decima.spark.report.findings.locality import locality
from decima.spark.report.findings.memory import garbage_collection, spill
from decima.spark.report.findings.partitions import too_few, too_many
from decima.spark.report.findings.skew import skew
from decima.spark.report.findings.symptom import Mend, Symptom, matters, measured_stages
from decima.spark.report.findings.tiny_jobs import tiny_jobs
from decima.spark.report.options import CASES, SizingOption
from decima.spark.report.safety import needs_room
from decima.spark.report.sizing import Sizing
from decima.spark.report.stages import LoggedStage
from decima.spark.report.what_if import WhatIf
from decima.spark.report.wording import ratio
from spark_env.simulator.catalogue import Catalogue, pack
from spark_env.workload.jobs import Job, Workload

_ONE_FOR_A_STAGE = (skew, spill, too_few, too_many)
"""Each of these explains those after it: a skewed task spills, and one that spills needs more partitions."""
_OTHERS = (garbage_collection, locality, tiny_jobs)
_MOST_OTHER_STAGES = 20
_LEAST_GAIN, _WORSE_WITH_MORE_DATA = 0.02, ("skew", "spill")


class Finding(NamedTuple):
    kind: str
    application: str
    query: str
    stage: int
    other_stages: list[int]
    """The longest of the others that have it."""
    stage_count: int
    time_s: float
    """How long all of those took."""
    evidence: dict[str, float]
    problem: str
    action: str
    detail: str
    settings: dict[str, str]
    is_for_session: bool
    settings_afterwards: dict[str, str]
    """What the program has to set again once those queries have run."""
    before: SizingOption | None
    after: SizingOption | None
    """Today's cluster with the remedy, if that can be simulated."""
    gain: float | None
    """The share by which the remedy lowers the product of time and cost."""
    is_headline: bool = False


def findings_in(
    what_if: WhatIf, symptoms: Sequence[Symptom], sizing: Sizing | None, margin: float
) -> list[Finding]:
    """The findings of a group's leader, the best first. With no sizing, the replay is too poor to predict."""
    alone = WhatIf([what_if.leader], what_if.bench, what_if.replay_error) if what_if.group[1:] else what_if
    findings = [_finding(alone, symptom, predicts=bool(sizing)) for symptom in symptoms]
    findings = list(filter(_is_worth_naming, findings))
    findings.sort(key=lambda finding: (finding.gain is None, -(finding.gain or 0), -finding.time_s))
    best = next((found for found in findings if sizing and _beats_size(what_if, found, sizing, margin)), None)
    return [finding._replace(is_headline=finding is best) for finding in findings]


def symptoms_of(app: LoggedApplication) -> Iterator[Symptom]:
    unexplained = stages = measured_stages(app)
    for detector in (*_ONE_FOR_A_STAGE, *_OTHERS):
        for symptom in detector(app, unexplained if detector in _ONE_FOR_A_STAGE else stages):
            if matters(app, symptom.time_s):
                explained = set(symptom.stages)
                unexplained = [stage for stage in unexplained if stage not in explained]
                yield symptom


def _finding(what_if: WhatIf, symptom: Symptom, *, predicts: bool) -> Finding:
    (worst, *others), remedy = symptom.stages, symptom.remedy
    before = after = gain = None
    if predicts and remedy.mends:
        before = what_if.option(what_if.today)
        after = what_if.option_with([_mended(what_if.leader, remedy.mends, case) for case in CASES])
        gain = _gain(what_if, before, after)
    return Finding(
        symptom.kind,
        worst.query.application,
        worst.query.name,
        worst.number,
        other_stages=[stage.number for stage in others[:_MOST_OTHER_STAGES]],
        stage_count=len(symptom.stages),
        time_s=symptom.time_s,
        evidence=symptom.evidence,
        problem=symptom.problem,
        action=remedy.action,
        detail=remedy.detail,
        settings=dict(remedy.settings),
        is_for_session=remedy.is_for_session,
        settings_afterwards=dict(remedy.settings_afterwards),
        before=before,
        after=after,
        gain=gain,
    )


def _mended(app: LoggedApplication, mends: Mapping[LoggedStage, Mend], case: int) -> Catalogue:
    jobs = []
    for query, stages in app.stages_of.items():
        task_sets = [mends[stage](case) if stage in mends else stage.task_set for stage in stages]
        record = replace(query.record, task_sets=task_sets)
        job = query.job
        jobs.append(Job(job.name, job.stages, arrival_ms=job.arrival_ms, spark=record, **job.job_attributes))
    return pack(Workload(jobs), app.scenario.cluster)


def _gain(what_if: WhatIf, before: SizingOption, after: SizingOption) -> float:
    return 1 - ratio(after.time_and_cost(what_if.pace), before.time_and_cost(what_if.pace))


def _is_worth_naming(finding: Finding) -> bool:
    return finding.gain is None or finding.gain > (
        0 if finding.kind in _WORSE_WITH_MORE_DATA else _LEAST_GAIN
    )


def _beats_size(what_if: WhatIf, finding: Finding, sizing: Sizing, margin: float) -> bool:
    """Whether it does no harm at the far end of its range, and does more than the advised size."""
    before, after, pace, target = finding.before, finding.after, what_if.pace, what_if.bench.target
    if not (before and after and finding.gain):
        return False
    far_end = ratio(after.longest_s(pace), before.longest_s(pace))
    is_harmless, is_sure = far_end <= 1 + margin, far_end < 1 - margin
    gain = finding.gain if is_sure else 1 - math.sqrt(1 - finding.gain)  # Half of it, as a ratio.
    today, advised = what_if.option(what_if.today), sizing.recommended
    is_sooner = after.time_s(pace) < (1 - margin) * before.time_s(pace)
    if gain <= margin or not (is_harmless and is_sooner) or needs_room(what_if):
        return False
    if not target or not sizing.meets_target:
        is_further = target and after.time_s(target.statistic) > before.time_s(target.statistic)
        return not is_further and gain > _gain(what_if, today, advised)
    is_cheaper = ratio(after.slot_hours, before.slot_hours) <= ratio(advised.slot_hours, today.slot_hours)
    return after.longest_s(target.statistic) <= target.limit_s and is_cheaper
