"""Only what we wrote is replaced or removed, and earlier results outlast a failure."""

import itertools
import json
import shutil
from pathlib import Path

import pytest

from decima.cli import run_script
from decima.evaluation import evaluating
from decima.evaluation.evaluating import save_series
from decima.evaluation.plots import result_pictures, style
from decima.evaluation.series import SIZE
from spark_env.support.errors import InputError, RunError
from tests.decima.evaluation.made_up import as_first_release, contents, evaluation_of, write_png

PICTURES = {"jct_cdf.png", "gantt_0.png", "jobs_in_system_0.png", "dag.png"}
SINGLE = {"results.json", "jobs.csv", "spans.npz", *PICTURES}


@pytest.fixture(autouse=True)
def no_drawing(monkeypatch, tmp_path_factory):
    for name in ("completion_cdf", "gantt_chart", "jobs_in_system", "series_plot", "_job_dag"):
        monkeypatch.setattr(result_pictures, name, lambda *_: None)
    write_png(marked := tmp_path_factory.mktemp("picture") / "marked", "Decima")
    monkeypatch.setattr(style, "as_bytes", lambda *_: marked.read_bytes())


@pytest.fixture(params=["this version's", "the first release's"])
def aged(request):
    return as_first_release if "first" in request.param else lambda _: None


def series(folder, *sizes):
    save_series(SIZE, {size: evaluation_of(executors=size) for size in sizes}, sizes[0], folder, ["png"])


def files_of_series(*sizes):
    folders = {f"exec_cap_{size}" for size in sizes}
    return {
        "results.json",
        "capacity.png",
        *folders,
        *(f"{folder}/{name}" for folder in folders for name in SINGLE),
    }


def refused_before_any_work(folder, monkeypatch, capsys, *flags):
    before = contents(folder)
    monkeypatch.setattr(evaluating, "evaluate", lambda *_: pytest.fail("the work began"))
    flags = ["--result_folder", str(folder), "--test_schemes", "fair", "--tpch_num", "1", *flags]
    assert run_script("evaluate", flags) == 2
    assert contents(folder) == before
    return capsys.readouterr().err


@pytest.mark.parametrize("name", sorted(SINGLE))
@pytest.mark.parametrize("beside_ours", [False, True])
def test_someone_elses_file_is_refused(tmp_path, monkeypatch, capsys, name, beside_ours):
    if beside_ours:
        evaluation_of().save(tmp_path)
    (tmp_path / name).write_text('{"format": 1, "schemes": {"mine": 3}}')
    assert f"{name}: would be overwritten" in refused_before_any_work(tmp_path, monkeypatch, capsys)
    with pytest.raises(InputError, match=f"{name}: would be overwritten"):
        evaluation_of().save(tmp_path)


@pytest.mark.parametrize("name", ["results.json", "capacity.png", "exec_cap_4", "exec_cap_4/jobs.csv"])
def test_a_series_refuses_before_its_first_size(tmp_path, monkeypatch, capsys, name):
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_text('{"format": 1, "capacity": {}}')
    error = refused_before_any_work(tmp_path, monkeypatch, capsys, "--exec_cap", "2", "4")
    assert f"{name}: would be overwritten" in error
    with pytest.raises(InputError, match="would be overwritten"):
        series(tmp_path, 2, 4)


@pytest.mark.parametrize("name", sorted(SINGLE))
def test_an_edit_to_any_of_our_files_is_kept(tmp_path, monkeypatch, capsys, name):
    evaluation_of().save(tmp_path)
    (tmp_path / name).write_bytes((tmp_path / name).read_bytes() + b"\n")
    error = refused_before_any_work(tmp_path, monkeypatch, capsys)
    assert f"{name}: would be overwritten, but it has been changed" in error
    assert run_script("plot", ["--result_folder", str(tmp_path)]) == (2 if name in PICTURES else 0)


def test_a_users_own_plot_is_theirs(tmp_path):
    evaluation_of(pictured=0).save(tmp_path)
    write_png(tmp_path / "dag.png", "Matplotlib version3.9.0")
    with pytest.raises(InputError, match=r"dag\.png: would be"):
        evaluation_of().save(tmp_path)


def test_results_without_a_ledger_are_backed_up_unless_a_column_was_added(tmp_path, capsys):
    evaluation_of().save(tmp_path)
    as_first_release(tmp_path)
    earlier, jobs = contents(tmp_path), tmp_path / "jobs.csv"
    jobs.write_text(jobs.read_text().replace("\n", ",note\n"))
    with pytest.raises(InputError, match=r"jobs\.csv: would be"):
        evaluation_of().save(tmp_path)
    jobs.write_bytes(earlier["jobs.csv"])
    for seed in (1, 2):
        evaluation_of(seed=seed).save(tmp_path)
    [backup] = tmp_path.glob("decima_backup*")
    assert contents(backup) == earlier
    assert capsys.readouterr().err.count(f"the earlier files are kept in {backup}") == 1


def test_one_folder_of_a_series_can_be_moved_out_and_replaced(tmp_path):
    series(tmp_path / "results", 2, 4)
    moved = (tmp_path / "results" / "exec_cap_4").rename(tmp_path / "moved")
    evaluation_of(seed=1).save(moved)
    assert contents(moved).keys() == SINGLE


def test_files_that_are_not_in_the_way_are_left(tmp_path):
    evaluation_of().save(tmp_path)
    theirs = dict.fromkeys(["spans.npz", "gantt_0.png", "capacity.png", "notes.txt"], b"mine")
    for name, content in theirs.items():
        (tmp_path / name).write_bytes(content)
    evaluation_of(pictured=0).save(tmp_path)
    assert contents(tmp_path).keys() == {"results.json", "jobs.csv", "jct_cdf.png", *theirs}
    assert contents(tmp_path).items() >= theirs.items()


def test_earlier_results_of_either_kind_go_whole(tmp_path, aged):
    evaluation_of(pictured=2).save(tmp_path)
    for sizes in [(), (2, 4), (4, 8), ()]:
        aged(tmp_path)
        series(tmp_path, *sizes) if sizes else evaluation_of().save(tmp_path)
        shutil.rmtree(tmp_path / "decima_backup", ignore_errors=True)
        assert contents(tmp_path).keys() == (files_of_series(*sizes) if sizes else SINGLE)


def test_the_folders_of_a_series_keep_what_is_not_its_own(tmp_path, capsys):
    folder, elsewhere = tmp_path / "results", tmp_path / "elsewhere"
    series(folder, 2, 4)
    (folder / "exec_cap_2" / "notes.txt").write_text("mine")
    (folder / "exec_cap_4").rename(elsewhere)
    (folder / "exec_cap_4").symlink_to(elsewhere)
    evaluation_of().save(folder / "exec_cap_9")
    evaluation_of().save(folder)
    assert contents(folder / "exec_cap_2") == {"notes.txt": b"mine"}
    assert contents(elsewhere).keys() == contents(folder / "exec_cap_9").keys() == SINGLE
    assert "exec_cap_9 are from another evaluation" in capsys.readouterr().err
    with pytest.raises(InputError, match="exec_cap_4: would be"):
        series(folder, 2, 4)


def test_an_arrivals_file_is_kept_even_if_we_wrote_it(tmp_path):
    (evaluation := evaluation_of()).save(tmp_path)
    evaluation.settings["arrivals"] = str(tmp_path / "jobs.csv")
    with pytest.raises(InputError, match=r"jobs\.csv: would be"):
        evaluation.save(tmp_path)


def test_a_failure_leaves_the_earlier_results(tmp_path, monkeypatch):
    def fail(*_):
        raise RunError("the disk is full")

    series(tmp_path, 2, 4)
    before = contents(tmp_path)
    monkeypatch.setattr(result_pictures, "gantt_chart", fail)
    with pytest.raises(RunError):
        evaluation_of().save(tmp_path)
    assert contents(tmp_path) == before


def test_a_death_at_any_step_leaves_the_earlier_results_or_the_new(tmp_path, monkeypatch):
    folder, steps, names = tmp_path / "results", itertools.count(), ("replace", "rename", "unlink", "rmdir")

    def copying_first(step):
        def copy_and_step(path, *arguments, **keywords):
            if not path.name.endswith((".partial", ".writing")) or path.name.startswith("..decima"):
                shutil.copytree(folder, tmp_path / f"died_{next(steps)}")
            return step(path, *arguments, **keywords)

        return copy_and_step

    series(folder, 2, 4)
    with monkeypatch.context() as patch:
        for name in names:
            patch.setattr(Path, name, copying_first(getattr(Path, name)))
        series(folder, 4, 8)
    found = set()
    for died in {tuple(sorted(contents(path))): path for path in tmp_path.glob("died_*")}.values():
        assert run_script("plot", ["--result_folder", str(died)]) == 0
        found.add(sizes := tuple(json.loads((died / "results.json").read_text())["capacity"]))
        assert {name for name in contents(died) if not Path(name).name.startswith(".")} == files_of_series(
            *sizes
        )
    assert found == {("2", "4"), ("4", "8")}
