"""The spark_conf command."""

import re
import shlex

from decima.api import spark_conf
from decima.spark.plugin.settings import PluginOptions, SparkConfOptions
from spark_env.support.raw_settings import RawSettings, section_from


def run(flags: RawSettings) -> int:
    options, plugin = section_from(SparkConfOptions, flags), section_from(PluginOptions, flags)
    conf = spark_conf(
        options.scheduler, options.workload, **{k: v for k, v in vars(plugin).items() if k in flags}
    )
    if options.syntax == "submit":
        print(shlex.join(word for name, value in conf.items() for word in ("--conf", f"{name}={value}")))
    else:
        width = max(map(len, conf))
        print(
            "\n".join(f"{name.ljust(width)}  {_as_property(value)}".rstrip() for name, value in conf.items())
        )
    return 0


def _as_property(value: str) -> str:
    """With the escapes of a Java properties file."""
    return re.sub(r"[\\\x00-\x1f]", lambda match: f"\\u{ord(match[0]):04x}", value)
