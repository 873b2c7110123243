"""Makes the Spark settings that switch the plug-in on, and all that they point to."""

import os
import site
import sys
import sysconfig
from pathlib import Path

import cloudpickle

from decima.schedulers.parameters import unused_by_schemes
from decima.schedulers.python_scheme import checked_scheduler, import_scheduler
from decima.schedulers.schemes import PolicyScheme, SchedulerLike
from decima.schedulers.settings import LEARNED, LEARNING_SRPT, SchemeOptions
from decima.spark.plugin.jar import copy_for_all, plugin_jar, spark_jars
from decima.spark.plugin.launching import loading_settings
from decima.spark.plugin.live_schedulers import PICKLE_SUFFIX
from decima.spark.plugin.message_handler import MessageHandler
from decima.spark.plugin.messages import PROTOCOL
from decima.spark.plugin.settings import LIKE_THE_JARS_OWN, SPARK_MODES, PluginOptions
from decima.support.files import cached
from decima.support.our_files import check_log
from spark_env.support.errors import InputError, shown
from spark_env.support.notices import notice
from spark_env.support.settings import Reasons
from spark_env.workload.jobs import Workload
from spark_env.workload.json_file import workload_text
from spark_env.workload.settings import JobSource
from spark_env.workload.sources import load_workload

PREFIX = "spark.decima."
_given_before: set[str] = set()
"""The properties that this process has been given. A JVM keeps its first session's for later ones."""
_START_OF_DECISION_LOG = b'{"written_by":"decima plug-in",'


def plugin_conf(
    scheduler: SchedulerLike, workload: str | Path | Workload | None, options: PluginOptions
) -> dict[str, str]:
    """The Spark properties that put this scheduler in charge. The jar is compiled if need be."""
    jars = spark_jars(options.spark_home)
    settings = {} if options.shadow is None else {"shadow": str(options.shadow).lower()}
    if scheduler in SPARK_MODES:
        settings["scheduler"] = str(scheduler)
    else:
        settings |= _workload_settings(workload) | _plan_settings(options)
        is_jars_own = scheduler == LEARNING_SRPT or (
            scheduler in LIKE_THE_JARS_OWN and not options.parameters
        )
        settings |= {"scheduler": LEARNING_SRPT} if is_jars_own else _planner_settings(scheduler, options)
    jar = plugin_jar(jars)
    if options.jar is not None:
        jar = copy_for_all(jar, Path(options.jar))
    # Whatever else the operator has set must stay, but not what an earlier call gave.
    _given_before.update(name for name, value in settings.items() if value)
    properties = {PREFIX + name: settings.get(name, "") for name in sorted(_given_before)}
    return loading_settings(jar, jars.parent) | properties


def _planner_settings(scheduler: SchedulerLike, options: PluginOptions) -> dict[str, str]:
    settings = _scheduler_settings(scheduler, options) | {"python": sys.executable}
    if folders := _import_folders(scheduler):
        settings["pythonPath"] = os.pathsep.join(folders)
    # This finds bad input now, and leaves the kernels in their cache.
    MessageHandler({"protocol": PROTOCOL, "settings": settings})
    return settings


def _scheduler_settings(scheduler: SchedulerLike, options: PluginOptions) -> dict[str, str]:
    saved_model = options.saved_model if scheduler == LEARNED else None
    checkpoint = scheduler if isinstance(scheduler, Path) else saved_model
    if checkpoint is not None:
        return {"scheduler": LEARNED, "savedModel": PolicyScheme.load(checkpoint).absolute_name}
    if isinstance(scheduler, str):
        return {"scheduler": scheduler, "parameters": " ".join(options.parameters)}
    checked_scheduler(scheduler, repr(scheduler))
    try:
        content = cloudpickle.dumps(scheduler)
    except Exception as error:  # Each kind of object refuses in its own way.
        raise InputError(f"{shown(scheduler)} cannot be copied to the planner's process: {error}") from None
    return {"scheduler": str(cached(f"scheduler{PICKLE_SUFFIX}", content, lambda: content))}


def _workload_settings(workload: str | Path | Workload | None) -> dict[str, str]:
    if workload is None:
        return {}
    path = None
    if not isinstance(workload, Workload):
        source = JobSource(workload=workload)  # type: ignore[arg-type]
        workload, path = load_workload(source), Path(str(source.workload)).absolute()
    if any(job.job_attributes for job in workload.jobs):
        notice(f"{workload.origin}: its weights and deadlines are not used, as each session sets its own")
    if not any(job.spark and job.spark.fingerprint for job in workload.jobs):
        notice(
            f"{workload.origin}: no job has the fingerprint of a SQL plan, so every query will be unknown; "
            "import the event logs with this version"
        )
        return {}
    if not (path and path.is_file()):
        content = "".join(workload_text(workload)).encode()
        path = cached("workload.json", content, lambda: content)
    return {"workload": str(path)}


def _plan_settings(options: PluginOptions) -> dict[str, str]:
    settings = {}
    if options.max_wait is not None:
        settings["maxWait"] = f"{options.max_wait}ms"
    if options.decision_log is not None:
        check_log(Path(options.decision_log), _START_OF_DECISION_LOG, "decision log")
        settings["decisionLog"] = str(Path(options.decision_log).absolute())
    return settings


def _import_folders(scheduler: SchedulerLike) -> list[str]:
    """The folders in which the planner finds this copy of Decima and a user's modules, wherever it runs."""
    folders = [Path(__file__).parents[3]]
    if isinstance(scheduler, str) and ":" in scheduler:
        import_scheduler(scheduler)
    if not isinstance(scheduler, str | Path) or ":" in str(scheduler):
        folders += [Path(entry).absolute() for entry in sys.path]
    installed = [sysconfig.get_path("stdlib"), *site.getsitepackages()]
    needed = [path for path in folders if path.exists() and not any(map(path.is_relative_to, installed))]
    return list(dict.fromkeys(map(str, needed)))


def unused_by_plugin(scheduler: SchedulerLike, options: PluginOptions) -> Reasons:
    name = scheduler if isinstance(scheduler, str) else "a checkpoint or a class"
    if name in SPARK_MODES:
        yield f"{name} makes no plans", ("workload", "max_wait", "decision_log")
    yield from unused_by_schemes(SchemeOptions(test_schemes=(name,), parameters=options.parameters))
