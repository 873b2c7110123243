from unittest.mock import Mock

from decima.schedulers import fitting
from decima.schedulers.schemes import load_scheme
from decima.schedulers.settings import SchemeOptions
from decima.studies.benchmark import figure, unseen
from decima.training.runs.recipes import read_model
from spark_env.workload.shapes import LEFT_OUT


def test_the_shipped_recipe_trains_on_no_family_that_is_reported_as_unseen():
    mix = [entry for model in ("families", "broad") for entry in read_model(model)["mix"]]
    assert not {family for entry in mix for family in entry.get("family", [])} & set(LEFT_OUT)
    assert {given.get("family") for given in unseen.unseen_cases([]).values()} == {*LEFT_OUT, None}


def test_each_workload_has_a_row_and_each_checkpoint_a_column(monkeypatch):
    wide = dict(list(unseen._special_cases().items())[:1])
    monkeypatch.setattr(unseen, "_special_cases", lambda: wide)
    monkeypatch.setattr(unseen, "LEFT_OUT", ())
    monkeypatch.setattr(unseen, "affordable_jobs", lambda *_: 1)
    monkeypatch.setitem(unseen._STREAM, "num_stream_dags", 3)
    monkeypatch.setattr(fitting, "strongest_heuristic", lambda *_: load_scheme("fair", SchemeOptions()))
    best = Mock(wraps=figure.best_heuristic)
    monkeypatch.setattr(unseen, "best_heuristic", best)
    over_best, over_fair = unseen.unseen([], ["default", "general"])
    assert {"tuned_heuristic", "srpt, tuned", "just_in_time, tuned"} <= best.call_args.args[0].keys()
    header, row, mean = over_best.rows
    assert (header[3:], row[:2]) == (["default", "general"], ["tpch-local", "10"])
    assert mean[3:] == [share[:5] for share in row[3:]]
    assert float(over_fair.rows[1][2]) < 1.05
