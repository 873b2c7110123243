"""Compiles the plug-in with the Scala compiler among Spark's own jars, once for each version of Spark."""

import importlib.util
import os
import shutil
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path

from decima.support.files import cached
from decima.support.our_files import claiming
from spark_env.support.errors import InputError, RunError
from spark_env.support.notices import notice
from spark_env.support.progress import progress_bar

SOURCES = Path(__file__).parent / "scala"
_ENTRY = "DecimaPlugin.scala"


def spark_jars(spark_home: str | None) -> Path:
    """The `jars` folder of the given Spark, or else of the one that pyspark would start."""
    if not (home := spark_home or os.environ.get("SPARK_HOME")):
        if not ((pyspark := importlib.util.find_spec("pyspark")) and pyspark.origin):
            raise InputError("found no Spark: install pyspark, or give spark_home or SPARK_HOME")
        home = str(Path(pyspark.origin).parent)
    jars = Path(home, "jars").absolute()
    if not (any(jars.glob("spark-core_*.jar")) and any(jars.glob("scala-compiler*.jar"))):
        raise InputError(f"{home}: not a Spark installation, whose jars/ has spark-core and scala-compiler")
    return jars


def plugin_jar(jars: Path) -> Path:
    """The jar for this Spark. It is compiled again if a source or the list of Spark's jars changes."""
    unsuited = "Spark4.scala" if _is_spark_3(jars) else "Spark3.scala"
    sources = sorted(path for path in SOURCES.rglob("*.scala") if path.name != unsuited)
    recipe = repr([sorted(jar.name for jar in jars.glob("*.jar")), *map(Path.read_bytes, sources)])
    return cached("plugin.jar", recipe.encode(), lambda: _jar(jars, sources))


def copy_for_all(jar: Path, path: Path) -> Path:
    """Write the jar where a driver that runs as another user can read it."""
    if path.suffix != ".jar":
        raise InputError(f"{path}: the jar's name must end in .jar")
    new_folders = [folder for folder in path.parents if not folder.exists()]
    with claiming(path, "jar") as claim:
        claim.check([path])
        claim.write({path: jar.read_bytes()})
        path.chmod(0o644)
    for folder in new_folders:
        folder.chmod(0o755)
    return path.absolute()


def _is_spark_3(jars: Path) -> bool:
    return any(jars.glob("spark-core_*-3.*.jar"))


def _jar(jars: Path, sources: Sequence[Path]) -> bytes:
    try:
        return _compiled(jars, sources)
    except _DoesNotCompile as error:
        # The entry alone says the same in the driver's log, each time that it is used.
        jar = _compiled(jars, [SOURCES / _ENTRY])
        notice(
            f"this Spark's internals are not as the plug-in expects, so Spark's own order will hold. {error}"
        )
        return jar


class _DoesNotCompile(RunError):
    """The compiler ran, and found errors in the source."""


def _compiled(jars: Path, sources: Sequence[Path]) -> bytes:
    with tempfile.TemporaryDirectory() as folder, progress_bar("compiling the plug-in, once for this Spark"):
        jar = Path(folder, "plugin.jar")
        compiler = [_java(), "-XX:TieredStopAtLevel=1", "-cp", str(jars / "*"), "scala.tools.nsc.Main"]
        # A jar for Spark 3 must run on Java 8, whichever Java compiles it.
        release = ["-release", "8"] if _is_spark_3(jars) else []
        flags = ["-usejavacp", "-nowarn", *release, "-d", str(jar), *map(str, sources)]
        done = subprocess.run(
            [*compiler, *flags], capture_output=True, text=True, errors="replace", check=False
        )
        if done.returncode:
            output = (done.stdout + done.stderr).strip()
            kind = _DoesNotCompile if ".scala:" in output and ": error: " in output else RunError
            raise kind(f"The Scala compiler in {jars} failed: {' '.join(output.splitlines()[:2])}")
        return jar.read_bytes()


def _java() -> str:
    home = os.environ.get("JAVA_HOME")
    if not (java := shutil.which(Path(home, "bin", "java") if home else "java")):
        raise InputError(
            f"JAVA_HOME is {home}, which has no bin/java" if home else "found no java on the PATH"
        )
    return str(java)
