"""An evaluation, or a series of them over sizes or loads, from end to end: its figures, text and files."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from decima.evaluation.compare import Comparison, compare
from decima.evaluation.headings import heading, replay_lines, scheme_notes
from decima.evaluation.lineup import Lineup
from decima.evaluation.results.folder import claiming_results, replacing_results
from decima.evaluation.results.jobs_file import JOBS
from decima.evaluation.results.results_file import RESULTS, Provenance, write_series
from decima.evaluation.results.schedules import results_of, write_results
from decima.evaluation.results.table_files import (
    Table,
    claiming_tables,
    table_of,
    table_of_series,
    write_table,
)
from decima.evaluation.series import LOAD, SIZE, Axis, Series
from decima.evaluation.settings import EvaluateOptions, ExportOptions, PictureOptions
from decima.evaluation.statistics import Figures, figures_by_scheme
from decima.evaluation.tables import comparison_table, series_table
from decima.schedulers.schemes import Scheme
from decima.schedulers.settings import SchemeOptions, TuneOptions
from decima.support.files import make_folder
from decima.support.notebook import as_paragraphs, as_table
from decima.support.text import aligned
from decima.workers.settings import AgentOptions
from spark_env.objectives.registry import MEAN
from spark_env.scenario.scenario import Scenario
from spark_env.scenario.settings import Pace
from spark_env.support.errors import InputError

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

    def _repr_html_(self) -> str:
        before, _, after = repr(self).partition(aligned(self.table.cells))
        return as_paragraphs(before) + as_table(self.table.cells) + as_paragraphs(after)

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


def scenarios_over(
    first: Scenario, sizes: Sequence[int], loads: Sequence[float]
) -> tuple[Axis, dict[float, Scenario]]:
    """The scenario for each value of the setting that has several, in the order given."""
    by_size = {scenario.cluster.exec_cap: scenario for scenario in (first, *map(first.resized, sizes[1:]))}
    checked_loads = dict.fromkeys(Pace(load).load or 0.0 for load in loads)
    if len(checked_loads) < 2:
        return SIZE, dict(by_size.items())
    if len(by_size) > 1:
        raise InputError("give several values of exec_cap or of load, not of both")
    if first.traffic.num_stream_dags == 0:
        raise InputError("a series of loads needs streamed jobs, and num_stream_dags is 0")
    return LOAD, {load: first.at_load(load) for load in checked_loads}


def run_evaluations(
    axis: Axis,
    scenarios: Mapping[float, Scenario],
    lineup: Lineup,
    options: EvaluateOptions,
    exports: ExportOptions,
    agents: AgentOptions,
) -> dict[float, Evaluation]:
    """Evaluate the lineup in each scenario. The files are claimed first, so that no work is done in vain."""
    first_value, scenario = next(iter(scenarios.items()))
    scenario.check_figures()
    if scenario.spec.replays_recording:
        print(replay_lines(scenario))

    folder, formats = Path(options.result_folder), exports.picture_formats
    pictured = list(scenario.arrivals(options.num_exp))[: options.episodes_to_draw]
    series = (axis, sorted(scenarios)) if len(scenarios) > 1 else None

    def evaluate_aloud(setting: Scenario) -> Evaluation:
        print(heading(setting, list(setting.arrivals(options.num_exp).values())))
        print(scheme_notes(schemes := lineup.fitted(setting)))
        evaluation = evaluate(setting, schemes, lineup.options, options, agents)
        print(f"{evaluation}\n")
        return evaluation

    with (
        claiming_results(folder, pictured, formats, series, scenario.spec.replay.arrivals) as is_replacing,
        claiming_tables(exports.tables),
    ):
        evaluations = {value: evaluate_aloud(scenarios[value]) for value in sorted(scenarios)}
        if series:
            print(f"{series_table(figures := series_of(axis, evaluations))}\n")
            written = save_series(axis, evaluations, first_value, folder, formats)
            table = table_of_series(figures)
        else:
            [evaluation] = evaluations.values()
            written, table = evaluation.save(folder, formats), evaluation.table
        names = ", ".join(path.name for path in written)
        print(f"Wrote to {folder}{', replacing the earlier results' if is_replacing else ''}: {names}")
        for path in write_table(table, exports.tables):
            print(f"Wrote {path}")
    return evaluations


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
