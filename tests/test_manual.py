"""The researchers' tutorial and the how-to for an objective, at a small size. Other files test the rest."""

import json
import re
import shutil
import sys
from pathlib import Path

import pytest

from decima.cli import main
from decima.policy.checkpoint import load_checkpoint
from tests.manual import commands_in, files_in

FEW_JOBS = "--tpch_size 2g --tpch_num 4 --num_init_dags 2 --num_stream_dags 3"
SHORT_RUN = "--num_ep 1 --warm_start_iterations 1 --validation_interval 1 --validation_jobs 9 --num_agents 0"
SMALL = {
    "evaluate": f"{FEW_JOBS} --num_exp 3 --tuning_jobs 1 --canvs_visualization 0",
    "tune": f"{FEW_JOBS} --tuning_jobs 1",
    "train": f"{FEW_JOBS} {SHORT_RUN}",
    "sweep": f"{FEW_JOBS} {SHORT_RUN}",
}


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.delitem(sys.modules, "mine", raising=False)
    monkeypatch.setattr("decima.evaluation.closing._MOST_EPISODES", 6)


def save(page, name, edit=str):
    Path(name).write_text(edit(files_in(page)[name]))


def run_small(command, status=0):
    assert main([*command, *SMALL.get(command[0], "").split()]) == status


def results(folder="results"):
    return json.loads(Path(folder, "results.json").read_text())


def test_the_tutorial_for_researchers(capsys):
    save("research/tutorial", "mine.py")
    evaluate, tune, sweep, loads = commands_in("research/tutorial")
    run_small(evaluate)
    run_small(tune)
    assert re.search(r"--parameters mine:SmallestFirst\.share=[\d.]+", capsys.readouterr().out)
    run_small(sweep)
    assert "learn (3 seeds)" in capsys.readouterr().out
    assert Path("runs/study/learning_curves.png").is_file()

    weights = Path("runs/study/seed_2/last.npz").read_bytes()
    assert weights != Path("runs/study/seed_1/last.npz").read_bytes()
    shutil.rmtree("runs/study/seed_2")
    Path("runs/study/seed_3/summary.json").unlink()  # As if it had been killed.
    run_small(sweep)
    assert capsys.readouterr().out.count("had already stopped") == 1
    assert Path("runs/study/seed_2/last.npz").read_bytes() == weights
    run_small([sweep[0], *sweep[3:]], status=2)
    assert "was begun with exec_cap 20, not 100" in capsys.readouterr().err
    assert main([*sweep, *SMALL["sweep"].split(), "--num_ep", "0"]) == 2
    assert "has already run 1 RL" in capsys.readouterr().err
    config = Path("runs/study/seed_1/config.json")
    config.write_text((text := config.read_text()).replace('"fingerprint": "', '"fingerprint": "0'))
    run_small(sweep, status=2)
    assert "trained on other jobs" in capsys.readouterr().err
    config.write_text(text)

    run_small(loads)
    assert list(results()["loads"]) == ["0.5", "0.7", "0.9"]
    assert results("results/load_0.7")["schedulers"]["mine"]["parameters"].keys() == {"share"}
    assert Path("results/loads.pdf").read_bytes().startswith(b"%PDF")
    assert "policy (3 seeds)" in Path("table.tex").read_text()


def test_the_how_to_for_an_objective(capsys):
    save("how_to", "tardiness.py")
    train, evaluate, *_ = commands_in("how_to")
    run_small(train)
    assert "Tardiness against dynamic_partition" in capsys.readouterr().out
    assert "urgency" in load_checkpoint(Path("runs/tardiness/best.npz")).policy.architecture.feature_blocks
    run_small(evaluate)
    schemes = results()["schemes"]
    assert {"edf", "learn"} <= schemes.keys()
    assert all((row["cost"] > 0) == (row["late_share"] > 0) for row in schemes.values())
    assert any(row["cost"] > 0 for row in schemes.values())
