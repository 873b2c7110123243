"""The README's snippet starts Spark with the plug-in, however it is launched, and keeps the user's own."""

import importlib.util
import os
import re
import subprocess
import sys
import zipfile

import pytest

from decima.spark.plugin.launching import PLUGIN, loading_settings
from decima.studies.real_spark.spark_home import SETTINGS, environment
from tests.decima.spark.plugin.live import in_full_set, needs_spark
from tests.helpers import ROOT

SHOW = """
from pyspark import SparkContext
context = SparkContext._active_spark_context
print("sum", spark.range(10).groupBy().sum().first()[0], context.getConf().get("spark.jars"))
print(context._jsc.sc().taskScheduler().rootPool().getClass().getName())
"""


def test_the_users_jars_and_plug_ins_stay_and_an_old_jar_of_ours_goes(tmp_path, monkeypatch):
    monkeypatch.delitem(sys.modules, "pyspark", raising=False)
    monkeypatch.delenv("PYSPARK_SUBMIT_ARGS", raising=False)
    monkeypatch.setenv("SPARK_CONF_DIR", str(tmp_path))
    old, jar = "file:///cache/decima/0123456789abcdef-plugin.jar", tmp_path / "plugin.jar"
    text = f"# spark.jars no.jar\r\nspark.jars = a.jar,\\\r\n  {old}\r\nspark.plugins\tmine.Plugin \r\n"
    (tmp_path / "spark-defaults.conf").write_text(text)
    settings = loading_settings(jar, tmp_path)
    assert (settings["spark.jars"], settings["spark.plugins"]) == (
        f"a.jar,{jar.as_uri()}",
        f"mine.Plugin,{PLUGIN}",
    )

    monkeypatch.setenv("PYSPARK_SUBMIT_ARGS", "--jars b.jar --conf spark.plugins=other.Plugin pyspark-shell")
    settings = loading_settings(jar, tmp_path)
    assert (settings["spark.jars"], settings["spark.plugins"]) == (
        f"b.jar,{jar.as_uri()}",
        f"other.Plugin,{PLUGIN}",
    )
    assert os.environ["PYSPARK_SUBMIT_ARGS"].startswith(f"--jars b.jar,{jar.as_uri()} --conf")


@needs_spark
@pytest.mark.parametrize(
    "launcher",
    ["spark-submit", pytest.param("python", marks=in_full_set), pytest.param("remote", marks=in_full_set)],
)
def test_the_readmes_snippet(launcher, tmp_path):
    import pyspark

    has_client = all(map(importlib.util.find_spec, ("pyarrow", "grpc_status")))
    if launcher == "remote" and not (has_client and pyspark.__version__ >= "4"):
        pytest.skip("needs Spark 4 with its Connect client")
    [snippet] = re.findall(r"```python\n(.*?spark_conf.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)
    snippet = snippet.replace('"learn"', "")
    if launcher == "remote":
        snippet = snippet.replace(".builder", '.builder.remote("local")')
    (tmp_path / "application.py").write_text(snippet + SHOW)
    zipfile.ZipFile(tmp_path / "mine.jar", "w").close()
    settings = SETTINGS | {"spark.driver.memory": "1g", "spark.connect.grpc.binding.address": "127.0.0.1"}
    (tmp_path / "spark-defaults.conf").write_text(
        "".join(f"{name} {value}\n" for name, value in settings.items())
    )
    variables = os.environ | environment(tmp_path) | {"SPARK_CONF_DIR": str(tmp_path)}
    variables |= {"PYSPARK_PYTHON": sys.executable, "PYTHONPATH": os.pathsep.join([str(ROOT), *sys.path])}
    if launcher == "spark-submit":
        command = [tmp_path / "home/bin/spark-submit", "--jars", "mine.jar"]
    else:
        command, variables["PYSPARK_SUBMIT_ARGS"] = [sys.executable], "--jars mine.jar pyspark-shell"
    printed = subprocess.check_output([*command, "application.py"], cwd=tmp_path, env=variables, text=True)
    assert re.search(r"sum 45 \S*mine\.jar,.*plugin\.jar\n.*decima\.OrderedRoot", printed)
