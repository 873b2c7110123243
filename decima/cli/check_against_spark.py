"""The check_against_spark command."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from decima.evaluation.replay import replay
from decima.studies.real_spark.checks import PredictionPair, sleeping_check
from decima.studies.real_spark.plugin_checks import plugin_launch
from decima.studies.real_spark.plugin_figures import Figure, plugin_figures
from decima.studies.real_spark.predict import is_file_of, labelled_queries, predict, without_times
from decima.studies.real_spark.record import record
from decima.studies.real_spark.scores import recorded, score
from decima.studies.real_spark.settings import (
    ALL_PLUGIN_CHECKS,
    PLUGIN_CHECKS,
    SPARK_CHECKS,
    SparkCheckOptions,
)
from decima.studies.real_spark.tpch import ALONE, FAIR, FIFO, PROFILE, tpch_launch
from decima.support.files import make_folder, refuse_unless_ours, write_atomically
from decima.support.text import aligned
from spark_env.support.raw_settings import RawSettings, section_from
from spark_env.workload.jobs import Workload
from spark_env.workload.json_file import workload_text

_SCHEME_OF_TPCH_RUN = {ALONE: "spark_fifo", FIFO: "spark_fifo", FAIR: "spark_fair"}
_WORKLOAD = "workload.json"


def run(flags: RawSettings) -> int:
    options = section_from(SparkCheckOptions, flags)
    folder, has_tpch = make_folder(Path(options.result_folder)), "tpch" in options.checks
    checks = [
        sleeping_check(name, options)
        for name in dict.fromkeys(options.checks)
        if name in SPARK_CHECKS and name != "tpch"
    ]
    of_plugin = [name for name in PLUGIN_CHECKS if {name, ALL_PLUGIN_CHECKS} & {*options.checks}]
    launches = [launch for check in checks for launch in check.launches]
    if has_tpch:
        refuse_unless_ours(folder / _WORKLOAD, _is_profile)
    if not options.reuse_logs:
        with_plugin = [plugin_launch(name, options) for name in of_plugin]
        record([*([tpch_launch(options)] if has_tpch else []), *launches, *with_plugin], folder)

    runs = {run.name: recorded(folder / run.name) for launch in launches for run in launch.runs}
    if has_tpch:
        runs = {name: labelled_queries(folder / name) for name in _SCHEME_OF_TPCH_RUN} | runs
        _predict_tpch(folder, runs, options.at_once)
    if runs:
        _print_replays(runs)
    if checks:
        _print_what_ifs([what_if for check in checks for what_if in check.what_ifs], runs)
    for name in of_plugin:
        _print_figures(name, plugin_figures(name, folder, options))
    return 0


def _is_profile(path: Path) -> bool:
    logs = path.with_name(PROFILE)
    return logs.exists() and is_file_of(labelled_queries(logs), path)


def _predict_tpch(folder: Path, runs: Mapping[str, Workload], at_once: int) -> None:
    profile = labelled_queries(folder / PROFILE)
    write_atomically(folder / _WORKLOAD, "".join(workload_text(without_times(profile))).encode())
    for name, scheme in _SCHEME_OF_TPCH_RUN.items():
        measured = runs[name]
        predictions = predict(profile, measured, scheme, 1 if name == ALONE else at_once)
        rows = [
            [each.query, f"{each.measured_s:.2f}", f"{each.predicted_s:.2f}", f"{each.error:+.1%}"]
            for each in predictions
        ]
        errors = np.array([each.error for each in predictions])
        print(f"\n{aligned([[name, 'measured, s', 'predicted, s', 'error'], *rows])}")
        print(f"Mean absolute error {np.abs(errors).mean():.1%}, mean error {errors.mean():+.1%}")
        print(
            f"This run's tasks took {measured.mean_work_ms / profile.mean_work_ms:.0%} of the profile's time"
        )
    print(f"\nThe profiled queries are in {folder / _WORKLOAD}")


def _print_replays(runs: Mapping[str, Workload]) -> None:
    rows = [["replay of", "queries", "recorded mean, s", "replayed mean, s", "replay error"]]
    for name, workload in runs.items():
        replayed = replay(workload)
        means_s = (f"{each.mean() / 1000:.2f}" for each in (replayed.recorded_ms, replayed.replayed_ms))
        rows.append([name, str(len(workload.jobs)), *means_s, f"{replayed.error:.1%}"])
    print(f"\n{aligned(rows)}")


def _print_what_ifs(what_ifs: Sequence[PredictionPair], runs: Mapping[str, Workload]) -> None:
    rows = [["source -> target", "of", "source, s", "target, s", "predicted, s", "error", "task time"]]
    for what_if in what_ifs:
        scored = score(what_if, runs[what_if.source], runs[what_if.target])
        rows.append(
            [
                f"{what_if.source} -> {what_if.target}",
                what_if.measure,
                *(f"{each:.2f}" for each in (scored.source_s, scored.measured_s, scored.predicted_s)),
                f"{scored.error:+.1%}",
                f"{scored.task_time_ratio - 1:+.1%}",
            ]
        )
    print(f"\n{aligned(rows)}")
    print("Task time is how much longer the same tasks took in the target, which the source cannot show.")


def _print_figures(check: str, figures: Sequence[Figure]) -> None:
    rows = [[check, "each run", "median", "target", ""]]
    for figure in figures:
        verdict = ("met" if figure.is_met else "MISSED") if figure.target else ""
        each_run = " ".join(f"{each:.4g}" for each in figure.values)
        rows.append([figure.name, each_run, f"{figure.median:.4g}", figure.target, verdict])
    print(f"\n{aligned(rows)}")
