"""One evaluation: schemes compared on a scenario, with its figures and its files."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from decima.evaluation.compare import Comparison, compare
from decima.evaluation.report import comparison_table
from decima.evaluation.results import JOBS, RESULTS, results_of, write_results
from decima.evaluation.schemes import Scheme
from decima.evaluation.statistics import Figures, figures_by_scheme
from decima.files import make_folder
from decima.options import AgentOptions, EvaluateOptions, Schemes
from spark_env.cluster import Cluster
from spark_env.config import JobSource, Replay
from spark_env.errors import InputError
from spark_env.scenario import Scenario
from spark_env.settings import Settings, section_from


class Evaluation:
    """What `compare` returns. Printed, it is the table."""

    def __init__(self, comparison: Comparison, sections: Sequence[Settings]) -> None:
        self.comparison = comparison
        self.settings = {name: value for each in sections for name, value in vars(each).items()}
        self.figures: dict[str, Figures] = figures_by_scheme(comparison.outcomes, comparison.cluster.exec_cap)

    def __repr__(self) -> str:
        return comparison_table(self.figures, len(self.comparison.arrivals))

    def save(self, folder: str | Path) -> list[Path]:
        """Write a result folder, pictures included, in place of any earlier results there."""
        from decima.plots.result_pictures import (  # matplotlib is slow to import.
            draw_results,
            remove_pictures,
        )

        folder = Path(folder)
        if claim_result_folder(folder, self.settings.get("arrivals")):
            remove_pictures(folder)
        results = results_of(self.comparison)
        write_results(folder, self.comparison, results, self.figures, self.settings)
        return [folder / RESULTS, folder / JOBS, *draw_results(results, folder)]


def evaluate(
    scenario: Scenario,
    cluster: Cluster,
    chosen: Schemes,
    schemes: Mapping[str, Scheme],
    flags: Mapping[str, Any],
) -> Evaluation:
    options, traffic = section_from(EvaluateOptions, flags), scenario.traffic
    pictured = options.pictured_episodes if options.canvs_visualization else 0
    arrivals, agent_options = scenario.arrivals(options.num_exp), section_from(AgentOptions, flags)
    comparison = compare(scenario.workload, cluster, arrivals, schemes, traffic.seed, pictured, agent_options)
    return Evaluation(
        comparison,
        (chosen, options, section_from(JobSource, flags), cluster, traffic, section_from(Replay, flags)),
    )


def claim_result_folder(folder: Path, arrivals_file: str | None) -> bool:
    """Refuse a folder where a file of the user's would be lost. Return whether it holds earlier results."""
    holds_results, jobs = (make_folder(folder) / RESULTS).exists(), folder / JOBS
    if jobs.exists() and (not holds_results or (arrivals_file and jobs.samefile(arrivals_file))):
        raise InputError(f"{jobs}: would be overwritten; choose another result folder")
    return holds_results
