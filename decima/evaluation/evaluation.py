"""One evaluation: schemes compared on a scenario, with its figures and its files."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from decima.evaluation.compare import Comparison
from decima.evaluation.report import comparison_table
from decima.evaluation.results import JOBS, RESULTS, results_of, write_results
from decima.evaluation.statistics import Figures, figures_by_scheme
from decima.files import make_folder
from spark_env.errors import InputError


class Evaluation:
    """What `compare` returns. Printed, it is the table."""

    def __init__(self, comparison: Comparison, settings: Mapping[str, Any]) -> None:
        self.comparison, self._settings = comparison, dict(settings)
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
        if claim_result_folder(folder, self._settings.get("arrivals")):
            remove_pictures(folder)
        results = results_of(self.comparison)
        write_results(folder, self.comparison, results, self.figures, self._settings)
        return [folder / RESULTS, folder / JOBS, *draw_results(results, folder)]


def claim_result_folder(folder: Path, arrivals_file: str | None) -> bool:
    """Refuse a folder where a file of the user's would be lost. Return whether it holds earlier results."""
    holds_results, jobs = (make_folder(folder) / RESULTS).exists(), folder / JOBS
    if jobs.exists() and (not holds_results or (arrivals_file and jobs.samefile(arrivals_file))):
        raise InputError(f"{jobs}: would be overwritten; choose another result folder")
    return holds_results
