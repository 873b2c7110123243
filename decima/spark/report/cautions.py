"""What could make a piece of advice turn out worse than predicted."""

import math

from decima.schedulers.settings import SPARK_POOLS
from decima.spark.report.recommendation import Recommendation, cluster_words, size_words
from decima.spark.report.sizing import TRUSTED_FACTOR
from decima.spark.report.target import described
from decima.spark.report.wording import duration, movement, percent

_MUCH_WORK = 0.25
_LEAST_HEADROOM = 0.1
"""A prediction for another cluster can be off by about this much, however close the replay is."""


def cautions(advice: Recommendation) -> list[str]:
    found = [_backlog(advice) or _narrow_target(advice), _lost_pools(advice), _sized_to_cluster(advice)]
    if not advice.choice.on_recorded_executors:
        found += [_other_size(advice), _allocation(advice), _unlike_the_log(advice)]
    return list(filter(None, found))


def _backlog(advice: Recommendation) -> str | None:
    group, needed = advice.group, advice.group.offered_slots
    if needed is None or not advice.choice.slots <= needed < advice.today.slots:
        return None
    enough = size_words(group, math.floor(needed / group.executor_slots) + 1)
    return (
        "At that size, work arrives faster than it is done, and the backlog clears only because the log "
        f"ends. If this traffic goes on for longer, it takes at least {enough}."
    )


def _sized_to_cluster(advice: Recommendation) -> str | None:
    if (share := advice.group.work_sized_to_cluster) < _MUCH_WORK:
        return None
    return (
        f"{percent(share)} of the work is in stages with exactly one task for each slot. If Spark fits them "
        "to the cluster, more executors gain more than is shown here, and fewer lose less."
    )


def _narrow_target(advice: Recommendation) -> str | None:
    if not (advice.target and advice.sizing.meets_target):
        return None
    headroom = max(advice.margin, _LEAST_HEADROOM)
    name, safe_s = advice.target.statistic, (1 - headroom) * advice.target.limit_s
    if advice.choice.time_s(name) <= safe_s:
        return None
    words = f"The target is met with under {percent(headroom)} to spare"
    for other in advice.other_sizes:
        if other.executors > advice.choice.executors and other.time_s(name) <= safe_s:
            return f"{words}; {cluster_words(advice.group, other)} would give {duration(other.time_s(name))}."
    return f"{words}."


def _lost_pools(advice: Recommendation) -> str | None:
    if advice.today.scheduler == SPARK_POOLS != advice.choice.scheduler and advice.group.named_pools:
        return "This replaces your pools, and with them any priority that they give."
    return None


def _other_size(advice: Recommendation) -> str | None:
    factor = advice.choice.executors / advice.today.executors
    if not 1 / TRUSTED_FACTOR <= factor <= TRUSTED_FACTOR:
        return (
            f"That is {'over twice' if factor > 1 else 'under half'} the recorded size, where tasks may not "
            "keep their speed. Change it in steps, and run this report on each new log."
        )
    if advice.group.is_local:
        return "The machine needs a free core for each slot." if factor > 1 else None
    return "Fewer executors have less memory for cached data, so watch for spills." if factor < 1 else None


def _allocation(advice: Recommendation) -> str | None:
    today, choice = advice.today, advice.choice
    if today.dynamic and today.executors < choice.executors <= advice.group.recorded_max_executors:
        return (
            f"Your settings already allow that many, yet the log shows at most {today.executors:,}. "
            "Check what the cluster manager or its queue will grant."
        )
    if choice.dynamic and not today.dynamic:
        return (
            "Spark keeps an executor that holds cached data, or shuffle output where there is no shuffle "
            "service, and the cost is then higher."
        )
    return None


def _unlike_the_log(advice: Recommendation) -> str | None:
    name = advice.statistics[0]
    before_s, after_s = advice.today.time_s(name), advice.sizing.model_of_today.time_s(name)
    if advice.choice.dynamic != advice.today.dynamic or abs(after_s - before_s) <= advice.margin * before_s:
        return None
    return (
        "The model's executors do not come and go quite as the recorded ones did. From that alone, the "
        f"{described(name)} {movement(before_s, after_s, advice.margin)}."
    )
