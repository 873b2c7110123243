"""Any scheme as a scheduler of live views, and the files that carry a user's own to the planner."""

import pickle
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import TypeAlias

from decima.policy.actor import Actor
from decima.schedulers.python_scheme import PythonScheme
from decima.schedulers.schemes import (
    HeuristicScheme,
    LookaheadScheme,
    PolicyScheme,
    Scheme,
    SparkScheme,
    load_scheme,
)
from decima.schedulers.settings import SchemeOptions
from decima.spark.plugin.live_view import PackedQuery
from spark_env.cluster.settings import SPARK_RULES
from spark_env.support.errors import InputError, located
from spark_env.support.users_code import call_users_code
from spark_env.view.layout import Answer, ClusterView
from spark_env.view.python_scheduler import ask

LiveScheduler: TypeAlias = Callable[[ClusterView, Sequence[PackedQuery]], Callable[[], Answer]]
"""Given a view and its jobs' queries, what answers that view's offers."""

PICKLE_SUFFIX = ".pickle"
_SEED = 0
_TAPE_SLOTS = 4096


def named_scheme(name: str, options: SchemeOptions) -> Scheme:
    """The scheme that the property `scheduler` names, which may be the path of a pickle."""
    if not name.endswith(PICKLE_SUFFIX):
        return load_scheme(name, options)
    with located(name):
        content = Path(name).read_bytes()
    return load_scheme(call_users_code(f"{name}: as it was being read", pickle.loads, content), options)


def live_scheduler(scheme: Scheme) -> LiveScheduler:
    match scheme:
        case SparkScheme(name=name):
            raise InputError(f"{name} is Spark's own order, which needs no plug-in")
        case LookaheadScheme():
            raise InputError("lookahead runs only in the simulator; under Spark's rules, srpt is as good")
        case HeuristicScheme():
            heuristic = scheme.under(SPARK_RULES).heuristic
            return lambda view, _: heuristic.decider(view, _SEED)
        case PolicyScheme(policy=policy):
            return partial(_on_empty_tape, Actor(policy, tape_slots=_TAPE_SLOTS))
    assert isinstance(scheme, PythonScheme)
    instance = scheme.instance()
    return lambda view, queries: partial(
        ask, instance, view, lambda job_id: queries[job_id].name, [query.number for query in queries]
    )


def _on_empty_tape(actor: Actor, view: ClusterView, _: Sequence[PackedQuery]) -> Callable[[], Answer]:
    """Start a plan on an empty tape. One that filled up halfway would have every query embedded twice."""
    actor.rewind(view)
    return actor.decider(view, _SEED)
