from html.parser import HTMLParser

import pytest

from decima.cli import main
from decima.evaluation.statistics import Share
from decima.studies.reproduce import lab, latency, schedules, search
from decima.studies.reproduce.findings import Standing, share_claim
from decima.studies.reproduce.settings import ReproduceOptions
from spark_env.support.errors import InputError
from tests.helpers import chain, episode_of


@pytest.mark.parametrize(
    ("paper", "ours", "standing"),
    [
        (0.79, 0.70, Standing.REPRODUCED),
        (0.79, 0.80, Standing.REPRODUCED),
        (0.79, 0.85, Standing.SMALLER),
        (0.79, 0.99, Standing.NOT_REPRODUCED),
        (1.15, 1.20, Standing.REPRODUCED),
        (1.15, 0.80, Standing.NOT_REPRODUCED),
    ],
)
def test_a_claim_is_judged_by_our_interval(paper, ours, standing):
    assert share_claim("", paper, Share(ours, 0.02)).standing == standing


def test_the_search_finds_the_best_order():
    episode = episode_of([chain(3), chain(1), chain(2)], executors=1)
    assert search.best_order(episode).completion_ms.tolist() == [6000, 1000, 3000]


@pytest.fixture
def episodes_asked_for(monkeypatch):
    """Cuts every comparison down to two short episodes, with next to no tuning."""
    compare, asked = lab.Lab.compare, []

    def briefly(self, heuristics, checkpoints, episodes, **settings):
        asked.append(episodes)
        return compare(
            self,
            heuristics,
            checkpoints,
            2,
            **settings | {"num_stream_dags": min(25, settings["num_stream_dags"])},
        )

    monkeypatch.setattr(lab.Lab, "compare", briefly)
    monkeypatch.setattr(lab, "_QUICK_TUNING_JOBS", 1)
    monkeypatch.setattr("decima.schedulers.tuning._GENERATIONS", 3)
    return asked


def test_alibaba_jobs_get_a_table_of_their_own_and_many_episodes(episodes_asked_for):
    section = schedules.multi_resource(lab.Lab(ReproduceOptions(alibaba="tpch-local")))
    assert [table[0][0] for table in section.tables] == ["Synthetic jobs", "Alibaba jobs"]
    assert section.claims[1].ours == section.tables[1][-1][3]
    assert all(table[-2][0].startswith("tuned_heuristic") for table in section.tables)
    assert episodes_asked_for == [12, 200]


@pytest.mark.usefixtures("episodes_asked_for")
def test_a_small_report_has_every_experiment_and_needs_no_other_file(tmp_path, monkeypatch):
    monkeypatch.setattr(search, "_QUICK_JOBS", 2)
    monkeypatch.setattr(latency, "_LATENCY_JOBS", (20,))
    monkeypatch.setattr(schedules, "_LOADS", (0.3, 0.6))
    assert main(["reproduce", "--result_folder", str(tmp_path)]) == 0

    tags, parser, text = [], HTMLParser(), (tmp_path / "report.html").read_text(encoding="utf-8")
    parser.handle_starttag = lambda tag, attributes: tags.append((tag, dict(attributes)))
    parser.feed(text)
    assert [tag for tag, _ in tags].count("h2") == 1 + len(ReproduceOptions.experiments)
    assert {attributes["src"][:15] for _, attributes in tags if "src" in attributes} == {"data:image/png;"}
    assert "needs --alibaba" in text and "± nan" not in text


def test_the_full_form_trains_its_checkpoints_and_resumes_them(tmp_path, monkeypatch):
    calls = []
    monkeypatch.setattr(lab.api, "train", lambda **settings: calls.append(settings))
    options = ReproduceOptions(full=True, result_folder=str(tmp_path))
    assert lab.Lab(options).checkpoint("no_critic") == tmp_path / "runs" / "no_critic" / "best.npz"
    (tmp_path / "runs" / "default").mkdir(parents=True)
    (tmp_path / "runs" / "default" / "config.json").touch()
    lab.Lab(options).checkpoint("default")
    assert [(call["model"], call["resume"]) for call in calls] == [("no_critic", False), ("general", True)]


def test_a_bad_training_file_is_refused_before_any_training(tmp_path, capsys):
    assert (
        main(["reproduce", "--full", "--alibaba_training", "absent.json", "--result_folder", str(tmp_path)])
        == 2
    )
    assert "absent.json" in capsys.readouterr().err
    assert not list(tmp_path.iterdir())


def test_training_on_the_tested_jobs_gets_a_note(capsys):
    lab.Lab(ReproduceOptions(full=True, alibaba="tpch-local", alibaba_training="tpch-local"))
    assert "8 jobs are in both Alibaba files" in capsys.readouterr().err


def test_a_run_begun_without_alibaba_jobs_says_how_to_go_on(tmp_path):
    (folder := tmp_path / "runs" / "multi_resource").mkdir(parents=True)
    (folder / "config.json").write_text('{"format": 1, "settings": {"mix_workload": null}, "options": {}}')
    options = ReproduceOptions(full=True, alibaba_training="tpch-local", result_folder=str(tmp_path))
    with pytest.raises(InputError, match="begun without --alibaba_training"):
        lab.Lab(options).checkpoint("multi_resource")
