"""A real scheduler and real workers, all on loopback."""

import json
import operator
import os
import socket
import subprocess
import sys
import threading
import time

import psutil
import pytest

import decima
from decima.agents.connect import connect
from decima.options import AgentOptions
from tests.helpers import ROOT

distributed = pytest.importorskip("distributed")

LOOPBACK = [
    "--host",
    "127.0.0.1",
    "--protocol",
    "tcp",
    "--dashboard-address",
    "127.0.0.1:0",
    "--no-dashboard",
]
SETTINGS = {"exec_cap": 10, "num_init_dags": 3, "num_stream_dags": 3, "units": 3, "warm_start_iterations": 2}
SETTINGS |= {"validation_interval": 7, "validation_jobs": 20, "num_ep": 20, "progress": False}


class Cluster:
    """Its processes run in an empty folder, so nothing reaches them through a shared file."""

    def __init__(self, folder):
        self.folder, self.processes = folder, []
        self._start("scheduler", "--port", "0", "--scheduler-file", "scheduler.json")
        while not (folder / "scheduler.json").exists() or not (
            folder / "scheduler.json"
        ).read_text().endswith("}"):
            assert self.processes[0].poll() is None
            time.sleep(0.05)
        self.address = json.loads((folder / "scheduler.json").read_text())["address"]
        self.client = distributed.Client(self.address, set_as_default=False)

    def _start(self, *arguments):
        command = [sys.executable, "-m", "dask", *arguments, *LOOPBACK]
        environment = os.environ | {"PYTHONPATH": str(ROOT)}
        self.processes.append(
            subprocess.Popen(command, cwd=self.folder, env=environment, stderr=subprocess.DEVNULL)
        )
        return self.processes[-1]

    def add_worker(self):
        before = set(self.client.nthreads())
        worker = self._start(
            "worker", self.address, "--nthreads", "1", "--no-nanny", "--local-directory", "."
        )
        while not set(self.client.nthreads()) - before:
            assert worker.poll() is None
            time.sleep(0.05)
        return worker

    def kill_workers(self):
        for worker in self.processes[1:]:
            worker.kill()
            worker.wait()


@pytest.fixture(scope="module")
def scheduler(tmp_path_factory):
    cluster = Cluster(tmp_path_factory.mktemp("dask"))
    yield cluster
    cluster.client.close()
    cluster.processes[0].kill()


@pytest.fixture
def cluster(scheduler):
    yield scheduler
    scheduler.kill_workers()


def test_workers_may_join_die_and_run_out_and_the_weights_are_a_local_runs(cluster, tmp_path):
    workload = decima.load_workload(tpch_size="2g")
    local = decima.train(workload, model_folder=tmp_path / "local", num_agents=1, **SETTINGS)
    first = cluster.add_worker()

    def trouble(event):
        if isinstance(event, decima.IterationDone) and event.iteration == 4:
            cluster.add_worker()
            threading.Timer(0.5, first.kill).start()  # By then it has work.
        if isinstance(event, decima.IterationDone) and event.iteration == 17:
            cluster.kill_workers()

    remote = {
        "model_folder": tmp_path / "dask",
        "dask_address": cluster.address,
        "agent_timeout": 3,
    } | SETTINGS
    with pytest.raises(decima.RunError, match="has had no workers for 3 s\nThe run is saved"):
        decima.train(workload, callbacks=[trouble], **remote)
    assert json.loads((tmp_path / "dask" / "summary.json").read_text())["iterations"] == 17
    assert first.poll() is not None

    worker = psutil.Process(cluster.add_worker().pid)
    decima.train(workload, resume=True, **remote)
    assert (tmp_path / "dask" / "last.npz").read_bytes() == (local.folder / "last.npz").read_bytes()
    assert psutil.wait_procs(worker.children(), timeout=10)[1] == []


def test_an_evaluation_gives_the_local_figures(cluster):
    cluster.add_worker()
    schedulers, settings = (
        ["srpt", "learn", "examples.my_scheduler:SmallestFirst"],
        {"num_exp": 5, "num_stream_dags": 0},
    )
    remote = decima.compare(schedulers, dask_address=cluster.address, **settings)
    assert remote.figures == decima.compare(schedulers, **settings).figures


def test_the_setup_travels_once_and_another_version_is_refused(cluster, monkeypatch):
    cluster.add_worker()
    options = AgentOptions(cluster.address)
    with connect([], options, print) as pool:
        # Each task finds the list as the one before it left it.
        assert sorted(map(len, pool.map(operator.iadd, [[0]] * 4))) == [1, 2, 3, 4]
    monkeypatch.setattr("decima.agents.dask_pool.versions", lambda: {"decima": "9.9"})
    with pytest.raises(decima.InputError, match=f"has decima {decima.__version__}, and this machine 9.9"):
        connect([], options, print)


def test_a_bad_address_is_refused():
    with pytest.raises(decima.InputError, match="must be like tcp://host:8786"):
        decima.compare(["fair"], dask_address="8786")
    with socket.socket() as unanswered:
        unanswered.bind(("127.0.0.1", 0))
        with pytest.raises(decima.InputError, match="no Dask scheduler could be reached"):
            connect([], AgentOptions(f"tcp://127.0.0.1:{unanswered.getsockname()[1]}", 0.5), print)
