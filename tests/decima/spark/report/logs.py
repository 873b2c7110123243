"""Logs whose right advice can be worked out by hand, and what a report on them advises."""

import json

from decima.studies.benchmark.event_log import MadeUpQuery, MadeUpStage, write_event_log


def stage(tasks, task_s, parents=()):
    return MadeUpStage([round(1000 * task_s)] * tasks, parents)


def query(arrival_s, *stages, **more):
    return MadeUpQuery(round(1000 * arrival_s), stages, **more)


def script_log(path, *, tasks=16, executors=4, start_s=0, application="application_1", **more):
    """Three queries of 10 s tasks, on executors of two cores, each straight after the last."""
    time_s = 10 * -(-tasks // (2 * executors))
    queries = [query(start_s + number * time_s, stage(tasks, 10), **more) for number in range(3)]
    return write_event_log(path, queries, executors, 2, application)


def blocked_log(path, *, fails=False, **more):
    """On 4 slots, a query of 40 s holds up nine queries of one 1 s task."""
    small = [query(number + 0.5, stage(1, 1), **more) for number in range(1, 10)]
    return write_event_log(path, [query(0, stage(160, 1), fails=fails, **more), *small], 2, 2)


def advised(report):
    [group] = report.figures["groups"]
    return group["advice"]["sizing"]["recommended"], group["advice"]["settings"]


def said(report):
    return " ".join(report.answer.split())


def changed_log(path, change):
    events = [json.loads(line) for line in path.read_text().splitlines()]
    path.write_text("".join(json.dumps(event) + "\n" for event in change(events)))
    return path


def with_properties(path, **properties):
    named = {f"spark.{name.replace('_', '.')}": value for name, value in properties.items()}
    event = {"Event": "SparkListenerEnvironmentUpdate", "Spark Properties": named}
    return changed_log(path, lambda events: [event, *events])


def poorly_replayed_log(path):
    """The events of the job that holds the slots are lost."""
    return changed_log(
        blocked_log(path), lambda events: [event for event in events if event.get("Job ID") != 0]
    )
