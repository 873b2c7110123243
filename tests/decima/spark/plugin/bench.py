"""The jar's logic in a JVM of its own, with no Spark running. `Bench.scala` is the other end."""

import json
import subprocess
from contextlib import contextmanager
from pathlib import Path

from decima.spark.plugin.jar import plugin_jar, spark_jars
from decima.support.files import cached


class JarError(Exception):
    pass


@contextmanager
def jar_logic(folder):
    """Give `call(method, argument)`."""
    jars, source = spark_jars(None), Path(__file__).with_name("Bench.scala")
    java, paths = ["java", "-XX:TieredStopAtLevel=1", "-cp"], f"{jars / '*'}:{plugin_jar(jars)}"

    def compiled():
        flags = ["-usejavacp", "-nowarn", "-d", folder / "bench.jar", source]
        subprocess.run([*java, paths, "scala.tools.nsc.Main", *flags], check=True)
        return (folder / "bench.jar").read_bytes()

    bench = cached("bench.jar", paths.encode() + source.read_bytes(), compiled)
    command = [*java, f"{paths}:{bench}", "org.apache.spark.scheduler.decima.Bench"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, encoding="utf-8") as jvm:

        def call(method, argument=None):
            print(json.dumps([method, argument], default=str), file=jvm.stdin, flush=True)
            reply = json.loads(jvm.stdout.readline())
            if "error" in reply:
                raise JarError(reply["error"])
            return reply["result"]

        yield call


def task_set(name, tasks, started=0, ended=0, *, ended_ms=0, **fields):
    counts = {"tasks": tasks, "started": started, "ended": ended, "isOver": ended == tasks}
    return {"id": name, **counts, "endedMs": ended_ms} | fields


def over(name, tasks, task_ms=1000, **fields):
    return task_set(name, tasks, tasks, tasks, ended_ms=tasks * task_ms, **fields)


def change(name, *task_sets, plan=None, stages=2, has_ended=False, arrival_ms=0, weight=1, deadline_ms=None):
    urgency = {"weight": weight, "deadlineMs": deadline_ms}
    return {
        "arrival": {"name": name, "timeMs": arrival_ms, "isSql": name[:3] != "job", "urgency": urgency},
        "plan": plan and {"fingerprint": plan, "stages": stages},
        "taskSets": task_sets,
        "hasEnded": has_ended,
    }


def moment(*changes, now_ms=0, slots=6):
    return {"updates": changes, "now_ms": now_ms, "slots": slots}
