"""The spark_conf command."""

import re
import shlex

from decima.api import spark_conf
from decima.schedulers.settings import LEARNED
from decima.spark.plugin.settings import PluginOptions, SparkConfOptions
from spark_env.support.raw_settings import RawSettings, section_from


def run(flags: RawSettings) -> int:
    options, plugin = section_from(SparkConfOptions, flags), section_from(PluginOptions, flags)
    given = {name: value for name, value in vars(plugin).items() if name in flags}
    scheduler = LEARNED if "saved_model" in flags and "scheduler" not in flags else options.scheduler
    conf = spark_conf(scheduler, options.workload, **given)
    if options.syntax == "submit":
        print(shlex.join(word for name, value in conf.items() for word in ("--conf", f"{name}={value}")))
    else:
        width = max(map(len, conf))
        for name, value in conf.items():
            print(f"{name.ljust(width)}  {_as_property(value)}".rstrip())
    return 0


def _as_property(value: str) -> str:
    """The value with the escapes of a Java properties file."""
    return re.sub(r"[\\\x00-\x1f]", lambda match: f"\\u{ord(match[0]):04x}", value)
