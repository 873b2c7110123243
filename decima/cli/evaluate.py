"""The evaluate command."""

from itertools import islice
from pathlib import Path
from typing import Any

from decima.config import EvaluateOptions, JobSource, Schemes, Traffic
from decima.evaluation.compare import compare
from decima.evaluation.episodes import draw_episodes, traffic_like
from decima.evaluation.report import capacity_table, comparison_table, heading, scheme_notes
from decima.evaluation.results import JOBS, RESULTS, results_of, size_folder, write_capacity, write_results
from decima.evaluation.schemes import load_schemes, tuned
from decima.evaluation.statistics import Figures, figures_by_scheme
from decima.files import make_folder
from decima.recipes import section_from
from decima.sources import load_workload, with_workload_settings
from spark_env.arrivals import Arrivals, at_speed, read_arrivals, recorded_arrivals
from spark_env.cluster import Cluster
from spark_env.errors import InputError
from spark_env.workload import Workload

_DEFAULT_EPISODES = 10
_DRAWING_FLAGS = ("num_init_dags", "num_stream_dags", "stream_interval", "load")


def run(flags: dict[str, Any]) -> int:
    sizes = list(dict.fromkeys(Cluster(exec_cap=each).exec_cap for each in flags.pop("exec_cap", ())))
    options = section_from(EvaluateOptions, flags)
    load_schemes(section_from(Schemes, flags))  # A bad name or checkpoint should not wait for the rest.
    workload = load_workload(section_from(JobSource, flags))
    # Every size meets the same arrivals, so a load refers to the first.
    values = with_workload_settings(flags | ({"exec_cap": sizes[0]} if sizes else {}), workload)
    arrivals, traffic = _episodes(options, workload, section_from(Traffic, values), flags)
    values |= vars(traffic)
    folder = Path(options.result_folder)
    if len(sizes) <= 1:
        _evaluate(values, workload, arrivals, folder)
        return 0

    capacity = {
        size: _evaluate(values | {"exec_cap": size}, workload, arrivals, size_folder(folder, size))
        for size in sorted(sizes)
    }
    print(capacity_table(capacity))
    from decima.plots.result_pictures import draw_capacity

    write_capacity(folder, capacity, sizes[0])
    print(f"\nWrote to {folder}: {RESULTS}, {draw_capacity(folder).name}")
    return 0


def _episodes(
    options: EvaluateOptions, workload: Workload, traffic: Traffic, flags: dict[str, Any]
) -> tuple[dict[int, Arrivals], Traffic]:
    count = options.num_exp or _DEFAULT_EPISODES
    if options.arrivals is not None:
        if "load" in flags:
            raise InputError("load draws new arrivals; to change the pace of given ones, use arrival_speed")
        given = dict(islice(read_arrivals(options.arrivals, workload).items(), options.num_exp))
    elif workload.has_arrivals and not any(name in flags for name in _DRAWING_FLAGS):
        print(
            "Replaying the recorded arrivals, with new task durations in each episode. --load draws new ones."
        )
        given = dict.fromkeys(range(count), recorded_arrivals(workload))
    elif options.arrival_speed != 1:
        raise InputError("arrival_speed is for replayed arrivals; set the pace of drawn ones with load")
    else:
        return draw_episodes(workload, traffic, count), traffic
    arrivals = {number: at_speed(each, options.arrival_speed) for number, each in given.items()}
    return arrivals, traffic_like(list(arrivals.values()), traffic)


def _evaluate(
    values: dict[str, Any], workload: Workload, arrivals: dict[int, Arrivals], folder: Path
) -> dict[str, Figures]:
    options, cluster = section_from(EvaluateOptions, values), section_from(Cluster, values)
    traffic, replacing = section_from(Traffic, values), (make_folder(folder) / RESULTS).exists()
    if (folder / JOBS).exists() and (
        not replacing or (options.arrivals and (folder / JOBS).samefile(options.arrivals))
    ):
        raise InputError(f"{folder / JOBS}: would be overwritten; choose another --result_folder")
    print(heading(workload, cluster, list(arrivals.values())))
    chosen = tuned(section_from(Schemes, values), workload, cluster, traffic)
    print(scheme_notes(chosen))
    pictured = options.pictured_episodes if options.canvs_visualization else 0
    comparison = compare(workload, cluster, arrivals, load_schemes(chosen), traffic.seed, pictured)
    figures = figures_by_scheme(comparison.outcomes, cluster.exec_cap)
    print(f"{comparison_table(figures, len(arrivals))}\n")

    from decima.plots.result_pictures import (
        draw_results,
        remove_pictures,
    )  # The table need not wait for these.

    if replacing:
        remove_pictures(folder)
    results = results_of(comparison)
    sections = (chosen, options, section_from(JobSource, values), cluster, traffic)
    write_results(
        folder,
        comparison,
        results,
        figures,
        {name: value for each in sections for name, value in vars(each).items()},
    )
    written = ", ".join([RESULTS, JOBS, *(each.name for each in draw_results(results, folder))])
    print(f"Wrote to {folder}{', replacing the earlier results' * replacing}: {written}\n")
    return figures
