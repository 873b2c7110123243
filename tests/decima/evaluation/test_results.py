"""A result folder's files are read back as they were written, or refused."""

import csv
import shutil

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from decima.cli import run_script
from decima.evaluation.evaluating import series_of
from decima.evaluation.results.results_file import Provenance, write_series
from decima.evaluation.results.schedules import read_results, write_results
from decima.evaluation.series import SIZE
from decima.support.arrays import read_arrays, write_arrays
from spark_env.support.errors import InputError
from tests.decima.evaluation.made_up import as_first_release, evaluation_of
from tests.strategies import job_names, labels

UNKNOWN = Provenance({}, {}, {})


def write(folder, evaluation):
    folder.mkdir(exist_ok=True)
    return write_results(folder, evaluation.comparison, evaluation.figures, "mean", UNKNOWN)


def as_lists(results):
    times = [
        (scheme, episode, np.array(jobs).tolist())
        for scheme, episodes in results.times.items()
        for episode, jobs in episodes.items()
    ]
    spans = [
        (episode, name, records.tolist())
        for episode, by_scheme in results.spans.items()
        for name, records in by_scheme.items()
    ]
    return times, spans, results.pictured_job.name


def rewrite(path, change, encoding="utf-8", **dialect):
    with path.open(newline="", encoding="utf-8") as file:
        header, *rows = csv.reader(file)
    with path.open("w", newline="", encoding=encoding) as file:
        csv.writer(file, **dialect).writerows([header, *change(rows)])


@pytest.fixture(params=["this version's", "the first release's"])
def folder(request, tmp_path):
    write(tmp_path, evaluation_of())
    if "first" in request.param:
        as_first_release(tmp_path)
    return tmp_path


@settings(max_examples=40)
@given(st.lists(labels, min_size=1, max_size=4, unique=True), job_names)
@example(["x", " x", "x ", "'x", "", "=x", "'=x"], "cr\rname")
@example(
    [
        "a\0b",
        "a\0c",
        "\udcff",
    ],
    "a",
)
@example(["x" * 140_000], "y" * 140_000)
def test_any_names_survive(tmp_path_factory, schemes, job_name):
    folder = tmp_path_factory.mktemp("results")
    written = write(folder, evaluation_of(schemes, job_name))
    assert as_lists(read_results(folder)) == as_lists(written)
    with (folder / "jobs.csv").open(newline="", encoding="utf-8") as file:
        cells = [cell for row in csv.DictReader(file) for cell in (row["scheme"], row["name"])]
    assert {cell.removeprefix("'") for cell in cells[1::2]} == {job_name.strip()}
    assert not any(cell.lstrip().startswith(("=", "+", "-", "@")) for cell in cells)


def test_a_table_that_was_sorted_and_saved_again_reads_the_same(folder):
    before = as_lists(read_results(folder))
    rewrite(folder / "jobs.csv", reversed, "utf-8-sig", delimiter=";", quoting=csv.QUOTE_ALL)
    assert as_lists(read_results(folder)) == before


def test_a_label_that_a_spreadsheet_has_tidied_is_still_known(tmp_path):
    before = as_lists(write(tmp_path, evaluation_of([" two\nlines ", "-1 job"])))
    tidied = {" two\nlines ": "two\r\nlines", "'-1 job": "-1 job"}
    rewrite(tmp_path / "jobs.csv", lambda rows: [[tidied[row[0]], *row[1:]] for row in rows])
    assert as_lists(read_results(tmp_path)) == before


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda rows: rows[:24], "it has 1 episodes of 'srpt', not 3"),
        (lambda rows: rows[:18], "it has 0 episodes of 'srpt', not 3"),
        (lambda rows: rows[:-1], "mean_jct_s of 'srpt' comes to"),
        (lambda rows: [*rows[:-1], [*rows[-1][:-1], int(rows[-1][-1]) + 1]], "mean_jct_s of 'srpt' comes to"),
        (lambda rows: rows[1:], "jobs of 'fair' in episode 0 are missing or repeated"),
        (lambda rows: [*rows, rows[-1]], "jobs of 'srpt' in episode 2 are missing or repeated"),
        (lambda rows: [*rows, ["other", *rows[0][1:]]], "the scheme 'other' is not one of"),
    ],
)
def test_a_table_that_lost_or_changed_rows_is_refused(folder, capsys, change, cause):
    rewrite(folder / "jobs.csv", change)
    assert run_script("plot", ["--result_folder", str(folder)]) == 2
    assert cause in capsys.readouterr().err
    assert not list(folder.glob("*.png"))


def test_a_change_that_keeps_every_figure_is_refused(tmp_path):
    write(tmp_path, evaluation_of())

    def one_job_later(rows):
        rows[-3][4:] = [int(cell) + 1 for cell in rows[-3][4:]]
        return rows

    rewrite(tmp_path / "jobs.csv", one_job_later)
    with pytest.raises(InputError, match=r"jobs\.csv: does not match results\.json"):
        read_results(tmp_path)


def test_times_that_a_spreadsheet_rounded_are_named_as_such(tmp_path):
    write(tmp_path, evaluation_of(start_ms=1_700_000_000_000))
    rewrite(
        tmp_path / "jobs.csv",
        lambda rows: [[*row[:4], *(f"{int(cell):.5E}" for cell in row[4:])] for row in rows],
    )
    with pytest.raises(InputError, match=r"line 2: arrival_ms 1\.70000E\+12 has lost its last digits"):
        read_results(tmp_path)


@pytest.mark.parametrize(
    "change",
    [
        lambda arrays: {"0/fair": arrays["0/fair"]},
        lambda arrays: arrays | {"0/fair": arrays["0/fair"][:-1]},
        lambda arrays: arrays | {"0/fair": arrays["0/srpt"]},
        lambda arrays: arrays | {"0/fair": np.arange(3)},
        lambda arrays: {key.replace("0/", "7/"): spans for key, spans in arrays.items()},
    ],
)
def test_spans_that_were_lost_or_changed_are_refused(folder, change):
    write_arrays(folder / "spans.npz", change(read_arrays(folder / "spans.npz")))
    with pytest.raises(InputError, match=r"spans\.npz: "):
        read_results(folder)


def test_a_series_whose_folder_is_from_another_evaluation_is_refused(tmp_path, capsys):
    evaluations = {size: evaluation_of(executors=size, seed=size) for size in (2, 4)}
    write_series(tmp_path, series_of(SIZE, evaluations), 2, UNKNOWN)
    write(tmp_path / "exec_cap_2", evaluations[2])
    shutil.copytree(tmp_path / "exec_cap_2", tmp_path / "exec_cap_4")
    assert run_script("plot", ["--result_folder", str(tmp_path)]) == 2
    assert "exec_cap_4/results.json: is from another evaluation" in capsys.readouterr().err
    assert not list(tmp_path.rglob("*.png"))
