"""Works out every figure of a report."""

from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from decima.evaluation.replay import POOR_ERROR, ReplayedLog, recorded_scenario, replay
from decima.schedulers.schemes import Scheme, load_scheme
from decima.schedulers.settings import SPARK_FAIR, SchemeOptions
from decima.spark.report.applications import SRPT, LoggedApplication, applications_of
from decima.spark.report.findings.finding import Finding, findings_in, symptoms_of
from decima.spark.report.findings.symptom import Symptom
from decima.spark.report.groups import alike_groups
from decima.spark.report.limits import fewest_slots, why_not_dynamic
from decima.spark.report.logs import Logs, read_logs
from decima.spark.report.options import SizingOption
from decima.spark.report.poor_replay import PoorReplay, poor_replay_of
from decima.spark.report.queries import WhereTimeWent, where_time_went
from decima.spark.report.run_changes import RunComparison, compare_runs
from decima.spark.report.runs import run_to_advise, runs_of_jobs
from decima.spark.report.safety import needs_room
from decima.spark.report.schedulers import Schedulers, compare_schedulers
from decima.spark.report.settings import ReportOptions
from decima.spark.report.sizing import Sizing, cheapest_shared, choose_size
from decima.spark.report.spark_settings import spark_settings
from decima.spark.report.target import Target, read_target
from decima.spark.report.trust import LEAST_MARGIN, Trust, replay_error, trust_in
from decima.spark.report.usage import Usage, usage_of
from decima.spark.report.what_if import SCHEDULERS, Bench, WhatIf
from decima.spark.report.wording import ratio
from spark_env.simulator.spark.pools import note_unused_pools
from spark_env.support.errors import InputError
from spark_env.support.limits import MAX_EXECUTORS
from spark_env.support.notices import notice
from spark_env.support.progress import progress_bar
from spark_env.workload.recording import DEFAULT_POOL, FAIR


class Advice(NamedTuple):
    margin: float
    """A smaller change than this share is not counted as one."""
    schedulers: Schedulers | None
    """How the schedulers compare. A script has no such choice."""
    sizing: Sizing
    settings: dict[str, str]


class Group(NamedTuple):
    """One application, or several that are alike."""

    applications: list[str]
    queries: int
    work_s: float
    is_script: bool
    may_follow_clock: bool
    """Whether the log leaves open if it is a script. Its options then have the worse figures of the two."""
    is_stream: bool
    needs_room: bool
    """Whether it is a stream that hardly keeps up with its trigger."""
    running_share: float
    """The share of the time in which a query is running."""
    server: str | None
    manager: str
    is_local: bool
    why_not_dynamic: str | None
    fewest_slots: int
    executor_slots: int
    executor_sizes: list[int]
    executor_startup_s: float
    is_startup_recorded: bool
    recorded_max_executors: int
    named_pools: int
    replay_error: float
    busy_share: float
    offered_slots: float | None
    work_sized_to_cluster: float
    """The share of the work that is in stages with exactly one task for each slot."""
    today: SizingOption
    """What the replay gives."""
    advice: Advice | None
    """What to change. It is withheld if the replay is poor."""
    poor_replay: PoorReplay | None
    repeats: list[str]
    """The other runs of the same job from which its predictions learn."""
    time: WhereTimeWent


class Study(NamedTuple):
    target: Target | None
    price: float | None
    has_pool_file: bool
    listed_sizes: Sequence[int]
    trust: Trust
    time: WhereTimeWent
    usage: Usage
    groups: list[Group]
    """The groups of alike applications, the costliest first."""
    shared_cluster: SizingOption | None
    """One cluster in place of the applications' own, if they ran at the same time."""
    findings: list[Finding]
    """Those of each group in turn, with the best first."""
    comparisons: list[RunComparison]
    """One for each job that ran more than once."""

    def findings_of(self, group: Group) -> list[Finding]:
        return [finding for finding in self.findings if finding.application == group.applications[0]]


def study_logs(paths: Sequence[str | Path], options: ReportOptions) -> Study:
    target = None if options.target is None else read_target(options.target)
    schemes = {name: load_scheme(name, SchemeOptions(pool_file=options.pool_file)) for name in SCHEDULERS}
    schemes[SRPT] = load_scheme("weighted_srpt", SchemeOptions())  # The plug-in follows sessions' weights.
    logs = read_logs(paths, options)
    jobs = runs_of_jobs(applications := applications_of(logs, options.submission))
    replays = _replays(logs, applications, schemes, options.pool_file)
    advised, has_pool_file = list(map(run_to_advise, jobs)), options.pool_file is not None
    _check_sizes(options.executors, advised)
    by_name = {app.name: replayed for app, replayed in replays.items()}
    symptoms = {app: list(symptoms_of(app)) for app in advised}
    alike = alike_groups(symptoms)
    with progress_bar("Trying other clusters", unit="simulation") as bar:
        bar.bar_format = "{desc}: {n} simulations in {elapsed}"
        bench = Bench(schemes, target, options.price, has_pool_file, options.executors, bar.update)
        studied = [
            _studied(group, [by_name[app.name] for app in group], symptoms[group[0]], bench)
            for group in alike
        ]
        studied.sort(key=lambda pair: -pair[0].today.slot_hours)
        groups = [group for group, _ in studied]
        shared = _shared_cluster(logs, applications, bench, groups, options.submission)
    return Study(
        target,
        options.price,
        has_pool_file,
        options.executors,
        trust_in(logs, replays, advised),
        where_time_went(alike) if alike[1:] else groups[0].time,
        usage_of(applications, [replayed.outcome for replayed in replays.values()]),
        groups,
        shared,
        findings=[finding for _, findings in studied for finding in findings],
        comparisons=[compare_runs(runs) for runs in jobs if len(runs) > 1],
    )


def _check_sizes(sizes: Sequence[int], applications: Sequence[LoggedApplication]) -> None:
    if max(sizes, default=0) * max(app.executor_slots for app in applications) > MAX_EXECUTORS:
        raise InputError(f"executors: {max(sizes):,} would have more than {MAX_EXECUTORS:,} slots")
    if too_few := [
        app for app in applications if sizes and min(sizes) * app.executor_slots < fewest_slots(app)
    ]:
        needed = fewest_slots(too_few[0])
        notice(f"--executors {min(sizes)} is not listed, as a stage cannot start on under {needed:,} slots")


def _replays(
    logs: Logs,
    applications: Sequence[LoggedApplication],
    schemes: Mapping[str, Scheme],
    pool_file: str | None,
) -> dict[LoggedApplication, ReplayedLog]:
    if pool_file is not None and all(app.record.mode != FAIR for app in applications):
        notice("--pool_file has no effect, as no application ran in FAIR mode")
    elif pool_file is not None:
        note_unused_pools(pool_file, logs.workload)
    replays = {}
    with progress_bar("Replaying", len(applications), "application") as bar:
        for app in applications:
            pools = pool_file if app.record.mode == FAIR else None
            plugged_in = schemes.get(app.plugged_in_scheduler or "")
            replays[app] = replay(app.scenario, pools, plugged_in=plugged_in, record_spans=True)
            bar.update()
    return replays


def _studied(
    group: Sequence[LoggedApplication],
    replays: Sequence[ReplayedLog],
    symptoms: Sequence[Symptom],
    bench: Bench,
) -> tuple[Group, list[Finding]]:
    what_if = WhatIf(group, bench, error := replay_error(replays))
    margin = max(error, LEAST_MARGIN)
    advice = None if error > POOR_ERROR else _advice(what_if, margin)
    findings = findings_in(what_if, symptoms, advice.sizing if advice else None, margin)
    return _group(what_if, replays, advice), findings


def _group(what_if: WhatIf, replays: Sequence[ReplayedLog], advice: Advice | None) -> Group:
    leader = what_if.leader
    return Group(
        applications=[app.name for app in what_if.group],
        queries=len(what_if.queries),
        work_s=sum(app.work_s for app in what_if.group),
        is_script=what_if.is_script,
        may_follow_clock=any(app.on_the_clock for app in what_if.group),
        is_stream=leader.deployment.is_stream,
        needs_room=needs_room(what_if),
        running_share=what_if.running_share(what_if.today),
        server=leader.deployment.server,
        manager=leader.deployment.manager,
        is_local=leader.is_local,
        why_not_dynamic=why_not_dynamic(leader),
        fewest_slots=max(map(fewest_slots, what_if.group)),
        executor_sizes=leader.deployment.executor_sizes,
        executor_slots=leader.executor_slots,
        executor_startup_s=leader.executor_startup_ms / 1000,
        is_startup_recorded=leader.record.executor_startup_ms is not None,
        recorded_max_executors=leader.allocation.max_executors,
        named_pools=len({query.record.pool for query in what_if.queries} - {DEFAULT_POOL}),
        replay_error=what_if.replay_error,
        busy_share=ratio(
            sum(log.outcome.busy_ms for log in replays), sum(log.outcome.slot_ms or 0 for log in replays)
        ),
        offered_slots=max(filter(None, (app.offered_slots for app in what_if.group)), default=None),
        work_sized_to_cluster=ratio(
            sum(app.work_sized_to_cluster_s for app in what_if.group),
            sum(app.work_s for app in what_if.group),
        ),
        today=what_if.option(what_if.today),
        advice=advice,
        poor_replay=None if advice else poor_replay_of(what_if.group, replays),
        repeats=[run.name for app in what_if.group for run in app.repeats],
        time=where_time_went([what_if.group]),
    )


def _advice(what_if: WhatIf, margin: float) -> Advice:
    schedulers = None if what_if.is_script else compare_schedulers(what_if, margin)
    sizing = choose_size(what_if, schedulers.in_spark if schedulers else [what_if.today.scheduler], margin)
    return Advice(margin, schedulers, sizing, spark_settings(what_if, sizing.recommended))


def _shared_cluster(
    logs: Logs,
    applications: Sequence[LoggedApplication],
    bench: Bench,
    groups: Sequence[Group],
    submission: str,
) -> SizingOption | None:
    ran_together = logs.workload.cluster["exec_cap"] > max(app.record.most_slots for app in applications)
    margins = [group.advice.margin for group in groups if group.advice]
    is_each_advised = sum(len(group.applications) for group in groups if group.advice) == len(applications)
    if not (ran_together and is_each_advised):
        return None
    usual_slots = Counter(app.executor_slots for app in applications)
    usual_first = sorted(applications, key=lambda app: -usual_slots[app.executor_slots])
    scenario = recorded_scenario(logs.workload, submission)
    what_if = WhatIf(usual_first, bench, max(group.replay_error for group in groups), scenario)
    return cheapest_shared(what_if, SPARK_FAIR, max(margins))
