"""A real scheduler and real workers, all on loopback."""

import gc
import json
import operator
import os
import signal
import socket
import subprocess
import sys
import threading
import time

import psutil
import pytest

import decima
from decima.cli import main
from decima.workers.connect import connect
from decima.workers.pool import AgentsFailed, Interrupted
from decima.workers.settings import AgentOptions
from tests.decima.workers import units
from tests.helpers import ROOT, script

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

    def add_worker(self, threads=1):
        before = set(self.client.nthreads())
        worker = self._start(
            "worker", self.address, "--nthreads", str(threads), "--no-nanny", "--local-directory", "."
        )
        while not set(self.client.nthreads()) - before:
            assert worker.poll() is None
            time.sleep(0.05)
        return worker

    def kill_workers(self):
        for worker in self.processes[1:]:
            worker.kill()
            worker.wait()
        units.wait_until(lambda: not self.client.nthreads())

    def leftovers(self):
        """What the scheduler and the workers hold of any run."""

        def held(dask_scheduler=None, dask_worker=None):
            gc.collect()
            names = [*(dask_worker or dask_scheduler).plugins, *getattr(dask_scheduler, "worker_plugins", ())]
            kinds = [type(thing).__name__ for thing in gc.get_objects()]
            coroutines = [thing.__name__ for thing in gc.get_objects() if type(thing).__name__ == "coroutine"]
            tasks = dask_scheduler.tasks if dask_scheduler else dask_worker.state.tasks
            return [
                *(name for name in names if "decima" in name),
                *{"AgentsPlugin", "Agents"}.intersection(kinds),
                *{"_unregister_when_gone"}.intersection(coroutines),
                *tasks,
            ]

        on_workers = self.client.run(lambda dask_worker: held(dask_worker=dask_worker))
        on_scheduler = self.client.run_on_scheduler(lambda dask_scheduler: held(dask_scheduler))
        agents = [
            child
            for worker in self.processes[1:]
            if worker.poll() is None
            for child in psutil.Process(worker.pid).children()
        ]
        return [*on_scheduler, *(name for names in on_workers.values() for name in names), *agents]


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
    monkeypatch.setattr("decima.workers.dask_pool.versions", lambda: {"decima": "9.9"})
    with pytest.raises(decima.InputError, match=f"has decima {decima.__version__}, and this machine 9.9"):
        connect([], options, print)


@pytest.mark.parametrize(("count", "count_sized"), [(300, 300), (1024, 0)])
def test_many_units_share_a_few_tasks_and_come_back_in_order(count, count_sized, cluster):
    cluster.add_worker(threads=2)
    sized = []

    def size(number):
        sized.append(number)
        return number % 7

    with (
        connect(1000, AgentOptions(cluster.address), print) as pool,
        distributed.get_task_stream(cluster.client) as tasks,
    ):
        assert pool.map(operator.add, range(count), size) == list(range(1000, 1000 + count))
    assert (len(tasks.data), len(sized)) == (64, count_sized)


def test_an_exception_is_reported_once_and_its_agent_lives(cluster, tmp_path):
    cluster.add_worker()
    with connect(tmp_path / "log", AgentOptions(cluster.address), print) as pool:
        units.check_each_fault_is_reported_once(pool, tmp_path / "log")
    with (
        connect("import os; os._exit(3)", AgentOptions(cluster.address), print) as pool,
        pytest.raises(AgentsFailed, match=r"4 agents in turn were lost .* exit status 3"),
    ):
        pool.map(exec, [{}])
    units.wait_until(lambda: not cluster.leftovers())


def test_a_failure_or_a_stop_ends_the_other_work(cluster, tmp_path):
    cluster.add_worker(threads=2)
    log, stop = tmp_path / "log", threading.Event()
    with connect(log, AgentOptions(cluster.address), print, stop) as pool:
        units.check_a_failure_ends_the_other_work(pool, log)
        log.unlink()
        units.check_a_stop_ends_all_work(pool, log, stop)


def test_a_frozen_scheduler_holds_up_neither_a_stop_nor_the_close(cluster):
    stop = threading.Event()
    try:
        with connect(1, AgentOptions(cluster.address), print, stop) as pool:
            cluster.processes[0].send_signal(signal.SIGSTOP)
            threading.Timer(1, stop.set).start()
            with pytest.raises(Interrupted):
                pool.map(operator.add, [1])
            assert pool.count == 0
    finally:
        cluster.processes[0].send_signal(signal.SIGCONT)
    units.wait_until(lambda: not cluster.leftovers())


def test_a_lost_scheduler_is_reported(tmp_path):
    doomed = Cluster(tmp_path)
    doomed.client.close()
    with connect(1, AgentOptions(doomed.address, 2), lambda _: doomed.processes[0].kill()) as pool:
        for _ in range(2):
            with pytest.raises(AgentsFailed, match="lost the Dask scheduler"):
                pool.map(operator.add, [1])


def test_a_killed_trainer_leaves_nothing_behind(cluster, tmp_path):
    cluster.add_worker()
    code = f"""
from decima.workers.connect import AgentOptions, connect
from tests.decima.workers.units import unit
connect({str(tmp_path / "log")!r}, AgentOptions({cluster.address!r}), print).map(unit, ["endless"] * 5)
"""
    with subprocess.Popen([sys.executable, "-c", code], cwd=ROOT) as trainer:
        try:
            units.wait_until(lambda: units.starts(tmp_path / "log"))
            assert {"AgentsPlugin", "Agents", "_unregister_when_gone"} < set(cluster.leftovers())
        finally:
            trainer.kill()
    units.wait_until(lambda: not cluster.leftovers())
    assert len(units.starts(tmp_path / "log")) == 1


def test_a_plugin_that_reaches_a_worker_after_its_trainer_has_gone_removes_itself(cluster):
    from decima.workers.dask_scheduler import plugin_name
    from decima.workers.dask_worker import AgentsPlugin

    async def arrive_late(dask_worker):
        await dask_worker.plugin_add(AgentsPlugin("gone", b"", {}, 1), plugin_name("gone"))
        return plugin_name("gone") in dask_worker.plugins

    cluster.add_worker()
    assert list(cluster.client.run(arrive_late).values()) == [True]
    units.wait_until(lambda: not cluster.leftovers())


def test_other_forms_of_address_and_a_scheduler_file_that_comes_late_work(cluster, tmp_path):
    async def listen_for_websockets(dask_scheduler):
        # On any port but that of the HTTP server, Dask's listener would bind every interface.
        address = f"ws://127.0.0.1:{dask_scheduler.http_server.port}"
        await dask_scheduler.listen(address)
        return address

    def write_slowly(_notice):
        content = (cluster.folder / "scheduler.json").read_text()
        threading.Timer(0.1, late.write_text, [content[:20]]).start()
        threading.Timer(0.3, late.write_text, [content]).start()

    cluster.add_worker()
    late, websocket = tmp_path / "late", cluster.client.run_on_scheduler(listen_for_websockets)
    sockets = psutil.Process(cluster.processes[0].pid).net_connections()
    assert {bound.laddr.ip for bound in sockets} == {"127.0.0.1"}
    for address in (websocket, cluster.address.removeprefix("tcp://"), str(late)):
        with connect(10, AgentOptions(address), write_slowly) as pool:
            assert pool.map(operator.mul, [2, 3]) == [20, 30]
    units.wait_until(lambda: not cluster.leftovers())


def test_a_stop_ends_the_wait_for_a_scheduler_file(tmp_path):
    stop = threading.Event()
    with (
        connect(1, AgentOptions(str(tmp_path / "never.json"), 10**6), lambda _: stop.set(), stop) as pool,
        pytest.raises(Interrupted),
    ):
        pool.map(operator.add, [1])


@pytest.mark.parametrize(
    ("address", "content", "cause"),
    [
        ("tcp://127.0.0.1", None, "missing port number"),
        ("127.0.0.1", None, "missing port number"),
        ("tcp://127.0.0.1:port", None, "no Dask scheduler could be reached"),
        ("pigeon://127.0.0.1:PORT", None, "unknown address scheme 'pigeon'"),
        *(
            (f"{scheme}://127.0.0.1:PORT", None, "no Dask scheduler")
            for scheme in ("tcp", "tls", "ws", "ucx")
        ),
        ("scheduler.json", None, "no Dask scheduler file appeared there in 0.2 s"),
        ("scheduler.json", '{"address": "tcp:', "not a Dask scheduler file"),
        ("scheduler", "[1]", "not a Dask scheduler file"),
        ("scheduler", '{"address": 8786}', "not a Dask scheduler file"),
        ("stale.json", '{"address": "tcp://127.0.0.1:PORT"}', "no Dask scheduler could be reached"),
        ("./", None, "Is a directory"),
    ],
)
def test_a_bad_address_or_scheduler_file_is_refused(address, content, cause, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    with socket.socket() as unanswered:
        unanswered.bind(("127.0.0.1", 0))
        port = str(unanswered.getsockname()[1])
        address = address.replace("PORT", port)
        if content:
            (tmp_path / address).write_text(content.replace("PORT", port))
        flags = "--workload tpch-local --test_schemes fair --agent_timeout 0.2"
        assert main(["evaluate", *flags.split(), "--dask_address", address]) == 2
    last_line = capsys.readouterr().err.splitlines()[-1]
    assert last_line.startswith(f"error: {address}: ")
    assert cause in last_line


def test_a_malformed_address_gets_one_line_and_no_traceback_at_exit(tmp_path):
    command = script("evaluate", "--workload", "tpch-local", "--test_schemes", "fair")
    done = subprocess.run(
        [*command, "--dask_address", "tcp://127.0.0.1"], cwd=tmp_path, capture_output=True, text=True
    )
    assert (done.returncode, len(done.stderr.splitlines())) == (2, 1)
