"""The jar, with its two settings, in a real Thrift server and a real Connect server, on loopback."""

import importlib.util
import os
import signal
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import psutil
import pytest

import decima
from decima.spark.plugin.jar import spark_jars
from decima.spark.plugin.launching import PLUGIN
from tests.decima.spark.plugin.live import ROWS, decisions, in_full_set, needs_spark, sleeping, wait_until

pytestmark = [needs_spark, in_full_set]
LOOPBACK = "127.0.0.1"


@contextmanager
def serving(jvm, folder, main_class, address_flags):
    """Start the server, and give its port."""
    with socket.create_server((LOOPBACK, 0)) as probe:
        port = probe.getsockname()[1]
    decima.spark_conf(jar=folder / "decima.jar")
    ours = {"spark.jars": "decima.jar", "spark.plugins": PLUGIN, "spark.decima.decisionLog": "log"}
    flags = [word for name, value in (jvm.settings | ours).items() for word in ("--conf", f"{name}={value}")]
    submit = Path(os.environ["SPARK_HOME"], "bin", "spark-submit")
    command = [submit, *flags, "--class", main_class, *address_flags.format(host=LOOPBACK, port=port).split()]
    jvm.forget_log()
    with subprocess.Popen(command, cwd=folder, start_new_session=True) as server:

        def listening():
            assert server.poll() is None
            sockets = psutil.Process(server.pid).net_connections()
            return {own.laddr for own in sockets if own.status == psutil.CONN_LISTEN}

        try:
            wait_until(lambda: port in {address.port for address in listening()}, "the server's start")
            assert all(address.ip.endswith(LOOPBACK) for address in listening())
            yield port
        finally:
            os.killpg(server.pid, signal.SIGKILL)


def check_sessions(jvm, log, new_session):
    """`new_session` gives a function that runs SQL and returns the rows' first column."""

    def first_of_two():
        def run(name, session, sql):
            assert sorted(session(sql)) == ROWS
            ended.append(name)

        ended = []
        with ThreadPoolExecutor() as threads:
            large = threads.submit(run, "large", one, sleeping(70))
            # The large one must be under way, or FIFO could also put the small one first.
            assert not wait([large], 1.5).done
            threads.submit(run, "small", other, sleeping(8, task_ms=200)).result()
            large.result()
        return ended[0]

    one, other = new_session(), new_session()
    for session in (one, other):
        session(sleeping(2))
    assert first_of_two() == "small"
    one("SET spark.decima.weight=50")
    assert first_of_two() == "large"
    assert decisions(log)[-1]["first"]["like"]
    other("SET spark.decima.maxWait=1h")
    [warning] = wait_until(lambda: jvm.warnings, "a warning")
    assert "maxWait has no effect" in warning


def test_a_thrift_server(jvm, tmp_path):
    def new_session():
        statement = java.sql.DriverManager.getConnection(url, "user", "").createStatement()
        return partial(first_column, statement)

    def first_column(statement, sql):
        rows = statement.executeQuery(sql)
        return [rows.getObject(1) for _ in iter(rows.next, False)]

    from pyspark import SparkContext

    main_class = "org.apache.spark.sql.hive.thriftserver.HiveThriftServer2"
    flags = "spark-internal --hiveconf hive.server2.thrift.bind.host={host}"
    flags += " --hiveconf hive.server2.thrift.port={port}"
    with serving(jvm, tmp_path, main_class, flags) as port:
        SparkContext._ensure_initialized()  # This JVM is only the client.
        java, url = SparkContext._jvm.java, f"jdbc:hive2://{LOOPBACK}:{port}"
        java.lang.Class.forName("org.apache.hive.jdbc.HiveDriver")
        check_sessions(jvm, tmp_path / "log", new_session)

        (tmp_path / "log").unlink()
        large, iterating = new_session(), new_session()
        iterating("SET spark.sql.thriftServer.incrementalCollect=true")
        with ThreadPoolExecutor() as threads:
            threads.submit(large, sleeping(90))
            assert sorted(iterating(sleeping(4, 6, task_ms=300))) == ROWS
        assert len({query for line in decisions(tmp_path / "log") for query, *_ in line["plan"]}) == 2


def test_a_connect_server(jvm, tmp_path):
    if not any(spark_jars(None).glob("spark-connect_*.jar")):
        pytest.skip("needs spark-connect's jar among Spark's, which pyspark has only from version 4")
    if not all(map(importlib.util.find_spec, ("pyarrow", "grpc_status"))):
        pytest.skip("needs the packages of Spark Connect's client")
    from pyspark.sql.connect.session import SparkSession

    def new_session():
        sessions.append(session := SparkSession(f"sc://{LOOPBACK}:{port}"))
        return lambda sql: [row[0] for row in session.sql(sql).collect()]

    main_class, sessions = "org.apache.spark.sql.connect.service.SparkConnectServer", []
    flags = "-c spark.connect.grpc.binding.address={host} -c spark.connect.grpc.binding.port={port}"
    flags += " spark-internal"
    with serving(jvm, tmp_path, main_class, flags) as port, pytest.MonkeyPatch.context() as patch:
        patch.setenv("SPARK_CONNECT_MODE_ENABLED", "1")
        try:
            check_sessions(jvm, tmp_path / "log", new_session)
        finally:
            for session in sessions:
                session.stop()
