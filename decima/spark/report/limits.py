"""What an application's Spark, cluster and jobs rule out, whatever a simulation would gain by it."""

from decima.spark.report.applications import LoggedApplication

SHUFFLE_SERVICE = "spark.shuffle.service.enabled"
_FIRST_VERSION_WITH_SHUFFLE_TRACKING = (3, 0)


def why_not_dynamic(app: LoggedApplication) -> str | None:
    """What stands against turning dynamic allocation on, if anything does."""
    deployment = app.deployment
    is_old = () < deployment.version < _FIRST_VERSION_WITH_SHUFFLE_TRACKING
    reasons = {
        "local mode has no executors": app.is_local,
        "Spark refuses it with a barrier stage": deployment.barrier_slots,
        "a stream gives executors no time to become idle": deployment.is_stream or deployment.standing_slots,
        "Spark keeps every executor that holds cached data": deployment.has_cached_data,
        "before Spark 3 it needs a shuffle service": is_old and not deployment.is_on(SHUFFLE_SERVICE),
    }
    return None if app.is_dynamic else next((reason for reason, holds in reasons.items() if holds), None)


def fewest_slots(app: LoggedApplication) -> int:
    """On fewer, some stage could never start."""
    widest = max(tasks.task_slots for query in app.queries for tasks in query.record.task_sets)
    return app.deployment.standing_slots + max(app.deployment.barrier_slots, widest)


def may_have_more(app: LoggedApplication) -> bool:
    """Whether its settings already ask for more executors than it had, so that no setting adds any."""
    number = app.deployment.number
    if app.is_standalone and (most_cores := number("spark.cores.max")):
        is_at_cap = most_cores < (app.executors + 1) * app.executor_slots * app.deployment.task_cpus
        return not is_at_cap and not (app.is_dynamic and app.allocation.max_executors <= app.executors)
    if app.is_dynamic:
        return app.allocation.max_executors > app.executors
    return (
        not (app.is_local or app.is_standalone) and (number("spark.executor.instances") or 0) > app.executors
    )
