"""The files that 0.2.0 wrote open whole, and new ones keep their keys, versions and values."""

import csv
import json
import os
import re
import shutil
from pathlib import Path

import pytest

import decima
from decima.cli import main
from tests.release.observed import output_of, recorded

RELEASED = Path(__file__).parent / "v0_2"
TABLE_TYPES = ("csv", "md", "tex")
DRAWN = {"num_init_dags": 2, "num_stream_dags": 8, "load": 0.9}
REPLAYS = {
    f"{scheduler}, {cluster}": (scheduler, settings)
    for scheduler in ("spark_pools", "spark_fifo", "spark_fair")
    for cluster, settings in {
        "recorded executors": {},
        "three slots": {"exec_cap": 3},
        "dynamic allocation": {"dynamic_allocation": True},
    }.items()
} | {"decima-sim's rules": ("dynamic_partition", {"rules": "decima"})}
CHECKPOINTS = ("run", "run/last.npz", "urgency.npz")
EPISODES = {
    "given arrivals": {"workload": "weighted.json"},
    "drawn arrivals": {"workload": "weighted.json", **DRAWN},
    "synthetic jobs": {"tpch_size": ["2g"], "tpch_num": 4, "exec_cap": 8, **DRAWN},
}
LOADS = """
    evaluate --workload weighted.json --num_init_dags 2 --num_stream_dags 3 --load 0.4 0.8 --num_exp 2
    --pictured_episodes 1 --learn_obj weighted --test_schemes spark_fifo dynamic_partition
    --picture_formats pdf --result_folder loads
"""


@pytest.fixture(autouse=True)
def _among_copies_of_the_released_files(tmp_path, monkeypatch):
    shutil.copytree(RELEASED, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)


def read(path):
    text = Path(path).read_text(encoding="utf-8")
    if Path(path).suffix == ".jsonl":
        return [json.loads(line) for line in text.splitlines()]
    if Path(path).suffix == ".csv":
        return [{key: cell(value) for key, value in row.items()} for row in csv.DictReader(text.splitlines())]
    return json.loads(text) if Path(path).suffix == ".json" else text


def cell(text):
    try:
        return float(text)
    except ValueError:
        return text


def assert_keeps(today, released, place="", *, free=None, rel=1e-6):
    """Keys may be added. Where the place matches `free`, values may change too, but keys must stay."""
    is_free = bool(free and re.search(free, place))
    if isinstance(released, dict):
        assert not released.keys() - today.keys(), place
        for key, value in released.items():
            assert_keeps(today[key], value, f"{place}/{key}", free=free, rel=rel)
    elif isinstance(released, list):
        assert is_free or len(today) == len(released), place
        for index, pair in enumerate(zip(today, released, strict=False)):
            assert_keeps(*pair, f"{place}/{index}", free=free, rel=rel)
    elif not is_free:
        assert today == (pytest.approx(released, rel=rel) if isinstance(released, float) else released), place


def assert_rewrites(command_line, *names, **leeway):
    """The command takes the released files for its own, and writes in their place what they held."""
    for name in names:
        os.utime(name, (0, 0))
    output_of(command_line)
    for name in names:
        assert Path(name).stat().st_mtime, f"{name} was not replaced"
        if Path(name).suffix not in (".svg", ".pdf"):
            assert_keeps(read(name), read(RELEASED / name), name, **leeway)


def replayed(case):
    scheduler, settings = REPLAYS[case]
    schedule = decima.simulate(scheduler, decima.load_workload("recording.json"), **settings)
    return dict(zip(schedule.names, schedule.completion_ms.tolist(), strict=True))


def urgency_figures():
    evaluation = decima.compare(["dynamic_partition"], decima.load_workload("weighted.json"), num_exp=1)
    figures = evaluation.figures["dynamic_partition"]
    return {name: getattr(figures, name) for name in ("mean_jct_s", "weighted_jct_s", "late_share")}


def decided(checkpoint, episode):
    """A small change to a feature may move no job's completion, but it moves the probabilities."""
    settings = dict(EPISODES[episode])
    if "workload" in settings:
        settings["workload"] = decima.load_workload(settings["workload"])
    decima.trace(Path(checkpoint), **settings).save("decided")
    first = read("decided/decisions.jsonl")[:10]
    return {
        "completion_ms": decima.simulate(Path(checkpoint), **settings).completion_ms.tolist(),
        "probabilities": [decision["options"][decision["chosen"]]["probability"] for decision in first],
        "count_probabilities": [decision["count_probability"] for decision in first],
    }


def resumed_metrics():
    decima.train(resume=True, model_folder="run", num_agents=0, progress=False)
    return read("run/metrics.jsonl")


@pytest.mark.parametrize("case", REPLAYS)
def test_a_recording_replays_to_the_same_completion_times(case):
    assert replayed(case) == recorded("replays", case)


def test_logs_import_to_the_same_recording():
    assert_rewrites(
        "import pooled.log adaptive.zstd --output recording.json --overwrite",
        "recording.json",
        free="json/format$",
    )


def test_weights_and_deadlines_give_the_same_figures():
    assert urgency_figures() == pytest.approx(recorded("urgency_figures"))


@pytest.mark.parametrize(
    ("folder", "picture", "drawn"),
    [("seeds", "dag.svg", "gantt_0.svg"), ("loads", "loads.pdf", "load_0.8/gantt_0.pdf")],
)
def test_a_result_folder_is_redrawn_and_gives_the_same_tables(folder, picture, drawn):
    tables, picture = [f"{folder}.{suffix}" for suffix in TABLE_TYPES], Path(folder, picture)
    flags = f"--picture_formats {picture.suffix[1:]} --tables {' '.join(tables)}"
    assert_rewrites(f"plot --result_folder {folder} {flags}", *tables, str(picture))
    assert Path(folder, drawn).stat().st_size


def test_the_same_series_of_loads_replaces_its_results_with_the_same_figures():
    names = [f"loads/load_{load}/{name}" for load in (0.4, 0.8) for name in ("results.json", "jobs.csv")]
    assert_rewrites(LOADS, "loads/results.json", "loads/loads.pdf", *names, free="/format$")
    assert all(
        read(name.replace("loads/", "loads/decima_backup/")) == read(RELEASED / name) for name in names[::2]
    )


def test_an_edited_picture_is_backed_up_and_an_edited_table_stays(capsys):
    for path in (picture := Path("seeds/dag.svg"), table := Path("seeds.tex")):
        path.write_text(read(path).replace("1", "7"), encoding="utf-8")
    table.write_text(read(table) + "\\caption{Mine}\n", encoding="utf-8")
    edited = read(picture), read(table)
    command = ["plot", "--result_folder", "seeds", "--picture_formats", "svg"]
    assert main([*command, "--tables", "seeds.tex"]) == 2
    assert "seeds.tex: would be overwritten, but Decima has no record" in capsys.readouterr().err
    assert main(command) == 0
    assert (read("seeds/decima_backup/dag.svg"), read(table)) == edited


def test_results_with_seeds_are_replaced_by_ones_with_the_same_keys():
    """The group's own runs are too large to keep, so its figures differ."""
    for seed in (1, 2):
        shutil.copytree("run", f"group/seed_{seed}")
    assert_rewrites(
        """evaluate --workload weighted.json --num_init_dags 2 --num_stream_dags 3 --load 0.7 --num_exp 3
        --pictured_episodes 1 --test_schemes dynamic_partition policy=group --result_folder seeds""",
        "seeds/results.json",
        free="policy|fingerprints|behind_best|picture_formats",
    )
    assert not Path("seeds/dag.svg").exists()


@pytest.mark.parametrize("episode", EPISODES)
@pytest.mark.parametrize("checkpoint", CHECKPOINTS)
def test_a_checkpoint_makes_the_same_decisions(checkpoint, episode):
    assert_keeps(decided(checkpoint, episode), recorded("decisions", checkpoint, episode), rel=1e-3)


def test_a_run_goes_on_from_its_saved_iteration_with_its_settings():
    earlier, summary, config = (
        read(f"run/{name}") for name in ("metrics.jsonl", "summary.json", "config.json")
    )
    assert (summary["stop_reason"], summary["iterations"], summary["rl_iterations"]) == ("callback", 11, 3)
    lines = resumed_metrics()

    assert lines[:11] == earlier
    assert [line["iteration"] for line in lines] == list(range(1, 14))
    # The losses depend on the saved policy and critic, and approx_kl on the optimiser's state too.
    assert_keeps(lines[11], recorded("next_iteration"), free="wall_s", rel=1e-2)
    assert_keeps(read("run/config.json"), config, free="/options/resume")
    resumed = read("run/summary.json")
    assert_keeps(resumed, summary, free="stop_reason|verdict|iterations|best|jobs|wall_s")
    assert (resumed["stop_reason"], resumed["rl_iterations"]) == ("num_ep", 5)
    assert resumed["best_relative_cost"] <= summary["best_relative_cost"]


def test_a_report_keeps_its_json():
    """The answer's wording may change, and contender 4 is `learn`, the best checkpoint of the day."""
    command_line = "report pooled.log adaptive.zstd --target p95=8s --price 0.05"

    def local_options():
        return read("report.json")["groups"][1]["advice"]["sizing"]["options"]

    # The second application ran in local mode, for which dynamic allocation is not listed any more.
    fixed = [option for option in local_options() if not option["dynamic"]]
    # The first allocates dynamically, and meets the target only narrowly, so its sizing is another now.
    sizing = "/groups/0/advice/sizing/(recommended|cheapest_for_target|model_of_today|options)"
    # Further contenders may follow the released ones, which keep their places.
    free = f"/answer/|/contenders($|/4/)|/best_of_ours|/groups/1/advice/sizing/options|{sizing}"
    assert_rewrites(command_line, "report.json", free=free)
    assert_keeps(local_options(), fixed)


def test_a_trace_keeps_its_decisions_and_events():
    command_line = "trace --workload weighted.json --saved_model run/best.npz --result_folder trace"
    assert_rewrites(command_line, "trace/decisions.jsonl", "trace/trace.json", rel=1e-3)
