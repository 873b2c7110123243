"""The heuristics seam: the how-to's one file and one line make every command know a new heuristic."""

import ast
import json
import re
from pathlib import Path

import pytest

from decima.cli import main
from spark_env.heuristics import registry
from tests.helpers import ROOT
from tests.manual import add_module, line_added_to

SETTING = "--exec_cap 10 --num_init_dags 6 --num_stream_dags 0 --tpch_size 2g 20g --tpch_num 5"


@pytest.fixture
def registered(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    module = add_module("how_to", "spark_env/heuristics/by_size.py", tmp_path, monkeypatch)
    [(name, place)] = ast.literal_eval(
        f"{{{line_added_to('how_to', 'spark_env/heuristics/registry.py')}}}"
    ).items()
    monkeypatch.setitem(registry.HEURISTICS, name, getattr(module, place.removeprefix("by_size:")))


def evaluated(flags):
    assert main(f"evaluate --canvs_visualization 0 --test_schemes by_size {SETTING} {flags}".split()) == 0
    results = json.loads(Path("results/results.json").read_text())
    return results["schemes"]["by_size"]["mean_jct_s"], results["schedulers"]["by_size"]["parameters"]


@pytest.mark.usefixtures("registered")
def test_a_new_heuristic_is_run_tuned_and_given_its_parameters_by_name(capsys):
    assert main(f"tune --tuning_jobs 6 {SETTING}".split()) == 0
    [flag] = re.findall(r"--parameters by_size\.preference=\S+", capsys.readouterr().out)
    untuned, tuned = evaluated(""), evaluated(flag)
    assert untuned[1] == {"preference": -0.5}
    assert tuned[1]["preference"] > 0 and tuned[0] < 0.8 * untuned[0]
    assert evaluated("--tune_srpt --tuning_jobs 6") == tuned


@pytest.mark.parametrize("name", registry.HEURISTICS)
def test_each_entry_is_complete_and_in_the_manual(name):
    heuristic = registry.HEURISTICS[name]
    assert list(heuristic.ranges) == list(heuristic.parameters._fields)
    for value, (lowest, highest, step) in zip(heuristic.parameters, heuristic.ranges.values(), strict=True):
        assert lowest <= value <= highest and step > 0
    assert f"`{name}`" in (ROOT / "docs" / "reference" / "schedulers.md").read_text(encoding="utf-8")
