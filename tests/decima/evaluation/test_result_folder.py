"""Only what we wrote is replaced or removed, and earlier results outlast a failure."""

import itertools
import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from decima.cli import evaluate, run_script
from decima.evaluation.evaluating import save_sweep
from decima.evaluation.plots import result_pictures, style
from decima.evaluation.results.picture_files import DPI, MARK
from decima.evaluation.results.schedules import read_results
from decima.evaluation.series import SIZE
from spark_env.support.errors import InputError, RunError
from tests.decima.evaluation.made_up import as_first_release, contents, evaluation_of, write_png

PICTURES = {"jct_cdf.png", "gantt_0.png", "jobs_in_system_0.png", "dag.png"}
SINGLE = {"results.json", "jobs.csv", "spans.npz", *PICTURES}


@pytest.fixture(autouse=True)
def no_drawing(monkeypatch, tmp_path_factory):
    for name in ("completion_cdf", "gantt_chart", "jobs_in_system", "sweep_plot", "_job_dag"):
        monkeypatch.setattr(result_pictures, name, lambda *_: None)
    write_png(marked := tmp_path_factory.mktemp("picture") / "marked", MARK["Software"], DPI)
    monkeypatch.setattr(style, "as_bytes", lambda *_: marked.read_bytes())


@pytest.fixture(params=["this version's", "the first release's"])
def aged(request):
    return as_first_release if "first" in request.param else lambda _: None


def sweep(folder, *sizes):
    save_sweep(SIZE, {size: evaluation_of(executors=size) for size in sizes}, sizes[0], folder, ["png"])


def swept(*sizes):
    folders = {f"exec_cap_{size}" for size in sizes}
    return {
        "results.json",
        "capacity.png",
        *folders,
        *(f"{each}/{name}" for each in folders for name in SINGLE),
    }


def refused_before_any_work(folder, monkeypatch, capsys, *flags):
    before = contents(folder)
    monkeypatch.setattr(evaluate, "fitted", lambda *_: pytest.fail("the work began"))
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
def test_a_sweep_refuses_before_its_first_size(tmp_path, monkeypatch, capsys, name):
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_text('{"format": 1, "capacity": {}}')
    error = refused_before_any_work(tmp_path, monkeypatch, capsys, "--exec_cap", "2", "4")
    assert f"{name}: would be overwritten" in error
    with pytest.raises(InputError, match="would be overwritten"):
        sweep(tmp_path, 2, 4)


def test_a_users_own_plot_and_added_columns_are_theirs(tmp_path, aged):
    evaluation_of().save(tmp_path)
    aged(tmp_path)
    write_png(tmp_path / "dag.png", "Matplotlib version3.9.0", 100)
    with pytest.raises(InputError, match=r"dag\.png: would be"):
        evaluation_of().save(tmp_path)
    assert run_script("plot", ["--result_folder", str(tmp_path)]) == 2
    (tmp_path / "jobs.csv").write_text((tmp_path / "jobs.csv").read_text().replace("\n", ",note\n"))
    with pytest.raises(InputError, match=r"jobs\.csv: would be"):
        evaluation_of().save(tmp_path)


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
        sweep(tmp_path, *sizes) if sizes else evaluation_of().save(tmp_path)
        assert contents(tmp_path).keys() == (swept(*sizes) if sizes else SINGLE)


def test_a_sweeps_folders_keep_what_is_not_the_sweeps(tmp_path, capsys):
    folder, elsewhere = tmp_path / "results", tmp_path / "elsewhere"
    sweep(folder, 2, 4)
    (folder / "exec_cap_2" / "notes.txt").write_text("mine")
    (folder / "exec_cap_4").rename(elsewhere)
    (folder / "exec_cap_4").symlink_to(elsewhere)
    evaluation_of().save(folder / "exec_cap_9")
    evaluation_of().save(folder)
    assert contents(folder / "exec_cap_2") == {"notes.txt": b"mine"}
    assert contents(elsewhere).keys() == contents(folder / "exec_cap_9").keys() == SINGLE
    assert "exec_cap_9 are from another evaluation" in capsys.readouterr().err
    with pytest.raises(InputError, match="exec_cap_4: would be"):
        sweep(folder, 2, 4)


def test_an_arrivals_file_is_kept_even_if_we_wrote_it(tmp_path):
    (evaluation := evaluation_of()).save(tmp_path)
    evaluation.settings["arrivals"] = str(tmp_path / "jobs.csv")
    with pytest.raises(InputError, match=r"jobs\.csv: would be"):
        evaluation.save(tmp_path)


def test_a_failure_leaves_the_earlier_results(tmp_path, monkeypatch):
    def fail(*_):
        raise RunError("the disk is full")

    sweep(tmp_path, 2, 4)
    before = contents(tmp_path)
    monkeypatch.setattr(result_pictures, "gantt_chart", fail)
    with pytest.raises(RunError):
        evaluation_of().save(tmp_path)
    assert contents(tmp_path) == before


def test_a_death_at_any_step_leaves_the_earlier_results_or_the_new(tmp_path, monkeypatch):
    folder, steps, names = tmp_path / "results", itertools.count(), ("replace", "rename", "unlink", "rmdir")

    def copying_first(step):
        def copy_and_step(*arguments):
            shutil.copytree(folder, tmp_path / f"died_{next(steps)}")
            return step(*arguments)

        return copy_and_step

    sweep(folder, 2, 4)
    with monkeypatch.context() as patch:
        for name in names:
            patch.setattr(Path, name, copying_first(getattr(Path, name)))
        sweep(folder, 4, 8)
    found = set()
    for died in tmp_path.glob("died_*"):
        assert run_script("plot", ["--result_folder", str(died)]) == 0
        found.add(sizes := tuple(json.loads((died / "results.json").read_text())["capacity"]))
        assert {each for each in contents(died) if not each.startswith(".decima-draft")} == swept(*sizes)
    assert found == {("2", "4"), ("4", "8")}


def test_the_draft_of_a_dead_process_is_cleared_away(tmp_path):
    with subprocess.Popen([sys.executable, "-c", ""]) as process:
        (draft := tmp_path / f".decima-draft-{process.pid}-x").mkdir()
        (draft / "jobs.csv").write_text("scheme")
    evaluation_of().save(tmp_path)
    assert contents(tmp_path).keys() == SINGLE
    assert read_results(tmp_path).executors == 2
