"""Evaluations made without the simulator, and folders as the first release left them."""

import json

import numpy as np
from PIL import Image, PngImagePlugin

from decima.evaluation.compare import Comparison
from decima.evaluation.evaluating import Evaluation
from decima.evaluation.results.results_file import Provenance
from decima.support.our_files import LEDGER
from spark_env.cluster.settings import Cluster
from spark_env.objectives.outcome import Outcome
from spark_env.simulator.arrivals import Arrivals
from spark_env.workload.jobs import Job, Stage, Workload

SPAN = np.dtype([("executor", "i4"), ("job", "i4"), ("start_ms", "i8"), ("end_ms", "i8")])


def evaluation_of(labels=("fair", "srpt"), job_name="a", *, executors=2, pictured=1, seed=0, start_ms=0):
    """Three episodes of six jobs."""
    random, jobs = np.random.default_rng(seed), np.arange(6)
    arrivals = {number: Arrivals(start_ms + 1000 * jobs, 0 * jobs) for number in range(3)}

    def outcome(number):
        arrival_ms = arrivals[number].time_ms
        completion_ms = arrival_ms + random.integers(100, 900, len(jobs))
        spans = np.array(list(zip(0 * jobs, jobs, arrival_ms, completion_ms, strict=True)), SPAN)
        return Outcome(arrival_ms, completion_ms, 0, 0, 1000, 0, spans[: len(jobs) * (number < pictured)])

    outcomes = {label: list(map(outcome, arrivals)) for label in labels}
    workload = Workload([Job(job_name, [Stage(1, 500)])])
    return Evaluation(Comparison(workload, Cluster(executors), arrivals, outcomes), Provenance({}, {}, {}))


def write_png(path, software):
    text = PngImagePlugin.PngInfo()
    text.add_text("Software", software)
    Image.new("L", (1, 1)).save(path, "PNG", pnginfo=text)


def as_first_release(folder):
    """Take out all that has been added to a result folder since."""
    for path in folder.rglob("results.json"):
        document = json.loads(path.read_text())
        del document["fingerprints"], document["workload"]
        document.pop("schedulers", None)
        for schemes in (document["schemes"], *document.get("capacity", {}).values()):
            for figures in schemes.values():
                del figures["behind_best"], figures["behind_best_interval_s"]
        path.write_text(json.dumps(document))
    for path in folder.rglob(LEDGER):
        path.unlink()
    for path in folder.rglob("*.png"):
        write_png(path, "Matplotlib version3.9.0, https://matplotlib.org/")


def contents(folder):
    return {
        path.relative_to(folder).as_posix(): path.is_file() and path.read_bytes()
        for path in folder.rglob("*")
        if path.name != LEDGER
    }
