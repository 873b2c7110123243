"""Logs as they lie in real folders: copied while they grew, rolled into parts, cut short or days apart."""

import gzip
import json
import resource
import tracemalloc
import zipfile
from pathlib import Path

import pytest
import zstandard

from spark_env.support.errors import InputError
from tests.spark_env.importers.logs import Log, imported

DAY_MS = 86_400_000


def parts_of(app="app", jobs=3, at=0):
    """The lines of each job, with the application's start before the first."""
    log, parts = Log(app), []
    log.events[0]["Timestamp"] = at
    for job in range(jobs):
        log.job(job, {job: []}, at=at + 1000 * job)
        log.task(job, 0, at + 1000 * job, at + 1000 * job + 500)
        log.end(job)
        parts.append(log.content())
        log.events.clear()
    return parts


PARTS = parts_of()
WHOLE, ALL_JOBS = b"".join(PARTS), ["app-job-0", "app-job-1", "app-job-2"]
COMPACTED = b"".join(PARTS[0].splitlines(keepends=True)[:2])


def rollover(number, context=1):
    event = {
        "Event": "DBCEventLoggingListenerMetadata",
        "Rollover Number": number,
        "SparkContext Id": context,
    }
    return f"{json.dumps(event)}\n".encode()


def written(folder, files):
    for name, content in files.items():
        archive, is_zipped, member = name.partition(".zip/")
        path = folder / (f"{archive}.zip" if is_zipped else name)
        path.parent.mkdir(parents=True, exist_ok=True)
        pack = {".gz": gzip.compress, ".zstd": zstandard.compress}.get(Path(name).suffix, bytes)
        if is_zipped:
            with zipfile.ZipFile(path, "a") as packed:
                packed.writestr(member, pack(content))
        else:
            path.write_bytes(pack(content))
    return folder


def names(findings):
    return sorted(job.name for job in findings.jobs)


@pytest.mark.parametrize("full", ["m/app", "m/app.zstd", "m.zip/app.gz", "m/events_1_app"])
@pytest.mark.parametrize("stale", ["a/app.inprogress", "z/app.gz", "a.zip/app", "z/events_1_app.zstd"])
def test_the_fullest_copy_is_read(tmp_path, full, stale):
    findings = imported(written(tmp_path, {full: WHOLE, stale: PARTS[0] + PARTS[1][:50]}))
    assert (names(findings), findings.notes) == (ALL_JOBS, [])
    assert list(findings.left_out.values()) == [[str(tmp_path / stale)]]


def test_a_damaged_copy_gives_way_to_a_sound_one(tmp_path):
    findings = imported(written(tmp_path, {"a": PARTS[0] + b"{oops\n" + PARTS[1] + PARTS[2], "b": PARTS[0]}))
    assert names(findings) == ["app-job-0"]
    assert findings.left_out == {"could not be read": [f"{tmp_path / 'a'}: line 6: not valid JSON"]}


def test_two_runs_under_one_id_are_no_copies(tmp_path):
    files = {"a": b"".join(parts_of(jobs=1)), "b": b"".join(parts_of(jobs=1, at=9000))}
    assert names(imported(written(tmp_path, files))) == ["app-job-0", "app-run-2-job-0"]


@pytest.mark.parametrize(
    "files",
    [
        {"events_1_app": PARTS[0], "events_2_app": PARTS[1][:9], "events_2_app.gz": PARTS[1] + PARTS[2]},
        {
            "a/events_1_app": PARTS[0],
            "a/events_2_app": PARTS[1][:90],
            "b.zip/events_2_app": PARTS[1],
            "b.zip/events_3_app": PARTS[2],
        },
        {"app": WHOLE, "events_2_app": PARTS[1]},
        {
            "events_1_app": PARTS[0],
            "events_1_app.compact": COMPACTED,
            "events_2_app": PARTS[1] + PARTS[2],
        },
        {
            "eventlog-2024-01-01--10-00.gz": rollover(0) + PARTS[0],
            "eventlog-2024-01-01--11-00.gz": rollover(1) + PARTS[1] + PARTS[2],
            "eventlog": rollover(1) + PARTS[1],
        },
        {"eventlog-2024-01-01--10-00.gz": WHOLE, "eventlog": PARTS[0]},
    ],
    ids=["one folder", "two downloads", "beside the whole", "compacted", "Databricks", "unnumbered"],
)
def test_each_part_is_read_once(tmp_path, files):
    findings = imported(written(tmp_path, files))
    assert (names(findings), findings.notes) == (ALL_JOBS, [])
    assert [len(names) for names in findings.left_out.values()] == [1]


@pytest.mark.parametrize("last", ["events_2_app", "eventlog"])
def test_a_part_that_has_only_just_begun_is_empty(tmp_path, last):
    first = "eventlog-2024-01-01--10-00" if last == "eventlog" else "events_1_app"
    findings = imported(written(tmp_path, {first: rollover(0) * (last == "eventlog") + WHOLE, last: b""}))
    assert (names(findings), findings.notes, findings.left_out) == (ALL_JOBS, [], {})


@pytest.mark.parametrize(
    ("files", "jobs", "note"),
    [
        (
            {"eventlog-2024-01-01--10-00": rollover(0) + PARTS[0], "eventlog": rollover(2) + PARTS[2]},
            [0, 2],
            "part 1 is missing",
        ),
        ({"eventlog": rollover(2) + PARTS[2]}, [2], "parts 0 to 1 are missing"),
        ({"events_1_app": PARTS[0], "events_3_app.zstd": PARTS[2]}, [0, 2], "part 2 is missing"),
        ({"events_2_app": PARTS[1], "events_3_app": PARTS[2]}, [1, 2], "part 1 is missing"),
        ({"events_2_app": PARTS[1], "events_10_app": PARTS[2]}, [1, 2], "parts 1, 3 to 9 are missing"),
        (
            {"events_2_app.compact": COMPACTED, "events_3_app": PARTS[2]},
            [2],
            "the history server compacted",
        ),
    ],
)
def test_what_is_there_is_read_and_missing_parts_are_named(tmp_path, files, jobs, note):
    findings = imported(written(tmp_path, files))
    assert [int(name[-1]) for name in names(findings)] == jobs
    assert [text[: len(note)] for text in findings.notes] == [note]


@pytest.mark.parametrize(
    "name_and_heading",
    [
        lambda app, part: (f"events_{part + 1}_app_{app}.zstd", b""),
        lambda app, part: (f"eventlog-2024-01-01--1{part}-0{app}.gz", rollover(part, context=app)),
        lambda app, part: (f"eventlog-2024-01-0{app}--1{part}-00", b""),
    ],
    ids=["Spark", "Databricks", "unnumbered"],
)
def test_the_parts_of_several_applications_in_one_folder_are_told_apart(tmp_path, name_and_heading):
    for app, jobs in ((1, 3), (2, 2)):
        for part, content in enumerate(parts_of(f"app{app}", jobs)):
            name, heading = name_and_heading(app, part)
            written(tmp_path, {name: heading + content})
    for findings in (imported(tmp_path), imported(*map(str, tmp_path.iterdir()))):
        assert names(findings) == ["app1-job-0", "app1-job-1", "app1-job-2", "app2-job-0", "app2-job-1"]
        assert (findings.notes, findings.left_out) == ([], {})


def test_a_query_that_ran_during_a_missing_part_is_left_out(tmp_path):
    log, parts = Log(), []
    first, missing = "start-0 job-0 start-3 job-3 end-3", "job-0 start-1 job-1"
    for step in f"{first} | {missing} | job-0 job-1 end-0 end-1 start-2 job-2 end-2 |".split():
        kind, _, query = step.partition("-")
        if kind == "|":
            parts.append(log.content())
            log.events.clear()
        elif kind == "job":
            number = 100 * len(parts) + len(log.events)
            log.job(number, {number: []}, at=1000 * number, query=query)
            log.task(number, 0, 1000 * number, 1000 * number + 500)
            log.end(number)
        else:
            log.add(f"SQLExecution{kind.title()}", {"executionId": int(query)})
    findings = imported(written(tmp_path, {"events_1_app": parts[0], "events_3_app": parts[2]}))
    assert names(findings) == ["app-query-2", "app-query-3"]
    assert findings.left_out == {"some of its tasks are missing from the log": ["app-query-0", "app-query-1"]}


def test_a_job_that_lost_a_stage_with_a_missing_part_is_left_out(tmp_path):
    log = Log()
    log.job(0, {0: [], 1: [0]})
    log.task(0, 0, 0, 500)
    log.task(1, 0, 500, 900)
    log.end(0)
    lines = log.content().splitlines(keepends=True)
    files = {"events_1_app": b"".join(lines[:3]), "events_3_app": b"".join(lines[4:])}
    findings = imported(written(tmp_path, files))
    assert findings.left_out == {"some of its tasks are missing from the log": ["app-job-0"]}


def test_a_part_that_does_not_exist_is_refused(tmp_path):
    with pytest.raises(InputError, match="events_2_app: No such file"):
        imported(written(tmp_path, {"events_1_app": WHOLE}), tmp_path / "events_2_app")


@pytest.mark.parametrize("ending", [b"", b"\n", b"\r\n", b"\n\n \n", b"\r\n\r\n"])
@pytest.mark.parametrize(
    "half", [b"{", PARTS[2][:50], b'{"Event":"SparkListenerTaskStart","St', '{"Event":"é'.encode()[:-1]]
)
def test_half_a_last_line_is_noted(tmp_path, half, ending):
    findings = imported(written(tmp_path, {"log": PARTS[0] + PARTS[1] + half + ending}))
    assert names(findings) == ALL_JOBS[:2]
    assert findings.notes == [
        f"{tmp_path / 'log'} stops in the middle of a line, as a running application's log does"
    ]


def test_half_a_line_anywhere_else_is_refused(tmp_path):
    with pytest.raises(InputError, match="line 6: not valid JSON"):
        imported(written(tmp_path, {"log": PARTS[0] + PARTS[1][:50] + b"\n\n" + PARTS[2]}))


@pytest.mark.parametrize("name", ["log", "log.zstd"])
def test_a_plan_on_a_70_mb_line(tmp_path, name):
    log, size = Log(), 70 * 2**20
    log.add("SQLExecutionStart", {"executionId": 0, "time": 0, "physicalPlanDescription": "x" * size})
    log.job(0, {0: []}, query=0)
    log.task(0, 0, 0, 500)
    log.end(0)
    log.add("SQLExecutionEnd", {"executionId": 0, "time": 500})
    written(tmp_path, {name: log.content()})
    tracemalloc.start()
    try:
        findings = imported(tmp_path)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert [(job.name, job.work_ms) for job in findings.jobs] == [("app-query-0", 500)]
    assert peak < 3.5 * size  # The line as bytes and as text, and the plan.


def test_more_zip_files_than_a_process_may_open(tmp_path):
    written(tmp_path, {f"{app}.zip/log": parts_of(f"app{app}", jobs=1)[0] for app in range(300)})
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (256, limits[1]))
    try:
        assert len(imported(tmp_path).jobs) == 300
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, limits)


def test_logs_that_lie_days_apart_are_noted_with_a_window_that_works(tmp_path):
    starts_and_jobs = {"a": (0, 1), "b": (3 * DAY_MS + 700, 3), "c": (4 * DAY_MS, 2)}
    written(tmp_path, {app: b"".join(parts_of(app, jobs, at)) for app, (at, jobs) in starts_and_jobs.items()})
    [note] = imported(tmp_path).notes
    assert "3 stretches that lie up to 3.0 days apart" in note
    assert "--window 259200 259203" in note
    busiest = imported(tmp_path, window=(259200, 259203))
    assert (names(busiest), busiest.notes) == (["b-job-0", "b-job-1", "b-job-2"], [])


def test_logs_that_lie_minutes_apart_are_not(tmp_path):
    files = {"a": b"".join(parts_of("a")), "b": b"".join(parts_of("b", at=1_200_000))}
    assert imported(written(tmp_path, files)).notes == []
