"""The evaluate command."""

from itertools import islice
from pathlib import Path
from typing import Any

from decima.config import EvaluateOptions, JobSource, Schemes, Traffic
from decima.evaluation.compare import compare
from decima.evaluation.episodes import draw_episodes, traffic_like
from decima.evaluation.report import comparison_table, heading, scheme_notes
from decima.evaluation.results import JOBS, RESULTS, results_of, write_results
from decima.evaluation.schemes import load_schemes, tuned
from decima.evaluation.statistics import figures_by_scheme
from decima.files import make_folder
from decima.recipes import section_from
from decima.sources import load_workload
from spark_env.arrivals import read_arrivals
from spark_env.cluster import Cluster

_DEFAULT_EPISODES = 10


def run(values: dict[str, Any]) -> int:
    options, source = section_from(EvaluateOptions, values), section_from(JobSource, values)
    cluster, traffic = section_from(Cluster, values), section_from(Traffic, values)
    chosen = section_from(Schemes, values)
    load_schemes(chosen)  # A bad name or checkpoint should not wait for the tuning.
    workload = load_workload(source)
    if options.arrivals is None:
        arrivals = draw_episodes(workload, traffic, options.num_exp or _DEFAULT_EPISODES)
    else:
        arrivals = dict(islice(read_arrivals(options.arrivals, workload).items(), options.num_exp))
        traffic = traffic_like(list(arrivals.values()), traffic)
    folder = make_folder(Path(options.result_folder))
    print(heading(workload, cluster, list(arrivals.values())))

    chosen = tuned(chosen, workload, cluster, traffic)
    print(scheme_notes(chosen))
    pictured = options.pictured_episodes if options.canvs_visualization else 0
    comparison = compare(workload, cluster, arrivals, load_schemes(chosen), traffic.seed, pictured)
    figures = figures_by_scheme(comparison.outcomes, cluster.exec_cap)
    print(f"{comparison_table(figures, len(arrivals))}\n")

    from decima.plots.result_pictures import draw_results  # The table need not wait for matplotlib.

    replacing = ", replacing the earlier results" if (folder / RESULTS).exists() else ""
    settings = vars(chosen) | vars(options) | vars(source) | vars(cluster) | vars(traffic)
    write_results(folder, comparison, figures, settings)
    pictures = draw_results(results_of(comparison), folder)
    print(f"Wrote to {folder}{replacing}: {', '.join([RESULTS, JOBS, *(each.name for each in pictures)])}")
    return 0
