"""One evaluation from end to end: schemes compared on a scenario, its figures, its files and its pictures."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from decima.evaluation.compare import Comparison, compare
from decima.evaluation.results.folder import claiming_results, replacing_results
from decima.evaluation.results.jobs_file import JOBS
from decima.evaluation.results.results_file import RESULTS, Provenance, write_series
from decima.evaluation.results.schedules import results_of, write_results
from decima.evaluation.results.table_files import Table, table_of, write_table
from decima.evaluation.series import Axis, Series
from decima.evaluation.settings import EvaluateOptions, PictureOptions
from decima.evaluation.statistics import Figures, figures_by_scheme
from decima.evaluation.tables import comparison_table
from decima.schedulers.schemes import Scheme
from decima.schedulers.settings import SchemeOptions, TuneOptions
from decima.support.files import make_folder
from decima.workers.settings import AgentOptions
from spark_env.objectives.registry import MEAN
from spark_env.scenario.scenario import Scenario

if TYPE_CHECKING:
    import pandas as pd


class Evaluation:
    """What `compare` returns. Printed, it is the table."""

    def __init__(self, comparison: Comparison, provenance: Provenance, objective: str = MEAN) -> None:
        self.comparison, self.provenance, self.settings = comparison, provenance, provenance.settings
        self.objective = objective
        self.figures: dict[str, Figures] = figures_by_scheme(
            comparison.outcomes,
            comparison.cluster.exec_cap,
            TuneOptions(learn_obj=objective).objective,
            comparison.groups,
        )

    def __repr__(self) -> str:
        episodes, caveats = len(self.comparison.arrivals), self.comparison.caveats
        return comparison_table(self.figures, episodes, self.objective, caveats or None)

    @property
    def table(self) -> Table:
        return table_of(self.figures, self.objective)

    def to_frame(self) -> "pd.DataFrame":
        """A row for each scheme, and a column for each of its figures."""
        import pandas as pd

        return pd.DataFrame(self.table.records).set_index("scheme")

    def jobs_frame(self) -> "pd.DataFrame":
        """A row for each job under each scheme."""
        from decima.evaluation.results.frames import jobs_frame

        return jobs_frame(self.comparison)

    def save_table(self, path: str | Path) -> Path:
        """Write the table as CSV, Markdown or LaTeX, by the file's suffix."""
        return write_table(self.table, [path])[0]

    def save(
        self, folder: str | Path, picture_formats: Sequence[str] = PictureOptions.picture_formats
    ) -> list[Path]:
        """Write a result folder, pictures included, in place of any earlier results there."""
        folder, pictured = Path(folder), results_of(self.comparison).spans
        formats = PictureOptions(picture_formats).picture_formats  # type: ignore[arg-type]
        with (
            claiming_results(folder, pictured, formats, arrivals_file=self.settings.get("arrivals")),
            replacing_results(folder) as draft,
        ):
            return [folder / path.name for path in _write(self, draft, formats)]


def series_of(axis: Axis, evaluations: Mapping[float, Evaluation]) -> Series:
    objective = next(iter(evaluations.values())).objective
    return Series(axis, {value: evaluation.figures for value, evaluation in evaluations.items()}, objective)


def save_series(
    axis: Axis,
    evaluations: Mapping[float, Evaluation],
    first_value: float,
    folder: Path,
    formats: Sequence[str],
) -> list[Path]:
    """Write a folder for each value of the setting and a summary of them, in place of any earlier results."""
    from decima.evaluation.plots.result_pictures import draw_series

    series, subfolders = series_of(axis, evaluations), [axis.folder(folder, value) for value in evaluations]
    with replacing_results(folder, subfolders) as draft:
        write_series(draft, series, first_value, evaluations[first_value].provenance)
        pictures = draw_series(series, draft, formats)
        for value, evaluation in evaluations.items():
            _write(evaluation, make_folder(axis.folder(draft, value)), formats)
    return [folder / RESULTS, *(folder / path.name for path in pictures), *subfolders]


def _write(evaluation: Evaluation, folder: Path, formats: Sequence[str]) -> list[Path]:
    from decima.evaluation.plots.result_pictures import draw_results

    results = write_results(
        folder, evaluation.comparison, evaluation.figures, evaluation.objective, evaluation.provenance
    )
    return [folder / RESULTS, folder / JOBS, *draw_results(results, folder, formats)]


def evaluate(
    scenario: Scenario,
    schemes: Mapping[str, Scheme],
    chosen: SchemeOptions,
    options: EvaluateOptions,
    agents: AgentOptions,
) -> Evaluation:
    """Run every scheme on the same episodes. `chosen` is what the schemes were loaded with."""
    arrivals = scenario.arrivals(options.num_exp)
    comparison = compare(
        scenario,
        arrivals,
        schemes,
        options.episodes_to_draw,
        agents,
        with_times_alone=True,
        is_count_given=options.num_exp is not None,
    )
    settings = vars(chosen) | {"test_schemes": tuple(schemes)} | vars(options)
    provenance = Provenance(
        settings=settings | scenario.spec.as_recorded() | vars(scenario.spec.replay),
        workload=scenario.catalogue.provenance(),
        schedulers={label: scheme.provenance() for label, scheme in schemes.items()},
    )
    return Evaluation(comparison, provenance, chosen.learn_obj)
