"""What clients and operators set, and what the tab and the metrics show, on real Spark."""

import html
import json
import os
import re
from pathlib import Path
from urllib.request import urlopen

import pytest

import decima
from decima.studies.real_spark.plugged_in import planners
from decima.studies.real_spark.predict import recorded
from spark_env.workload.json_file import workload_text
from tests.browser import chromium, needs_chromium
from tests.decima.spark.plugin.live import (
    Queries,
    decisions,
    in_full_set,
    needs_spark,
    race,
    sleeping,
    wait_until,
)
from tests.decima.spark.plugin.test_live import logging_to

pytestmark = needs_spark
MARKUP = "</td><img src=/loaded><script>document.title='ran'</script> & é"
WITH_UI = {"spark.ui.enabled": "true", "spark.ui.port": "0"}


@pytest.fixture
def two_settings():
    conf = decima.spark_conf()
    return {name: conf[name] for name in ("spark.jars", "spark.plugins")}


def read(spark, path):
    with urlopen(f"{spark.sparkContext.uiWebUrl}{path}") as response:
        return response.read().decode()


def metrics(spark):
    published = json.loads(read(spark, "/metrics/json/"))
    named = {**published["gauges"], **published["counters"], **published["timers"]}
    return {
        name.rpartition(".")[2]: metric.get("value", metric.get("count"))
        for name, metric in named.items()
        if ".plugin.decima.DecimaPlugin." in name
    }


def cells(page):
    rows = re.findall(r"<tr>(.*?)</tr>", page.partition('id="decima-queue"')[2], re.DOTALL)[1:]
    return [
        [html.unescape(re.sub("<.*?>", " ", cell)).strip() for cell in re.findall("<td.*?>(.*?)</td>", row)]
        for row in rows
    ]


@needs_chromium
def test_two_settings_order_the_queries_and_the_tab_and_the_metrics_show_it(jvm, two_settings, tmp_path):
    def in_browser(path):
        return chromium(tmp_path, "--dump-dom", f"{spark.sparkContext.uiWebUrl}/decima/{path}")

    with jvm.session(two_settings | WITH_UI | {"spark.decima.maxWait": "0"}) as spark:
        assert (race(spark), planners(spark)) == ("small", [])
        wait_until(lambda: metrics(spark)["recognisedShare"] == 0.5, "the large query to be like the small")
        queries = Queries(spark)
        queries.start(MARKUP, sleeping(900, task_ms=900))
        queries.start("smaller", sleeping(600, 2, task_ms=900))
        wait_until(lambda: read(spark, "/decima/").count("slot-seconds") == 2, "both")
        wait_until(lambda: cells(read(spark, "/decima/"))[0][2] == "smaller", "a plan")
        first, second = cells(page := in_browser(""))
        assert (first[0], first[2], first[-1]) == ("1", "smaller", "The least work goes first")
        assert (second[0], second[2], "going by the earlier run" in second[3]) == ("2", MARKUP, True)
        assert "<img src=" not in page.partition('id="decima-queue"')[2]
        shown = metrics(spark)
        assert (shown["state"], shown["fallbacks"], shown["runningQueries"], shown["planTime"] > 0) == (
            3,
            0,
            2,
            True,
        )

        [token] = re.findall('name="token" value="(.*?)"', page)
        assert "the page was out of date" in read(spark, "/decima/?mode=off&token=other")
        assert "off, so Spark's own order holds" in in_browser(f"?token={token}&mode=off")
        assert "the page was out of date" in read(spark, f"/decima/?mode=on&token={token}")
        assert metrics(spark)["state"] == 1
        spark.sparkContext.cancelAllJobs()


@in_full_set
def test_a_ui_that_kills_no_job_switches_nothing_and_overdue_queries_are_counted(jvm, two_settings):
    settings = WITH_UI | {"spark.ui.killEnabled": "false", "spark.decima.maxWait": "200ms"}
    with jvm.session(two_settings | settings) as spark:
        queries = Queries(spark)
        queries.start("large", sleeping(900))
        queries.start("smaller", sleeping(500))
        wait_until(lambda: metrics(spark)["overdueQueries"] > 0, "an overdue query")
        page = read(spark, "/decima/?mode=off")
        assert ("not allowed here" in page, "Switch to" in page, "overdue" in page) == (True, False, True)
        spark.sparkContext.cancelAllJobs()


@in_full_set
def test_the_tab_and_the_metrics_say_why_the_plug_in_has_failed(jvm, two_settings):
    with jvm.session(two_settings | WITH_UI | {"spark.decima.maxWeight": "<b>"}) as spark:
        assert "maxWeight must be a number of 1 or more, not '&lt;b&gt;'" in read(spark, "/decima/")
        assert (metrics(spark)["state"], metrics(spark)["fallbacks"]) == (0, 1)
        spark.sql("SET spark.decima.weight=8")
        wait_until(
            lambda: "weight=8 has no effect, as the plug-in has failed" in jvm.warnings[-1], "a warning"
        )


@in_full_set
def test_the_control_file_switches_it_without_a_restart(jvm, two_settings, tmp_path):
    control, log = tmp_path / "control", tmp_path / "log"
    control.write_text("off\n")
    settings = {"spark.decima.controlFile": str(control), "spark.decima.decisionLog": str(log)}
    with jvm.session(two_settings | settings) as spark:
        assert (race(spark), decisions(log)) == ("large", [])
        spark.newSession().sql("SET spark.decima.weight=8")
        wait_until(lambda: "no effect while the plug-in's mode is off" in jvm.warnings[-1], "a warning")
        for text, encoding, warning, first in [
            ("Shadow\r\n", "utf-16", "switched to shadow", "large"),
            ("on", "utf-8-sig", "switched to on", "small"),
            ("offf", "ascii", "must hold one of on, shadow and off", "small"),
        ]:
            control.write_text(text, encoding=encoding)
            wait_until(lambda: warning in jvm.warnings[-1], warning)  # noqa: B023
            assert race(spark) == first
    assert {line["shadow"] for line in decisions(log)} == {True, False}


@in_full_set
def test_it_remembers_across_restarts_and_reads_a_changed_workload(jvm, two_settings, tmp_path):
    def like_at_first():
        (log := tmp_path / "log").unlink(missing_ok=True)
        queries = Queries(spark)
        queries.start("large", sleeping(30))
        queries.start("by path", lambda: spark.read.parquet(str(tmp_path / "t")).groupBy().sum().collect())
        queries.order()
        return {line["first"]["like"] for line in decisions(log)}

    workload, memory = tmp_path / "jobs.json", tmp_path / "memory.json"
    files = {"spark.decima.memoryFile": str(memory), "spark.decima.decisionLog": str(tmp_path / "log")}
    with jvm.session(two_settings | files | logging_to(tmp_path / "events")) as spark:
        spark.range(10).write.parquet(str(tmp_path / "t"))
        assert like_at_first() == {None}
    earlier = recorded(tmp_path / "events")
    remembered = {run["fingerprint"] for run in json.loads(memory.read_text())["runs"]}
    assert remembered == {job.spark.fingerprint for job in earlier.jobs} - {None}
    assert any("-" in fingerprint for fingerprint in remembered)
    with jvm.session(two_settings | files | {"spark.decima.workload": str(workload)}) as spark:
        assert "in the memory file" in like_at_first()
        workload.write_text("".join(workload_text(earlier)))
        wait_until(
            lambda: any(str(workload) in line for line in jvm.logged("INFO decima Decima has read")), "it"
        )
        assert like_at_first() & {job.name for job in earlier.jobs}


@in_full_set
def test_a_blocked_log_holds_up_no_plan_and_a_failed_broadcast_teaches_nothing(jvm, two_settings, tmp_path):
    os.mkfifo(tmp_path / "log")
    files = {
        "spark.decima.decisionLog": "log",
        "spark.decima.memoryFile": "memory",
        "spark.decima.controlFile": "no/mode",
    }
    with jvm.session(two_settings | {name: str(tmp_path / path) for name, path in files.items()}) as spark:
        assert race(spark) == "small"
        join = "SELECT /*+ BROADCAST(b) */ id FROM range(9) a JOIN range(9) b USING (id)"
        job = spark.sql(join).selectExpr("raise_error('on purpose')")
        spark.conf.set("spark.sql.maxBroadcastTableSize", "1")
        with pytest.raises(Exception, match=r"Cannot broadcast|on purpose"):
            job.collect()
    assert len({run["fingerprint"] for run in json.loads((tmp_path / "memory").read_text())["runs"]}) == 1
    assert ["its folder does not exist" in line for line in jvm.warnings] == [True]


class Attributes:
    def __init__(self, path):
        self.path = path

    def schedule(self, snapshot):
        self.path.write_text(json.dumps([(job.weight, job.deadline_ms) for job in snapshot.jobs]))
        return snapshot.candidates[0], snapshot.offer


@in_full_set
def test_weights_and_deadlines_reach_a_users_scheduler_and_the_importer(jvm, tmp_path):
    def with_local_deadline():
        spark.sparkContext.setLocalProperty("spark.decima.deadline", "2min")
        spark.sql(sleeping(20)).collect()

    conf = decima.spark_conf(Attributes(seen := Path(tmp_path, "seen"))) | {"spark.decima.maxWeight": "5"}
    with jvm.session(conf | logging_to(tmp_path / "events")) as spark:
        queries, session = Queries(spark), spark.newSession()
        session.sql("SET spark.decima.weight=8")
        queries.start("heavy", lambda: session.sql(sleeping(40)).collect())
        queries.start("due", with_local_deadline)
        queries.order()
    assert json.loads(seen.read_text()) == [[5, float("inf")], [1, 120_000]]
    imported = [job.job_attributes for job in recorded(tmp_path / "events").jobs]
    assert imported == [{"weight": 5}, {"deadline_ms": 120_000}]
    assert jvm.warnings == ["WARN decima spark.decima.weight=8 counts as 5, which is spark.decima.maxWeight"]


@in_full_set
@pytest.mark.parametrize(
    ("scheduler", "first", "warnings"),
    [
        ("srpt", "large", []),
        ("spark_fair", "small", ["spark_fair does not read it"]),
        ("fair", "small", ["fair does not"]),
    ],
)
def test_a_weight_counts_or_else_the_log_says_that_it_does_not(jvm, scheduler, first, warnings):
    with jvm.session(decima.spark_conf(scheduler)) as spark:
        queries, session = Queries(spark), spark.newSession()
        session.conf.set("spark.decima.weight", "100")
        queries.start("large", lambda: session.sql(sleeping(50)).collect())
        queries.start("small", sleeping(6, task_ms=200))
        assert queries.order()[0] == first
        spark.sql("SET spark.decima.shadow=false")
        wait_until(lambda: len(jvm.warnings) > len(warnings), "a warning at once")
    for text, line in zip([*warnings, "shadow has no effect"], jvm.warnings, strict=True):
        assert text in line
