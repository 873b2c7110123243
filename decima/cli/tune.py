"""The tune command."""

from typing import Any

from decima.cli.dispatch import invocation
from decima.cli.flags import as_flags
from decima.evaluation.report import heading
from decima.evaluation.schemes import LEARNED, fitted
from decima.options import Schemes, TuneOptions
from spark_env.cluster import Cluster
from spark_env.config import JobSource, Traffic
from spark_env.episodes import draw_episodes
from spark_env.heuristics.packing import GrapheneNumbers
from spark_env.heuristics.shortest_first import SrptNumbers
from spark_env.settings import section_from
from spark_env.sources import load_workload, recorded_settings, with_workload_settings


def run(values: dict[str, Any]) -> int:
    source = section_from(JobSource, values)
    workload = load_workload(source)
    values = with_workload_settings(values, workload)
    cluster, traffic = section_from(Cluster, values), section_from(Traffic, values)
    print(heading(workload, cluster, list(draw_episodes(workload, traffic, 10).values())))
    for_classes = ("graphene", "just_in_time") if cluster.classes else ()
    names = ("dynamic_partition", "weighted_fair", *for_classes, "srpt", LEARNED)
    wanted = Schemes(
        test_schemes=names, tune_srpt=True, tuning_jobs=section_from(TuneOptions, values).tuning_jobs
    )
    found = fitted(wanted, workload, cluster, traffic)
    print(f"weighted_fair: alpha {found.fair_alpha:g}")
    if found.graphene_numbers:
        print("graphene:", _named(GrapheneNumbers(*found.graphene_numbers)))
    if found.just_in_time_numbers:
        print("just_in_time:", _named(SrptNumbers(*found.just_in_time_numbers)))
    print("srpt:", _named(SrptNumbers(*found.srpt_numbers)))
    print(
        "Next:",
        invocation("evaluate"),
        *as_flags(found, source, cluster, traffic, also=recorded_settings(workload)),
    )
    return 0


def _named(numbers: SrptNumbers | GrapheneNumbers) -> str:
    return ", ".join(f"{name} {value:g}" for name, value in numbers._asdict().items())
