"""The settings that make stock Spark run as a simulation did."""

from decima.schedulers.settings import SPARK_FAIR
from decima.spark.report.what_if import SPARK_FIFO, SizingOption, WhatIf
from spark_env.cluster.allocation import PREFIX
from spark_env.workload.recording import FAIR, FIFO

_MODES = {SPARK_FIFO: FIFO, SPARK_FAIR: FAIR}


def spark_settings(what_if: WhatIf, option: SizingOption) -> dict[str, str]:
    """The settings that differ from today's."""
    has_new_mode = option.scheduler != what_if.today.scheduler
    mode = {"spark.scheduler.mode": _MODES[option.scheduler]} if has_new_mode else {}
    return mode | ({} if option.on_recorded_executors else _executor_settings(what_if, option))


def _executor_settings(what_if: WhatIf, option: SizingOption) -> dict[str, str]:
    leader = what_if.leader
    if leader.is_local:
        return {"spark.master": f"local[{option.executors}]"}
    switch = {f"{PREFIX}enabled": str(option.dynamic).lower()} if option.dynamic != leader.is_dynamic else {}
    if not option.dynamic:
        return switch | {"spark.executor.instances": str(option.executors)}
    counts = what_if.allocation(option.executors)
    if leader.is_dynamic and counts["initialExecutors"] < option.executors:
        return {f"{PREFIX}maxExecutors": str(option.executors)}
    tracking = {f"{PREFIX}shuffleTracking.enabled": "true"} if switch else {}
    # Spark starts with the larger of this and initialExecutors, and refuses one above maxExecutors.
    instances = {"spark.executor.instances": str(counts["initialExecutors"])}
    return switch | tracking | {PREFIX + name: str(count) for name, count in counts.items()} | instances
