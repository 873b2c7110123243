"""Writes small Spark event logs."""

import json

from spark_env.importers.importing import import_paths
from spark_env.importers.settings import ImportFilters


def imported(*paths, **filters):
    return import_paths(paths, ImportFilters(**filters)).findings


def outline(findings):
    """Each job's name, arrival and stages, with (parents, cold, first, steady) for a stage."""

    def samples(levels):
        return [sample for at_level in levels.values() for sample in at_level.tolist()]

    return [
        (
            job.name,
            job.arrival_ms,
            [
                (stage.parents, *map(samples, (stage.cold_task_ms, stage.first_task_ms, stage.task_ms)))
                for stage in job.stages
            ],
        )
        for job in findings.jobs
    ]


class Log:
    def __init__(self, app="app", cores=2):
        self.events = []
        self.add("ApplicationStart", {"App ID": app, "User": "secret-user"})
        self.add(
            "ExecutorAdded",
            {"Executor ID": "1", "Executor Info": {"Host": "secret-host", "Total Cores": cores}},
        )

    def add(self, kind, fields):
        self.events.append({"Event": f"SparkListener{kind}", **fields})

    def job(self, number, stages, at=0, query=None):
        """`stages` maps an id to its parents, or to (parents, last RDD)."""
        infos = []
        for stage, about in stages.items():
            parents, rdd = about if isinstance(about, tuple) else (about, stage)
            infos.append(
                {
                    "Stage ID": stage,
                    "Stage Name": "/secret/path",
                    "Parent IDs": parents,
                    "RDD Info": [{"RDD ID": rdd}],
                }
            )
        properties = {"spark.job.description": "SELECT secret"} | (
            {} if query is None else {"spark.sql.execution.id": str(query)}
        )
        self.add(
            "JobStart",
            {
                "Job ID": number,
                "Submission Time": at,
                "Stage Infos": infos,
                "Stage IDs": list(stages),
                "Properties": properties,
            },
        )

    def task(self, stage, index, launch, finish, reason="Success"):
        info = {"Index": index, "Executor ID": "1", "Launch Time": launch, "Finish Time": finish}
        self.add("TaskEnd", {"Stage ID": stage, "Task End Reason": {"Reason": reason}, "Task Info": info})

    def end(self, number, result="JobSucceeded"):
        self.add("JobEnd", {"Job ID": number, "Job Result": {"Result": result}})

    def content(self):
        return "".join(json.dumps(event, separators=(",", ":")) + "\n" for event in self.events).encode()

    def write(self, path):
        path.write_bytes(self.content())
        return path


def two_jobs(app="app"):
    log = Log(app)
    log.job(0, {0: [], 1: [0]}, at=1000)
    for task in ((0, 0, 1000, 1500), (0, 1, 1000, 1600), (0, 2, 1500, 1700), (1, 0, 1700, 1730)):
        log.task(*task)
    log.end(0)
    log.job(1, {2: []}, at=1750)
    log.task(2, 0, 1750, 1790)
    log.end(1)
    return log


TWO_JOBS = [
    ("app-job-0", 0, [((), [500, 600], [], [200]), ((0,), [], [30], [])]),
    ("app-job-1", 750, [((), [40], [], [])]),
]
