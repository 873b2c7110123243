"""The tune command."""

from typing import Any

from decima.cli.dispatch import invocation
from decima.cli.flags import as_flags
from decima.config import JobSource, Schemes, Traffic, TuneOptions
from decima.evaluation.episodes import draw_episodes
from decima.evaluation.report import heading
from decima.evaluation.schemes import LEARNED, tuned
from decima.recipes import section_from
from decima.sources import load_workload, recorded_settings, with_workload_settings
from spark_env.cluster import Cluster
from spark_env.heuristics.shortest_first import SrptNumbers


def run(values: dict[str, Any]) -> int:
    source = section_from(JobSource, values)
    workload = load_workload(source)
    values = with_workload_settings(values, workload)
    cluster, traffic = section_from(Cluster, values), section_from(Traffic, values)
    print(heading(workload, cluster, list(draw_episodes(workload, traffic, 10).values())))
    names = ("dynamic_partition", "weighted_fair", "srpt", LEARNED)
    wanted = Schemes(
        test_schemes=names, tune_srpt=True, tuning_jobs=section_from(TuneOptions, values).tuning_jobs
    )
    found = tuned(wanted, workload, cluster, traffic)
    print(f"weighted_fair: alpha {found.fair_alpha:g}")
    print(
        "srpt:",
        ", ".join(f"{name} {value:g}" for name, value in SrptNumbers(*found.srpt_numbers)._asdict().items()),
    )
    print(
        "Next:",
        invocation("evaluate"),
        *as_flags(found, source, cluster, traffic, also=recorded_settings(workload)),
    )
    return 0
